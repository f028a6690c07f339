import { realpath } from 'node:fs/promises';
import { join, resolve, sep } from 'node:path';
import type { ClientOptions, PermissionMode, QueryOptions } from '../index.js';
import { invalidOptions, isAsStrict, isRecord, realFolder, resolveOptions, uuid } from '../internal.js';
import type { JobData } from './format.js';

/** Whether a job's value is at least as strict as the worker's own. */
type Rule<Value> = (value: Value, own: Value | undefined) => boolean;

/** Nothing beyond the option table, by which any value that restricts a run must be as strict as the worker's. */
const byTable = (): boolean => true;
const onlyOff =
  (byDefault: boolean): Rule<boolean> =>
  (value, own = byDefault) =>
    own || !value;
const among: Rule<readonly string[]> = (names, own = []) => names.every((name) => own.includes(name));

/** An approved plan ends in `default`, so `plan` is no stricter than `dontAsk`. */
const STRICTER: Record<PermissionMode, readonly PermissionMode[]> = {
  bypassPermissions: ['acceptEdits', 'default', 'plan', 'dontAsk'],
  auto: ['auto', 'default', 'plan', 'dontAsk'],
  acceptEdits: ['acceptEdits', 'default', 'plan', 'dontAsk'],
  default: ['default', 'plan', 'dontAsk'],
  plan: ['plan'],
  dontAsk: ['dontAsk'],
};

/** The options that a job may carry. Any other is the worker's alone, so a new option starts out refused. */
const RULES: { readonly [Key in keyof QueryOptions]?: Rule<NonNullable<QueryOptions[Key]>> } = {
  model: byTable,
  fallbackModel: byTable,
  effort: byTable,
  thinking: byTable,
  taskBudget: byTable,
  planModeInstructions: byTable,
  toolConfig: byTable,
  systemPrompt: byTable,
  appendSystemPrompt: byTable,
  excludeDynamicSections: byTable,
  autoCompact: byTable,
  jsonSchema: byTable,
  retry: byTable,
  apiRetries: byTable,
  includePartialMessages: byTable,
  forwardSubagentText: byTable,
  promptSuggestions: byTable,
  replayUserMessages: byTable,
  title: byTable,
  traceparent: byTable,
  sessionId: byTable,
  resume: byTable,
  forkSession: byTable,
  resumeSessionAt: byTable,
  disallowedTools: byTable,
  // `folderOf` checks it.
  cwd: byTable,

  maxTurns: byTable,
  maxToolCalls: byTable,
  maxBudgetUsd: byTable,
  maxOutputTokens: byTable,
  holdMs: byTable,
  stallMs: byTable,
  sealed: byTable,
  askAlways: byTable,
  disableSlashCommands: byTable,
  expandPrompt: onlyOff(false),
  persistSession: onlyOff(true),
  backgroundTasks: byTable,
  allowedTools: among,
  tools: byTable,
  permissionMode: (mode, own = 'default') => STRICTER[own].includes(mode),
};

/** Refuses what no job may carry. The caller checks, so that it never reaches Redis, and the worker checks again. */
export function checkTravels(options: QueryOptions): void {
  for (const key of Object.keys(options)) {
    if (!Object.hasOwn(RULES, key)) {
      throw invalidOptions(`The option "${key}" cannot travel in a job. Give it to the workers' createClaude().`);
    }
  }
  if (options.resume !== undefined && !uuid.accepts(options.resume)) {
    throw invalidOptions('On a fleet, "resume" must be the id of a conversation, not a path.');
  }
}

/** A link may lead out of a folder, so paths are compared as they really are. */
async function folderOf(cwd: string, own: ClientOptions, folders: readonly string[]): Promise<string> {
  const home = realFolder(own.cwd);
  const real = await realpath(resolve(home, cwd)).catch(() => '');
  const roots = folders.map((folder) => realFolder(folder));
  if (real === home || roots.some((root) => real && join(real, sep).startsWith(join(root, sep)))) return real;
  throw invalidOptions(`The "cwd" ${cwd} is not the worker's own, nor a folder within its "folders".`);
}

const loosens = (what: string, option: string): Error =>
  invalidOptions(`${what} would loosen the worker's own "${option}". A job can only tighten it.`);

/** A job's options, once it is sure that they only tighten the worker's. */
export async function acceptOptions(
  job: JobData,
  own: ClientOptions,
  folders: readonly string[],
): Promise<QueryOptions> {
  const options: QueryOptions = resolveOptions({}, job.options, 'query');
  checkTravels(options);
  for (const [key, value] of Object.entries(options)) {
    const rule = RULES[key as keyof QueryOptions] as Rule<unknown>;
    const held = own[key as keyof ClientOptions];
    if (!rule(value, held) || !isAsStrict(key, value, held)) throw loosens('This value', key);
  }
  // A seal keeps the host tools, but leaves behind the settings and the mode that may be what guards them.
  if (options.sealed && !own.sealed && own.hostTools?.length) throw loosens('"sealed"', 'hostTools');
  // A seal implies `dontAsk`, which the rules above do not see.
  const asks = options.askAlways === true || options.permissionMode === 'default';
  if (own.sealed && asks && !own.askAlways && own.permissionMode !== 'default') throw loosens('Asking', 'sealed');
  if (isRecord(job.prompt) && !own.expandPrompt) throw loosens('A slash command', 'expandPrompt');
  if (job.hasPolicy && typeof own.onPermission === 'function') throw loosens('Another policy', 'onPermission');
  return options.cwd === undefined ? options : { ...options, cwd: await folderOf(options.cwd, own, folders) };
}
