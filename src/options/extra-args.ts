import { invalidOptions } from '../errors/claude-error.js';
import { gateArgs } from './bypass-gate.js';
import { ROWS } from './table.js';

/** Flags that the transport sets, that would switch the go-ahead off, or that would put a prompt or a secret in argv. */
const RESERVED = [
  ...['--print', '--input-format', '--output-format', '--verbose', '--include-partial-messages'],
  ...['--permission-prompt-tool', '--permission-prompts', '--await-initialize', '--initialize-fields'],
  ...[
    '--bare',
    '--bg',
    '--background',
    '--cloud',
    '--desktop',
    '--remote-control',
    '--teleport',
    '--help',
    '--version',
  ],
  ...['--system-prompt', '--append-system-prompt', '--settings', '--agents', '--json-schema', '--name'],
  // Managed settings outrank the run's own, and can switch its rules and hooks off.
  ...['--allowedTools', '--disallowedTools', '--managed-settings'],
];

export function checkExtraArgs(args: readonly string[]): void {
  gateArgs(args);
  for (const [position, arg] of args.entries()) {
    // A loose word would be run as a prompt.
    const [name] = /^--[\w-]+(?==|$)/.exec(arg) ?? [];
    if (!name) throw invalidOptions(`Item ${position + 1} of "args" must be written as --flag or --flag=value.`);
    const [option] = [...ROWS].find(([, { flags }]) => flags?.includes(name)) ?? [];
    if (option) throw invalidOptions(`"args" cannot hold ${name}. Use the option "${option}".`);
    if (RESERVED.includes(name)) throw invalidOptions(`"args" cannot hold ${name}, which the library manages.`);
  }
}
