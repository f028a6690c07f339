import type { Observable } from 'rxjs';
import type { ClaudeEvent } from '../../events/claude-event.js';

/**
 * What the model and the tools do in answer to one prompt. The turn ends at the first `result`, or with a success when
 * there is nothing more. An error is a crash of the process.
 */
export type FakeReply = Observable<ClaudeEvent> | readonly ClaudeEvent[];

/**
 * One reply for all prompts, or a function that gives each its own. `attempt` is 1, and one more each time that a prompt
 * which did not complete is tried again. A retry that continues a conversation is given the prompt that it continues.
 */
export type FakeScript = FakeReply | ((prompt: string, attempt: number) => FakeReply);
