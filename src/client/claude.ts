import type { Observable } from 'rxjs';
import type { Commands } from '../commands/commands.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { Prompt } from '../events/prompt.js';
import type { CompletedResult } from '../events/result.js';
import type { ClientOptions, QueryOptions, SessionOptions, SharedOptions } from '../options/options.js';
import type { Session } from '../session/session.js';

/** What a client and a fleet have in common, for code that runs on either. */
export interface QuerySource {
  /**
   * One run for each subscription, and each is billed. Unsubscribing stops it.
   * It completes or errors once its process is gone. A failed turn emits its `result`, and then errors.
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
  /** A client with other defaults. It shares this one's process limit, and is closed with it. */
  with(options: SharedOptions): Claude;
  /** The options of this client. They can hold secrets. */
  defaults(): ClientOptions;
  /** Stops every run. Resolves when the processes are gone and their cost is booked. */
  close(): Promise<void>;
}
