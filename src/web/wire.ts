import type { ErrorCode } from '../operators/index.js';

export type Path = readonly (string | number)[];

/** One step from a state to the next. */
export type Change =
  /** Sets a value, or with none removes the key. */
  | { readonly path: Path; readonly value?: unknown }
  /** Adds to the end of a string. */
  | { readonly path: Path; readonly append: string }
  /** Replaces the end of an array. */
  | { readonly path: Path; readonly from: number; readonly items: readonly unknown[] };

/** What became of a command, as an HTTP status. `code` is set when the session itself failed it. */
export interface Reply {
  readonly status: number;
  readonly error?: string;
  readonly code?: ErrorCode;
}

/** What a client sends over a port, in place of a GET, its reads, its end, and a POST. */
export type ClientPacket =
  | { readonly type: 'watch' | 'read' | 'unwatch'; readonly id: string }
  | { readonly type: 'command'; readonly id: string; readonly command: unknown };

/** What a server sends over a port. `ready` asks for whatever was sent before it listened. */
export type ServerPacket =
  | { readonly type: 'ready'; readonly id?: undefined }
  | { readonly type: 'text'; readonly id: string; readonly text: string }
  | { readonly type: 'end'; readonly id: string }
  | { readonly type: 'reply'; readonly id: string; readonly reply: Reply };

/** An idle stream says this often that it is alive, so that proxies keep it and a client can tell a dead one. */
export const HEARTBEAT_MS = 15_000;

/** A connection that says nothing for this long is taken for dead. */
export const SILENCE_MS = 3 * HEARTBEAT_MS;
