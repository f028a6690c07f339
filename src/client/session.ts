import type { Observable } from 'rxjs';
import type { Conversation } from '../conversation/conversation.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { ElicitationAnswer } from '../events/elicitation.js';
import type { PermissionDecision } from '../events/permissions.js';
import type { Prompt } from '../events/prompt.js';
import type { SessionControls } from './controls.js';

/** What {@link Session.submit} takes. */
export interface SubmitOptions {
  /** The id of the prompt's message. Default: a new one. */
  readonly id?: string | undefined;
  /** Default `next-turn`. */
  readonly when?: 'next-turn' | 'next-step' | undefined;
}

/** A handle on one conversation, for many subscribers. It outlives any one process of the CLI. */
export interface Session<Output = unknown> extends SessionControls, AsyncDisposable {
  /** The conversation's id, known before the first turn. */
  readonly id: string;
  /** The events of all turns, from now on. A new subscriber first gets each pending request. */
  readonly events$: Observable<ClaudeEvent<Output>>;
  /** The conversation as it stands, and after each change. It starts once the history has been read. */
  readonly state$: Observable<Conversation>;
  /**
   * One turn for each subscription, queued in order. Unsubscribing stops that turn alone.
   * A failed turn emits its `result` and then errors; an interrupted one emits its `result` and completes.
   */
  send(prompt: Prompt): Observable<ClaudeEvent<Output>>;
  /**
   * Queues a prompt that runs whoever is listening, once per `id`. With `when: 'next-step'` it joins the running turn
   * before the model's next request, or is the next turn if that one ends first. A failure shows in `state$`.
   * The promise need not be awaited. It resolves once the prompt is stored, and rejects if it was turned away.
   * It throws `aborted` once the session is closed, or its client is drained.
   */
  submit(prompt: Prompt, options?: SubmitOptions): Promise<void>;
  /** Takes back a prompt that waits. False when it has started, or is unknown. */
  cancel(id: string): Promise<boolean>;
  /**
   * Answers a permission request or an elicitation. False when it is no longer pending, and nothing is sent.
   * Before the history has been read that cannot be known: it gives true, and the answer waits.
   */
  respond(id: string, answer: PermissionDecision | ElicitationAnswer): boolean;
  /** Ends the running turn as interrupted, and drops the queued prompts unless they are kept, to run next. */
  interrupt(options?: { readonly keepQueued?: boolean | undefined }): Promise<void>;
  /** Sets a suspended turn, or a stored queue, going. Otherwise it does nothing. A failure shows in `state$`. */
  resume(): void;
  /** Stops everything. Resolves once the process is gone and its cost is booked. */
  close(): Promise<void>;
}
