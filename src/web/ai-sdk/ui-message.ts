import * as z from 'zod';

/** The chunks of the AI SDK's UI message stream that {@link toUIMessageStream} makes. */
export type UIMessageChunk =
  | { type: 'start'; messageId?: string }
  | { type: 'start-step' | 'finish-step' | 'reset-step' | 'finish' | 'abort' }
  | { type: 'text-start' | 'reasoning-start'; id: string; providerMetadata: { rxclaude: { partId: string } } }
  | { type: 'text-delta' | 'reasoning-delta'; id: string; delta: string }
  | { type: 'text-end' | 'reasoning-end'; id: string }
  | { type: 'steering-message'; id: string; parts: { type: 'text'; text: string }[] }
  | { type: 'tool-approval-request'; toolCallId: string; approvalId: string; isAutomatic?: boolean }
  | { type: 'tool-approval-response'; approvalId: string; approved: boolean }
  | { type: 'tool-output-denied'; toolCallId: string }
  | { type: 'error'; errorText: string }
  | ({ toolCallId: string; dynamic: true; providerExecuted: true } & (
      | { type: 'tool-input-available'; toolName: string; input: unknown }
      | { type: 'tool-output-available'; output: string }
      | { type: 'tool-output-error'; errorText: string }
    ));

const part = z.object({
  type: z.string(),
  id: z.string().optional(),
  text: z.string().optional(),
  providerMetadata: z.object({ rxclaude: z.object({ partId: z.string() }).optional() }).optional(),
  mediaType: z.string().optional(),
  url: z.string().optional(),
  toolCallId: z.string().optional(),
  state: z.string().optional(),
  approval: z.object({ id: z.string(), approved: z.boolean().optional(), reason: z.string().optional() }).optional(),
});

const message = z.object({ id: z.string(), role: z.enum(['user', 'assistant']), parts: z.array(part) });

/** What `useChat` posts, less the history, which the session has. */
export const chatRequest = z.object({
  trigger: z.enum(['submit-message', 'regenerate-message']).optional(),
  messageId: z.string().optional(),
  messages: z.tuple([message]),
});

export type UIMessage = z.infer<typeof message>;
