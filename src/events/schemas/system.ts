import * as z from 'zod';
import { apiErrorClass } from './messages.js';
import { envelope, open } from './open.js';

const names = z.array(z.string());

const system = <const Subtype extends string, Shape extends z.ZodRawShape>(subtype: Subtype, shape: Shape) =>
  z.object({ type: z.literal('system'), subtype: z.literal(subtype), ...shape, ...envelope });

const init = system('init', {
  cwd: z.string(),
  model: z.string(),
  tools: names,
  mcp_servers: z.array(z.object({ name: z.string(), status: open<'connected' | 'failed' | 'pending'>() })),
  /** The servers that were left out for a fault in their config. The run goes on without them. */
  mcp_server_errors: z.array(z.object({ name: z.string().optional(), message: z.string().optional() })).optional(),
  permissionMode: z.string(),
  apiKeySource: z.string().optional(),
  agents: names.optional(),
  skills: names.optional(),
  slash_commands: names.optional(),
  claude_code_version: z.string().optional(),
});

const hookRun = { hook_name: z.string().optional(), hook_event: z.string().optional() };

export const systemFrames = [
  init,
  system('session_state_changed', { state: open<'running' | 'requires_action' | 'idle'>() }),
  system('status', { status: open<'requesting' | 'compacting'>().nullable(), permissionMode: z.string().optional() }),
  system('api_retry', {
    attempt: z.number(),
    max_retries: z.number(),
    retry_delay_ms: z.number(),
    error_status: z.number().nullable(),
    error: apiErrorClass,
    usage_limit: z.object({ resets_at: z.number().nullish() }).optional(),
  }),
  system('model_fallback', { trigger: z.string(), original_model: z.string(), fallback_model: z.string() }),
  system('model_refusal_no_fallback', { original_model: z.string(), api_refusal_category: z.string().nullish() }),
  system('permission_denied', { tool_name: z.string(), tool_use_id: z.string(), message: z.string() }),
  system('informational', {
    content: z.string(),
    level: z.string().optional(),
    prevent_continuation: z.boolean().optional(),
  }),
  system('task_started', {
    task_id: z.string(),
    tool_use_id: z.string().optional(),
    task_type: open<'local_agent' | 'local_bash'>().optional(),
    description: z.string(),
    subagent_type: z.string().optional(),
    is_backgrounded: z.boolean().optional(),
    ambient: z.boolean().optional(),
  }),
  system('task_progress', {
    task_id: z.string(),
    usage: z.object({ total_tokens: z.number(), tool_uses: z.number(), duration_ms: z.number() }).optional(),
    last_tool_name: z.string().optional(),
  }),
  system('task_updated', { task_id: z.string(), patch: z.object({ status: z.string().optional() }) }),
  system('task_notification', {
    task_id: z.string(),
    tool_use_id: z.string().optional(),
    status: open<'completed' | 'failed' | 'stopped'>(),
    summary: z.string().optional(),
    output_file: z.string().optional(),
    ambient: z.boolean().optional(),
  }),
  system('background_tasks_changed', {
    tasks: z.array(
      z.object({ task_id: z.string(), task_type: open<'local_agent' | 'local_bash'>(), description: z.string() }),
    ),
  }),
  system('compact_boundary', {
    compact_metadata: z.object({ trigger: z.string(), pre_tokens: z.number(), post_tokens: z.number().optional() }),
  }),
  system('notification', { key: z.string(), text: z.string() }),
  system('hook_started', hookRun),
  system('hook_progress', hookRun),
  system('hook_response', hookRun),
  system('local_command_output', { content: z.string() }),
  system('session_title_changed', { title: z.string().nullish() }),
  system('commands_changed', {
    commands: z.array(
      z.object({ name: z.string(), description: z.string().optional(), argumentHint: z.string().optional() }),
    ),
  }),
] as const;

/** Any other subtype passes as it came. Those known today are named in the type. */
export const otherSystemFrame = z.object({
  type: z.literal('system'),
  subtype: z.string() as z.ZodType<
    | 'control_request_progress'
    | 'elicitation_complete'
    | 'files_persisted'
    | 'memory_recall'
    | 'mirror_error'
    | 'model_refusal_fallback'
    | 'plugin_install'
    | 'post_turn_summary'
    | 'session_writes_lost'
    | 'thinking_tokens'
    | 'ui_invalidate'
    | 'worker_shutting_down'
  >,
  ...envelope,
});

/** The CLI's set-up, repeated at the start of every turn. */
export interface InitEvent extends z.infer<typeof init> {}
/** What the CLI says about itself, a union on `subtype`. */
export type SystemEvent = z.infer<(typeof systemFrames)[number] | typeof otherSystemFrame>;
