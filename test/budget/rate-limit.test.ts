import { concat, ignoreElements, NEVER, timer, type Observable } from 'rxjs';
import { createBudget, type ClaudeEvent, type QueryOptions } from 'rxclaude';
import { build, fakeClaude } from 'rxclaude/testing';
import { expect, test } from 'vitest';
import { bash, realClaude, subagent } from '../support/client.js';
import { latch } from '../failure/support.js';
import { at, inVirtualTime, watch } from '../testing/support.js';

const after = (delayMs: number, events: ClaudeEvent[]) => concat(timer(delayMs).pipe(ignoreElements()), events);
const limited = (retryAfterMs: number) => [build.failedResult('rate_limit', { retryAfterMs })];
const begins: ClaudeEvent = {
  type: 'stream_event',
  event: { type: 'message_start', message: { id: 'msg', model: 'any' } },
};

/** One run meets a limit of 5 s at time 0. The others are started at 100, and this gives when each made its request. */
function startTimes(replies: Record<string, Observable<ClaudeEvent>>, options: Record<string, QueryOptions> = {}) {
  const claude = fakeClaude((prompt) => replies[prompt] ?? limited(5000));
  const outcomes: Record<string, ReturnType<typeof watch>> = {};
  inVirtualTime(() => {
    watch(claude.query('Limited'));
    for (const prompt of Object.keys(replies)) {
      at(100, () => (outcomes[prompt] = watch(claude.query(prompt, { stallMs: 60_000, ...options[prompt] }))));
    }
  });
  return { outcomes, times: Object.fromEntries(claude.runs.slice(1).map((run) => [run.prompt, run.startedAt])) };
}

test('after the pause, each request starts when the one before is answered, and a stuck one is not waited for', () => {
  const { times } = startTimes({ a: after(300, [begins]), b: NEVER, c: after(50, [begins]), d: after(0, []) });
  expect(times).toEqual({ a: 5000, b: 5300, c: 6100, d: 6150 });
});

test('a second 429 pauses those who still wait', () => {
  const { times } = startTimes({ a: after(10, limited(2000)), b: after(0, []) });
  expect(times).toEqual({ a: 5000, b: 7010 });
});

test('after a 429 that names no wait, as with apiRetries: 0, requests still start one by one', () => {
  const claude = fakeClaude((prompt) => (prompt === 'Limited' ? [build.failedResult('rate_limit')] : NEVER));
  inVirtualTime(() => {
    watch(claude.query('Limited', { apiRetries: 0 }));
    for (const prompt of ['a', 'b', 'c']) at(100, () => watch(claude.query(prompt, { stallMs: 60_000 })));
  });
  expect(claude.runs.map(({ startedAt }) => startedAt)).toEqual([0, 100, 1100, 1900]);
});

test('another model and another credential are not paused', () => {
  const reply$ = after(0, []);
  const { times } = startTimes(
    { model: reply$, key: reply$, same: reply$ },
    { model: { model: 'haiku' }, key: { env: { ANTHROPIC_API_KEY: 'another' } }, same: { env: { COLOR: 'no' } } },
  );
  expect(times).toEqual({ model: 100, key: 100, same: 5000 });
});

test('a wait past maxRetryAfterMs fails at once, with no request', () => {
  const { times, outcomes } = startTimes({ a: after(0, []) }, { a: { retry: { maxRetryAfterMs: 1000 } } });
  expect(outcomes.a).toMatchObject({ endedAt: 100, error: { code: 'rate_limit', retryAfterMs: 4900 } });
  expect(times).toEqual({});
});

test('a paused request holds no room in a budget', () => {
  const budget = createBudget({ usd: 0.01 });
  const { times } = startTimes({ a: after(0, []), b: after(0, []) }, { a: { budget }, b: { budget, model: 'haiku' } });
  expect(times).toEqual({ a: 5000, b: 100 });
});

test.for(['the main agent', 'a subagent'])(
  'on the real CLI, a 429 to %s holds back new runs and steps',
  async (who) => {
    const [isLimited, isInTool] = [latch(), latch()];
    const { claude, model } = await realClaude(({ prompts: [prompt], step }) => {
      if (prompt === 'Delegate') return subagent('Limited', false);
      if (prompt === 'Limited') return { status: 429, headers: { 'retry-after': '50' } };
      return prompt === 'Work' && step === 0 ? bash('echo 1') : 'Done.';
    });
    const impatient = { retry: { maxRetryAfterMs: 1000 } };
    const hold = () => {
      isInTool.open();
      return isLimited.opened;
    };
    const working = claude.ask('Work', { ...impatient, hooks: { PostToolUse: [{ hooks: [hold] }] } });
    const paused = { code: 'rate_limit', retryAfterMs: expect.toSatisfy((ms) => ms > 1000 && ms < 70_000) };
    await isInTool.opened;

    const first = claude.query(who === 'a subagent' ? 'Delegate' : 'Limited').subscribe((event) => {
      if ('subagent_retry' in event || (event.type === 'system' && event.subtype === 'api_retry')) isLimited.open();
    });

    await expect(working).rejects.toMatchObject(paused);
    await expect(claude.ask('New', impatient)).rejects.toMatchObject(paused);
    first.unsubscribe();
    expect(model.requests.map(({ prompts }) => prompts[0]).filter((prompt) => prompt !== 'Delegate')).toEqual([
      'Work',
      'Limited',
    ]);
  },
);
