import type { ErrorCode } from '../errors/claude-error.js';
import type { PermissionRequest, PermissionSettledEvent } from './permissions.js';
import type { ContentBlock } from './schemas/content.js';
import type { AssistantEvent, StreamEvent, UserEvent } from './schemas/messages.js';
import type { NoticeEvent } from './schemas/notices.js';
import type { ResultEvent } from './schemas/result.js';
import type { SystemEvent } from './schemas/system.js';

/** A turn starts. */
export interface PromptEvent {
  type: 'prompt';
  /** The prompt's id, which `Session.rewindFiles` takes. */
  id: string;
  /** The prompt as it was sent. */
  content: string | readonly ContentBlock[];
}

/** Money spent since the last `cost` event, by the CLI's own estimate. */
export interface CostEvent {
  type: 'cost';
  /** Unique, so that a charge seen twice is counted once. */
  id: string;
  /** The conversation that spent it. */
  sessionId: string;
  /** US dollars. It can be 0 on a final event. */
  deltaUsd: number;
  /** Whether the turn's `result` comes next. */
  final: boolean;
}

/** The `retry` option tries again. This stands in place of the failed attempt's `result`. */
export interface RetryEvent {
  type: 'retry';
  /** The number of this retry, from 1. */
  attempt: number;
  /** Why the last attempt failed. */
  code: ErrorCode;
  /** The wait before the next one. */
  delayMs: number;
}

/** A line that is not JSON, a frame of a new type, or a frame that fails its schema. */
export interface UnknownEvent {
  type: 'unknown';
  /** The parsed JSON, or else the line. */
  raw: unknown;
  /** Why it could not be read. */
  reason: string;
}

/** What the CLI itself writes, under its wire names and with all its fields. */
export type Frame<Output = unknown> =
  AssistantEvent | UserEvent | StreamEvent | SystemEvent | NoticeEvent | ResultEvent<Output>;

/** Everything that a run emits: plain JSON, and a union on `type`. `Output` is the type that `schema` gives. */
export type ClaudeEvent<Output = unknown> =
  Frame<Output> | PromptEvent | CostEvent | PermissionRequest | PermissionSettledEvent | RetryEvent | UnknownEvent;

/** The least that an operator needs of an event, so that it also takes the messages of the official Agent SDK. */
export interface AnyEvent {
  /** What kind of event it is. */
  readonly type: string;
}
