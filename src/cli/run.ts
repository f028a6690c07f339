import { answer } from './answer.js';
import { optionsOf } from './flags.js';
import { described, tracing, type Invocation } from './invocation.js';
import { readMessage } from './message.js';
import { print } from './terminal.js';

const TIMEOUT_SECONDS = 3600;

async function handOver({ claude, flags }: Invocation): Promise<number> {
  if (flags.outputFile ?? flags.outputFormat) throw new Error('--output-file and --output-format need a message.');
  const options = optionsOf(flags, 0);
  if (flags.dryRun) return (print(`${described(claude.describeInteractive(options), [])}\n`), 0);
  // Without a terminal, the CLI would fall back to a print run that nothing here watches.
  if (!process.stdin.isTTY || !process.stdout.isTTY)
    throw new Error('There is no message, and no terminal to hand over.');
  return claude.interactive({ ...options, ...tracing(flags, []) });
}

export async function run(invocation: Invocation): Promise<number> {
  const { flags, words } = invocation;
  const message = await readMessage(invocation);
  if (message && flags.interactive) {
    throw new Error('--interactive takes no message, which every user of this machine could read in its arguments.');
  }
  if (message) return answer(invocation, message, optionsOf(flags, TIMEOUT_SECONDS));
  if (flags.print || flags.file || words.length > 0) throw new Error('The message is missing or empty.');
  return handOver(invocation);
}
