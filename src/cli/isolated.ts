import { ClaudeError, type Isolation } from '../index.js';
import { answer } from './answer.js';
import type { Flags } from './flags.js';
import { tracing, type Invocation } from './invocation.js';
import { readMessage } from './message.js';
import { print } from './terminal.js';
import { toOptions } from './to-options.js';

export const TIMEOUT_SECONDS = { isolated: 30, refresh: 45 };

function headingOf(name: keyof typeof TIMEOUT_SECONDS, { creds, timeout = TIMEOUT_SECONDS[name] }: Flags): string[] {
  return [`rxclaude ${name}`, `creds: ${creds ?? 'the default'}`, `timeout: ${timeout ? `${timeout}s` : 'none'}`];
}

export async function isolated(invocation: Invocation): Promise<number> {
  const { claude, flags, args } = invocation;
  const options = await toOptions(flags, TIMEOUT_SECONDS.isolated);
  const heading = headingOf('isolated', flags);
  const message = await readMessage(invocation);
  if (!message && (args.length === 0 || flags.dryRun)) throw new Error('The message is missing or empty.');

  async function subcommand(home: Isolation): Promise<number> {
    const client = claude.with({ cwd: options.cwd, timeoutMs: options.timeoutMs, ...tracing(flags, heading) });
    const { stdout, stderr, exitCode, timedOut } = await client.raw(args, home);
    print(stdout);
    process.stderr.write(stderr);
    if (timedOut) throw new ClaudeError('timeout', 'The time limit has passed. Allow more with --timeout.');
    return exitCode;
  }
  const query = (home: Isolation): Promise<number> =>
    answer(invocation, message, { ...options, ...home, args, persistSession: false }, heading);

  return (await claude.isolated(message ? query : subcommand, { credentials: flags.creds })).value;
}

export async function refresh({ claude, flags }: Invocation): Promise<number> {
  const options = {
    ...(await toOptions(flags, TIMEOUT_SECONDS.refresh)),
    ...tracing(flags, headingOf('refresh', flags)),
  };
  if (await claude.with(options).refresh({ credentials: flags.creds })) return (print('Refreshed.\n'), 0);
  throw new Error('The sign-in was not renewed, and its file was left alone. Try again, or run `claude auth login`.');
}
