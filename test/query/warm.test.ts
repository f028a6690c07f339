import { createClaude } from 'rxclaude';
import { expect, test } from 'vitest';
import { clisIn, realClaude } from '../support/client.js';

test('a warm process serves one query, is replaced, and makes no request while it waits', async () => {
  let starts = 0;
  const { claude, model, cwd } = await realClaude(() => 'Fine.', { warm: 1, trace: () => starts++ });
  await expect.poll(() => clisIn(cwd)).toHaveLength(1);
  const [spare] = clisIn(cwd);
  expect(model.requests).toEqual([]);

  const first = await claude.ask('One', { timeoutMs: 60_000 });
  await expect.poll(() => starts).toBe(2);
  expect(clisIn(cwd)).not.toContain(spare);
  const second = await claude.ask('Two');

  expect(model.requests.map(({ prompts }) => prompts)).toEqual([['One'], ['Two']]);
  expect(first.sessionId).not.toBe(second.sessionId);
  await claude.close();
  expect(clisIn(cwd)).toEqual([]);
});

test('a query with other options starts cold, and leaves the spare alone', async () => {
  const { claude, model, cwd } = await realClaude(() => 'Fine.', { warm: 1 });
  await expect.poll(() => clisIn(cwd)).toHaveLength(1);
  const spares = clisIn(cwd);

  await claude.ask('Hi', { systemPrompt: 'Other' });

  expect(model.requests[0]?.system).toContain('Other');
  expect(clisIn(cwd)).toEqual(spares);
});

test('warm processes count toward maxProcesses, and give way to real work', async () => {
  const live: number[] = [];
  const { claude, cwd } = await realClaude(() => (live.push(clisIn(cwd).length), 'Fine.'), {
    warm: 3,
    maxProcesses: 1,
  });
  await expect.poll(() => clisIn(cwd)).toHaveLength(1);

  await claude.ask('Hi', { systemPrompt: 'Other' });

  expect(live).toEqual([1]);
});

test('a copy has its own defaults, shares the limit, and is closed with its client', async () => {
  const { claude, model } = await realClaude(() => 'Fine.');
  const copy = claude.with({ model: 'claude-haiku-4-5' });

  await copy.ask('Hi');
  await claude.with({}).close();
  await claude.ask('Hi');
  await claude.close();

  expect(model.requests.map((request) => request.model)).toEqual(['claude-haiku-4-5', 'claude-sonnet-4-6']);
  await expect(copy.ask('Hi')).rejects.toMatchObject({ code: 'aborted' });
  expect(() => createClaude().with({ warm: 1 } as never)).toThrow(/"warm"/);
});
