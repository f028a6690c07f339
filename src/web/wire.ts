export type Path = readonly (string | number)[];

/** One step from a state to the next. */
export type Change =
  /** Sets a value, or with none removes the key. */
  | { readonly path: Path; readonly value?: unknown }
  /** Adds to the end of a string. */
  | { readonly path: Path; readonly append: string }
  /** Replaces the end of an array. */
  | { readonly path: Path; readonly from: number; readonly items: readonly unknown[] };

/** An idle stream says this often that it is alive, so that proxies keep it and a client can tell a dead one. */
export const HEARTBEAT_MS = 15_000;
