import { createRequire } from 'node:module';
import { Command, CommanderError, type Option } from 'commander';
import { createClaude } from '../index.js';
import { messageOf } from '../internal.js';
import { exitCodeOf, ISOLATED_CODES, RUN_CODES, type ExitCodes } from './exit-codes.js';
import { credsFlag, flag, queryFlags, runFlags, sessionDirFlag, timeoutFlag, traceFlag, type Flags } from './flags.js';
import type { Invocation } from './invocation.js';
import { isolated, refresh, TIMEOUT_SECONDS } from './isolated.js';
import { nearMiss } from './near-miss.js';
import { run } from './run.js';
import { note } from './terminal.js';
import { tools } from './tools.js';

interface Entry {
  readonly usage: string;
  readonly help: string;
  readonly flags?: readonly Option[];
  readonly exitCodes?: ExitCodes;
  action(invocation: Invocation): Promise<number>;
}

const RUN = { flags: [...runFlags(), ...queryFlags()], exitCodes: RUN_CODES, action: run };

const COMMANDS: Readonly<Record<string, Entry>> = {
  run: { ...RUN, usage: '[message...]', help: 'answer a message, or with none hand over the terminal (the default)' },
  ask: { ...RUN, usage: '[message...]', help: 'the same as run' },
  isolated: {
    usage: '[message...]',
    help: 'answer in a temporary home that holds only a sign-in; what follows -- goes to the CLI',
    flags: [credsFlag(), timeoutFlag(`${TIMEOUT_SECONDS.isolated}`), ...queryFlags()],
    exitCodes: ISOLATED_CODES,
    action: isolated,
  },
  refresh: {
    usage: '',
    help: 'renew a stored sign-in, with no model call',
    flags: [credsFlag(), timeoutFlag(`${TIMEOUT_SECONDS.refresh}`), traceFlag()],
    exitCodes: ISOLATED_CODES,
    action: refresh,
  },
  ps: {
    usage: '',
    help: 'list the running sessions',
    flags: [flag('--json', 'print a JSON array'), sessionDirFlag()],
    action: async (invocation) => (await import('./processes.js')).ps(invocation),
  },
  kill: {
    usage: '<pid>',
    help: 'send SIGTERM to one of them',
    flags: [sessionDirFlag()],
    action: async (invocation) => (await import('./processes.js')).kill(invocation),
  },
  tools: { usage: '', help: 'list the built-in tools', action: tools },
};

/** Without the name of a command, a mistyped one would be a paid message. */
function refuseNearMiss(word = ''): void {
  const meant = nearMiss(word, [...Object.keys(COMMANDS), 'help']);
  if (meant) throw new Error(`Did you mean \`rxclaude ${meant}\`? To send "${word}" as a message, put \`run\` first.`);
}

/** Runs the command line, and gives the exit code. */
export async function runProgram(argv: readonly string[], signal: AbortSignal): Promise<number> {
  const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };
  const program = new Command('rxclaude').description('Claude Code from a shell or a script.').version(version);
  program.enablePositionalOptions().exitOverride();
  const [first = ''] = argv;
  const isNamed = Object.hasOwn(COMMANDS, first);
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const args = first === 'isolated' ? argv.slice(end + 1) : [];
  let exitCode = 0;

  for (const [name, entry] of Object.entries(COMMANDS)) {
    const command = program.command(`${name} ${entry.usage}`.trim(), { isDefault: name === 'run' });
    for (const option of entry.flags ?? []) command.addOption(option);
    if (name === 'run') program.addHelpText('after', () => `\n${command.helpInformation()}`);
    command.description(entry.help).action(async () => {
      const claude = createClaude({ signal });
      try {
        if (!isNamed) refuseNearMiss(command.args[0]);
        exitCode = await entry.action({ claude, words: command.args, args, flags: command.opts<Flags>(), signal });
      } catch (error) {
        if (!signal.aborted) note(`error: ${messageOf(error)}`);
        exitCode = exitCodeOf(error, entry.exitCodes ?? {});
      }
      await claude.close();
    });
  }

  // Help beats every other flag, even a bad one.
  const wantsHelp = argv.slice(0, end).some((arg) => arg === '-h' || arg === '--help');
  const own = wantsHelp ? ['help', ...(isNamed ? [first] : [])] : first === 'isolated' ? argv.slice(0, end) : argv;
  try {
    await program.parseAsync(own, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return error.exitCode;
  }
  return exitCode;
}
