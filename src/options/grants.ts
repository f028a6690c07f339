// Grants are the options that let a run do something unasked. A run chooses its own, but its resume gets no more.
import { definedOnly } from '../events/defined-only.js';
import type { PermissionMode } from '../events/permissions.js';
import { withDefaults } from './compile.js';
import type { Options } from './options.js';
import { permittedBy, settingsOf, type Permitted } from './settings.js';

/** An approved plan ends in `default`, so `plan` is no stricter than `dontAsk`. */
const LOOSENESS: Record<PermissionMode, number> = {
  plan: 0,
  dontAsk: 0,
  default: 1,
  acceptEdits: 2,
  auto: 3,
  bypassPermissions: 4,
};

export const isStricterMode = (mode: PermissionMode = 'default', than: PermissionMode = 'default'): boolean =>
  LOOSENESS[mode] < LOOSENESS[than];

const common = <Item>(had: readonly Item[] = [], wanted?: readonly Item[]): Item[] | undefined =>
  wanted?.filter((item) => had.includes(item));

type Rules = readonly string[];

/** How the narrower rules begin that this one covers, if it is for a whole server, tool, command or folder. */
function stemOf(rule: string): string | undefined {
  const server = /^(mcp__(?:(?!__)[\w-])+)(__\*)?$/.exec(rule)?.[1];
  if (server) return `${server}__`;
  if (!rule.includes('(')) return `${rule}(`;
  const command = /^(Bash\([^*]+)[ :]\*\)$/.exec(rule)?.[1];
  return command ? `${command} ` : /^((?:Edit|Read)\([^*]+\/)\*\*\)$/.exec(rule)?.[1];
}

/** What can lead out of a command or a folder. */
const LEAVES = /[;&|<>`$\n]|\.\./;

function isCovered(rule: string, by: string): boolean {
  const stem = stemOf(by);
  return rule === by || (!!stem && rule.startsWith(stem) && !(by.includes('(') && LEAVES.test(rule)));
}

/** Those rules of each list that the other covers. */
function commonRules(had: Rules = [], wanted?: Rules): Rules | undefined {
  const covers = (rules: Rules, rule: string): boolean => rules.some((each) => isCovered(rule, each));
  return wanted && [...new Set([...had, ...wanted])].filter((rule) => covers(had, rule) && covers(wanted, rule));
}

const onIfBoth = (had?: boolean, wanted?: boolean): boolean | undefined => had && wanted;
const onIfEither = (had?: boolean, wanted?: boolean): boolean | undefined => wanted || had;

/** For each grant, a value that permits no more than either the run's or its resume's. */
const NARROWER: { readonly [Key in keyof Options]?: (had: Options[Key], wanted: Options[Key]) => Options[Key] } = {
  permissionMode: (had = 'default', wanted = 'default') => (isStricterMode(wanted, had) ? wanted : had),
  allowedTools: commonRules,
  additionalDirectories: common,
  // A list both hides the other skills and grants its own, so one that only the resume has must be empty.
  skills: (had, wanted) => (had === 'all' ? wanted : typeof wanted === 'object' ? common(had, wanted) : had),
  inheritEnv: (had = true, wanted) =>
    had === true ? wanted : had && (typeof wanted === 'object' ? common(had, wanted) : wanted !== false && had),
  settingSources: common,
  allowDangerouslySkipPermissions: onIfBoth,
  autoMemory: onIfBoth,
  expandPrompt: onIfBoth,
  keepDaemons: onIfBoth,
  safeMode: onIfEither,
  strictMcpConfig: onIfEither,
};

const KEYS = Object.keys(NARROWER) as (keyof Options)[];

/** What a run was granted, as JSON. */
export interface Grants {
  readonly options: Options;
  readonly settings: Permitted;
}

export function grantsOf(given: Options): Grants {
  const options = withDefaults(given);
  return {
    options: definedOnly(Object.fromEntries(KEYS.map((key) => [key, options[key]]))),
    settings: permittedBy(options.settings),
  };
}

/** These options, less whatever they grant that `had` did not. */
export function withinGrants(options: Options, had: Grants): Options {
  const wanted = grantsOf(options);
  const narrower = (key: keyof Options): unknown =>
    NARROWER[key]?.(had.options[key] as never, wanted.options[key] as never);
  const within: Options = { ...options, ...Object.fromEntries(KEYS.map((key) => [key, narrower(key)])) };
  const { allow, additionalDirectories } = wanted.settings;
  if (allow.length + additionalDirectories.length === 0) return within;
  const settings = settingsOf(options.settings);
  const permissions = {
    ...(settings.permissions as object),
    allow: commonRules(had.settings.allow, allow),
    additionalDirectories: common(had.settings.additionalDirectories, additionalDirectories),
  };
  return { ...within, settings: { ...settings, permissions } };
}
