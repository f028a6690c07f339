import type { Observable } from 'rxjs';
import type { Commands } from '../commands/commands.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { Prompt } from '../events/prompt.js';
import type { CompletedResult } from '../events/result.js';
import type { ClientOptions, QueryOptions, SessionOptions, SharedOptions } from '../options/options.js';
import type { Session } from './session.js';

/** What a client and a fleet have in common, for code that runs on either. */
export interface QuerySource {
  /**
   * One run for each subscription, and each is billed. Unsubscribing stops it.
   * It completes or errors once its process is gone, or is kept for the next sealed query.
   * A failed turn emits its `result`, and then errors.
   */
  query<Output = unknown>(prompt: Prompt, options?: QueryOptions<Output>): Observable<ClaudeEvent<Output>>;
  /** `query` and `result()`, for code that wants one answer. */
  ask<Output = unknown>(prompt: Prompt, options?: QueryOptions<Output>): Promise<CompletedResult<Output>>;
}

/** A client of the Claude Code CLI. {@link createClaude} makes one. */
export interface Claude extends QuerySource, Commands, AsyncDisposable {
  /**
   * One conversation for each subscription, with a turn for each prompt, in order. It completes once `prompts$` has
   * and the last turn has ended. A failed turn is a failed `result`, and the stream goes on.
   */
  duplex<Output = unknown>(
    prompts$: Observable<Prompt>,
    options?: QueryOptions<Output>,
  ): Observable<ClaudeEvent<Output>>;
  /** A handle on a conversation. An open session's `id` gives that same handle. */
  session<Output = unknown>(options?: SessionOptions<Output>): Session<Output>;
  /**
   * Takes up a suspended conversation: its turn, and then its queue. Like `query`, it is one run for each subscription.
   * `options` must bring the hooks, policy, budgets, host tools and schema that the run had, unless this client has them.
   */
  resume<Output = unknown>(id: string, options?: QueryOptions<Output>): Observable<ClaudeEvent<Output>>;
  /** The ids of the conversations that clients of this `name` have left unfinished, and that nobody is working on. */
  suspended(): Promise<string[]>;
  /**
   * Takes no new work, and suspends each conversation at its next step. What still runs after `graceMs`, by default
   * 25,000, is stopped. Resolves, once the processes are gone, to the ids of the suspended conversations.
   */
  drain(options?: { readonly graceMs?: number | undefined }): Promise<string[]>;
  /**
   * The events of all this client's runs from now on, each with its `runId`. It also has a `permission_settled` for each
   * call that nobody was asked about. A subscriber is never awaited, and cannot fail a run.
   */
  readonly events$: Observable<ClaudeEvent>;
  /** A client with other defaults. It shares this one's process limit, and is closed with it. */
  with(options: SharedOptions): Claude;
  /** The options of this client. They can hold secrets. */
  defaults(): ClientOptions;
  /** Stops every run. Resolves when the processes are gone and their cost is booked. */
  close(): Promise<void>;
}
