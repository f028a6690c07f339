import { answer } from './answer.js';
import { described, tracing, type Invocation } from './invocation.js';
import { readMessage } from './message.js';
import { print } from './terminal.js';
import { toOptions } from './to-options.js';

const TIMEOUT_SECONDS = 3600;

async function handOver({ claude, flags }: Invocation): Promise<number> {
  if (flags.outputFile ?? flags.outputFormat) throw new Error('--output-file and --output-format need a message.');
  const options = await toOptions(flags, 0);
  if (flags.dryRun) return (print(`${described(claude.describeInteractive(options), [])}\n`), 0);
  return claude.interactive({ ...options, ...tracing(flags, []) });
}

export async function run(invocation: Invocation): Promise<number> {
  const { flags, words } = invocation;
  const message = await readMessage(invocation);
  if (message && flags.interactive) {
    throw new Error('--interactive takes no message, which every user of this machine could read in its arguments.');
  }
  if (message) return answer(invocation, message, await toOptions(flags, TIMEOUT_SECONDS));
  const isAlone = !process.stdin.isTTY && !flags.interactive && !flags.dryRun;
  if (flags.print || flags.file || words.length > 0 || isAlone) throw new Error('The message is missing or empty.');
  return handOver(invocation);
}
