import type { ClaudeEvent } from '../events/claude-event.js';
import { definedOnly } from '../events/defined-only.js';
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

/** Any other failure at start-up is put down to the options. */
const BY_STARTUP_FAILURE: Readonly<Record<string, ErrorCode>> = {
  gateway_signin_required: 'auth',
  gateway_access_denied: 'auth',
  org_signin_ended: 'auth',
  org_pin_api_key_conflict: 'auth',
  org_pin_mismatch: 'auth',
  org_verify_failed: 'auth',
  org_config_refused: 'auth',
  provider_not_allowed: 'auth',
  consumer_terms_review_in_terminal: 'auth',
  consumer_terms_accept_on_web: 'auth',
  org_config_required_unavailable: 'network',
  remote_settings_required_unavailable: 'network',
  cli_version_too_old: 'version',
  temp_dir_unusable: 'storage',
};

/** The API reports a spend limit as a 400 or a 429, and only its words tell it from a bad request or a rate limit. */
const SPEND_LIMIT = /API usage limit|spend(ing)? (limit|cap)|credit balance/i;

const ADVICE: Partial<Record<ErrorCode, string>> = {
  auth: 'Sign in with `claude auth login`, or check ANTHROPIC_API_KEY.',
  max_turns: 'Raise maxTurns, or resume the session to go on.',
  network: 'Check the connection, any proxy and ANTHROPIC_BASE_URL.',
};

/** The CLI waits out a `retry-after` up to this long. It gives up on a longer one, and does not say how long it is. */
const LONGEST_CLI_WAIT_MS = 60_000;

function codeOfStatus(status: number): ErrorCode {
  if (status === 401 || status === 403) return 'auth';
  if (status === 402) return 'billing';
  if (status === 429) return 'rate_limit';
  if (status === 529) return 'overloaded';
  return status >= 500 || status === 408 ? 'server' : 'invalid_request';
}

/** An error with the advice that goes with its code. */
export const advised = (code: ErrorCode, whatHappened: string): ClaudeError =>
  new ClaudeError(code, ADVICE[code] ? `${whatHappened.replace(/\.?$/, '.')} ${ADVICE[code]}` : whatHappened);

/** What the frames before a `result` say about how the turn ends. A `result` alone does not tell. Plain JSON. */
export interface Signs {
  /** The class of the API failure that the main agent's latest message reports. */
  readonly apiError?: string;
  /** The HTTP status of that failure. */
  readonly apiStatus?: number;
  /** Why a hook refused the prompt. */
  readonly blockedBecause?: string;
  /** The CLI's words when it overrode a `Stop` hook that would not let the turn end. */
  readonly stopHookOverridden?: string;
  /** Set when the CLI could not run a slash command. The result's text then says why. */
  readonly hasCommandFailed?: true;
  /** Set once the main agent has written some text or called a tool. */
  readonly hasOutput?: true;
  /** When the usage limit that is in force ends. */
  readonly limitResetsAtSeconds?: number;
  /** The CLI's last wait for the present request, if that used up its retries. */
  readonly lastWaitMs?: number;
}

/** The signs before any frame. */
export const NO_SIGNS: Signs = {};

type SignChanges = { readonly [Key in keyof Signs]?: Signs[Key] | undefined };

/** What a message from the model shows to be over. */
const RECOVERED: SignChanges = {
  apiError: undefined,
  apiStatus: undefined,
  lastWaitMs: undefined,
  stopHookOverridden: undefined,
};

const FAILED_COMMAND = ['failed', 'unknown', 'unavailable_headless'];

