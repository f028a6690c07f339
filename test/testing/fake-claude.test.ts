import { concat, concatMap, interval, map, merge, NEVER, of, throwError, timer } from 'rxjs';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { allow, createBudget, cumulativeCost, defineTool, deny, handlePermissions, ofType, result } from 'rxclaude';
import { retryWithBackoff, takeWhileUnderBudget, textDeltas, toolCalls, turnResults } from 'rxclaude';
import { build, fakeClaude } from 'rxclaude/testing';
import { at, inVirtualTime, watch } from './support.js';

const ls = build.toolUse('Bash', { command: 'ls' });
const step = [ls, build.cost(0.01), build.toolResult(ls, 'a.txt')];
const endless = () => interval(10).pipe(concatMap(() => step));
const retry = { initialMs: 100, jitter: 0 };

test('streams text at the times of the script, and ends with it', () => {
  inVirtualTime(({ cold, expectObservable, expectSubscriptions }) => {
    const reply$ = cold('-a-b|', { a: build.textDelta('Hel'), b: build.textDelta('lo') });
    const claude = fakeClaude(reply$);
    expectObservable(claude.query('Hi').pipe(textDeltas())).toBe('-a-b|', { a: 'Hel', b: 'lo' });
    expectSubscriptions(reply$.subscriptions).toBe('^---!');
  });
});

test('answers within the call to subscribe when the script takes no time', () => {
  const claude = fakeClaude((prompt) => [build.text(prompt.toUpperCase())]);
  expect(watch(claude.query('hi').pipe(result())).values).toMatchObject([{ text: 'HI', costUsd: 0 }]);
  expect(claude.processes).toMatchObject([{ endedAt: expect.any(Number) }]);
});

test('plays a script of 20,000 frames that are all held at a go-ahead', async () => {
  const claude = fakeClaude([...step, ...Array.from({ length: 20_000 }, () => build.textDelta('x'))]);
  expect((await claude.ask('Go')).text).toHaveLength(20_000);
});

test('tells what was stopped when, and unsubscribes the script', () => {
  const claude = inVirtualTime(({ cold, expectObservable, expectSubscriptions }) => {
    const reply$ = cold('-a---b|', { a: build.textDelta('a'), b: build.textDelta('b') });
    const claude = fakeClaude(reply$);
    expectObservable(claude.query('Hi').pipe(textDeltas()), '--^--!').toBe('---a');
    expectSubscriptions(reply$.subscriptions).toBe('--^--!');
    return claude;
  });
  expect(claude.runs).toMatchObject([{ prompt: 'Hi', startedAt: 2, endedAt: 5, outcome: 'stopped' }]);
  expect(claude.processes).toMatchObject([{ startedAt: 2, endedAt: 5 }]);
});

test('holds the later frames until an approval comes', () => {
  const claude = inVirtualTime(({ cold, expectObservable }) => {
    const ask = build.permissionRequest('Bash', { command: 'ls' });
    const claude = fakeClaude(cold('cp-r-t|', { c: ls, p: ask, r: build.toolResult(ls), t: build.text('t') }));
    const policy = () => timer(9).pipe(map(() => allow()));
    expectObservable(claude.query('Go').pipe(handlePermissions(policy), textDeltas())).toBe('10ms (t|)');
    return claude;
  });
  expect(claude.runs[0]).toMatchObject({
    answers: [{ toolName: 'Bash', decision: { behavior: 'allow' }, at: 10 }],
    tools: [{ name: 'Bash', at: 10 }],
  });
});

test('a request with no call before it makes one, and a denial drops the frames of its subagent', () => {
  const ask = build.permissionRequest('Agent');
  const claude = fakeClaude([ask, build.text('inner', { parentId: ask.toolUseId }), build.text('outer')]);
  const { values } = watch(claude.query('Go', { onPermission: () => deny('No.') }).pipe(ofType('assistant')));
  expect(values.map(({ message }) => message.content[0])).toMatchObject([{ name: 'Agent' }, { text: 'outer' }]);
  expect(claude.runs[0]?.tools).toEqual([]);
});

test('reports cost in mid-turn, whether it is scripted before its call or after', () => {
  inVirtualTime(({ cold, expectObservable }) => {
    const frames = { c: ls, $: build.cost(0.25), r: build.toolResult(ls), e: build.result({ costUsd: 1 }) };
    const claude = fakeClaude(cold('c$--r-$c--r-e', frames));
    const totals = { a: 0.25, b: 0.5, c: 1 };
    expectObservable(claude.query('Go').pipe(cumulativeCost())).toBe('-a-----b----(c|)', totals);
  });
});

test('a cap stops an endless script, whose repeated call counts each time', () => {
  const claude = fakeClaude(endless);
  const calls = inVirtualTime(() => watch(claude.query('Go').pipe(takeWhileUnderBudget(0.035), toolCalls())));
  expect(new Set(calls.values.map(({ id }) => id)).size).toBe(3);
  expect(claude.runs).toMatchObject([{ outcome: 'stopped', endedAt: 40, costUsd: 0.04 }]);
});

test('two fakes share one budget, which counts every dollar of both', () => {
  const budget = createBudget({ usd: 0.2 });
  const fakes = [fakeClaude(endless, { budget }), fakeClaude(endless, { budget })];
  const runs = inVirtualTime(() => [...fakes, ...fakes].map((claude) => watch(claude.query('Go'))));
  expect(runs.map(({ error }) => error?.code)).toEqual(['budget', 'budget', 'budget', 'budget']);
  const billed = fakes.flatMap(({ runs }) => runs).reduce((sum, { costUsd }) => sum + costUsd, 0);
  expect(budget.spentUsd).toBeCloseTo(billed, 9);
  expect(billed).toBeLessThan(0.2101);
});

