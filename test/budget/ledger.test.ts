import { createBudget, type Budget, type BudgetClaim } from 'rxclaude/operators';
import { describe, expect, test } from 'vitest';
import { admitAll, withParents } from '../../src/budget/admit-all.js';

function apply(budget: Budget, claim: BudgetClaim = { maxUsd: 2 }) {
  const answers: boolean[] = [];
  const subscription = budget.admit('sonnet', claim).subscribe((answer) => answers.push(answer));
  return { answers, leave: () => subscription.unsubscribe() };
}

function alarmsOf(budget: Budget) {
  const alarms: string[] = [];
  budget.warning$.subscribe((usd) => alarms.push(`warning ${usd}`));
  budget.exceeded$.subscribe((usd) => alarms.push(`exceeded ${usd}`));
  return alarms;
}

describe('charges', () => {
  test('count once per id, and only when positive and finite', () => {
    const budget = createBudget({ spentUsd: 1 });
    const totals: number[] = [];
    budget.spentUsd$.subscribe((usd) => totals.push(usd));
    for (const usd of [0, -1, NaN, Infinity, 2, 2]) budget.charge('a', usd);
    expect(totals).toEqual([1, 3]);
    expect(budget.remainingUsd).toBe(Infinity);
  });

  test('reach a cap exactly, and leave no less than 0', () => {
    const budget = createBudget({ usd: 0.03 });
    for (let count = 0; count < 10; count++) budget.charge(`${count}`, 0.003);
    expect([budget.spentUsd, alarmsOf(budget)]).toEqual([0.03, ['exceeded 0.03']]);
    budget.charge('more', 1);
    expect(budget.remainingUsd).toBe(0);
  });

  test('fire each alarm once, the warning first, also for a late subscriber', () => {
    const budget = createBudget({ usd: 2, warnAtUsd: 1 });
    const early = alarmsOf(budget);
    budget.charge('a', 0.5);
    expect(early).toEqual([]);
    budget.charge('b', 2);
    budget.charge('c', 2);
    expect(early).toEqual(['warning 2.5', 'exceeded 2.5']);
    expect(alarmsOf(budget)).toEqual(early);
  });

  test('count once in a parent, whose remainder also bounds its children', () => {
    const parent = createBudget({ usd: 3 });
    const [one, other] = [createBudget({ usd: 5, parent }), createBudget({ parent })];
    for (const budget of [one, other, parent]) budget.charge('a', 1);
    other.charge('b', 1.5);
    expect([one.spentUsd, other.spentUsd, parent.spentUsd, one.remainingUsd]).toEqual([1, 2.5, 2.5, 0.5]);
  });
});

test.each([{ usd: -1 }, { usd: NaN }, { usd: '5' }, { warnAtUsd: null }, { spentUsd: -1 }, { maxUsd: 5 }])(
  'refuses %o by name',
  (options) => {
    expect(() => createBudget(options as object)).toThrow(`"${Object.keys(options)[0]}"`);
  },
);

describe('admission', () => {
  test('is for nobody with a cap of 0, and for all with no cap', () => {
    const meter = createBudget();
    expect([createBudget({ usd: 0 }), meter, meter].map((budget) => apply(budget).answers)).toEqual([
      [false],
      [true],
      [true],
    ]);
  });

  test('is for as many as fit at their worst, from the first request on, whatever an earlier one cost', () => {
    const budget = createBudget({ usd: 106 });
    budget.charge('dear', 100, 'sonnet');
    expect([1, 2, 3, 4].map(() => apply(budget).answers)).toEqual([[true], [true], [true], []]);
  });

  test('with no claim, reserves the most that the model can cost', () => {
    const admittedOf = (model: string) => {
      const budget = createBudget({ usd: 40 });
      let admitted = 0;
      for (let count = 0; count < 20; count++) budget.admit(model).subscribe(() => admitted++);
      return admitted;
    };
    expect(['haiku', 'claude-sonnet-4-6', 'claude-opus-5-6', 'unheard-of'].map(admittedOf)).toEqual([15, 5, 3, 1]);
  });

  test('of a request that cannot wait comes at once, ahead of the queue, if the others leave anything', () => {
    const budget = createBudget({ usd: 6 });
    const [first, , , waiting] = [apply(budget), apply(budget), apply(budget), apply(budget)];
    budget.charge('a', 1.5);
    const continuation = apply(budget, { maxUsd: 2, replacesUsd: 2 });
    first.leave();
    budget.charge('b', 0.5);
    const another = apply(budget, { maxUsd: 2, replacesUsd: 2 });
    expect([continuation, another, waiting].map(({ answers }) => answers)).toEqual([[true], [false], []]);
  });

  test('is one at a time near the cap, skips whoever left, and refuses the rest at the cap', () => {
    const budget = createBudget({ usd: 10, spentUsd: 7 });
    budget.charge('a', 1, 'sonnet');
    const [first, gone, second, third] = [apply(budget), apply(budget), apply(budget), apply(budget)];
    gone.leave();
    first.leave();
    expect([first, gone, second, third].map(({ answers }) => answers)).toEqual([[true], [], [true], []]);
    budget.charge('b', 2, 'sonnet');
    expect(third.answers).toEqual([false]);
  });

  test('lets 20 endless runs overshoot by less than one request', () => {
    const budget = createBudget({ usd: 10 });
    const claim = { maxUsd: 0.6 };
    const runs = Array.from({ length: 20 }, () => apply(budget, claim));
    let mostInFlight = 0;
    for (let round = 0; round < 100; round++) {
      const inFlight = runs.filter(({ answers }) => answers[0]);
      mostInFlight = Math.max(mostInFlight, inFlight.length);
      for (const [index, run] of inFlight.entries()) {
        budget.charge(`${round}.${index}`, 0.3, 'sonnet');
        run.leave();
        runs[runs.indexOf(run)] = apply(budget, claim);
      }
    }
    expect(budget.spentUsd).toBe(10.2);
    expect(mostInFlight).toBeGreaterThan(10);
  });

  test('serves a long queue whose members each leave at once', () => {
    const budget = createBudget({ usd: 1 });
    const first = apply(budget);
    let served = 0;
    for (let count = 0; count < 5000; count++) {
      const subscription = budget.admit('sonnet').subscribe(() => (served++, subscription.unsubscribe()));
    }
    first.leave();
    expect(served).toBe(5000);
  });

  test('needs the leave of every parent, and a refusal frees what was reserved', () => {
    const parent = createBudget({ usd: 1 });
    const errors: unknown[] = [];
    admitAll(withParents([createBudget({ usd: 0, parent })]), 'sonnet').subscribe({ error: (e) => errors.push(e) });
    expect(apply(parent).answers).toEqual([true]);
    parent.charge('a', 1);
    admitAll(withParents([createBudget({ usd: 9, parent })]), 'sonnet').subscribe({ error: (e) => errors.push(e) });
    expect(errors).toMatchObject([{ code: 'budget' }, { code: 'budget', message: expect.stringContaining('$1 is') }]);
  });
});
