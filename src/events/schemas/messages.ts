import * as z from 'zod';
import { assistantBlock, userBlock } from './content.js';
import { envelope, open, openUnion } from './open.js';

export const apiUsage = z.object({
  input_tokens: z.number().nullish(),
  output_tokens: z.number().nullish(),
  cache_read_input_tokens: z.number().nullish(),
  cache_creation_input_tokens: z.number().nullish(),
});

export const apiErrorClass = open<
  | 'authentication_failed'
  | 'billing_error'
  | 'rate_limit'
  | 'overloaded'
  | 'invalid_request'
  | 'model_not_found'
  | 'server_error'
  | 'max_output_tokens'
  | 'unknown'
>();

/** Inside a subagent, the id of the tool call that started it. */
const parent_tool_use_id = z.string().nullish();

export const assistant = z.object({
  type: z.literal('assistant'),
  message: z.object({
    id: z.string(),
    model: z.string(),
    content: z.array(assistantBlock),
    stop_reason: z.string().nullish(),
    usage: apiUsage.optional(),
  }),
  parent_tool_use_id,
  /** Set when the CLI wrote this message to report an API failure. Its text is then no model output. */
  error: apiErrorClass.optional(),
  api_error: open<'no_credential' | 'request_forbidden' | 'request_too_large' | 'connection_failed'>().optional(),
  api_error_status: z.number().nullish(),
  is_api_error_message: z.boolean().optional(),
  /** Set when the CLI wrote this message to say why a slash command did not run. */
  local_command_outcome: z.object({ kind: open<'failed' | 'unavailable_headless'>() }).optional(),
  aborted: z.boolean().optional(),
  /** The `uuid` of each earlier frame that this one replaces. */
  supersedes: z.array(z.string()).optional(),
  ...envelope,
});

export const user = z.object({
  type: z.literal('user'),
  message: z.object({ content: z.union([z.string(), z.array(userBlock)]) }),
  parent_tool_use_id,
  tool_use_result: z.unknown().optional(),
  /** Why a call did not run, by its id. `permission-rule` is any denial, also one by the host. */
  tool_result_meta: z
    .array(
      z.object({
        id: z.string().optional(),
        non_execution_kind: open<'permission-rule' | 'user-rejected'>().nullish(),
        /** Whether a hook or an approval changed its input. */
        input_changed: z.boolean().nullish(),
        /** A `source` of `config` is a rule or the mode. */
        permission_decision: z
          .object({ decision: open<'accept' | 'reject'>().nullish(), source: z.string().nullish() })
          .nullish(),
      }),
    )
    .nullish(),
  isReplay: z.boolean().optional(),
  isSynthetic: z.boolean().optional(),
  ...envelope,
});

const delta = openUnion([
  z.object({ type: z.literal('text_delta'), text: z.string() }),
  z.object({ type: z.literal('thinking_delta'), thinking: z.string() }),
  z.object({ type: z.literal('input_json_delta'), partial_json: z.string() }),
  z.object({ type: z.literal('signature_delta'), signature: z.string() }),
]);

export const streamEvent = z.object({
  type: z.literal('stream_event'),
  event: openUnion([
    z.object({ type: z.literal('content_block_delta'), index: z.number(), delta }),
    z.object({ type: z.literal('content_block_start'), index: z.number(), content_block: assistantBlock }),
    z.object({ type: z.literal('content_block_stop'), index: z.number() }),
    z.object({ type: z.literal('message_start'), message: z.object({ id: z.string(), model: z.string() }) }),
    z.object({
      type: z.literal('message_delta'),
      delta: z.object({ stop_reason: z.string().nullish() }),
      usage: apiUsage.optional(),
    }),
    z.object({ type: z.literal('message_stop') }),
  ]),
  parent_tool_use_id,
  api_message_id: z.string().optional(),
  /** The stream was cut, and the CLI takes back this message's blocks from the index given. */
  abandoned_blocks: z.object({ api_message_id: z.string(), from_block_index: z.number() }).optional(),
  ...envelope,
});

/** One finished block of a model message. The frames of one message share its `message.id`. */
export interface AssistantEvent extends z.infer<typeof assistant> {}
/** Tool results, or text that the CLI wrote in the user's role. */
export interface UserEvent extends z.infer<typeof user> {}
/** A raw event of the Messages API, while a message is being written. */
export interface StreamEvent extends z.infer<typeof streamEvent> {}
