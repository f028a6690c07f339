import fc from 'fast-check';
import { catchError, concat, concatMap, defer, EMPTY, from, ignoreElements, NEVER, of, takeUntil, timer } from 'rxjs';
import { createBudget, type Budget } from 'rxclaude';
import { build, fakeClaude } from 'rxclaude/testing';
import { expect, test } from 'vitest';
import { inVirtualTime, watch } from '../testing/support.js';

/** List prices, in dollars for a million tokens of output. */
const PRICES = { 'claude-haiku-5-5': 0.5, 'claude-sonnet-4-6': 15, 'claude-opus-5-6': 20, 'claude-fable-5-2': 40 };

const request = fc.record({
  /** How much of its output limit it uses. */
  share: fc.constantFrom(1, 1, 1, 0.1, 0.01, 0.001),
  delayMs: fc.nat(5000),
  fate: fc.constantFrom('answers', 'answers', 'answers', 'fails', 'stalls'),
});

const run = fc.record({
  model: fc.constantFrom(...(Object.keys(PRICES) as (keyof typeof PRICES)[])),
  maxOutputTokens: fc.constantFrom(32_000, 128_000),
  startMs: fc.nat(500),
  leavesAtMs: fc.option(fc.nat(20_000), { freq: 2 }),
  hasOwnCap: fc.boolean(),
  requests: fc.array(request, { minLength: 1, maxLength: 3 }),
});

type Run = typeof run extends fc.Arbitrary<infer Value> ? Value : never;

/** Runs that are alike come closest to the bound, since no dear request gives the others slack. */
const scenario = fc
  .record({
    runs: fc.array(run, { minLength: 2, maxLength: 12, size: 'max' }),
    areAlike: fc.boolean(),
    capInRequests: fc.constantFrom(0.01, 0.9, 1.7, 2.5, 4),
  })
  .map(({ runs, areAlike, capInRequests }) => {
    const { model, maxOutputTokens } = runs[0]!;
    return {
      usd: (capInRequests * maxOutputTokens * PRICES[model]) / 1e6,
      runs: areAlike ? runs.map((each) => ({ ...each, model, maxOutputTokens })) : runs,
    };
  });

/** Plays a session with a turn for each request, and adds to the bill whatever its model sends. */
function play$({ model, maxOutputTokens, startMs, leavesAtMs, hasOwnCap, requests }: Run, cap: Budget, bill: number[]) {
  const claude = fakeClaude((prompt) => {
    const { share, delayMs, fate } = requests[Number(prompt)]!;
    const usd = (share * maxOutputTokens * PRICES[model]) / 1e6;
    const paid$ = defer(() => {
      bill.push(usd);
      return of(build.cost(usd));
    });
    const ending$ = { answers: [build.text('Done.')], fails: build.apiFailure('server'), stalls: NEVER }[fate];
    return concat(timer(delayMs).pipe(ignoreElements()), paid$, ending$);
  });
  const budget = hasOwnCap ? createBudget({ usd: cap.usd! / 2, parent: cap }) : cap;
  const session = claude.session({ model, maxOutputTokens, budget, stallMs: 10_000, retry: { count: 1, jitter: 0 } });
  const turns$ = from(requests.keys()).pipe(
    concatMap((index) => session.send(`${index}`).pipe(catchError(() => EMPTY))),
  );
  return concat(timer(startMs), turns$).pipe(takeUntil(leavesAtMs === null ? NEVER : timer(leavesAtMs)));
}

test('whatever the runs, models, prices, delays and failures, spending ends within one request of the cap', () => {
  let reached = 0;
  const property = fc.property(scenario, ({ usd, runs }) => {
    const budget = createBudget({ usd });
    const bill: number[] = [];

    const outcomes = inVirtualTime(() => runs.map((each) => watch(play$(each, budget, bill))));

    const billedUsd = bill.reduce((sum, each) => sum + each, 0);
    if (billedUsd >= usd) reached++;
    expect(billedUsd).toBeLessThan(usd + Math.max(...bill, 0) + 1e-9);
    expect(budget.spentUsd).toBeCloseTo(billedUsd, 8);
    expect(outcomes.filter(({ endedAt }) => endedAt === undefined)).toEqual([]);
  });

  fc.assert(property, { seed: 14, numRuns: 60, endOnFailure: true });

  expect(reached).toBeGreaterThan(15);
});
