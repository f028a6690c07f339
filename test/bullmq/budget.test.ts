import fc from 'fast-check';
import { createBudget, enforceBudget, type Budget, type BudgetClaim } from 'rxclaude';
import { firstValueFrom, of, type Subscription } from 'rxjs';
import { expect, test, vi } from 'vitest';
import { scriptedModel } from '../support/cli.js';
import { bash, outcomeOf, realClaude } from '../support/client.js';
import { machine, useRedis } from './support.js';

const redis = useRedis();

function apply(budget: Budget, claim?: BudgetClaim) {
  const applicant = { verdict: undefined as boolean | undefined, subscription: undefined as unknown as Subscription };
  applicant.subscription = budget.admit('model', claim).subscribe((verdict) => (applicant.verdict = verdict));
  return applicant;
}

test('admits what a local budget admits, in the same order', async () => {
  const fleet = redis.fleet();
  const maxUsd = fc.constantFrom(0.006, 0.02, 0.04);
  const step = fc.oneof(
    fc.record({ admit: fc.record({ maxUsd }) }),
    fc.record({ admit: fc.record({ maxUsd, replacesUsd: fc.constant(0) }) }),
    fc.record({ release: fc.nat(4) }),
    fc.record({ charge: fc.constantFrom(0.003, 0.01, 0.02) }),
  );
  let runs = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 12, maxLength: 20 }), async (steps) => {
    const shared = fleet.budget(`run-${++runs}`, { usd: 0.08 });
    const sides = [createBudget({ usd: 0.08 }), shared].map((budget) => ({
      budget,
      open: [] as ReturnType<typeof apply>[],
    }));
    const verdicts = (side: number) => sides[side]!.open.map(({ verdict }) => verdict);
    for (const [index, next] of steps.entries()) {
      for (const { budget, open } of sides) {
        if ('admit' in next) open.push(apply(budget, next.admit));
        else if ('release' in next) open.splice(next.release, 1)[0]?.subscription.unsubscribe();
        else budget.charge(`${index}`, next.charge);
      }
      expect(await shared.refresh()).toBe(sides[0]!.budget.spentUsd);
      await expect.poll(() => verdicts(1), { interval: 1 }).toEqual(verdicts(0));
    }
    for (const { subscription } of sides[1]!.open) subscription.unsubscribe();
  });
  await fc.assert(property, { seed: 8, numRuns: 20, endOnFailure: true });
});

test('is one ledger for every process, which books an id once and tells those who watch', async () => {
  const [mine, theirs] = [redis.fleet(), redis.fleet()].map((fleet) =>
    fleet.budget('team', { usd: 0.03, warnAtUsd: 0.02 }),
  );
  const alarms = Promise.all([firstValueFrom(theirs!.warning$), firstValueFrom(theirs!.exceeded$)]);

  for (let id = 0; id < 10; id++) for (const budget of [mine, theirs, mine]) budget!.charge(`${id}`, 0.003);
  for (const amount of [-1, NaN, Infinity]) mine!.charge(`${amount}`, amount);

  const [warnedAt, exceededAt] = await alarms;
  expect(warnedAt).toBeGreaterThanOrEqual(0.02);
  expect(exceededAt).toBe(0.03);
  await mine!.refresh();
  expect(mine).toMatchObject({ id: 'fleet:team', spentUsd: 0.03, remainingUsd: 0 });
  expect(await firstValueFrom(mine!.admit('model'))).toBe(false);
});

test('holds runs whose first requests are cheap and whose next ones are dear to one request past the cap', async () => {
  const budget = redis.fleet().budget('cap', { usd: 0.25 });
  const bill: number[] = [];
  const { claude } = await realClaude(({ step }) => {
    const outputTokens = step === 0 ? 100 : 6500;
    bill.push((500 * 3 + outputTokens * 15) / 1e6);
    return {
      ...bash('echo again'),
      text: 'word '.repeat(outputTokens / 10),
      usage: { inputTokens: 500, outputTokens },
    };
  });

  await Promise.all([1, 2, 3, 4, 5].map(() => outcomeOf(claude.query('Loop', { budget }))));

  const billedUsd = bill.reduce((sum, each) => sum + each);
  expect(billedUsd).toSatisfy((usd: number) => usd >= 0.25 && usd < 0.25 + 0.099);
  expect(await budget.refresh()).toBeCloseTo(billedUsd, 9);
});

test('goes on with a ledger that 0.1.0 left, and counts the tickets of its workers', async () => {
  const budget = redis.fleet().budget('old', { usd: 1 });
  budget.charge('new', 0.25);
  await budget.refresh();
  const [ledger] = await redis.keys('budget:old:ledger');
  const tickets = ledger!.replace(/ledger$/, 'tickets');
  await redis.admin().hset(ledger!, { total: '0.5000000000', 'dearest:model': '0.1', places: 7 });
  await redis
    .admin()
    .hset(tickets, 'theirs', JSON.stringify({ kind: 'model', place: 7, admitted: true, expires: 9e12 }));

  expect(await firstValueFrom(budget.admit('model', { maxUsd: 0.25 }))).toBe(true);
  expect(await firstValueFrom(budget.admit('model', { maxUsd: 0.5, replacesUsd: 0 }))).toBe(false);
  expect(budget.spentUsd).toBe(0.5);
});

