import { readFileSync } from 'node:fs';
import { decodeText, parseJson } from '../disk/json-text.js';
import { invalidOptions, messageOf } from '../errors/claude-error.js';
import { isRecord } from './checks.js';
import type { Options } from './options.js';

/** The CLI would ignore a broken file in silence, and with it the deny rules in it. */
export function readSettingsFile(path: string): Record<string, unknown> {
  let settings: unknown;
  try {
    settings = parseJson(decodeText(readFileSync(path)).trim() || '{}');
  } catch (error) {
    throw invalidOptions(`Cannot read the settings in ${path}: ${messageOf(error)}.`);
  }
  if (!isRecord(settings)) throw invalidOptions(`The settings in ${path} must be a JSON object.`);
  return settings;
}

/** A copy of what the `settings` option holds, or names. */
export const settingsOf = (given: Options['settings']): Record<string, unknown> =>
  typeof given === 'string' ? readSettingsFile(given) : { ...given };

export function addRules(
  settings: Record<string, unknown>,
  behavior: 'allow' | 'deny' | 'ask',
  rules: readonly string[],
): void {
  const permissions = (settings.permissions ?? {}) as Record<string, readonly string[] | undefined>;
  settings.permissions = { ...permissions, [behavior]: [...(permissions[behavior] ?? []), ...rules] };
}
