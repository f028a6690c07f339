import { isAbsolute } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { invalidOptions } from '../errors/claude-error.js';
import { isRecord } from './checks.js';
import type { Options } from './options.js';
import { layOver, listAt, settingsOf, type Settings } from './settings.js';

/** The CLI keeps any key at this level, so a typo would confine nothing. It reports deeper ones by dropping them. */
const KEYS = [
  ...['enabled', 'failIfUnavailable', 'autoAllowBashIfSandboxed', 'allowUnsandboxedCommands', 'excludedCommands'],
  ...['network', 'filesystem', 'credentials', 'limits', 'ignoreViolations', 'allowManagedExcludedCommandsOnly'],
  ...['enableWeakerNestedSandbox', 'enableWeakerNetworkIsolation', 'allowNestedUserNamespaces'],
  ...['allowNewRepositories', 'allowAppleEvents', 'ripgrep', 'bwrapPath', 'socatPath'],
];

/** Left to itself, the CLI runs a command unconfined when its sandbox cannot start, and when the model asks it to. */
const STRICT_DEFAULTS = { failIfUnavailable: true, allowUnsandboxedCommands: false };

/** The switches that confine. Every other one permits something. */
const CONFINES = /^(enabled|failIfUnavailable|strictAllowlist|allowManaged\w+Only)$/;

export const deniedPathsIn = ({ filesystem }: Settings): string[] =>
  ['deny', 'denyRead', 'denyWrite']
    .flatMap((key) => listAt(filesystem, key))
    .flatMap((entry) => (isRecord(entry) ? entry.path : entry))
    .filter((path) => typeof path === 'string');

/** The CLI does not look for a relative path in the working folder, so such an entry would protect nothing. */
function checkDeniedPaths(sandbox: Settings): void {
  const relative = deniedPathsIn(sandbox).find((path) => !isAbsolute(path) && path[0] !== '~');
  if (relative !== undefined) throw invalidOptions(`The path "${relative}" that "sandbox" denies must be absolute.`);
}

/** The rules about files among `disallowedTools`, written for the settings, which are all that the sandbox reads. */
export const fileRulesOf = ({ disallowedTools = [] }: Options): string[] =>
  disallowedTools.filter((rule) => /^(Read|Edit)\(/.test(rule));

/** The sandbox that runs: the option laid over the setting of that name. */
export function sandboxOf({ sandbox, settings }: Options): Settings | undefined {
  const setting = settingsOf(settings).sandbox;
  if (!sandbox && !isRecord(setting)) return undefined;
  const given = layOver(isRecord(setting) ? setting : {}, sandbox ?? {});
  const unknown = Object.keys(given).find((key) => !KEYS.includes(key));
  if (unknown) throw invalidOptions(`"sandbox" has no key "${unknown}". Its keys are ${KEYS.join(', ')}.`);
  checkDeniedPaths(given);
  const isEnabled = given.enabled ?? sandbox !== undefined;
  return isEnabled === true ? { enabled: true, ...STRICT_DEFAULTS, ...given } : given;
}

function stricterValue(key: string, outer: unknown, nearer: unknown): unknown {
  if (nearer === undefined) return outer;
  if (isRecord(nearer) && (outer === undefined || isRecord(outer))) return stricterSandbox(outer ?? {}, nearer);
  if (Array.isArray(nearer)) {
    const held: unknown[] = Array.isArray(outer) ? outer : [];
    if (/^(den|ask$)/.test(key)) return layOver({ [key]: held }, { [key]: nearer })[key];
    return nearer.filter((item) => held.some((each) => isDeepStrictEqual(each, item)));
  }
  return nearer === CONFINES.test(key) ? nearer : outer;
}

/** `outer` with those changes of `nearer` that confine more. A change whose effect is unknown is left out. */
export function stricterSandbox(outer: Settings, nearer: Settings): Settings {
  const keys = Object.keys({ ...outer, ...nearer });
  const entries = keys.map((key) => [key, stricterValue(key, outer[key], nearer[key])] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
