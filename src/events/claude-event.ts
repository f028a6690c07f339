import type { ErrorCode } from '../errors/claude-error.js';
import type { ElicitationRequest, ElicitationSettledEvent } from './elicitation.js';
import type { PermissionRequest, PermissionSettledEvent } from './permissions.js';
import type { Usage } from './result.js';
import type { RunEvent } from './run-event.js';
import type { ContentBlock } from './schemas/content.js';
import type { AssistantEvent, StreamEvent, UserEvent } from './schemas/messages.js';
import type { NoticeEvent } from './schemas/notices.js';
import type { ResultEvent } from './schemas/result.js';
import type { SystemEvent } from './schemas/system.js';

/** A turn starts, or a prompt joins the running one. */
export interface PromptEvent extends RunEvent {
  type: 'prompt';
  /** The prompt's id, which `Session.rewindFiles` takes. */
  id: string;
  /** The prompt as it was sent. */
  content: string | readonly ContentBlock[];
  /** Set when it joined the running turn, which goes on. */
  joined?: true;
  /** When, in epoch milliseconds. */
  at?: number;
}

/** Money spent since the last `cost` event, by the CLI's own estimate. */
export interface CostEvent extends RunEvent {
  type: 'cost';
  /** Unique, so that a charge seen twice is counted once. */
  id: string;
  /** The conversation that spent it. */
  sessionId: string;
  /** US dollars. It can be 0 on a final event. */
  deltaUsd: number;
  /** Whether the turn's `result` comes next. */
  final: boolean;
  /** In a transcript, the main agent's tokens in the rewound turns that this paid for, whose messages are left out. */
  rewoundUsage?: Usage;
}

/** The `retry` option tries again. This stands in place of the failed attempt's `result`. */
export interface RetryEvent extends RunEvent {
  type: 'retry';
  /** The number of this retry, from 1. */
  attempt: number;
  /** Why the last attempt failed. */
  code: ErrorCode;
  /** The wait before the next one. */
  delayMs: number;
}

/** The model has answered for now, and the turn waits for its tasks. This stands in place of that answer's `result`. */
export interface BackgroundEvent extends RunEvent {
  type: 'background';
}

/** The latest output of a command that is still running. Only a session emits it. */
export interface TaskOutputEvent extends RunEvent {
  type: 'task_output';
  /** The `task_id` of the command's frames. */
  taskId: string;
  /** The id of the call that started it. */
  toolUseId: string;
  /** The end of its output so far, which replaces what came before. */
  output: string;
}

/** The turn is stored and its process ends. It has no `result` yet, and its permission requests stay pending. */
export interface SuspendedEvent extends RunEvent {
  type: 'suspended';
  /** The CLI's results up to the pause, as one, with the tokens that they used. */
  soFar?: ResultEvent;
}

/** A suspended turn goes on. */
export interface ResumedEvent extends RunEvent {
  type: 'resumed';
  /** The id of the turn's prompt. */
  promptId?: string;
}

/** A prompt, and all that came after it, is dropped from the conversation. */
export interface RewoundEvent extends RunEvent {
  type: 'rewound';
  /** The id of the dropped prompt. */
  promptId: string;
}

/** A line that is not JSON, a frame of a new type, or a frame that fails its schema. */
export interface UnknownEvent extends RunEvent {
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
  | Frame<Output>
  | PromptEvent
  | CostEvent
  | PermissionRequest
  | PermissionSettledEvent
  | ElicitationRequest
  | ElicitationSettledEvent
  | RetryEvent
  | BackgroundEvent
  | TaskOutputEvent
  | SuspendedEvent
  | ResumedEvent
  | RewoundEvent
  | UnknownEvent;

/** The least that an operator needs of an event, so that it also takes the messages of the official Agent SDK. */
export interface AnyEvent {
  /** What kind of event it is. */
  readonly type: string;
}
