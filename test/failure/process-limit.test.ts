import { defer, finalize, lastValueFrom, NEVER } from 'rxjs';
import { allow, createBudget, defineTool, localSpawn, result, type Spawn } from 'rxclaude';
import { expect, test } from 'vitest';
import { z } from 'zod';
import type { ModelScript } from 'rxclaude/testing';
import { bash, outcomeOf, realClaude } from '../support/client.js';
import { call, latch } from './support.js';

async function limitedTo(maxProcesses: number, script: ModelScript) {
  const count = { started: 0, live: 0, most: 0 };
  const spawn: Spawn = (...command) =>
    defer(() => {
      count.started++;
      count.most = Math.max(count.most, ++count.live);
      return localSpawn(...command).pipe(finalize(() => count.live--));
    });
  return { count, ...(await realClaude(script, { maxProcesses, spawn })) };
}

test('runs past the limit start in the order they came, and one that is cancelled never does', async () => {
  const { claude, model, count } = await limitedTo(1, () => 'Done.');
  const [controller, budget] = [new AbortController(), createBudget({ usd: 0.001 })];

  const runs = [
    outcomeOf(claude.query('A', { budget })),
    outcomeOf(claude.query('Aborted', { signal: controller.signal })),
    outcomeOf(claude.query('B')),
    outcomeOf(claude.query('Timed out', { timeoutMs: 1 })),
    outcomeOf(claude.query('Out of budget', { budget })),
    outcomeOf(claude.query('C')),
  ];
  claude.query('Left').subscribe().unsubscribe();
  controller.abort();
  const codes = (await Promise.all(runs)).map(({ error }) => error?.code);

  expect(codes).toEqual([undefined, 'aborted', undefined, 'timeout', 'budget', undefined]);
  expect(model.requests.map(({ prompt }) => prompt)).toEqual(['A', 'B', 'C']);
  expect(count).toEqual({ started: 3, live: 0, most: 1 });
});

test('an idle session gives up its slot, and later goes on with its history', async () => {
  const { claude, model, count } = await limitedTo(1, () => 'Noted.');
  const session = claude.session();

  await lastValueFrom(session.send('One'));
  await claude.ask('In between');
  await lastValueFrom(session.send('Two'));

  expect(model.requests.at(-1)?.prompts).toEqual(['One', 'Two']);
  expect(count).toMatchObject({ started: 3, most: 1 });
});

test('a busy session keeps its slot until its turn is over', async () => {
  const answered = latch();
  const { claude, model } = await limitedTo(1, ({ prompt }) => answered.opened.then(() => prompt));
  const turn = lastValueFrom(claude.session().send('Slow').pipe(result()));
  await expect.poll(() => model.requests.length).toBe(1);

  const queued = claude.ask('Queued');
  answered.open();

  expect([(await turn).text, (await queued).text]).toEqual(['Slow', 'Queued']);
});

test('a run that a host tool or a policy starts does not wait for the slot of its caller, nor for its budget', async () => {
  const { claude, count } = await limitedTo(1, ({ prompts, step, toolResults }) => {
    if (prompts[0] !== 'Outer') return 'From inside.';
    return [bash('touch file'), call('mcp__host__consult')][step] ?? toolResults[0]!.text;
  });
  const budget = createBudget({ usd: 0.014 });
  const run = async () => (await claude.ask('Inner', { budget })).text;
  const consult = defineTool({ name: 'consult', description: 'Asks another', input: z.object({}), run });

  const { text } = await claude.ask('Outer', {
    budget,
    hostTools: [consult],
    onPermission: () => run().then(() => allow()),
  });

  expect(text).toContain('From inside.');
  expect(count).toEqual({ started: 3, live: 0, most: 2 });
});

test('closing the client ends the queued runs unstarted', async () => {
  const { claude, model, count } = await limitedTo(1, () => NEVER);
  const runs = ['Running', 'Queued'].map((prompt) => outcomeOf(claude.query(prompt)));
  await expect.poll(() => model.requests.length).toBe(1);

  await claude.close();

  expect((await Promise.all(runs)).map(({ error }) => error?.code)).toEqual(['aborted', 'aborted']);
  expect(count).toEqual({ started: 1, live: 0, most: 1 });
});
