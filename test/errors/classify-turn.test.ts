import type { ClaudeEvent, ResultEvent } from 'rxclaude/operators';
import { expect, test } from 'vitest';
import { classifyTurnError, NO_SIGNS, observeSigns, signsAfterTurn } from '../../src/errors/classify-turn.js';
import { build } from '../../src/testing/builders/index.js';

const signsOf = (events: ClaudeEvent[], signs = NO_SIGNS) => events.reduce(observeSigns, signs);

const verdictOn = (events: ClaudeEvent[], signs = NO_SIGNS) =>
  classifyTurnError(signsOf(events, signs), events.at(-1) as ResultEvent, { now: 0 });

const failed = (fields: Partial<ResultEvent>) => build.result({ is_error: true, terminal_reason: null, ...fields });
const blocked = build.system('informational', { content: 'No secrets.', prevent_continuation: true });
const limit = (status: string, resetsAt: number) =>
  build.notice('rate_limit_event', { rate_limit_info: { status, resetsAt } });

test.each([
  ['auth', false],
  ['billing', false],
  ['invalid_request', false],
  ['rate_limit', true],
  ['overloaded', true],
  ['server', true],
  ['network', true],
] as const)('an API failure that is dressed as success is %s', (code, retryable) => {
  const frames = build.apiFailure(code, { message: 'It broke.' });
  const message = expect.stringContaining('It broke.');
  expect(verdictOn(frames)).toMatchObject({ code, retryable, message, sessionId: frames[1].session_id });
});

test.each<[string, ClaudeEvent[]]>([
  ['max_turns', [failed({ subtype: 'error_max_turns' })]],
  ['budget', [failed({ subtype: 'error_max_budget_usd' })]],
  ['schema', [failed({ subtype: 'error_max_structured_output_retries' })]],
  ['aborted', [failed({ terminal_reason: 'aborted_tools' })]],
  ['invalid_request', [failed({ terminal_reason: 'prompt_too_long' })]],
  ['invalid_options', [failed({ errors: ['No conversation found with session ID: 1'] })]],
  ['auth', [failed({ startup_failure_reason: 'org_signin_ended' })]],
  ['version', [failed({ startup_failure_reason: 'cli_version_too_old' })]],
  ['invalid_options', [failed({ startup_failure_reason: 'bypass_root' })]],
  ['crashed', [failed({ subtype: 'error_during_execution' })]],
  ['blocked', [failed({ stop_reason: 'refusal' })]],
  ['blocked', [build.result({ terminal_reason: 'hook_stopped' })]],
  ['blocked', [blocked, build.result({ terminal_reason: null })]],
  ['incomplete', [build.result({ terminal_reason: 'tomorrow' })]],
  ['stalled', [build.failedResult('stalled')]],
])('a turn ends as %s (%#)', (code, events) => {
  expect(verdictOn(events)?.code).toBe(code);
});

test.each<[string, ClaudeEvent[]]>([
  ['a local command', [build.result({ terminal_reason: null })]],
  ['work with no words', [build.toolUse('Bash', {}), build.result({ result: '', num_turns: 3 })]],
  ['a warning about a limit', [limit('allowed_warning', 9e9), build.result()]],
  ['an API failure that the CLI got over', [build.apiFailure('server')[0], build.text('Hi'), build.result()]],
])('%s is no failure', (_, events) => {
  expect(verdictOn(events)).toBeUndefined();
});

test('a blocked prompt says why, and leaves the next turn alone', () => {
  const local = build.result({ terminal_reason: null });
  expect(verdictOn([blocked, local])?.message).toBe('No secrets.');
  expect(verdictOn([local], signsAfterTurn(signsOf([blocked, local])))).toBeUndefined();
});

test('a rejected limit gives the time until it resets, in later turns too', () => {
  const known = { retryAfterMs: 259_200_000, message: expect.stringContaining('1970-01-04') };
  const first = [limit('rejected', 259_200), ...build.apiFailure('rate_limit')];
  const later = signsAfterTurn(signsOf(first));
  expect(verdictOn(first)).toMatchObject(known);
  expect(verdictOn(build.apiFailure('rate_limit'), later)).toMatchObject(known);
  const lifted = [limit('allowed', 259_200), ...build.apiFailure('rate_limit')];
  expect(verdictOn(lifted, later)).not.toHaveProperty('retryAfterMs');
});

test('signs are plain JSON, and stay the same object while nothing changes', () => {
  const signs = signsOf([limit('rejected', 9), ...build.apiFailure('server'), build.text('Hi')]);
  expect(JSON.parse(JSON.stringify(signs))).toStrictEqual(signs);
  expect(signsOf([build.text('More'), limit('rejected', 9)], signs)).toBe(signs);
});
