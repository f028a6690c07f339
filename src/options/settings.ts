import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { parseJson } from '../disk/json-text.js';
import { typedText } from '../disk/typed-text.js';
import { invalidOptions, messageOf } from '../errors/claude-error.js';
import { isRecord } from './checks.js';
import type { Options } from './options.js';
import { checkForbiddingRules, fromWorkingFolder } from './rules.js';

/** The CLI's settings, or a part of them. */
export type Settings = Record<string, unknown>;

/** Keys that forbid something, such as `deny`, `ask`, `deniedModels` and `disableBypassPermissionsMode`. */
const FORBIDS = /^(den[yi]|ask$|disable|block(?!ReadsExempt))/;

/** The CLI would ignore a broken file in silence, and with it the deny rules in it. */
export function readSettingsFile(path: string): Record<string, unknown> {
  let settings: unknown;
  try {
    settings = parseJson(typedText(readFileSync(path)).trim() || '{}');
  } catch (error) {
    throw invalidOptions(`Cannot read the settings in ${path}: ${messageOf(error)}.`);
  }
  if (!isRecord(settings)) throw invalidOptions(`The settings in ${path} must be a JSON object.`);
  return settings;
}

/** A copy of what the `settings` option holds, or names. */
export const settingsOf = (given: Options['settings']): Record<string, unknown> =>
  typeof given === 'string' ? readSettingsFile(given) : { ...given };

/** The list under a key of some part of the settings, whose types the CLI has yet to check. */
export function listAt(part: unknown, key: string): unknown[] {
  const list = isRecord(part) ? part[key] : undefined;
  return Array.isArray(list) ? list : [];
}

export const stringsAt = (part: unknown, key: string): string[] =>
  listAt(part, key).filter((item) => typeof item === 'string');

/** The lists by which settings let a run do more unasked. */
export interface Permitted {
  readonly allow: readonly string[];
  readonly additionalDirectories: readonly string[];
}

export function permittedBy(given: Options['settings']): Permitted {
  const { permissions } = settingsOf(given);
  return {
    allow: stringsAt(permissions, 'allow'),
    additionalDirectories: stringsAt(permissions, 'additionalDirectories'),
  };
}

/** The CLI keeps any key at the top of its settings. These can only be meant as a guard, and are none. */
const STRAY_GUARD =
  /^(?!permissions$|hooks$|sandbox$)(?:[Pp]ermissions?|[Hh]ooks?|[Ss]andbox|deny|ask|disallowedTools)$/;

/** The CLI accepts a misspelt list and a malformed rule, and applies neither. */
export function checkRules(settings: Settings): void {
  const stray = Object.keys(settings).find((key) => STRAY_GUARD.test(key));
  if (stray) {
    throw invalidOptions(
      `"settings" has no key "${stray}". Its guards are "permissions.deny", "permissions.ask", "hooks" and "sandbox".`,
    );
  }
  const { permissions } = settings;
  for (const [key, rules] of Object.entries(isRecord(permissions) ? permissions : {})) {
    if (!Array.isArray(rules) || !/^(den|ask|disallow)/i.test(key)) continue;
    if (key !== 'deny' && key !== 'ask')
      throw invalidOptions(`"settings.permissions" has no list "${key}". Write "deny" or "ask".`);
    checkForbiddingRules(rules.map(String));
  }
}

export function anchorForbiddingRules(settings: Settings): void {
  for (const behavior of ['deny', 'ask']) {
    const rules = listAt(settings.permissions, behavior).map((rule) =>
      typeof rule === 'string' ? fromWorkingFolder(rule) : rule,
    );
    if (rules.length > 0) settings.permissions = { ...(settings.permissions as object), [behavior]: rules };
  }
}

export function addRules(
  settings: Record<string, unknown>,
  behavior: 'allow' | 'deny' | 'ask',
  rules: readonly string[],
): void {
  if (rules.length === 0) return;
  const permissions = (settings.permissions ?? {}) as Record<string, readonly string[] | undefined>;
  settings.permissions = { ...permissions, [behavior]: [...(permissions[behavior] ?? []), ...rules] };
}

const holds = (list: readonly unknown[], item: unknown): boolean => list.some((each) => isDeepStrictEqual(each, item));

/** Merges settings key by key. Lists that forbid, and those of hooks, add up; elsewhere the nearer value wins. */
export function layOver(outer: Settings, nearer: Settings, parentKey?: string): Settings {
  const merge = (key: string, held: unknown, value: unknown): unknown => {
    if (isRecord(held) && isRecord(value)) return layOver(held, value, key);
    const addsUp = Array.isArray(held) && Array.isArray(value) && (FORBIDS.test(key) || parentKey === 'hooks');
    if (!addsUp) return value ?? held;
    return [...(held as unknown[]), ...(value as unknown[]).filter((item) => !holds(held, item))];
  };
  const laid = Object.entries(nearer).map(([key, value]) => [key, merge(key, outer[key], value)] as const);
  return { ...outer, ...Object.fromEntries(laid.filter(([, value]) => value !== undefined)) };
}

/** The settings that forbid something. They hold no secret. */
export function guardsIn(settings: Settings): Settings {
  const forbidding = (part: Settings): Settings =>
    Object.fromEntries(Object.entries(part).filter(([key, value]) => FORBIDS.test(key) && value));
  const permissions = forbidding(isRecord(settings.permissions) ? settings.permissions : {});
  return { ...forbidding(settings), ...(Object.keys(permissions).length > 0 && { permissions }) };
}

/** The path of the first value of `wanted` that `actual` lacks. A list of `actual` may have more items. */
export function firstUnmet(wanted: Settings, actual: unknown): string | undefined {
  for (const [key, value] of Object.entries(wanted)) {
    const found = isRecord(actual) ? actual[key] : undefined;
    if (isRecord(value)) {
      const inner = firstUnmet(value, found);
      if (inner) return `${key}.${inner}`;
    } else if (Array.isArray(value)) {
      if (!value.every((item) => Array.isArray(found) && holds(found, item))) return key;
    } else if (value !== undefined && value !== found) return key;
  }
  return undefined;
}
