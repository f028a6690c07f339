import { boolean, isRecord, type Check } from './checks.js';
import type { Options } from './options.js';

/** The four ways by which options reach the CLI. `settings` and `initialize` travel on stdin. */
export interface Launch {
  readonly flags: string[];
  readonly env: Record<string, string | undefined>;
  readonly settings: Record<string, unknown>;
  readonly initialize: Record<string, unknown>;
}

/** Where options are given. */
export type Scope = 'client' | 'copy' | 'query' | 'session';

/** All that there is to know about one option. */
export interface Row<Value> {
  readonly check: Check;
  /** Default: everywhere. */
  readonly scopes?: readonly Scope[];
  /** The flags that it may set, which `args` therefore may not. */
  readonly flags?: readonly string[];
  /** Puts it into a launch. */
  apply?(value: Value, launch: Launch, options: Options): void;
  /** Set when only the host acts on it, so that any process can serve it. */
  readonly isHostSide?: true;
  /** Default: the nearer value wins. */
  merge?(outer: Value, nearer: Value): unknown;
  /** For a plain option that restricts a run: a value that restricts at least as much as each of these. */
  stricter?(outer: Value, nearer: Value): unknown;
  /** Set when a run cannot loosen its client's value. Either the two `merge`, or the run's must be the `stricter`. */
  readonly isGuard?: true;
  /** Whether this value goes against `sealed`. */
  unseals?(value: Value): boolean;
}

type Scalar = string | number | boolean;

/** `--name=value`, once for each item of a list. `true` is the bare flag. With `=`, a value never reads as a flag. */
export const flag = (name: string, check: Check = boolean): Row<Scalar | readonly Scalar[]> => ({
  check,
  flags: [name],
  apply(value, { flags }) {
    for (const item of [value].flat()) if (item !== false) flags.push(item === true ? name : `${name}=${item}`);
  },
});

/** `--name=a,b`, which is `--name=` for an empty list. */
export const commaFlag = (name: string, check: Check): Row<string | readonly string[]> => ({
  check,
  flags: [name],
  apply(value, { flags }) {
    flags.push(`${name}=${[value].flat().join(',')}`);
  },
});

/** Sets a variable for an option. The `env` of the run's settings would outrank it, so that loses the name. */
export function setVariable({ env, settings }: Launch, name: string, value: string | undefined): void {
  env[name] = value;
  if (!isRecord(settings.env)) return;
  settings.env = Object.fromEntries(Object.entries(settings.env).filter(([each]) => each !== name));
}

export const variable = (name: string, check: Check): Row<string | number | object> => ({
  check,
  apply: (value, launch) => setVariable(launch, name, typeof value === 'string' ? value : JSON.stringify(value)),
});

/** A variable that is `1` when the option is `when`. */
export const switchedBy = (when: boolean, name: string): Row<boolean> => ({
  check: boolean,
  apply(value, launch) {
    if (value === when) setVariable(launch, name, '1');
  },
});

/** A field of the `initialize` request. */
export const field = (name: string, check: Check): Row<unknown> => ({
  check,
  apply(value, { initialize }) {
    initialize[name] = value;
  },
});

export const hostSide = (check: Check): Row<unknown> => ({ check, isHostSide: true });

/** Marks a row whose every value but `false` or an empty one goes against `sealed`. */
export const unsealing = <Value>(row: Row<Value>): Row<Value> => ({
  ...row,
  unseals: (value) => (typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : value !== false),
});

/** Marks a row whose value a run cannot loosen. */
export const guard = <Value>(row: Row<Value>): Row<Value> => ({ ...row, isGuard: true });

/** Marks a number that restricts more the lower it is. */
export const limit = (row: Row<number>): Row<number> => ({ ...row, stricter: Math.min });

/** Marks a switch that restricts when it is `strict`. */
export const strictWhen = (strict: boolean, row: Row<boolean>): Row<boolean> => ({
  ...row,
  stricter: (outer, nearer) => (outer === strict ? outer : nearer),
});

export const only = <Value>(scopes: readonly Scope[], row: Row<Value>): Row<Value> => ({ ...row, scopes });

export const accumulate = <Item>(outer: Item | readonly Item[], nearer: Item | readonly Item[]): Item[] => [
  ...new Set([outer, nearer].flat() as Item[]),
];
