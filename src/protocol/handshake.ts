import { compare, validate } from 'compare-versions';
import { ClaudeError, invalidOptions } from '../errors/claude-error.js';

/** The oldest release of the CLI that has all that the protocol needs. */
const MIN_CLI_VERSION = '2.1.327';

export interface InitializeReply {
  readonly claude_code_version?: string;
  readonly hooks_applied?: boolean;
  readonly settings_applied?: boolean;
}

export const tooOld = (found = 'This one'): ClaudeError =>
  new ClaudeError(
    'version',
    `rxclaude needs Claude Code ${MIN_CLI_VERSION} or later. ${found} is older. Update it with \`claude update\` or npm.`,
  );

/** An old CLI ignores what it does not know, the literal prompt and the go-ahead among it, so no prompt may reach one. */
export function checkHandshake({
  claude_code_version: version,
  hooks_applied,
  settings_applied,
}: InitializeReply): void {
  if (!version || !validate(version) || compare(version, MIN_CLI_VERSION, '<')) throw tooOld(version);
  if (hooks_applied === false) throw new ClaudeError('protocol', 'Claude Code did not take the hooks of the go-ahead.');
  if (settings_applied === false)
    throw invalidOptions('Claude Code did not take "settings". Check the type of each key.');
}

export interface SettingsReply {
  readonly sources?: readonly { readonly source: string }[];
  readonly errors?: readonly { readonly path?: string; readonly message: string }[];
}

/** One key of the wrong type makes the CLI drop all the run's settings in silence, deny rules and all. */
export function checkSettings({ sources = [], errors = [] }: SettingsReply): void {
  if (errors.length === 0 || sources.some(({ source }) => source === 'flagSettings')) return;
  const faults = errors.map(({ path, message }) => `${path}: ${message}`).join('; ');
  throw invalidOptions(`Claude Code would ignore the option "settings" (${faults}).`);
}
