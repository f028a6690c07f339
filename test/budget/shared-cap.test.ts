import { lastValueFrom, tap } from 'rxjs';
import { allow, createBudget, defineTool, result, type Budget, type Command } from 'rxclaude';
import { fakeClaude } from 'rxclaude/testing';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { call, latch, priceOf } from '../failure/support.js';
import { bash, outcomeOf, processesIn, realClaude, subagent } from '../support/client.js';

const times = <T>(count: number, start: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => start(index)));

test('8 endless runs under one $0.10 cap all end with budget, and overshoot by less than a request', async () => {
  const budget = createBudget({ usd: 0.1, warnAtUsd: 0.05 });
  const alarms: number[] = [];
  for (const alarm$ of [budget.warning$, budget.exceeded$]) alarm$.subscribe((usd) => alarms.push(usd));
  const { claude, model, cwd } = await realClaude(() => bash('echo again'), { budget });

  const errors = (await times(8, () => outcomeOf(claude.query('Loop')))).map(({ error }) => error);

  expect(errors.map((error) => error?.code)).toEqual(Array(8).fill('budget'));
  expect(priceOf(model.requests.length)).toBe(0.102);
  expect(budget.spentUsd).toBe(0.102);
  expect(errors.reduce((sum, error) => sum + error!.costUsd!, 0)).toBeCloseTo(0.102, 9);
  expect(alarms).toEqual([expect.toSatisfy((usd) => usd >= 0.05 && usd < 0.1), 0.102]);
  expect(processesIn(cwd)).toEqual([]);
});

test.for([false, true])('endless subagents (background: %s) are held to the cap too', async (inBackground) => {
  const budget = createBudget({ usd: 0.04 });
  const three = { tools: [1, 2, 3].flatMap(() => subagent('Loop', inBackground).tools) };
  const { claude, model } = await realClaude(
    ({ prompts, step }) => (prompts[0] === 'Loop' ? bash('echo again') : step === 0 ? three : 'Waiting.'),
    { budget },
  );

  await expect(claude.ask('Delegate')).rejects.toMatchObject({ code: 'budget', costUsd: 0.042 });

  expect([budget.spentUsd, priceOf(model.requests.length)]).toEqual([0.042, 0.042]);
});

test('a run stops at its own cap or at its parent, and each dollar reaches the parent once', async () => {
  const parent = createBudget({ usd: 0.02 });
  const [small, large] = [createBudget({ usd: 0.005, parent }), createBudget({ usd: 1, parent })];
  const { claude, model } = await realClaude(() => bash('echo again'), { budget: parent });

  await expect(claude.ask('Loop', { budget: small })).rejects.toThrow('The budget of $0.005 is spent');
  await expect(claude.ask('Loop', { budget: large })).rejects.toThrow('The budget of $0.02 is spent');

  expect([small.spentUsd, large.spentUsd, parent.spentUsd]).toEqual([0.006, 0.015, 0.021]);
  expect(model.requests).toHaveLength(7);
});

test('an answer that crosses the cap is kept, and the next turn of the session is refused unpaid', async () => {
  const budget = createBudget({ usd: 0.001 });
  const { claude, model } = await realClaude(() => 'Paid for.', { budget });
  const session = claude.session();

  const { text } = await lastValueFrom(session.send('One').pipe(result()));
  const { error } = await outcomeOf(session.send('Two'));

  expect([text, error?.code, model.requests.length]).toEqual(['Paid for.', 'budget', 1]);
});

// This cap has no room for two requests at once, so a reservation that was kept would block the other run for good.
test.for(['a person', 'a tool', 'its subagent'])('a run that waits on %s holds nobody up', async (what) => {
  const budget = createBudget({ usd: 0.014 });
  const [waiting, otherRun] = [latch(), latch()];
  const wait = () => (waiting.open(), otherRun.opened);
  const slow = defineTool({ name: 'slow', description: 'Waits', input: z.object({}), run: wait });
  const opening = { 'a person': bash('touch file'), 'its subagent': subagent('Help', false) }[what];
  const { claude, model } = await realClaude(
    ({ prompts, step }) => {
      if (step > 0 || prompts[0] === 'Other') return 'Done.';
      return (prompts[0] === 'First' && opening) || call(slow.toolName);
    },
    { budget, hostTools: [slow], onPermission: () => wait().then(() => allow()) },
  );

  const first = claude.ask('First');
  await waiting.opened;
  await claude.ask('Other').finally(otherRun.open);

  expect((await first).text).toBe('Done.');
  expect(budget.spentUsd).toBe(priceOf(model.requests.length));
});

test.for([false, true])('a subagent that fails (background: %s) gives its room back', async (inBackground) => {
  const budget = createBudget({ usd: 0.014 });
  const { claude } = await realClaude(
    ({ prompts, step }) => {
      if (prompts[0] === 'Help') return { status: 403 };
      return step === 0 ? subagent('Help', inBackground) : 'Alone, then.';
    },
    { budget },
  );

  await expect(claude.ask('Delegate')).resolves.toMatchObject({ text: 'Alone, then.' });
});

test('a retry passes the gate too', async () => {
  const budget = createBudget({ usd: 0.01 });
  const { claude, model } = await realClaude(() => (budget.charge('elsewhere', 0.01), { status: 500 }), { budget });

  const retried = claude.ask('Hi', { apiRetries: 0, retry: { initialMs: 0 } });

  await expect(retried).rejects.toMatchObject({ code: 'budget' });
  expect(model.requests).toHaveLength(1);
});

test('a run that is stopped in mid-request gives its room to the next', async () => {
  const budget = createBudget({ usd: 1 });
  const { claude, model } = await realClaude([{ text: 'Never ends', fault: 'hang' }, 'Admitted.'], { budget });
  const stuck = claude.query('First').subscribe();
  await expect.poll(() => model.requests.length).toBe(1);
  const atTheGate = latch();

  const next = claude.ask('Second', { hooks: { UserPromptSubmit: [{ hooks: [() => void atTheGate.open()] }] } });
  await atTheGate.opened;
  expect(model.requests).toHaveLength(1);
  stuck.unsubscribe();

  expect((await next).text).toBe('Admitted.');
});

test.for([
  ['claude-sonnet-4-6', 6],
  ['fable', 12],
])("the CLI's own cap leaves room for the last answer of %s, which it would throw away", async ([model, usd]) => {
  const commands: Command[] = [];
  const claude = fakeClaude([], { model: `${model}`, trace: (command) => commands.push(command) });

  await claude.ask('Hi', { budget: createBudget({ usd: 0.5 }) });

  expect(commands[0]?.args).toContain(`--max-budget-usd=${usd}`);
});

test('a Budget of your own that takes only the kind is asked, charged and obeyed', async () => {
  const inner = createBudget({ usd: 0.005 });
  const kinds = new Set<string | undefined>();
  const budget: Budget = {
    ...inner,
    admit: (kind) => inner.admit(kind).pipe(tap(() => kinds.add(kind))),
    charge(id, usd, kind) {
      kinds.add(kind);
      inner.charge(id, usd);
    },
  };
  const { claude } = await realClaude(() => bash('echo again'), { budget });

  await expect(claude.ask('Loop')).rejects.toMatchObject({ code: 'budget' });

  expect([inner.spentUsd, ...kinds]).toEqual([0.006, 'claude-sonnet-4-6']);
});