test("a subagent's calls pass the budget's gate, and it gives its place back", () => {
  const agent = build.toolUse('Agent');
  const inner = build.toolUse('Read', {}, { parentId: 'call' });
  const script = [build.toolUse('Agent', {}, { id: 'call' }), build.cost(0.01), inner, build.toolResult(inner)];
  const claude = fakeClaude([...script, build.toolResult('call'), agent, build.toolResult(agent)]);
  const budget = createBudget({ usd: 0.035 });
  const run = inVirtualTime(() => watch(claude.query('Go', { budget }).pipe(toolCalls())));
  expect(run.values.map(({ name, parentId }) => [name, parentId])).toEqual([
    ['Read', 'call'],
    ['Agent', undefined],
    ['Agent', undefined],
  ]);
  expect(run.error).toBeUndefined();
});

test('a retry after a crash resumes, and the script is told the prompt and the attempt', () => {
  const crash$ = throwError(() => new Error('Out of memory'));
  const claude = fakeClaude((_, attempt) => (attempt === 1 ? concat(step, crash$) : [build.text('Done')]), { retry });
  const run = inVirtualTime(() => watch(claude.query('Go').pipe(result())));
  expect(run.values).toMatchObject([{ text: 'Done', costUsd: 0.01 }]);
  expect(claude.runs).toMatchObject([
    { prompt: 'Go', sent: 'Go', attempt: 1, outcome: 'crashed' },
    { prompt: 'Go', sent: 'continue', attempt: 2, outcome: 'completed', startedAt: 100 },
  ]);
  expect(claude.processes[1]?.command.args).toContain(`--resume=${claude.runs[0]?.sessionId}`);
});

test('a crash during a tool is not retried', () => {
  const claude = fakeClaude(concat([ls], NEVER), { retry });
  const run = inVirtualTime(() => (at(5, () => claude.processes[0]?.kill()), watch(claude.query('Go'))));
  expect(run.error).toMatchObject({ code: 'crashed', retryable: false, message: expect.stringContaining('twice') });
  expect(claude.runs).toHaveLength(1);
});

test('runs of one prompt side by side count their attempts apart, and a new run starts from 1', () => {
  const failure$ = timer(5).pipe(concatMap(() => throwError(() => build.error('overloaded'))));
  const claude = fakeClaude((_, attempt) => (attempt < 3 ? failure$ : []));
  const run$ = claude.query('Go').pipe(retryWithBackoff(retry));
  inVirtualTime(() => watch(concat(merge(run$, run$), run$)));
  expect(claude.runs.map(({ attempt }) => attempt)).toEqual([1, 1, 2, 2, 3, 3, 1, 2, 3]);
});

test('a timeout stops a script that never ends', () => {
  const claude = fakeClaude(NEVER);
  const run = inVirtualTime(() => watch(claude.query('Go', { timeoutMs: 60_000 })));
  expect(run).toMatchObject({ error: { code: 'timeout' }, endedAt: 60_000 });
  expect(claude.runs).toMatchObject([{ outcome: 'stopped', endedAt: 60_000 }]);
});

test("a result's cost is its own turn's, and a repeated reply is a message of its own", () => {
  const claude = fakeClaude([build.text('Yes'), build.result({ text: 'Yes', costUsd: 0.5 })]);
  const session = claude.session();
  const turns = inVirtualTime(() => watch(concat(session.send('a'), session.send('b')).pipe(turnResults())));
  expect(turns.values.map(({ costUsd }) => costUsd)).toEqual([0.5, 0.5]);
  const { messages, costUsd } = watch(session.state$).values[0]!;
  expect(new Set(messages.map(({ id }) => id)).size).toBe(4);
  expect(costUsd).toBe(1);
  expect(session.id).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-8[\da-f]{3}-[\da-f]{12}$/);
});

test('a host tool takes virtual time, and a stop fires its signal', () => {
  let signal: AbortSignal | undefined;
  const run = (_: unknown, context: { signal: AbortSignal }) => ((signal = context.signal), timer(50));
  const slow = defineTool({ name: 'slow', description: 'Waits', input: z.object({}), run });
  const claude = fakeClaude([build.toolUse(slow.toolName)], { hostTools: [slow] });
  expect(inVirtualTime(() => watch(claude.query('Go').pipe(toolCalls()))).times).toEqual([50]);
  expect(signal?.aborted).toBe(false);
  inVirtualTime(() => at(20, watch(claude.query('Go')).stop));
  expect(signal?.aborted).toBe(true);
});

test('structured output needs no wrapping in a script', async () => {
  const claude = fakeClaude([build.result({ output: ['a'] })]);
  expect((await claude.ask('Go', { schema: z.array(z.string()) })).output).toEqual(['a']);
});

test('a script that throws is a crash that names the cause', async () => {
  const claude = fakeClaude(() => JSON.parse('{'));
  await expect(claude.ask('Go')).rejects.toMatchObject({ code: 'crashed', stderr: expect.stringContaining('JSON') });
});

test('it knows its version, and refuses the other subcommands and another spawn', async () => {
  const claude = fakeClaude([]);
  expect((await claude.version()).major).toBe(2);
  await expect(claude.raw(['doctor'])).rejects.toMatchObject({ code: 'invalid_options' });
  expect(() => fakeClaude([], { spawn: () => of() } as object)).toThrow('its own "spawn"');
});
