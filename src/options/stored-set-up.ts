// What is stored of a run's options, so that its resume is the same run, and never a looser one.
import { resolve } from 'node:path';
import { invalidOptions, type ClaudeError } from '../errors/claude-error.js';
import { grantsOf, withinGrants, type Grants } from './grants.js';
import { plainGuardsOf, withPlainGuards, type PlainGuards } from './guards.js';
import { HOOK_EVENTS, matchersOf } from './hooks.js';
import type { Options } from './options.js';

/** The options that carry over where the run itself gave them. They are plain JSON, and hold no secret. */
const CARRIED = [
  ...['model', 'fallbackModel', 'effort', 'thinking', 'systemPrompt', 'appendSystemPrompt', 'agent', 'agents'],
  ...['tools', 'allowedTools', 'permissionMode', 'additionalDirectories', 'settingSources', 'hermetic', 'jsonSchema'],
  ...['retry', 'apiRetries', 'enableFileCheckpointing', 'title', 'worktree', 'holdMs', 'taskWaitMs', 'taskBudget'],
  ...['planModeInstructions', 'excludeDynamicSections', 'betas', 'autoCompact', 'toolAliases', 'toolConfig', 'skills'],
  ...['askWhenAutoModeCannotCheck', 'bashTimeoutMs', 'backgroundTasks', 'keepDaemons', 'projectConfigRoot', 'brief'],
  ...[
    'autoMemory',
    'safeMode',
    'strictMcpConfig',
    'disableSlashCommands',
    'inheritEnv',
    'telemetry',
    'nonessentialTraffic',
  ],
] as (keyof Options)[];
/** These shape the run too, but can hold a secret. Where the run itself gave one, so must its resume. */
const NOT_STORED = ['settings', 'plugins', 'mcpConfig', 'extraBody', 'args', 'onElicitation'] as const;
/** So can the MCP servers and the hooks of an agent. */
const notStoredIn = ({ agents = {} }: Options): readonly (keyof Options)[] =>
  Object.values(agents).some((agent) => 'mcpServers' in agent || 'hooks' in agent)
    ? [...NOT_STORED, 'agents']
    : NOT_STORED;
/** A fork that has not had its first prompt still needs its source. */
const CARRIED_BY_FORK = ['resume', 'forkSession', 'resumeSessionAt'] as const;

export interface StoredSetUp {
  /** The `name` of the client that ran it. */
  readonly name: string;
  readonly options: Options;
  readonly guards: PlainGuards;
  /** The earliest journals have none. */
  readonly grants?: Grants;
  /** The callbacks and secrets that it had, which cannot be stored. */
  readonly needs: readonly string[];
}

export const clientNameOf = ({ name, cwd }: Options): string => name ?? resolve(cwd ?? '');

function needsOf(options: Options, own: Options): string[] {
  const numbered = (what: string, count: number): string[] =>
    Array.from({ length: count }, (_, index) => (index === 0 ? what : `${what} number ${index + 1}`));
  return [
    ...HOOK_EVENTS.flatMap((event) =>
      numbered(`a ${event} hook`, matchersOf(options.hooks, event).flatMap(({ hooks }) => hooks).length),
    ),
    ...(typeof options.onPermission === 'function' ? ['a policy as "onPermission"'] : []),
    ...numbered('a "budget"', [options.budget ?? []].flat().length),
    ...(options.hostTools ?? []).map(({ name }) => `the host tool "${name}"`),
    ...Object.keys(options.mcpServers ?? {}).map((name) => `the MCP server "${name}"`),
    ...(options.schema ? ['a "schema"'] : []),
    ...notStoredIn(own)
      .filter((key) => own[key] !== undefined)
      .map((key) => `the option "${key}"`),
    ...Object.keys(own.env ?? {}).map((name) => `${name} in "env"`),
  ];
}

/** `options` are the run's, of which it gave those in `own` itself. */
export function storedSetUpOf(name: string, options: Options, own: Options): StoredSetUp {
  const keys = [...CARRIED, ...(options.forkSession ? CARRIED_BY_FORK : [])].filter(
    (key) => own[key] !== undefined && !notStoredIn(own).includes(key),
  );
  const carried = Object.fromEntries(keys.map((key) => [key, options[key]]));
  return {
    name,
    // A resume that denied by default would answer for the person who was asked.
    options: {
      ...carried,
      ...(options.onPermission === 'hold' && { onPermission: 'hold' }),
      cwd: resolve(options.cwd ?? ''),
    },
    guards: plainGuardsOf(options),
    grants: grantsOf(options),
    needs: needsOf(options, own),
  };
}

/** The options of a resume, and those that count as its own. It is refused where it lacks what the run had. */
export function restoreSetUp(
  options: Options,
  own: Options,
  stored: StoredSetUp,
): { options: Options; own: Options; refusal: ClaudeError | undefined } {
  const carried = Object.fromEntries(
    Object.entries(stored.options).filter(([key]) => own[key as keyof Options] === undefined),
  );
  if (typeof options.onPermission === 'function') delete carried.onPermission;
  const has = needsOf(options, options);
  const lacking = stored.needs.filter((need) => !has.includes(need));
  const why = `The suspended run had ${lacking.join(', ')}, which cannot be stored. Give the same to its resume.`;
  const wanted = { ...options, ...carried };
  return {
    options: withPlainGuards(stored.grants ? withinGrants(wanted, stored.grants) : wanted, stored.guards),
    own: { ...own, ...carried },
    refusal: lacking.length > 0 ? invalidOptions(why) : undefined,
  };
}
