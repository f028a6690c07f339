import type { ClaudeEvent, ResultEvent } from 'rxclaude/operators';
import { TestScheduler } from 'rxjs/testing';
import { expect, test } from 'vitest';
import { TurnJudge } from '../../src/errors/turn-judge.js';
import { build } from '../../src/testing/builders/index.js';

function verdictOn(events: ClaudeEvent[], judge = new TurnJudge()) {
  for (const event of events) judge.observe(event);
  return judge.judge(events.at(-1) as ResultEvent);
}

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
  ['a warning about a limit', [limit('allowed_warning', 9e9), build.result()]],
  ['an API failure that the CLI got over', [build.apiFailure('server')[0], build.text('Hi'), build.result()]],
])('%s is no failure', (_, events) => {
  expect(verdictOn(events)).toBeUndefined();
});

test('a blocked prompt says why, and leaves the next turn alone', () => {
  const judge = new TurnJudge();
  const local = build.result({ terminal_reason: null });
  expect(verdictOn([blocked, local], judge)?.message).toBe('No secrets.');
  expect(verdictOn([local], judge)).toBeUndefined();
});

test('a rejected limit gives the time until it resets, in later turns too', () => {
  const judge = new TurnJudge();
  new TestScheduler(() => {}).run(() => {
    const known = { retryAfterMs: 259_200_000, message: expect.stringContaining('1970-01-04') };
    expect(verdictOn([limit('rejected', 259_200), ...build.apiFailure('rate_limit')], judge)).toMatchObject(known);
    expect(verdictOn(build.apiFailure('rate_limit'), judge)).toMatchObject(known);
    const lifted = [limit('allowed', 259_200), ...build.apiFailure('rate_limit')];
    expect(verdictOn(lifted, judge)).not.toHaveProperty('retryAfterMs');
  });
});
