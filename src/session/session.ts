import type { Observable } from 'rxjs';
import type { Conversation } from '../conversation/conversation.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { PermissionDecision } from '../events/permissions.js';
import type { Prompt } from '../events/prompt.js';
import type { SessionControls } from './controls.js';

/** A handle on one conversation, for many subscribers. It outlives any one process of the CLI. */
export interface Session<Output = unknown> extends SessionControls, AsyncDisposable {
  /** The conversation's id, known before the first turn. */
  readonly id: string;
  /** The events of all turns, from now on. A new subscriber first gets each pending permission request. */
  readonly events$: Observable<ClaudeEvent<Output>>;
  /** The conversation as it stands, and after each change. It starts once the history has been read. */
  readonly state$: Observable<Conversation>;
  /**
   * One turn for each subscription, queued in order. Unsubscribing stops that turn alone.
   * A failed turn emits its `result` and then errors; an interrupted one emits its `result` and completes.
   */
  send(prompt: Prompt): Observable<ClaudeEvent<Output>>;
  /** Queues a turn that runs whoever is listening, once per `id`. A failure shows in `state$`. */
  submit(prompt: Prompt, options?: { readonly id?: string }): void;
  /** Answers a permission request. False when it is no longer pending, and nothing is sent. */
  respond(id: string, decision: PermissionDecision): boolean;
  /** Ends the running turn as interrupted, and drops the queued ones. */
  interrupt(): Promise<void>;
  /** Stops everything. Resolves once the process is gone and its cost is booked. */
  close(): Promise<void>;
}
