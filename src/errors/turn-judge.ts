import { asyncScheduler } from 'rxjs';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { AssistantEvent } from '../events/schemas/messages.js';
import type { ResultEvent } from '../events/schemas/result.js';
import { ClaudeError, type ErrorCode } from './claude-error.js';

const BY_TERMINAL_REASON: Readonly<Record<string, ErrorCode>> = {
  max_turns: 'max_turns',
  budget_exhausted: 'budget',
  structured_output_retry_exhausted: 'schema',
  aborted_streaming: 'aborted',
  aborted_tools: 'aborted',
  hook_stopped: 'blocked',
  stop_hook_prevented: 'blocked',
  prompt_too_long: 'invalid_request',
  image_error: 'invalid_request',
};

const BY_SUBTYPE: Readonly<Record<string, ErrorCode>> = {
  error_max_turns: 'max_turns',
  error_max_budget_usd: 'budget',
  error_max_structured_output_retries: 'schema',
};

const BY_API_ERROR: Readonly<Record<string, ErrorCode>> = {
  authentication_failed: 'auth',
  oauth_org_not_allowed: 'auth',
  verification_required: 'auth',
  cloud_credential_error: 'auth',
  account_on_hold: 'billing',
  billing_error: 'billing',
  rate_limit: 'rate_limit',
  overloaded: 'overloaded',
  invalid_request: 'invalid_request',
  model_not_found: 'invalid_request',
  max_output_tokens: 'incomplete',
};

const ADVICE: Partial<Record<ErrorCode, string>> = {
  auth: 'Sign in with `claude auth login`, or check ANTHROPIC_API_KEY.',
  max_turns: 'Raise maxTurns, or resume the session to go on.',
  network: 'Check the connection, any proxy and ANTHROPIC_BASE_URL.',
};

/** The CLI waits out a `retry-after` up to this long. It gives up on a longer one, and does not say how long it is. */
const LONGEST_CLI_WAIT_MS = 60_000;

function codeOfStatus(status: number): ErrorCode {
  if (status === 401 || status === 403) return 'auth';
  if (status === 429) return 'rate_limit';
  if (status === 529) return 'overloaded';
  return status >= 500 || status === 408 ? 'server' : 'invalid_request';
}

/** An error with the advice that goes with its code. */
export const advised = (code: ErrorCode, whatHappened: string): ClaudeError =>
  new ClaudeError(code, ADVICE[code] ? `${whatHappened.replace(/\.?$/, '.')} ${ADVICE[code]}` : whatHappened);

/** Tells whether a turn failed, and why. A `result` alone does not say: the cause is in the frames before it. */
export class TurnJudge {
  #apiFailure: AssistantEvent | undefined;
  #blockedBecause: string | undefined;
  #limitResetsAtSeconds: number | null | undefined;
  /** The CLI's last wait for the present request, if that used up its retries. */
  #lastWaitMs: number | undefined;

  /** `cliRetries` says that the CLI is known to repeat failed requests, so that it means something when it does not. */
  constructor(private readonly cliRetries = false) {}

  /** Takes note of an event of the current turn. */
  observe(event: ClaudeEvent): void {
    if (event.type === 'assistant' && !event.parent_tool_use_id) {
      this.#apiFailure = event.error ? event : undefined;
      if (!event.error) this.#lastWaitMs = undefined;
    } else if (event.type === 'rate_limit_event') {
      const { status, resetsAt } = event.rate_limit_info;
      this.#limitResetsAtSeconds = status === 'rejected' ? resetsAt : undefined;
    } else if (event.type === 'system' && event.subtype === 'api_retry') {
      this.#limitResetsAtSeconds = event.usage_limit?.resets_at ?? this.#limitResetsAtSeconds;
      this.#lastWaitMs = event.attempt === event.max_retries ? event.retry_delay_ms : undefined;
    } else if (event.type === 'system' && event.subtype === 'informational' && event.prevent_continuation) {
      this.#blockedBecause = event.content;
    }
  }

  /** Ends the turn. Gives its error, with code `aborted` if it was interrupted, or nothing if it succeeded. */
  judge(result: ResultEvent): ClaudeError | undefined {
    const error = result.failure ? ClaudeError.from(result.failure) : this.#errorOf(result);
    // A known reset time outlasts the turn, since the CLI reports a limit only when it changes.
    this.#apiFailure = this.#blockedBecause = this.#lastWaitMs = undefined;
    return error?.with({ sessionId: result.session_id });
  }

  #errorOf(result: ResultEvent): ClaudeError | undefined {
    const reason = result.terminal_reason;
    if (!result.is_error && result.subtype === 'success') {
      if (reason === 'completed' || (!reason && this.#blockedBecause === undefined)) return undefined;
    }
    const code = this.#codeOf(result);
    if (code === 'aborted') return new ClaudeError(code, 'The turn was interrupted.');
    const said = result.errors?.join('\n') || this.#blockedBecause || result.result;
    const error = advised(code, said || `Claude Code ended the turn early (${reason ?? result.subtype}).`);
    return code === 'rate_limit' ? this.#withResetTime(error, result) : error;
  }

  #codeOf(result: ResultEvent): ErrorCode {
    const known = BY_TERMINAL_REASON[result.terminal_reason ?? ''] ?? BY_SUBTYPE[result.subtype];
    if (known) return known;
    if (result.stop_reason === 'refusal' || this.#blockedBecause !== undefined) return 'blocked';
    if (result.startup_failure_reason || result.errors?.[0]?.includes('No conversation found'))
      return 'invalid_options';
    const apiError = this.#apiFailure?.error;
    const status = result.api_error_status ?? this.#apiFailure?.api_error_status;
    const fromApi = BY_API_ERROR[apiError ?? ''] ?? (status ? codeOfStatus(status) : undefined);
    if (fromApi) return fromApi;
    if (apiError === 'server_error') return 'network';
    return result.subtype === 'error_during_execution' ? 'crashed' : 'incomplete';
  }

  #withResetTime(error: ClaudeError, result: ResultEvent): ClaudeError {
    const resetsAt = new Date((this.#limitResetsAtSeconds ?? 0) * 1000);
    const retryAfterMs = resetsAt.getTime() - asyncScheduler.now();
    if (retryAfterMs > 0) {
      return error.with({ retryAfterMs, message: `${error.message} The limit resets at ${resetsAt.toISOString()}.` });
    }
    const isFromApi = 'api_error_type' in result;
    return this.cliRetries && isFromApi ? error.with({ retryAfterMs: this.#lastWaitMs ?? LONGEST_CLI_WAIT_MS }) : error;
  }
}
