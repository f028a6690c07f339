import { isDeepStrictEqual } from 'node:util';
import { invalidOptions } from '../errors/claude-error.js';
import { isRecord } from './checks.js';
import type { Options } from './options.js';
import { openedPlace } from './sandbox-reach.js';
import { sandboxOf, stricterSandbox } from './sandbox.js';
import { firstUnmet, guardsIn, layOver, settingsOf } from './settings.js';
import { ROWS } from './table.js';

/** What restricts a run, as JSON with no secret in it. Hooks, budgets and policies are not among it. */
export type PlainGuards = Readonly<Record<string, unknown>>;

const valueIn = (options: Options, key: string): unknown => options[key as keyof Options];

/** Whether a value restricts a run at least as much as `outer` does, by the option's row in the table. */
export function isAsStrict(key: string, value: unknown, outer: unknown): boolean {
  const row = ROWS.get(key);
  if (outer === undefined || !row?.stricter || row.merge) return true;
  return isDeepStrictEqual(row.stricter(outer, value), value);
}

/** The variables that a run sets, by either way that it has. */
const variablesOf = ({ env, settings }: Options): Record<string, unknown> => ({
  ...env,
  ...(settingsOf(settings).env as object),
});

/** For each guard that the CLI can be told to pass over while it is still set: what in some options tells it to. */
const WAYS_AROUND: Readonly<Record<string, (options: Options) => unknown>> = {
  'settings.hooks'(options) {
    const { disableAllHooks, allowManagedHooksOnly } = settingsOf(options.settings);
    const isSafeMode = options.safeMode || options.sealed || variablesOf(options).CLAUDE_CODE_SAFE_MODE;
    return isSafeMode || disableAllHooks || allowManagedHooksOnly;
  },
  maxOutputTokens: (options) =>
    options.extraBody?.max_tokens ?? String(variablesOf(options).CLAUDE_CODE_EXTRA_BODY).includes('max_tokens'),
  bashMaxTimeoutMs: (options) =>
    Number(options.bashTimeoutMs ?? variablesOf(options).BASH_DEFAULT_TIMEOUT_MS) > Number(options.bashMaxTimeoutMs),
};

function bypassedGuard(outer: Options, options: Options): string | undefined {
  const isSet = (key: string): unknown =>
    key === 'settings.hooks' ? settingsOf(outer.settings).hooks : valueIn(outer, key);
  const isNew = (wayAround: (each: Options) => unknown): boolean => {
    const found = wayAround(options);
    return !!found && found !== wayAround(outer);
  };
  return Object.entries(WAYS_AROUND).find(([key, wayAround]) => isSet(key) && isNew(wayAround))?.[0];
}

function loosenedGuard(outer: Options, options: Options): string | undefined {
  for (const [key, { isGuard }] of ROWS) {
    const value = valueIn(options, key);
    if (isGuard && value !== undefined && !isAsStrict(key, value, valueIn(outer, key))) return key;
  }
  if (options.settings !== outer.settings) {
    const setting = firstUnmet(guardsIn(settingsOf(outer.settings)), settingsOf(options.settings));
    if (setting) return `settings.${setting}`;
  }
  if (options.settings !== outer.settings || options.sandbox !== outer.sandbox) {
    const held = sandboxOf(outer);
    const wanted = sandboxOf(options) ?? {};
    const key = held?.enabled === true ? firstUnmet(wanted, stricterSandbox(held, wanted)) : undefined;
    if (key) return `sandbox.${key}`;
  }
  return bypassedGuard(outer, options);
}

/** Refuses options that were laid over `outer` and are looser than it. */
export function checkGuardsHold(outer: Options, options: Options): void {
  const guard = loosenedGuard(outer, options);
  if (guard) throw invalidOptions(`These options would loosen the client's "${guard}". A guard can only be tightened.`);
  const place = openedPlace(outer, options);
  if (!place) return;
  throw invalidOptions(
    `These options would loosen the client's "sandbox", which is closed to ${place}. Allow that on the client. ` +
      'For runs to choose their working folder, give the client no "cwd".',
  );
}

/** What to store of a run's options, so that {@link withPlainGuards} can hold its resume to them. */
export function plainGuardsOf(options: Options): PlainGuards {
  const guards: Record<string, unknown> = {};
  for (const [key, row] of ROWS) {
    const value = valueIn(options, key);
    if (row.stricter && value !== undefined && value !== Infinity) guards[key] = value;
  }
  const settings = guardsIn(settingsOf(options.settings));
  if (Object.keys(settings).length > 0) guards.settings = settings;
  const sandbox = sandboxOf(options);
  if (sandbox?.enabled === true) guards.sandbox = sandbox;
  return guards;
}

/** These options, each made as strict as the stored guards. Nothing is refused: the stricter value holds. */
export function withPlainGuards(options: Options, guards: PlainGuards): Options {
  const laid = new Map<string, unknown>(
    Object.entries(options).filter(([key, value]) => !(guards.sealed && ROWS.get(key)?.unseals?.(value))),
  );
  for (const [key, stored] of Object.entries(guards)) {
    const row = ROWS.get(key);
    const value = laid.get(key);
    if (row?.stricter) laid.set(key, value === undefined ? stored : row.stricter(stored, value));
  }
  if (isRecord(guards.settings)) laid.set('settings', layOver(settingsOf(options.settings), guards.settings));
  if (isRecord(guards.sandbox)) {
    laid.set('sandbox', stricterSandbox(guards.sandbox, sandboxOf(options) ?? {}));
    // What the setting permits would otherwise come back from under the option.
    const settings = laid.get('settings') as Options['settings'];
    if (settings) laid.set('settings', { ...settingsOf(settings), sandbox: undefined });
  }
  return Object.fromEntries(laid);
}
