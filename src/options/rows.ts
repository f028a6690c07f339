import { boolean, type Check } from './checks.js';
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
  apply: (value, { flags }) => void flags.push(`${name}=${[value].flat().join(',')}`),
});

export const variable = (name: string, check: Check): Row<string | number | object> => ({
  check,
  apply: (value, { env }) => void (env[name] = typeof value === 'string' ? value : JSON.stringify(value)),
});

/** A variable that is `1` when the option is `when`. */
export const switchedBy = (when: boolean, name: string): Row<boolean> => ({
  check: boolean,
  apply: (value, { env }) => void (value === when && (env[name] = '1')),
});

/** A field of the `initialize` request. */
export const field = (name: string, check: Check): Row<unknown> => ({
  check,
  apply: (value, { initialize }) => void (initialize[name] = value),
});

export const hostSide = (check: Check): Row<unknown> => ({ check, isHostSide: true });

/** Marks a row whose every value but `false` or an empty one goes against `sealed`. */
export const unsealing = <Value>(row: Row<Value>): Row<Value> => ({
  ...row,
  unseals: (value) => (typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : value !== false),
});

export const only = <Value>(scopes: readonly Scope[], row: Row<Value>): Row<Value> => ({ ...row, scopes });

export const accumulate = <Item>(outer: Item | readonly Item[], nearer: Item | readonly Item[]): Item[] => [
  ...new Set([outer, nearer].flat() as Item[]),
];