test.each([
  ['is gone', (ledger: string) => redis.admin().del(ledger)],
  ['is back at an earlier total', (ledger: string) => redis.admin().hset(ledger, 'total', '0.25')],
])('a ledger that %s is refused to new handles, in every process', async (_, lose) => {
  const fleet = redis.fleet();
  const first = fleet.budget('cap', { usd: 1 });
  first.charge('dear', 0.75);
  await first.refresh();
  await lose((await redis.keys('budget:cap:ledger'))[0]!);

  const lost = { code: 'storage', message: expect.stringContaining('$0.75') };
  await expect(firstValueFrom(fleet.budget('cap', { usd: 1 }).admit('model'))).rejects.toMatchObject(lost);
  await expect(redis.fleet().budget('cap', { usd: 1 }).refresh()).rejects.toMatchObject(lost);
  expect(await firstValueFrom(fleet.budget('cap-2', { usd: 0.25 }).admit('model'))).toBe(true);
});

test('a worker refuses a lost ledger to a caller that never knew it, on the real CLI', async () => {
  const model = await scriptedModel(() => 'Hello.');
  redis.worker(machine(model));
  const ask = (fleet = redis.fleet()) => fleet.ask('Hi', { budget: fleet.budget('cap', { usd: 0.003 }) });
  await ask();
  await redis.admin().del(await redis.keys('budget:*'));

  await expect(ask()).rejects.toMatchObject({ code: 'storage' });
  expect(model.requests).toHaveLength(1);
});

test('a charge counts at once, so that an operator cuts where it would locally', async () => {
  const cost = (id: string) => ({ type: 'cost', id, sessionId: 's', deltaUsd: 0.01, final: false });
  const budget = redis.fleet().budget('cap', { usd: 0.02 });
  const { events, error } = await outcomeOf(of(cost('a'), cost('b'), cost('c')).pipe(enforceBudget(budget)));
  expect([events.length, error?.code, await budget.refresh()]).toEqual([2, 'budget', 0.02]);
});

test('a reservation lasts while its holder renews it, and lapses when the holder is gone', async () => {
  const proxy = await redis.proxy();
  const holder = apply(redis.fleet({ connection: proxy.url, leaseMs: 4000 }).budget('cap', { usd: 1 }));
  await expect.poll(() => holder.verdict).toBe(true);
  const waiter = apply(redis.fleet({ leaseMs: 4000 }).budget('cap', { usd: 1 }));
  const [key] = await redis.keys('budget:cap:tickets');
  const expiry = async () =>
    (await redis.admin().hvals(key!)).map((json) => JSON.parse(json)).find(({ place }) => place === 1).expires;

  const first = await expiry();
  await expect.poll(expiry).toBeGreaterThan(first + 4000);
  expect(waiter.verdict).toBeUndefined();
  proxy.goDown();
  await expect.poll(() => waiter.verdict).toBe(true);
});

test('a charge whose answer is lost is booked once, and without Redis nothing is admitted', async () => {
  const proxy = await redis.proxy();
  const budget = redis.fleet({ connection: proxy.url, leaseMs: 1500 }).budget('cap', { usd: 1 });
  await budget.refresh();
  proxy.loseAnswerTo(/first-charge/);
  budget.charge('first-charge', 0.25);
  await expect.poll(() => proxy.answersLost() && budget.refresh()).toBe(0.25);

  proxy.goDown();
  expect(await outcomeOf(budget.admit('model'))).toMatchObject({ events: [], error: { code: 'network' } });
});

test.each([{ usd: -1 }, { usd: NaN }, { dollars: 5 }, { warnAtUsd: '1' }])('refuses the options %o', (options) => {
  expect(() => redis.fleet().budget('cap', options as never)).toThrow(
    expect.objectContaining({ code: 'invalid_options' }),
  );
});

test("a caller's cap gets a claim of the request's own size, and a budget that only meters the largest", async () => {
  const model = await scriptedModel(() => 'Done.');
  const { claude } = await realClaude(() => 'Done.');
  redis.worker(machine(model));
  async function claimOf(client: Pick<typeof claude, 'ask'>, usd: number | undefined) {
    const budget = createBudget(usd === undefined ? {} : { usd });
    const admit = vi.spyOn(budget, 'admit');
    await client.ask('Go', { budget });
    const [kind, claim] = admit.mock.calls[0]!;
    return { kind, maxUsd: claim!.maxUsd };
  }

  const [capped, metered, remote] = [
    await claimOf(claude, 100),
    await claimOf(claude, undefined),
    await claimOf(redis.fleet(), 100),
  ];

  expect(metered.kind).toBe(capped.kind);
  expect(metered.maxUsd).toBeGreaterThan(capped.maxUsd * 1.5);
  expect(remote.maxUsd).toBeCloseTo(capped.maxUsd, 1);
});
