import { readFileSync } from 'node:fs';
import { invalidOptions, messageOf } from '../errors/claude-error.js';
import { isRecord } from './checks.js';
import type { Launch } from './rows.js';

/** The CLI would ignore a broken file in silence, and with it the deny rules in it. */
export function readSettingsFile(path: string): Record<string, unknown> {
  let settings: unknown;
  try {
    const bytes = readFileSync(path);
    settings = JSON.parse(new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8').decode(bytes).trim() || '{}');
  } catch (error) {
    // JSON.parse quotes the text, which can hold secrets.
    const why = error instanceof SyntaxError ? 'it is not JSON, which has no comments or trailing commas' : undefined;
    throw invalidOptions(`Cannot read the settings in ${path}: ${why ?? messageOf(error)}.`);
  }
  if (!isRecord(settings)) throw invalidOptions(`The settings in ${path} must be a JSON object.`);
  return settings;
}

export function addRules({ settings }: Launch, behavior: 'allow' | 'deny' | 'ask', rules: readonly string[]): void {
  const permissions = (settings.permissions ?? {}) as Record<string, readonly string[] | undefined>;
  settings.permissions = { ...permissions, [behavior]: [...(permissions[behavior] ?? []), ...rules] };
}
