// A host that prints its isolated home, and in the middle of the work exits, or is killed by the signal that it is given.
import { createClaude, type Isolation } from '../../src/index.js';

const [credentials, signal] = process.argv.slice(2);

async function work({ env }: Isolation) {
  console.log(env.HOME);
  if (!signal) process.exit(7);
  process.kill(process.pid, signal);
  await new Promise(() => {});
}

await createClaude().isolated(work, { credentials });
