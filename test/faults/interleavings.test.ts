import fc from 'fast-check';
import { concatMap, from, map, of, timer } from 'rxjs';
import { expect, test } from 'vitest';
import { allow, createBudget, deny, type ClaudeEvent } from 'rxclaude';
import { build, fakeClaude, type FakeClaude } from 'rxclaude/testing';
import { at, inVirtualTime, watch } from '../testing/support.js';

const action = fc.record({
  kind: fc.constantFrom('send', 'send', 'send', 'stop', 'interrupt', 'allow', 'allow', 'deny', 'kill'),
  target: fc.nat(5),
  afterMs: fc.constantFrom(0, 0, 1, 2, 5, 40),
});

const setUp = fc.record({
  idleMs: fc.constantFrom(0, 3, 1000),
  stepMs: fc.constantFrom(0, 1, 2),
  retry: fc.constantFrom({ count: 0 }, { count: 2, initialMs: 2, jitter: 0 }),
});

/** Every frame names its prompt. Odd prompts ask to run a tool each time they are sent, but not when continued. */
function framesOf(prompt: string, isContinued: boolean): ClaudeEvent[] {
  const call = build.toolUse('Bash', { prompt });
  const tool = [call, build.cost(0.01), build.permissionRequest('Bash', { prompt }), build.toolResult(call, prompt)];
  const hasTool = Number(prompt.slice(1)) % 2 === 1 && !isContinued;
  return [
    build.textDelta(prompt),
    build.text(prompt),
    ...(hasTool ? tool : []),
    build.result({ text: prompt, costUsd: 0.02 }),
  ];
}

test('no order of sends, stops, approvals and crashes loses, repeats or mixes up a turn', () => {
  const property = fc.property(
    setUp,
    fc.array(action, { maxLength: 20, size: 'max' }),
    ({ stepMs, ...options }, actions) => {
      const paced = (frame: ClaudeEvent) => (stepMs ? timer(stepMs).pipe(map(() => frame)) : of(frame));
      const claude: FakeClaude = fakeClaude((prompt) =>
        from(framesOf(prompt, claude.runs.at(-1)?.sent === 'continue')).pipe(concatMap(paced)),
      );
      const budget = createBudget({ usd: 1000 });
      const session = claude.session({ ...options, budget, holdMs: 100 });
      const state = watch(session.state$);
      const sends: {
        prompt: string;
        seen: ReturnType<typeof watch<ClaudeEvent>>;
        isLeft?: true;
        mayBeDropped?: true;
      }[] = [];

      function act({ kind, target }: (typeof actions)[number]) {
        const pending = state.values.at(-1)?.pendingPermissions[0];
        const open = sends.filter(({ seen, isLeft }) => seen.endedAt === undefined && !isLeft);
        if (kind === 'send') sends.push({ prompt: `#${sends.length}`, seen: watch(session.send(`#${sends.length}`)) });
        else if (kind === 'kill') claude.processes.at(-1)?.kill();
        else if (kind === 'stop')
          open.splice(target % open.length, 1).forEach((send) => ((send.isLeft = true), send.seen.stop()));
        else if (kind === 'interrupt') void (open.forEach((send) => (send.mayBeDropped = true)), session.interrupt());
        else if (pending) session.respond(pending.id, kind === 'allow' ? allow() : deny());
      }
      inVirtualTime(() => actions.reduce((ms, each) => (at(ms + each.afterMs, () => act(each)), ms + each.afterMs), 0));

      const hasKills = actions.some(({ kind }) => kind === 'kill');
      for (const { prompt, seen, isLeft, mayBeDropped } of sends) {
        const runs = claude.runs.filter((run) => run.prompt === prompt);
        const results = seen.values.filter((event) => event.type === 'result');
        expect((JSON.stringify(seen.values).match(/#\d+/g) ?? []).filter((name) => name !== prompt)).toEqual([]);
        expect(runs.slice(0, -1).filter(({ outcome }) => outcome !== 'crashed')).toEqual([]);
        const allowed = runs.flatMap(({ answers }) => answers).filter(({ decision }) => decision.behavior === 'allow');
        expect(allowed.length).toBeLessThanOrEqual(1);
        if (isLeft) continue;
        expect(seen.endedAt).toBeDefined();
        expect(results).toHaveLength(mayBeDropped && seen.values.length === 0 ? 0 : 1);
        if (seen.error) expect([seen.error.code, hasKills]).toEqual(['crashed', true]);
        else if (!mayBeDropped) expect([results[0]?.result, runs.at(-1)?.outcome]).toEqual([prompt, 'completed']);
      }

      const order = claude.runs.map(({ prompt }) => Number(prompt.slice(1)));
      expect(order).toEqual(order.toSorted((a, b) => a - b));
      expect(claude.processes.filter(({ endedAt }) => endedAt === undefined)).toEqual([]);
      expect(state.values.at(-1)).toMatchObject({ pendingPermissions: [], queued: [] });
      expect(['idle', 'interrupted', 'failed']).toContain(state.values.at(-1)?.status);
      expect(state.values.at(-1)?.costUsd).toBeCloseTo(budget.spentUsd, 9);
      // A killed process takes with it what the client had not yet read.
      const billed = claude.runs.reduce((sum, { costUsd }) => sum + costUsd, 0);
      if (hasKills) expect(budget.spentUsd).toBeLessThan(billed + 1e-9);
      else expect(budget.spentUsd).toBeCloseTo(billed, 9);
    },
  );
  fc.assert(property, { seed: 3, numRuns: 200 });
});
