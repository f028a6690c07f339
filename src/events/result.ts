import type { ClaudeError } from '../errors/claude-error.js';
import type { BlockCitation } from './schemas/content.js';
import type { ModelUsage, PermissionDenial, ResultEvent, ResultWorktree, StoppedTask } from './schemas/result.js';

/** Token counts. */
export interface Usage {
  /** Input that was neither read from the cache nor written to it. */
  readonly inputTokens: number;
  /** Output, thinking included. */
  readonly outputTokens: number;
  /** Input read from the prompt cache. */
  readonly cacheReadInputTokens: number;
  /** Input written to the prompt cache. */
  readonly cacheCreationInputTokens: number;
}

/** A source that the model gave for a stretch of its text, with all the API's fields under their wire names. */
export interface Citation extends BlockCitation {
  /** Where the stretch starts in the text. */
  readonly start: number;
  /** Where it ends, so that `text.slice(start, end)` is the stretch. */
  readonly end: number;
}

/** A finished tool call, joined to its result. */
export interface ToolCall {
  /** The id of its `tool_use` block. */
  readonly id: string;
  /** The tool, such as `Bash`. */
  readonly name: string;
  /** The arguments that ran: the model's, unless a policy or a hook changed them. */
  readonly input: Readonly<Record<string, unknown>>;
  /** The text of the result. */
  readonly output: string;
  /** Whether it failed or was denied. */
  readonly isError: boolean;
  /** For a subagent's call, the id of the call that started the subagent. */
  readonly parentId?: string;
}

/** What every turn reports, however it ended. */
export interface TurnReport<Output = unknown> {
  /** The final answer. It is empty unless the turn completed, so that an error's text never passes for one. */
  readonly text: string;
  /** The sources that the model gave for stretches of `text`. */
  readonly citations: readonly Citation[];
  /** US dollars, over all attempts. */
  readonly costUsd: number;
  /** The main agent's tokens. */
  readonly usage: Usage;
  /** Tokens and cost for each model that ran, in subagents too. */
  readonly modelUsage: Readonly<Record<string, ModelUsage>>;
  /** The model that wrote the last main message. */
  readonly model: string | undefined;
  /** The conversation, which `resume` can take up. */
  readonly sessionId: string;
  /** Why the model stopped, such as `end_turn`. */
  readonly stopReason: string | undefined;
  /** Calls that were refused. A call to a tool that does not exist is not here, but is an error in `toolCalls`. */
  readonly permissionDenials: readonly PermissionDenial[];
  /** Every finished tool call. */
  readonly toolCalls: readonly ToolCall[];
  /** The background commands that were still running at `taskWaitMs`, and were stopped. */
  readonly stoppedTasks: readonly StoppedTask[];
  /** How many messages the main agent wrote. */
  readonly iterations: number;
  /** The version of the CLI. */
  readonly cliVersion: string | undefined;
  /** The git worktree that it worked in. One that holds no work is removed when the process ends. */
  readonly worktree?: ResultWorktree;
  /** The frame that ended the turn. */
  readonly raw: ResultEvent<Output>;
}

/** A turn that gave an answer. */
export interface CompletedResult<Output = unknown> extends TurnReport<Output> {
  /** It ran to its end. */
  readonly status: 'completed';
  /** The value that the `schema` option asked for, validated. */
  readonly output: Output;
  /** Never set here. */
  readonly error?: undefined;
}

/** A turn that was stopped, which is no failure. */
export interface InterruptedResult<Output = unknown> extends TurnReport<Output> {
  /** It was stopped. */
  readonly status: 'interrupted';
  /** Never set here. */
  readonly output?: undefined;
  /** Never set here. */
  readonly error?: undefined;
}

/** A turn that failed. */
export interface FailedResult<Output = unknown> extends TurnReport<Output> {
  /** It failed. */
  readonly status: 'failed';
  /** Never set here. */
  readonly output?: undefined;
  /** Why. */
  readonly error: ClaudeError;
}

/** How a turn ended, a union on `status`. */
export type Result<Output = unknown> = CompletedResult<Output> | InterruptedResult<Output> | FailedResult<Output>;
