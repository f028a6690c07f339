// A host for daemons.test.ts. It asks with the options in its argument, and obeys a line on stdin.
import { createClaude, type ClaudeError } from 'rxclaude';
import { readdirSync, readFileSync } from 'node:fs';

function commandLineOf(pid: string): string {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim();
  } catch {
    return '';
  }
}

const pids = () => readdirSync('/proc').filter((name) => /^\d+$/.test(name));

const stop = new AbortController();
const claude = createClaude({ onPermission: () => ({ behavior: 'allow' }), ...JSON.parse(process.argv[2]!) });

const orders: Record<string, () => unknown> = {
  stop: () => stop.abort(),
  close: () => claude.close(),
  die: () => process.kill(process.pid, 'SIGKILL'),
  'kill the CLI': () => process.kill(Number(pids().find((pid) => commandLineOf(pid).includes('--print'))), 'SIGKILL'),
};
process.stdin.once('data', (order) => orders[String(order).trim()]!());

const ending = await claude.ask('Work', { signal: stop.signal }).then(
  ({ text }) => text,
  (error: ClaudeError) => error.code,
);
// Read in the same tick as the ending, which must come after they are gone.
const sleepers = pids()
  .map(commandLineOf)
  .filter((line) => line.startsWith('sleep 6'));
console.log(JSON.stringify({ ending, sleepers: sleepers.sort() }));
process.stdin.destroy();
