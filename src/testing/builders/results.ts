import { ClaudeError, type AssistantEvent, type ErrorCode, type ErrorDetails, type ResultEvent } from '../../index.js';
import { SESSION_ID } from './ids.js';
import { text } from './messages.js';

/** What any built `result` takes: a shorthand for its cost, and any field of the frame under its wire name. */
export interface ResultOptions extends Partial<Omit<ResultEvent, 'type' | 'structured_output'>> {
  /** `total_cost_usd`, which is a running total: a second turn reports the cost of both. Default 0. */
  readonly costUsd?: number;
}

/** The codes that a failure of the API has. */
export type ApiErrorCode = 'auth' | 'billing' | 'rate_limit' | 'overloaded' | 'server' | 'network' | 'invalid_request';

const API_FAILURES: Record<ApiErrorCode, { error: string; status: number | null }> = {
  auth: { error: 'authentication_failed', status: 401 },
  billing: { error: 'billing_error', status: 400 },
  rate_limit: { error: 'rate_limit', status: 429 },
  overloaded: { error: 'server_error', status: 529 },
  server: { error: 'server_error', status: 500 },
  network: { error: 'server_error', status: null },
  invalid_request: { error: 'unknown', status: 400 },
};

const ENDINGS: Partial<Record<ErrorCode, ResultOptions>> = {
  max_turns: { subtype: 'error_max_turns', terminal_reason: 'max_turns' },
  budget: { subtype: 'error_max_budget_usd', terminal_reason: 'budget_exhausted' },
  schema: { subtype: 'error_max_structured_output_retries', terminal_reason: 'structured_output_retry_exhausted' },
};

const messageFor = (code: ErrorCode): string => `A built failure: ${code}.`;

const frame = ({ costUsd = 0, ...fields }: ResultOptions): ResultEvent<never> => ({
  type: 'result',
  subtype: 'error_during_execution',
  is_error: true,
  total_cost_usd: costUsd,
  session_id: SESSION_ID,
  ...fields,
});

/** The end of a turn that completed. `output` is what the `schema` option asked for. */
export function result<Output = unknown>(
  options: ResultOptions & { text?: string; output?: Output } = {},
): ResultEvent<Output> {
  const { text = '', output, ...fields } = options;
  const completed = { subtype: 'success', is_error: false, terminal_reason: 'completed', stop_reason: 'end_turn' };
  return {
    ...frame({ ...completed, result: text, ...fields }),
    ...(output !== undefined && { structured_output: output }),
  };
}

/** The end of a turn that was interrupted. */
export const interruptedResult = (options: ResultOptions = {}): ResultEvent<never> =>
  frame({ terminal_reason: 'aborted_streaming', ...options });

/** The end of a turn that failed. */
export function failedResult(
  code: ErrorCode,
  options: ResultOptions & { message?: string; retryAfterMs?: number } = {},
): ResultEvent<never> {
  const { message = messageFor(code), retryAfterMs, ...fields } = options;
  const failure = error(code, { message, retryAfterMs }).toJSON();
  const ending =
    code in API_FAILURES ? apiEnding(code as ApiErrorCode, message) : { ...ENDINGS[code], errors: [message] };
  return frame({ ...ending, failure, ...fields });
}

const apiEnding = (code: ApiErrorCode, message: string): ResultOptions => ({
  subtype: 'success',
  terminal_reason: 'api_error',
  api_error_status: API_FAILURES[code].status,
  result: message,
});

/** The two frames that the CLI writes when the API fails: a message that is no model output, and the `result`. */
export function apiFailure(
  code: ApiErrorCode,
  options: ResultOptions & { message?: string } = {},
): [AssistantEvent, ResultEvent<never>] {
  const { message = messageFor(code), ...fields } = options;
  const { error, status } = API_FAILURES[code];
  const report = text(message);
  report.message.model = '<synthetic>';
  return [
    { ...report, error, is_api_error_message: true, api_error_status: status },
    frame({ ...apiEnding(code, message), ...fields }),
  ];
}

/** A `ClaudeError`. Whether it is `retryable` follows from the code, unless that is given. */
export const error = (code: ErrorCode, details: ErrorDetails & { message?: string } = {}): ClaudeError =>
  new ClaudeError(code, details.message ?? messageFor(code), details);