function changesFrom(event: ClaudeEvent): SignChanges | undefined {
  if (event.type === 'assistant' && !event.parent_tool_use_id) {
    if (event.error) return { apiError: event.error, apiStatus: event.api_error_status ?? undefined };
    if (FAILED_COMMAND.includes(event.local_command_outcome?.kind ?? '')) return { hasCommandFailed: true };
    const hasOutput = event.message.content.some((block) =>
      block.type === 'text' ? /\S/.test(block.text) : !block.type.includes('thinking'),
    );
    return { ...RECOVERED, ...(hasOutput && { hasOutput }) };
  }
  if (event.type === 'rate_limit_event') {
    const { status, resetsAt } = event.rate_limit_info;
    return { limitResetsAtSeconds: status === 'rejected' ? (resetsAt ?? undefined) : undefined };
  }
  if (event.type === 'retry') return { hasCommandFailed: undefined };
  if (event.type !== 'system') return undefined;
  if (event.subtype === 'api_retry') {
    return {
      ...definedOnly({ limitResetsAtSeconds: event.usage_limit?.resets_at ?? undefined }),
      lastWaitMs: event.attempt === event.max_retries ? event.retry_delay_ms : undefined,
    };
  }
  // A skill that runs in a subagent of its own is such a task.
  if (event.subtype === 'task_notification' && event.ambient && event.status === 'failed')
    return { hasCommandFailed: true };
  if (event.subtype === 'informational' && event.prevent_continuation) return { blockedBecause: event.content };
  // A request shows that the block was of a steering prompt, and has not ended the turn.
  if (event.subtype === 'status' && event.status === 'requesting') return { blockedBecause: undefined };
  if (event.subtype === 'notification' && event.key === 'stop-hook-block-cap')
    return { stopHookOverridden: event.text };
  return undefined;
}

/** Takes note of an event of the current turn. It gives the same object when nothing changes. */
export function observeSigns(signs: Signs, event: ClaudeEvent): Signs {
  const changes = changesFrom(event);
  if (!changes || Object.entries(changes).every(([key, value]) => signs[key as keyof Signs] === value)) return signs;
  return definedOnly({ ...signs, ...changes });
}

/** The signs that the next turn starts with. A reset time stays, since the CLI reports a limit only when it changes. */
export const signsAfterTurn = ({ limitResetsAtSeconds }: Signs): Signs =>
  limitResetsAtSeconds === undefined ? NO_SIGNS : { limitResetsAtSeconds };

/** What {@link classifyTurnError} needs to know besides the frames. */
interface TurnContext {
  /** The time, in epoch milliseconds. */
  readonly now: number;
  /** Whether the CLI is known to repeat failed requests, so that it means something when it does not. */
  readonly cliRetries?: boolean;
}

function reportsSuccess(signs: Signs, { is_error, subtype, terminal_reason }: ResultEvent): boolean {
  if (is_error || subtype !== 'success') return false;
  return terminal_reason ? terminal_reason === 'completed' : signs.blockedBecause === undefined;
}

/** A command's own request, as that of `/compact`, reports its failure only in words. */
function codeOfCommandFailure(said: string): ErrorCode {
  if (/^(Error during \w+: )?(API Error: )?Request timed out/.test(said)) return 'stalled';
  const [, detail] = /^(?:Error during \w+: |(?=API Error: ))(.*)/s.exec(said) ?? [];
  if (detail === undefined) return 'command_failed';
  if (SPEND_LIMIT.test(detail)) return 'billing';
  const [, status] = /^API Error: \D*\b([45]\d\d)\b/.exec(detail) ?? [];
  if (status) return codeOfStatus(Number(status));
  return /^API Error: .*connect/i.test(detail) ? 'network' : 'command_failed';
}

/** What built-in commands reply when they have done nothing. The CLI gives no other sign of that. */
const REFUSALS: Readonly<Record<string, RegExp>> = {
  autocompact: /^Couldn't /,
  color: /^".*" isn't /s,
  config: /^Expected /,
  effort: /^Unknown /,
  fast: /^(Unknown |Fast mode unavailable)/,
  focus: /^\/focus isn't /,
  mcp: /^(".*" isn't |There's no MCP server)/s,
  output_style: /^Unknown |can't be changed here/,
};

