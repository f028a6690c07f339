import * as z from 'zod';
import { envelope, open } from './open.js';

const notice = <const Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape, ...envelope });

export const noticeFrames = [
  notice('command_lifecycle', {
    command_uuid: z.string(),
    state: open<'queued' | 'started' | 'completed' | 'cancelled'>(),
  }),
  notice('tool_progress', {
    tool_name: z.string(),
    tool_use_id: z.string().optional(),
    elapsed_time_seconds: z.number(),
    /** Set when a subagent's request has failed, and is repeated. There is no status if it got no response. */
    subagent_retry: z.object({ retry_delay_ms: z.number(), error_status: z.number().nullable() }).optional(),
    parent_tool_use_id: z.string().nullish(),
  }),
  notice('rate_limit_event', {
    rate_limit_info: z.object({
      status: open<'allowed' | 'allowed_warning' | 'rejected'>(),
      /** Seconds since the epoch. */
      resetsAt: z.number().nullish(),
      rateLimitType: z.string().optional(),
      utilization: z.number().optional(),
    }),
  }),
  notice('conversation_reset', {}),
  notice('tool_use_summary', { summary: z.string() }),
  notice('prompt_suggestion', { suggestion: z.string() }),
  notice('auth_status', {}),
  notice('active_goal', {}),
  notice('keep_alive', {}),
] as const;

/** The CLI's smaller frames, a union on `type`: progress, rate limits, a prompt's place in the queue. */
export type NoticeEvent = z.infer<(typeof noticeFrames)[number]>;
