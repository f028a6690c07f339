import { first, firstValueFrom, lastValueFrom } from 'rxjs';
import { createBudget, result, slash, takeWhileUnderBudget, type Prompt, type Session } from 'rxclaude';
import { expect, test } from 'vitest';
import type { ModelScript } from 'rxclaude/testing';
import { killClisIn, priceOf } from '../failure/support.js';
import { bash, clisIn, realClaude, subagent } from '../support/client.js';

async function metered(script: ModelScript) {
  const budget = createBudget({ usd: 100 });
  return { budget, ...(await realClaude(script, { budget, apiRetries: 0 })) };
}

const costOf = async (session: Session, prompt: Prompt) =>
  (await lastValueFrom(session.send(prompt).pipe(result()))).costUsd;

test.for([false, true])('a subagent (background: %s)', async (inBackground) => {
  const { claude, model, budget } = await metered(({ prompts, step }) => {
    if (prompts[0] === 'Look') return step < 2 ? bash('echo looking') : 'Seen.';
    return step === 0 ? subagent('Look', inBackground) : 'Done.';
  });

  const { costUsd } = await claude.ask('Delegate');

  expect(model.requests.filter(({ prompts }) => prompts[0] === 'Look')).toHaveLength(3);
  expect([budget.spentUsd, costUsd]).toEqual(Array(2).fill(priceOf(model.requests.length)));
});

test('a run that fails, and one that is retried', async () => {
  const { claude, budget } = await metered([bash('echo 1'), { status: 403 }, bash('echo 2'), { status: 500 }, 'Done.']);

  await expect(claude.ask('Fail')).rejects.toMatchObject({ code: 'auth', costUsd: 0.003 });
  await expect(claude.ask('Recover', { retry: { initialMs: 0 } })).resolves.toMatchObject({ costUsd: 0.006 });

  expect(budget.spentUsd).toBe(0.009);
});

test('a run that is left before its cost is known', async () => {
  const { claude, budget } = await metered(() => 'Unread.');

  await firstValueFrom(
    claude.query('Hi').pipe(first((event) => event.type === 'stream_event' && event.event.type === 'message_stop')),
  );
  await claude.close();

  expect(budget.spentUsd).toBe(0.003);
});

test('a run whose budget is given to an operator as well', async () => {
  const { claude, budget } = await metered([bash('echo 1'), 'Done.']);

  await lastValueFrom(claude.query('Hi').pipe(takeWhileUnderBudget(budget)));

  expect(budget.spentUsd).toBe(0.006);
});

test('a conversation that is resumed, forked, and taken up after a crash', async () => {
  const { claude, budget, cwd } = await metered(() => 'Noted.');

  const { sessionId: resume } = await claude.ask('One');
  const fork = await claude.ask('Two', { resume, forkSession: true });
  const session = claude.session({ resume });
  const resumedUsd = await costOf(session, 'Three');
  killClisIn(cwd);
  await expect.poll(() => clisIn(cwd)).toEqual([]);
  const afterCrashUsd = await costOf(session, 'Four');
  await claude.close();

  expect([fork.costUsd, resumedUsd, afterCrashUsd, budget.spentUsd]).toEqual([0.003, 0.003, 0.003, 0.012]);
});

test('/compact and /clear', async () => {
  const { claude, model, budget } = await metered(() => '<summary>Noted.</summary>');
  const session = claude.session();

  const costs = [];
  for (const prompt of ['One', 'Two', slash('compact'), 'Three', slash('clear'), 'Four']) {
    costs.push(await costOf(session, prompt));
  }
  await claude.close();

  expect(costs).toEqual([0.003, 0.003, 0.003, 0.003, 0, 0.003]);
  expect([budget.spentUsd, model.requests.length]).toEqual([0.015, 5]);
});

test('/compact is refused, unpaid, once the budget is spent', async () => {
  const { claude, model } = await realClaude(() => 'Noted.', { budget: createBudget({ usd: 0.005 }) });
  const session = claude.session();
  for (const prompt of ['One', 'Two']) await costOf(session, prompt);

  await expect(costOf(session, slash('compact'))).rejects.toMatchObject({ code: 'budget' });

  expect(model.requests).toHaveLength(2);
});
