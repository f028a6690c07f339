// A chat in the browser.
//   npm run chat                          a scripted model, in a throwaway project: no account, no cost
//   npm run chat -- --keep DIR            the same, with the project and its chats kept in DIR
//   npm run chat -- --live [--cwd DIR]    your own account, in DIR or in this folder
import { parseArgs } from 'node:util';
import { createClaude } from 'rxclaude';
import { startDemo } from './server/demo.js';
import { buildPage } from './server/page.js';
import { startServer } from './server/server.js';

const { values: flags } = parseArgs({
  options: {
    live: { type: 'boolean' },
    cwd: { type: 'string' },
    keep: { type: 'string' },
    port: { type: 'string', default: '4747' },
  },
});

const page = await buildPage();
const demo = flags.live ? undefined : await startDemo(flags.keep);
const claude = createClaude({
  cwd: flags.cwd,
  enableFileCheckpointing: true,
  ...demo?.options,
});
const server = await startServer(claude, page, Number(flags.port)).catch(async (error: unknown) => {
  await demo?.close();
  throw error;
});
console.log(`Chat on ${server.url} (${demo ? 'scripted model; --live uses your account' : 'your account'})`);

async function stop(): Promise<void> {
  await server.stop();
  await demo?.close();
}
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void stop());
