import * as z from 'zod';
import type { ClaudeErrorData } from '../../errors/claude-error.js';
import { apiUsage } from './messages.js';
import { jsonObject, open } from './open.js';

const modelUsage = z.object({
  inputTokens: z.number(),
  outputTokens: z.number(),
  cacheReadInputTokens: z.number(),
  cacheCreationInputTokens: z.number(),
  costUSD: z.number(),
  contextWindow: z.number().optional(),
});

const permissionDenial = z.object({ tool_name: z.string(), tool_use_id: z.string(), tool_input: jsonObject });

export const result = z.object({
  type: z.literal('result'),
  /** An API failure has the subtype `success`: go by `is_error`, or better by `turnResults()`. */
  subtype: open<
    | 'success'
    | 'error_during_execution'
    | 'error_max_turns'
    | 'error_max_budget_usd'
    | 'error_max_structured_output_retries'
  >(),
  is_error: z.boolean(),
  terminal_reason: open<
    'completed' | 'api_error' | 'max_turns' | 'aborted_streaming' | 'aborted_tools' | 'hook_stopped'
  >().nullish(),
  result: z.string().optional(),
  errors: z.array(z.string()).optional(),
  stop_reason: z.string().nullish(),
  api_error_status: z.number().nullish(),
  /** For a slash command of the CLI's own, its name. */
  local_command: z.string().optional(),
  startup_failure_reason: z.string().optional(),
  num_turns: z.number().optional(),
  duration_ms: z.number().optional(),
  /** A running total over turns, resumes and forks. Never add these up. */
  total_cost_usd: z.number(),
  usage: apiUsage.optional(),
  /** Running totals, as `total_cost_usd` is. */
  modelUsage: z.record(z.string(), modelUsage).optional(),
  model_usage_since_last_result: z.record(z.string(), modelUsage).optional(),
  permission_denials: z.array(permissionDenial).optional(),
  user_message_uuids: z.array(z.string()).optional(),
  /** Set on a turn that the CLI began by itself, as when a background task ends. */
  origin: z.object({ kind: open<'task-notification'>() }).optional(),
  session_id: z.string(),
  uuid: z.string().optional(),
  /** Added by the library. */
  runId: z.string().optional(),
});

/** One model's tokens and cost, as the CLI reports them. */
export interface ModelUsage extends z.infer<typeof modelUsage> {}
/** A tool call that was refused. */
export interface PermissionDenial extends z.infer<typeof permissionDenial> {}

/** A background command that the library stopped. */
export interface StoppedTask {
  /** Its `task_id`. */
  readonly id: string;
  /** What it was doing. */
  readonly description: string;
}

/** The git worktree that a run worked in. */
export interface ResultWorktree {
  /** Its folder. */
  readonly path: string;
  /** Its branch. */
  readonly branch: string;
}

/** The end of a turn. */
export interface ResultEvent<Output = unknown> extends z.infer<typeof result> {
  /** The value that the `schema` option asked for, validated. */
  structured_output?: Output;
  /** Added by the library where it knows more than the frame says: a spent budget, a crash, an invalid value. */
  failure?: ClaudeErrorData;
  /** Added by the library: the background commands that were stopped at `taskWaitMs`. */
  stopped_tasks?: StoppedTask[];
  /** Added by the library, with the `worktree` option. */
  worktree?: ResultWorktree;
}
