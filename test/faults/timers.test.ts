import { concat, concatMap, interval, map, NEVER, take, timer } from 'rxjs';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { allow, defineTool, ofType, result, turnResults, type Session } from 'rxclaude';
import { build, fakeClaude } from 'rxclaude/testing';
import { at, inVirtualTime, watch } from '../testing/support.js';
import { standIn } from './stand-in.js';

const slowly = (ms: number) => timer(ms).pipe(map(() => build.text('Done')));
const lifetimes = (spans: readonly { startedAt: number; endedAt?: number }[]) =>
  spans.map(({ startedAt, endedAt }) => [startedAt, endedAt]);

test('a held request is denied after holdMs, and a later answer is refused', () => {
  const claude = fakeClaude([build.permissionRequest('Bash')]);
  const session = claude.session({ holdMs: 500 });
  const asked = inVirtualTime(() => watch(session.send('Go').pipe(ofType('permission_request'))));
  expect(session.respond(asked.values[0]!.id, allow())).toBe(false);
  expect(claude.runs).toMatchObject([{ answers: [{ decision: { behavior: 'deny' }, at: 500 }], tools: [] }]);
});

test('a session lets its process go idleMs after its last turn, and resumes on the next', () => {
  const claude = fakeClaude(() => slowly(10));
  const session = claude.session({ idleMs: 100 });
  inVirtualTime(() => [0, 50, 1000].forEach((ms) => at(ms, () => session.submit('Go'))));
  expect(lifetimes(claude.processes)).toEqual([
    [0, 160],
    [1000, 1110],
  ]);
  expect(claude.processes[1]?.command.args).toContain(`--resume=${session.id}`);
});

test('a model that falls silent for stallMs is stalled', () => {
  const claude = fakeClaude(concat(timer(70).pipe(map(() => build.textDelta('a'))), NEVER), { stallMs: 100 });
  expect(inVirtualTime(() => watch(claude.query('Go')))).toMatchObject({ error: { code: 'stalled' }, endedAt: 170 });
});

test("a long answer, a slow approval, a slow tool and the CLI's own retry delay are no stall", () => {
  const call = build.toolUse('Bash');
  const fields = { attempt: 1, max_retries: 5, retry_delay_ms: 900, error_status: 529, error: 'overloaded' };
  const script$ = concat(
    [build.system('api_retry', fields)],
    timer(900)
      .pipe(concatMap(() => interval(90).pipe(take(10))))
      .pipe(map(() => build.textDelta('a'))),
    [call, build.permissionRequest('Bash')],
    timer(5000).pipe(map(() => build.toolResult(call))),
  );
  const onPermission = () => timer(1000).pipe(map(() => allow()));
  const claude = fakeClaude(script$, { stallMs: 100, includePartialMessages: false, onPermission });
  expect(inVirtualTime(() => watch(claude.query('Go').pipe(result()))).times).toEqual([6800]);
});

test('runs past maxProcesses start in the order they came, and one that is cancelled never does', () => {
  const claude = fakeClaude((prompt) => slowly(prompt === 'a' ? 100 : 30), { maxProcesses: 2 });
  inVirtualTime(() => at(10, [...'abcde'].map((prompt) => watch(claude.query(prompt)))[2]!.stop));
  expect(claude.runs.map(({ prompt, startedAt }) => `${prompt}${startedAt}`)).toEqual(['a0', 'b0', 'd30', 'e60']);
  expect(claude.processes).toHaveLength(4);
});

test('an idle session gives its slot to a waiting run', () => {
  const claude = fakeClaude(() => slowly(10), { maxProcesses: 1 });
  inVirtualTime(() => (claude.session().submit('a'), at(50, () => watch(claude.query('b')))));
  expect(lifetimes(claude.processes)).toEqual([
    [0, 50],
    [50, 60],
  ]);
});

test('a run that a host tool starts does not wait for the slot of its caller', () => {
  const run = () => claude.query('inner').pipe(result());
  const tool = defineTool({ name: 'ask', description: 'Asks', input: z.object({}), run });
  const claude = fakeClaude((prompt) => (prompt === 'inner' ? slowly(10) : [build.toolUse('mcp__host__ask')]), {
    maxProcesses: 1,
  });
  expect(inVirtualTime(() => watch(claude.query('outer', { hostTools: [tool] }))).endedAt).toBe(10);
});

test('a warm process serves a run and is replaced, and an unused one expires for good', () => {
  const claude = inVirtualTime(() => {
    const claude = fakeClaude(() => slowly(10), { warm: 1 });
    at(1000, () => watch(claude.query('Go')));
    return claude;
  });
  expect(lifetimes(claude.processes)).toEqual([
    [0, 1010],
    [1150, 301_150],
  ]);
});

test('a duplex run that has the only copy of its history gives up its slot after idleMs', () => {
  const claude = fakeClaude(() => slowly(10), { maxProcesses: 1, persistSession: false, idleMs: 500 });
  inVirtualTime(() => (watch(claude.duplex(concat(['a'], NEVER))), at(50, () => watch(claude.query('b')))));
  expect(claude.runs.map(({ startedAt }) => startedAt)).toEqual([0, 510]);
});

test('a prompt waits out a long turn that the CLI began just after it had queued that prompt', () => {
  const { claude, received } = standIn(
    (cli) => {
      const prompts = received.filter(({ type }) => type === 'user');
      const report = (state: string) =>
        cli.write({ type: 'command_lifecycle', command_uuid: prompts.at(-1).uuid, state });
      const answer = () => (report('started'), cli.finish());
      report('queued');
      if (prompts.length === 1) {
        cli.write(build.system('task_notification', { task_id: 'server', status: 'completed' }));
        return answer();
      }
      cli.submit();
      at(200_000, () => (cli.write(build.result({ text: 'It has ended', num_turns: 1 })), answer()));
    },
    { hasNoLifecycle: true },
  );
  const session = claude.session({ persistSession: false });
  const turns = watch(session.events$.pipe(turnResults()));

  inVirtualTime(() => [0, 10].forEach((ms) => at(ms, () => session.submit('Go'))));

  expect(turns.values).toMatchObject([{ text: 'Done' }, { text: 'It has ended' }, { text: 'Done' }]);
});

test("a tool's send goes past maxProcesses also where that session already waits for a slot", () => {
  const run = () => other.send('inner').pipe(result());
  const tool = defineTool({ name: 'ask', description: 'Asks', input: z.object({}), run });
  const claude = fakeClaude(
    (prompt) => (prompt === 'outer' ? concat(slowly(10), [build.toolUse(tool.toolName)]) : slowly(10)),
    {
      maxProcesses: 1,
    },
  );
  const other: Session = claude.session();

  const outer = inVirtualTime(
    () => (at(5, () => other.submit('first')), watch(claude.query('outer', { hostTools: [tool] }))),
  );

  expect(outer.endedAt).toBeDefined();
});
