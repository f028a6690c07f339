import * as z from 'zod';
import type { PermissionUpdate } from '../permissions.js';
import { jsonObject } from './open.js';

export const controlFrames = [
  z.object({
    type: z.literal('control_request'),
    request_id: z.string(),
    request: z.discriminatedUnion('subtype', [
      z.object({
        subtype: z.literal('can_use_tool'),
        tool_name: z.string(),
        input: jsonObject,
        tool_use_id: z.string(),
        permission_suggestions: z.array(z.unknown() as z.ZodType<PermissionUpdate>).nullish(),
        blocked_path: z.string().nullish(),
        decision_reason: z.string().nullish(),
        title: z.string().nullish(),
        display_name: z.string().nullish(),
        description: z.string().nullish(),
        agent_id: z.string().nullish(),
        suppress_always_allow_rule: z.boolean().nullish(),
        requires_user_interaction: z.boolean().nullish(),
      }),
      z.object({
        subtype: z.literal('elicitation'),
        mcp_server_name: z.string(),
        message: z.string(),
        mode: z.string().nullish(),
        requested_schema: jsonObject.nullish(),
        url: z.string().nullish(),
      }),
      z.object({
        subtype: z.literal('hook_callback'),
        callback_id: z.string(),
        tool_use_id: z.string().nullish(),
        input: z.object({ hook_event_name: z.string() }),
      }),
      z.object({
        subtype: z.literal('mcp_message'),
        server_name: z.string(),
        message: z.object({
          id: z.union([z.string(), z.number()]).optional(),
          method: z.string().optional(),
          params: jsonObject.optional(),
        }),
      }),
    ]),
  }),
  z.object({
    type: z.literal('control_response'),
    response: z.object({
      subtype: z.string(),
      request_id: z.string(),
      response: z.unknown().optional(),
      error: z.string().optional(),
    }),
  }),
  z.object({ type: z.literal('control_cancel_request'), request_id: z.string() }),
  z.object({
    type: z.literal('transcript_mirror'),
    filePath: z.string(),
    entries: z.array(z.looseObject({ type: z.string() })),
  }),
] as const;

export type ControlFrame = z.infer<(typeof controlFrames)[number]>;

/** Lines that the CLI has written to a transcript, for a `sessionStore`. */
export type MirrorFrame = Extract<ControlFrame, { type: 'transcript_mirror' }>;

/** What the CLI asks of the host. */
export type CliRequest<Subtype = string> = Extract<
  Extract<ControlFrame, { type: 'control_request' }>['request'],
  { subtype: Subtype }
>;
