import { getEventListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { delay, first, firstValueFrom, from, lastValueFrom, mergeMap, NEVER, of, range, tap } from 'rxjs';
import {
  createBudget,
  cumulativeCost,
  iterate,
  localSpawn,
  takeWhileUnderBudget,
  textDeltas,
  type ClaudeEvent,
  type Spawn,
} from 'rxclaude';
import { expect, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { all, bash, clisIn, outcomeOf, processesIn, realClaude, subagent, write } from '../support/client.js';

const asksForTool = (event: ClaudeEvent) => event.type === 'assistant' && event.message.content[0]?.type === 'tool_use';
const isToolResult = (event: ClaudeEvent) => event.type === 'user';
const twentyTimes = (run: (index: number) => Promise<unknown>) => all(range(20).pipe(mergeMap(run, 3)));

test('leaving on the event that asks for a Write leaves no file, 20 times of 20', async () => {
  const cwd = folderWith();
  const { claude, model } = await realClaude(() => write(join(cwd, 'made.txt')), { cwd, allowedTools: ['Write'] });

  await twentyTimes(() => firstValueFrom(claude.query('Write').pipe(first(asksForTool))));
  await claude.close();

  expect(existsSync(join(cwd, 'made.txt'))).toBe(false);
  expect(model.requests).toHaveLength(20);
  expect(processesIn(cwd)).toEqual([]);
});

test('leaving on a tool result sends no further request, 20 times of 20', async () => {
  const { claude, model, cwd } = await realClaude(() => bash('echo hi'));

  await twentyTimes(() => firstValueFrom(claude.query('Loop').pipe(first(isToolResult))));
  await claude.close();

  expect(model.requests.map(({ step }) => step)).toEqual(Array(20).fill(0));
  expect(processesIn(cwd)).toEqual([]);
});

test.for([
  ['a call', asksForTool, false],
  ['a tool result', isToolResult, true],
] as const)('leaving on %s wins even when the interrupt is slow to arrive', async ([, isLast, hasRun]) => {
  const cwd = folderWith();
  const slowly = (line: string) => (line.includes('"interrupt"') ? of(line).pipe(delay(1000)) : of(line));
  const spawn: Spawn = (command, stdin$, control$) => localSpawn(command, stdin$.pipe(mergeMap(slowly)), control$);
  const { claude, model } = await realClaude(() => write(join(cwd, 'made.txt')), {
    cwd,
    spawn,
    allowedTools: ['Write'],
  });

  await firstValueFrom(claude.query('Write').pipe(first(isLast)));
  await claude.close();

  expect([existsSync(join(cwd, 'made.txt')), model.requests.length]).toEqual([hasRun, 1]);
});

test('leaving a for-await loop on that event wins too', async () => {
  const cwd = folderWith();
  const { claude } = await realClaude(() => write(join(cwd, 'made.txt')), { cwd, allowedTools: ['Write'] });

  for await (const event of iterate(claude.query('Write'))) if (asksForTool(event)) break;
  await claude.close();

  expect(existsSync(join(cwd, 'made.txt'))).toBe(false);
});

test('leaving during start-up runs no turn', async () => {
  const { claude, model, cwd } = await realClaude(() => 'Unwanted.');
  claude.query('At once').subscribe().unsubscribe();
  const run = claude.query('Once it is there').subscribe();
  await expect.poll(() => clisIn(cwd).length, { interval: 1 }).toBeGreaterThan(0);

  run.unsubscribe();
  await claude.close();

  expect([model.requests, processesIn(cwd)]).toEqual([[], []]);
});

test('leaving in mid-text ends the process, and the budget still learns what was spent', async () => {
  const budget = createBudget();
  const { claude, model, cwd } = await realClaude([{ text: 'word '.repeat(5000), wordDelayMs: 20 }], { budget });

  await firstValueFrom(claude.query('Talk').pipe(textDeltas()));
  await claude.close();

  expect([model.requests.length, processesIn(cwd)]).toEqual([1, []]);
  expect(budget.spentUsd).toBeGreaterThan(0);
});

test('leaving in mid-Bash ends the command too', async () => {
  const { claude, model, cwd } = await realClaude(() => bash('touch started; sleep 600'), { allowedTools: ['Bash'] });
  const run = claude.query('Wait').subscribe();
  await expect.poll(() => existsSync(join(cwd, 'started'))).toBe(true);

  run.unsubscribe();
  await claude.close();

  await expect.poll(() => processesIn(cwd)).toEqual([]);
  expect(model.requests).toHaveLength(1);
});

test('leaving after the first answer stops a background subagent, and no turn follows', async () => {
  const { claude, model } = await realClaude(({ prompts, step }) => {
    if (prompts[0] === 'Look around') return { text: 'word '.repeat(5000), wordDelayMs: 20 };
    return step === 0 ? subagent('Look around', true) : 'Waiting.';
  });

  await firstValueFrom(claude.query('Delegate').pipe(first(({ type }) => type === 'background')));
  await claude.close();

  expect(model.requests.filter(({ prompts }) => prompts[0] === 'Delegate')).toHaveLength(2);
});

test('takeWhileUnderBudget stops an endless loop within one request of its cap', async () => {
  const { claude, model } = await realClaude(() => bash('echo again'));

  const spentUsd = await lastValueFrom(claude.query('Loop').pipe(takeWhileUnderBudget(0.01), cumulativeCost()));
  await claude.close();

  expect([spentUsd, model.requests.length]).toEqual([0.012, 4]);
});

test('takeWhileUnderBudget lets through the answer that crosses its cap', async () => {
  const { claude } = await realClaude(['Paid for.']);

  const events = await all(claude.query('Hi').pipe(takeWhileUnderBudget(0.001)));

  expect(events.at(-1)).toMatchObject({ type: 'result', result: 'Paid for.' });
});

test.for(['signal', 'close'])('%s stops the run, emits its last cost, and then errors', async (how) => {
  const { claude, cwd } = await realClaude([{ text: 'word '.repeat(5000), wordDelayMs: 20 }]);
  const controller = new AbortController();
  const stop = () => (how === 'signal' ? controller.abort('enough') : void claude.close());
  const isDelta = (event: ClaudeEvent) => event.type === 'stream_event' && event.event.type === 'content_block_delta';

  const { events, error } = await outcomeOf(
    claude.query('Talk', { signal: controller.signal }).pipe(tap((event) => isDelta(event) && stop())),
  );

  expect(processesIn(cwd)).toEqual([]);
  expect(events.at(-1)).toMatchObject({ type: 'cost', final: false });
  expect(error).toMatchObject({ code: 'aborted', retryable: false, sessionId: expect.any(String) });
  expect(error?.costUsd).toBeGreaterThan(0);
  expect(error?.costUsd).toBe(await lastValueFrom(from(events).pipe(cumulativeCost())));
});

test('timeoutMs ends a run whose model never answers', async () => {
  const { claude, cwd } = await realClaude(() => ({ text: 'Never ends', fault: 'hang' }));

  await expect(claude.ask('Hi', { timeoutMs: 1500 })).rejects.toMatchObject({ code: 'timeout' });

  expect(processesIn(cwd)).toEqual([]);
});

test('a run that is aborted, out of budget or on a closed client starts nothing', async () => {
  const started: unknown[] = [];
  const { claude } = await realClaude([], { trace: (command) => started.push(command) });

  await expect(claude.ask('Hi', { signal: AbortSignal.abort('no') })).rejects.toMatchObject({
    code: 'aborted',
    cause: 'no',
  });
  await expect(claude.ask('Hi', { budget: createBudget({ usd: 0 }) })).rejects.toMatchObject({ code: 'budget' });
  await claude.close();
  await expect(claude.ask('Hi')).rejects.toThrow(/client is closed/);

  expect(started).toEqual([]);
});

test('many runs on one signal add one listener to it, so Node does not warn of a leak', async () => {
  const { claude } = await realClaude([]);
  const stop = new AbortController();
  const idle$ = claude.duplex(NEVER, { signal: stop.signal });
  idle$.subscribe().unsubscribe();
  expect(getEventListeners(stop.signal, 'abort')).toHaveLength(0);

  const outcomes = Array.from({ length: 20 }, () => outcomeOf(idle$));
  expect(getEventListeners(stop.signal, 'abort')).toHaveLength(1);
  stop.abort();

  expect((await Promise.all(outcomes)).map(({ error }) => error?.code)).toEqual(Array(20).fill('aborted'));
});