/** The ways in which the CLI reports success for a turn that has no finished answer. */
function hiddenError(signs: Signs, result: ResultEvent): ClaudeError | undefined {
  const text = result.result?.trim() ?? '';
  const isCommand = !result.num_turns && !result.origin;
  const hasFailed = signs.hasCommandFailed ?? REFUSALS[result.local_command ?? '']?.test(text);
  if (isCommand && hasFailed) return advised(codeOfCommandFailure(text), text || 'The command failed.');
  if (isCommand && text.startsWith('NOTE: this skill ended without a final reply'))
    return new ClaudeError('incomplete', 'The skill ended with no reply.');
  if (result.stop_reason === 'pause_turn') {
    return new ClaudeError('incomplete', 'The API paused the turn before its end. Resume the session to go on.');
  }
  if (text !== '' || result.structured_output !== undefined) return undefined;
  if (signs.stopHookOverridden) return new ClaudeError('blocked', signs.stopHookOverridden);
  // The CLI asks a silent model once more. A turn that it began by itself may well have nothing to say.
  const wasSilent = !signs.hasOutput && (result.num_turns ?? 0) > 1 && !result.origin;
  return wasSilent
    ? new ClaudeError('incomplete', 'The model ended the turn with no text and no tool call.')
    : undefined;
}

function codeOf(signs: Signs, result: ResultEvent): ErrorCode {
  const known = BY_TERMINAL_REASON[result.terminal_reason ?? ''] ?? BY_SUBTYPE[result.subtype];
  if (known) return known;
  if (result.stop_reason === 'refusal' || signs.blockedBecause !== undefined) return 'blocked';
  if (result.startup_failure_reason) return BY_STARTUP_FAILURE[result.startup_failure_reason] ?? 'invalid_options';
  if (/No conversation found|^Resume rejected/.test(result.errors?.[0] ?? '')) return 'invalid_options';
  const status = result.api_error_status ?? signs.apiStatus;
  if (status && SPEND_LIMIT.test(result.result ?? '')) return 'billing';
  const fromApi = BY_API_ERROR[signs.apiError ?? ''] ?? (status ? codeOfStatus(status) : undefined);
  if (fromApi) return fromApi;
  if (signs.apiError === 'server_error') return 'network';
  return result.subtype === 'error_during_execution' ? 'crashed' : 'incomplete';
}

function withResetTime(error: ClaudeError, signs: Signs, result: ResultEvent, context: TurnContext): ClaudeError {
  const resetsAt = new Date((signs.limitResetsAtSeconds ?? 0) * 1000);
  const retryAfterMs = resetsAt.getTime() - context.now;
  if (retryAfterMs > 0) {
    return error.with({ retryAfterMs, message: `${error.message} The limit resets at ${resetsAt.toISOString()}.` });
  }
  const isFromApi = 'api_error_type' in result;
  if (!context.cliRetries || !isFromApi) return error;
  return error.with({ retryAfterMs: signs.lastWaitMs ?? LONGEST_CLI_WAIT_MS });
}

function errorOf(signs: Signs, result: ResultEvent, context: TurnContext): ClaudeError | undefined {
  if (result.failure) return ClaudeError.from(result.failure);
  if (reportsSuccess(signs, result)) return hiddenError(signs, result);
  const code = codeOf(signs, result);
  if (code === 'aborted') return new ClaudeError(code, 'The turn was interrupted.');
  const said = result.errors?.join('\n') || signs.blockedBecause || result.result;
  const error = advised(
    code,
    said || `Claude Code ended the turn early (${result.terminal_reason ?? result.subtype}).`,
  );
  return code === 'rate_limit' ? withResetTime(error, signs, result, context) : error;
}

/** The error that a turn ended with, with code `aborted` if it was interrupted, or nothing if it succeeded. */
export const classifyTurnError = (signs: Signs, result: ResultEvent, context: TurnContext): ClaudeError | undefined =>
  errorOf(signs, result, context)?.with({ sessionId: result.session_id });
