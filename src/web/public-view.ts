import { definedOnly, splitConversation, type Fields, type SplitConversation } from '../internal-browser.js';
import type {
  ClaudeErrorData,
  Conversation,
  ConversationInfo,
  ErrorCode,
  PermissionRequest,
} from '../operators/index.js';

/** How a failure is put to the browser. */
export interface ErrorWording {
  /** The text for an error. By default it is a fixed sentence for each code, since a message can name paths. */
  readonly describeError?: (error: ClaudeErrorData) => string;
}

/** What a browser is told. */
export interface ViewOptions extends ErrorWording {
  /** Lets it see `info.commands` and `info.mcpServers`, which tell how the server is set up. Default: false. */
  readonly showSetup?: boolean;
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
  incomplete: 'The agent did not finish its work.',
  suspended: 'The server is restarting. The turn goes on once it is back.',
  storage: 'The conversation could not be saved.',
  blocked: 'The request was blocked.',
};

export function publicError(error: ClaudeErrorData, { describeError }: ErrorWording): ClaudeErrorData {
  const { code, retryable, retryAfterMs } = error;
  const message = describeError?.(error) ?? SENTENCES[code] ?? `The agent failed (${code}).`;
  return { code, message, ...definedOnly({ retryable, retryAfterMs }) };
}

/** Named fields only: suggestions and reasons tell of the server's folders and settings. */
export function publicRequest(request: PermissionRequest): PermissionRequest {
  const { type, id, toolName, input, toolUseId } = request;
  const { displayName, agentId, suppressAlwaysAllowRule, requiresUserInteraction, automatic } = request;
  const optional = definedOnly({ displayName, agentId, suppressAlwaysAllowRule, requiresUserInteraction, automatic });
  return { type, id, toolName, input, toolUseId, ...optional };
}

const withoutSetup = ({ model, permissionMode, title, context, rateLimit }: ConversationInfo): ConversationInfo =>
  definedOnly({ model, permissionMode, title, context, rateLimit });

/** A field that has not changed must keep its identity, or each delta would pay for comparing it. */
function rememberLast<From, To>(convert: (value: From) => To): (value: From) => To {
  let last: { from: From; to: To } | undefined;
  return (from) => {
    if (!last || last.from !== from) last = { from, to: convert(from) };
    return last.to;
  };
}

/** Gives what a browser may see of each state of one conversation. Every field is named, so a new one is decided on. */
export function createPublicView(options: ViewOptions): (conversation: Conversation) => SplitConversation {
  const errorOf = rememberLast((error: Fields['error']) => error && { error: publicError(error, options) });
  const requestsOf = rememberLast((requests: Fields['pendingPermissions']) => requests.map(publicRequest));
  const infoOf = rememberLast((info: ConversationInfo) => (options.showSetup ? info : withoutSetup(info)));
  const turnsOf = rememberLast((turns: Fields['turns']) =>
    turns.map((turn) => (turn.error ? { ...turn, error: publicError(turn.error, options) } : turn)),
  );

  return (conversation) => {
    const { list, fields } = splitConversation(conversation);
    const { status, queued, pendingElicitations, tasks, todos, costUsd, usage } = fields;
    return {
      list,
      fields: {
        status,
        queued,
        pendingPermissions: requestsOf(fields.pendingPermissions),
        pendingElicitations,
        tasks,
        todos,
        info: infoOf(fields.info),
        costUsd,
        usage,
        turns: turnsOf(fields.turns),
        ...errorOf(fields.error),
      },
    };
  };
}
