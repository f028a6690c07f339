import type { Awaitable } from './awaitable.js';
import type { RunEvent } from './run-event.js';

/** An MCP server asks the user for input. */
export interface ElicitationRequest extends RunEvent {
  type: 'elicitation_request';
  /** What `Session.respond` takes. */
  id: string;
  /** The server that asks. */
  serverName: string;
  /** The question. */
  message: string;
  /** `form` asks for values, and `url` for a visit to a page. */
  mode: 'form' | 'url';
  /** For a form, the JSON Schema of its fields. */
  requestedSchema?: Record<string, unknown>;
  /** The page to visit. */
  url?: string;
}

/** An answer to an {@link ElicitationRequest}, as MCP defines it. */
export interface ElicitationAnswer {
  /** `decline` is a no, and `cancel` is no answer. */
  action: 'accept' | 'decline' | 'cancel';
  /** The values of an accepted form. */
  content?: Record<string, string | number | boolean | string[]> | undefined;
}

/** An elicitation is no longer pending. */
export interface ElicitationSettledEvent extends RunEvent {
  type: 'elicitation_settled';
  /** The id of the request. */
  id: string;
  /** `withdrawn` means that the turn ended before an answer came. */
  outcome: ElicitationAnswer['action'] | 'withdrawn';
}

/** Answers an elicitation. Throwing, or ending with no answer, cancels it. The signal fires if it is withdrawn. */
export type ElicitationHandler = (
  request: ElicitationRequest,
  context: { readonly signal: AbortSignal; readonly requestId: string },
) => Awaitable<ElicitationAnswer | null>;
