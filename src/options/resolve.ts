import { invalidOptions } from '../errors/claude-error.js';
import { isRecord } from './checks.js';
import { HOST_SERVER } from './define-tool.js';
import { checkExtraArgs } from './extra-args.js';
import { checkGuardsHold } from './guards.js';
import type { Options } from './options.js';
import type { Scope } from './rows.js';
import { ROWS } from './table.js';

const entriesOf = (options: Options): [string, unknown][] =>
  Object.entries(options).filter(([, value]) => value !== undefined);

const unseals = ([key, value]: [string, unknown]): boolean => ROWS.get(key)?.unseals?.(value) ?? false;

/** Combinations that the CLI would accept and then quietly get wrong, or refuse with no clear word. */
function conflictIn(options: Options): string | undefined {
  const takenUp = (['resume', 'continue', 'fromPr'] as const).filter((key) => options[key]);
  const newId = options.sessionId ?? options.id;
  const toolNames = options.hostTools?.map(({ name }) => name) ?? [];
  if (takenUp.length > 1) return `"${takenUp[0]}" and "${takenUp[1]}" cannot both be given.`;
  if (options.forkSession && !takenUp[0]) return '"forkSession" needs "resume" or "continue".';
  if (options.resumeSessionAt && !options.resume) return '"resumeSessionAt" needs "resume".';
  if (options.resumeDropsTurn && !options.resumeSessionAt) return '"resumeDropsTurn" needs "resumeSessionAt".';
  if (options.thinking?.budgetTokens && options.thinking.type !== 'enabled')
    return '"thinking.budgetTokens" needs the type "enabled".';
  if (options.agentProgressSummaries && [options.budget ?? []].flat().length > 0)
    return '"agentProgressSummaries" makes requests that a "budget" cannot hold back.';
  if (newId && takenUp[0] && !options.forkSession) return `A new id beside "${takenUp[0]}" needs "forkSession".`;
  if (options.tmux && !options.worktree) return '"tmux" needs "worktree".';
  if (new Set(toolNames).size < toolNames.length) return 'Two of "hostTools" have the same name.';
  if (toolNames[0] && options.mcpServers?.[HOST_SERVER])
    return `"hostTools" needs the MCP server name "${HOST_SERVER}".`;
  return undefined;
}

/** A run with `safeMode` may leave its client's servers and plugins behind, but its own would be given in vain. */
function droppedBySafeMode({ safeMode }: Options, given: Options = {}): string | undefined {
  const keys = ['mcpServers', 'mcpConfig', 'plugins', 'autoMemory'] as const;
  const dropped = safeMode && keys.find((key) => given[key] !== undefined && unseals([key, given[key]]));
  return dropped ? `"safeMode" would drop "${dropped}".` : undefined;
}

function checkOption([key, value]: [string, unknown], scope: Scope): void {
  const row = ROWS.get(key);
  if (!row) throw invalidOptions(`Unknown option "${key}".`);
  if (row.scopes && !row.scopes.includes(scope)) {
    throw invalidOptions(`The option "${key}" is for a ${row.scopes.join(' or a ')}, not for a ${scope}.`);
  }
  // The value is left out of the message, since it can be a secret.
  if (!row.check.accepts(value)) throw invalidOptions(`The option "${key}" must be ${row.check.expected}.`);
}

/** Checks the options given at one scope, and lays them over those from further out. Guards only tighten. */
export function resolveOptions(outer: Options, given: Options | undefined, scope: Scope): Options {
  if (given !== undefined && !isRecord(given)) throw invalidOptions('The options must be an object.');
  const nearer = entriesOf(given ?? {});
  for (const entry of nearer) checkOption(entry, scope);

  const isSealed = outer.sealed === true || given?.sealed === true;
  const loosening = isSealed && nearer.find((entry) => unseals(entry) || (entry[0] === 'sealed' && !entry[1]));
  if (loosening) throw invalidOptions(`The option "${loosening[0]}" would loosen "sealed".`);

  // A sealed run on an open client leaves behind the defaults that do not fit it.
  const merged = new Map(entriesOf(outer).filter((entry) => !(isSealed && unseals(entry))));
  for (const [key, value] of nearer) {
    merged.set(key, (merged.has(key) ? ROWS.get(key)?.merge?.(merged.get(key), value) : undefined) ?? value);
  }
  const options: Options = Object.fromEntries(merged);
  const conflict = conflictIn(options) ?? droppedBySafeMode(options, given);
  if (conflict) throw invalidOptions(conflict);
  checkGuardsHold(outer, options);
  checkExtraArgs(options.args ?? []);
  return options;
}
