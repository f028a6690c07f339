import { randomUUID } from 'node:crypto';
import { firstValueFrom, lastValueFrom, NEVER, of, tap } from 'rxjs';
import { createBudget, cumulativeCost, ofType, result, retryWithBackoff, type ClaudeEvent } from 'rxclaude';
import { expect, test } from 'vitest';
import type { ModelRequest } from 'rxclaude/testing';
import { folderWith } from '../support/cli.js';
import { all, bash, outcomeOf, processesIn, realClaude, subagent } from '../support/client.js';
import { killClisIn, logIn, retriesIn } from './support.js';

const QUICK = { apiRetries: 0, allowedTools: ['Bash'], retry: { count: 9, initialMs: 10, jitter: 0 } };

/** Like a real model, it goes by the tool results that it is shown, so a lost one makes it repeat that step. */
function fourSteps({ body }: ModelRequest) {
  const done = JSON.stringify(body.messages).match(/"type":"tool_result"/g)?.length ?? 0;
  return done < 4 ? bash(`echo ${done + 1} >> log`) : 'All four are done.';
}

test('a four-step job does each step once, through 500s, 529s, a cut stream and a killed CLI', async () => {
  const cwd = folderWith();
  const budget = createBudget();
  const cut = () => ({ text: 'Half a thought', fault: 'cut' as const });
  const faults = [
    [() => ({ status: 500 })],
    [() => ({ status: 500 }), () => ({ status: 529 }), () => ({ status: 529 })],
    [() => (killClisIn(cwd), NEVER)],
    [cut, cut],
  ];
  const { claude, model } = await realClaude(
    (request) => faults[logIn(cwd).length]?.shift()?.() ?? fourSteps(request),
    {
      ...QUICK,
      cwd,
      budget,
    },
  );

  const { events, error } = await outcomeOf(claude.query('Do the job'));
  const answer = await lastValueFrom(of(...events).pipe(result()));

  expect([error, answer.text, logIn(cwd)]).toEqual([undefined, 'All four are done.', ['1', '2', '3', '4']]);
  expect(retriesIn(events).map(({ attempt, code, delayMs }) => [attempt, code, delayMs])).toEqual([
    [1, 'server', 10],
    [2, 'server', 20],
    [3, 'overloaded', 40],
    [4, 'overloaded', 80],
    [5, 'crashed', 160],
    [6, 'network', 320],
  ]);
  expect(events.filter(({ type }) => type === 'result' || type === 'prompt')).toHaveLength(2);
  expect(
    model.requests
      .at(-1)
      ?.prompts.join()
      .match(/Do the job/g),
  ).toHaveLength(1);
  // Five whole replies, and what the CLI charges for the stream that was cut.
  expect(answer.costUsd).toBeGreaterThan(0.015);
  expect(answer.costUsd).toBeLessThan(0.018);
  expect(budget.spentUsd).toBe(answer.costUsd);
});

test('retries stay on the live process, and the last error carries the cost of all attempts', async () => {
  let starts = 0;
  const { claude } = await realClaude([bash('echo 1'), { status: 500 }, bash('echo 2'), { status: 529 }], {
    ...QUICK,
    retry: { count: 1, initialMs: 0 },
    trace: () => starts++,
  });

  const { events, error } = await outcomeOf(claude.query('Work'));

  expect(error).toMatchObject({ code: 'overloaded', retryable: true, costUsd: 0.006, toolsRan: true });
  expect(await lastValueFrom(of(...events).pipe(cumulativeCost()))).toBe(0.006);
  expect([starts, retriesIn(events).length]).toEqual([1, 1]);
});

test('a CLI that is killed on its first request is retried, and the model sees the prompt once', async () => {
  const cwd = folderWith();
  const { claude, model } = await realClaude(({ index }) => (index === 0 ? (killClisIn(cwd), NEVER) : 'Hello.'), {
    ...QUICK,
    cwd,
  });

  expect((await claude.ask('Greet me')).text).toBe('Hello.');
  expect(model.requests[1]?.prompts.join().match(/Greet me/g)).toHaveLength(1);
});

test('a session whose transcript was begun, but holds no message, can still be used', async () => {
  const [cwd, id] = [folderWith(), randomUUID()];
  const stub = `${JSON.stringify({ type: 'api-request-route', sessionId: id })}\n`;
  const CLAUDE_CONFIG_DIR = folderWith({ [`projects/${cwd.replace(/[^a-z0-9]/gi, '-')}/${id}.jsonl`]: stub });
  const { claude } = await realClaude(['Hello.'], { cwd, env: { CLAUDE_CONFIG_DIR } });

  const answer = await lastValueFrom(claude.session({ id }).send('Hi').pipe(result()));

  expect(answer).toMatchObject({ text: 'Hello.', sessionId: id });
});

