import type { Conversation } from '../conversation/conversation.js';
import { halvesOf, type Halves } from '../conversation/message-list.js';
import type { ClaudeErrorData, ErrorCode } from '../errors/claude-error.js';
import { definedOnly } from '../events/defined-only.js';
import type { PermissionRequest } from '../events/permissions.js';

/** How a failure is put to the browser. */
export interface ErrorWording {
  /** The text for an error. By default it is a fixed sentence for each code, since a message can name paths. */
  readonly describeError?: (error: ClaudeErrorData) => string;
}

const SENTENCES: Partial<Record<ErrorCode, string>> = {
  auth: 'The server is not signed in to Claude.',
  billing: 'The account has a billing problem.',
  rate_limit: 'A rate limit was reached. Try again later.',
  overloaded: 'The model is overloaded. Try again shortly.',
  server: 'The API had an error. Try again.',
  network: 'The server could not reach the API.',
  invalid_request: 'The API refused the request.',
  max_turns: 'The agent reached its limit of steps.',
  budget: 'The budget is spent.',
  stalled: 'The model stopped answering.',
  timeout: 'The turn took too long.',
  blocked: 'The request was blocked.',
};

export function publicError(error: ClaudeErrorData, { describeError }: ErrorWording): ClaudeErrorData {
  const { code, retryable, retryAfterMs } = error;
  const message = describeError?.(error) ?? SENTENCES[code] ?? `The agent failed (${code}).`;
  return { code, message, ...definedOnly({ retryable, retryAfterMs }) };
}

/** Named fields only: suggestions and reasons tell of the server's folders and settings. */
function publicRequest(request: PermissionRequest): PermissionRequest {
  const { type, id, toolName, input, toolUseId, displayName, agentId } = request;
  return { type, id, toolName, input, toolUseId, ...definedOnly({ displayName, agentId }) };
}

/** What a browser may see of a conversation. */
export function publicView(conversation: Conversation, wording: ErrorWording): Halves {
  const { list, fields } = halvesOf(conversation);
  const pendingPermissions = fields.pendingPermissions.map(publicRequest);
  const error = fields.error && { error: publicError(fields.error, wording) };
  return { list, fields: { ...fields, pendingPermissions, ...error } };
}
