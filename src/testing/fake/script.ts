import type { Observable } from 'rxjs';
import type { ClaudeEvent } from '../../index.js';
import type { FakeRunOptions } from './log.js';

/**
 * What the model and the tools do in answer to one prompt. The turn ends at the first `result` with no task running, or
 * with a success when there is nothing more. An error is a crash of the process.
 */
export type FakeReply = Observable<ClaudeEvent> | readonly ClaudeEvent[];

/** What a script is told beside its prompt. */
export interface FakeContext extends FakeRunOptions {
  /** The text of the conversation's earlier prompts, without those that were rewound. */
  readonly history: readonly string[];
  /** The text of each prompt that joins the run, when the model would see it. */
  readonly joined$: Observable<string>;
}

/**
 * One reply for all prompts, or a function that gives each its own. `attempt` is 1, and one more each time that a prompt
 * which did not complete is tried again. A retry that continues a conversation is given the prompt that it continues.
 * A run that is resumed goes on with the reply that it had.
 */
export type FakeScript = FakeReply | ((prompt: string, attempt: number, context: FakeContext) => FakeReply);