test('a CLI that is killed during a tool is not retried, and the error says why', async () => {
  const { claude, model, cwd } = await realClaude(() => bash('echo started >> log; sleep 600'), QUICK);
  const outcome = outcomeOf(claude.query('Work'));
  await expect.poll(() => logIn(cwd)).toEqual(['started']);

  killClisIn(cwd);
  const { events, error } = await outcome;
  // A CLI that is killed from outside cannot end its command.
  for (const { pid } of processesIn(cwd)) process.kill(pid, 'SIGKILL');

  expect(error).toMatchObject({ code: 'crashed', retryable: false, toolsRan: true, exitCode: 137, costUsd: 0.003 });
  expect(error?.message).toMatch(/not retried: a tool has started and the transcript lacks its result/);
  expect([retriesIn(events), model.requests.length, logIn(cwd)]).toEqual([[], 1, ['started']]);
});

test('with no transcript, a crash after a tool is not retried', async () => {
  const cwd = folderWith();
  const { claude } = await realClaude(({ step }) => (step === 0 ? bash('echo 1 >> log') : (killClisIn(cwd), NEVER)), {
    ...QUICK,
    cwd,
    persistSession: false,
  });

  await expect(claude.ask('Work')).rejects.toThrow(/not retried: a tool has started and there is no transcript/);

  expect(logIn(cwd)).toEqual(['1']);
});

test('a crash that takes a background subagent with it is not retried', async () => {
  const { claude, model, cwd } = await realClaude(
    ({ prompts, step }) => (prompts[0] === 'Delegate' && step === 0 ? subagent('Look', true) : NEVER),
    QUICK,
  );
  const outcome = outcomeOf(claude.query('Delegate'));
  await expect.poll(() => model.requests.length).toBe(3);

  killClisIn(cwd);

  expect((await outcome).error?.message).toMatch(/not retried: a background subagent was lost/);
});

test('a query whose CLI dies while only its background subagent works is an error, not an answer', async () => {
  const { claude, cwd } = await realClaude(({ prompts, step }) => {
    if (prompts[0] === 'Look') return NEVER;
    return step === 0 ? subagent('Look', true) : 'Waiting.';
  }, QUICK);

  const { error } = await outcomeOf(
    claude.query('Delegate').pipe(tap(({ type }) => type === 'background' && killClisIn(cwd))),
  );

  expect(error?.code).toBe('crashed');
});

test('leaving during the wait ends the retries, and the process', async () => {
  const { claude, model, cwd } = await realClaude(() => ({ status: 500 }), { ...QUICK, retry: { initialMs: 20_000 } });
  const controller = new AbortController();
  const abortOnRetry = tap(({ type }: ClaudeEvent) => type === 'retry' && controller.abort());

  const { error } = await outcomeOf(claude.query('Hi', { signal: controller.signal }).pipe(abortOnRetry));

  expect([error?.code, model.requests.length, processesIn(cwd)]).toEqual(['aborted', 1, []]);
});

test('retryWithBackoff starts afresh before a tool has run, and refuses to after one', async () => {
  const { claude, cwd } = await realClaude([{ status: 529 }, bash('echo 1 >> log'), { status: 500 }], {
    apiRetries: 0,
    allowedTools: ['Bash'],
  });

  const { error } = await outcomeOf(claude.query('Work').pipe(retryWithBackoff({ initialMs: 0 })));

  expect(error).toMatchObject({ code: 'server', message: expect.stringContaining('Use the `retry` option') });
  expect(logIn(cwd)).toEqual(['1']);
});

test("a 429's retry-after is waited for, also once the CLI's own retries are used up", async () => {
  const limited = { status: 429, headers: { 'retry-after': '1' } };
  const { claude } = await realClaude([limited, limited, 'Now.'], { ...QUICK, apiRetries: 1 });

  const [retry] = retriesIn(await all(claude.query('Hi')));

  expect(retry?.code).toBe('rate_limit');
  expect(retry?.delayMs).toSatisfy((ms) => ms >= 1000 && ms < 2000);
});

test('a retry-after of three days, which the CLI does not pass on, is not met with quick retries', async () => {
  const { claude, model } = await realClaude(() => ({ status: 429, headers: { 'retry-after': `${3 * 86_400}` } }), {
    retry: QUICK.retry,
  });

  const retry = await firstValueFrom(claude.query('Hi').pipe(ofType('retry')));

  expect([retry.code, retry.delayMs, model.requests.length]).toEqual(['rate_limit', 60_000, 1]);
});
