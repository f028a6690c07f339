// What one caller, run or fault must not do to another.
import { AsyncLocalStorage } from 'node:async_hooks';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { from, map, merge, of, timer } from 'rxjs';
import { allow, defineTool, handlePermissions, result, turnResults, type Hooks } from 'rxclaude';
import { build, fakeClaude } from 'rxclaude/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { call } from '../failure/support.js';
import { standIn } from '../faults/stand-in.js';
import { all, bash, realClaude } from '../support/client.js';
import { at, inVirtualTime, watch } from '../testing/support.js';
import { answerTo, stateWhen } from './support.js';

const slowly = (prompt: string) => timer(10).pipe(map(() => build.text(prompt)));

test.for([{ maxProcesses: 1 }, { warm: 1 }])(
  "callbacks run in their own caller's async context, with %o",
  async (options) => {
    const user = new AsyncLocalStorage<string>();
    const seen: string[] = [];
    const note = (what: string) => void seen.push(`${user.getStore()} ${what}`);
    const tool = defineTool({ name: 'note', description: 'Notes', input: z.object({}), run: () => note('tool') });
    const script = ({ step }: { step: number }) => [call(tool.toolName), bash('touch file')][step % 3] ?? 'Done.';
    const hooks: Hooks = { Stop: [{ hooks: [() => note('hook')] }] };
    const { claude } = await user.run('client', () =>
      realClaude(script, { ...options, hostTools: [tool], hooks, onPermission: () => (note('policy'), allow()) }),
    );
    const session = user.run('opener', () => claude.session());

    await Promise.all([
      user.run('ann', () => claude.ask('Go')),
      user.run('bob', () => answerTo(session, 'Go')),
      user.run('cy', () => answerTo(session, 'Go')),
    ]);

    expect(seen.sort()).toEqual(
      ['ann', 'bob', 'cy'].flatMap((name) => ['hook', 'policy', 'tool'].map((what) => `${name} ${what}`)),
    );
  },
);

test('a copied request can be answered, and merged runs keep their own results', async () => {
  const { claude } = await realClaude(({ prompts, step }) => (step === 0 ? bash(`touch ${prompts[0]}`) : prompts[0]!));
  const copied$ = (prompt: string) =>
    claude.query(prompt).pipe(
      map((event) => ({ ...event })),
      handlePermissions(() => allow()),
    );

  const events = await all(merge(copied$('a'), copied$('b')));

  const turns = await all(from(events).pipe(turnResults()));
  expect(turns.toSorted((a, b) => a.text.localeCompare(b.text))).toMatchObject(
    ['a', 'b'].map((text) => ({
      text,
      costUsd: 0.006,
      toolCalls: [{ input: { command: `touch ${text}` }, isError: false }],
    })),
  );
  expect([...new Set(events.map(({ runId }) => runId))]).toEqual([expect.any(String), expect.any(String)]);
});

test('a blank prompt in duplex fails its own turn, and no other', () => {
  const turns = inVirtualTime(() =>
    watch(
      fakeClaude(slowly)
        .duplex(of('a', ' ', 'b'))
        .pipe(turnResults()),
    ),
  );

  expect(turns.values).toMatchObject([{ text: 'a' }, { error: { code: 'invalid_options' } }, { text: 'b' }]);
  expect(turns.error).toBeUndefined();
});

test("a throw in one client's callback fails its run, and holds up no other client", () => {
  const trace = () => JSON.parse('{');
  const [broken, other] = inVirtualTime(() =>
    [fakeClaude(slowly, { trace }), fakeClaude(slowly)].map((claude) => watch(claude.query('Go').pipe(result()))),
  );

  expect([broken?.endedAt, other?.values]).toMatchObject([expect.any(Number), [{ text: 'Go' }]]);
});

test('runs that tools start nest five deep, and no deeper', () => {
  const errors: string[] = [];
  const run = () => claude.query('Again').pipe(result());
  const tool = defineTool({ name: 'again', description: 'Asks', input: z.object({}), run });
  const claude = fakeClaude([build.toolUse(tool.toolName)], { hostTools: [tool] });
  claude.events$.subscribe((event) => event.type === 'user' && errors.push(JSON.stringify(event.message)));

  inVirtualTime(() => watch(run()));

  expect([claude.processes.length, errors[0]]).toEqual([6, expect.stringContaining('nested over 5 deep')]);
});

test('a run in a backoff gives its slot to one that waits, and then goes on', () => {
  const claude = fakeClaude(
    (prompt, attempt) => (prompt === 'a' && attempt === 1 ? build.apiFailure('server') : slowly(prompt)),
    {
      maxProcesses: 1,
      retry: { initialMs: 1000, jitter: 0 },
    },
  );

  const runs = inVirtualTime(() => ['a', 'b'].map((prompt) => watch(claude.query(prompt).pipe(result()))));

  expect(runs.map(({ times }) => times)).toEqual([[1010], [10]]);
});

test('200 sessions that wait for approval hold no more processes than the limit, and a new query starts at once', () => {
  const claude = fakeClaude((prompt) => (prompt === 'New' ? slowly(prompt) : [build.permissionRequest('Bash')]), {
    maxProcesses: 4,
  });
  const sessions = Array.from({ length: 200 }, () => claude.session({ holdMs: Infinity }));
  const states = sessions.map(({ state$ }) => watch(state$));
  let live = 0;

  inVirtualTime(() => {
    sessions.forEach((session) => session.submit('Work'));
    at(60_000, () => {
      live = claude.processes.filter(({ endedAt }) => endedAt === undefined).length;
      watch(claude.query('New'));
    });
  });

  expect([live, claude.runs.at(-1)]).toMatchObject([4, { prompt: 'New', startedAt: 60_000 }]);
  expect(new Set(states.map(({ values }) => values.at(-1)?.status))).toEqual(new Set(['awaiting_approval']));
});

test('a closed session refuses prompts', async () => {
  const session = fakeClaude([]).session();
  await session.close();

  expect(() => session.submit('Hi')).toThrow(/closed/);
  await expect(answerTo(session, 'Hi')).rejects.toMatchObject({ code: 'aborted' });
  await expect(session.setModel('opus')).rejects.toMatchObject({ code: 'aborted' });
});

test('an idle session that nobody holds is freed, and one that is watched is not', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  // The fake's log would hold on to every session.
  const { claude } = standIn((cli) => (cli.submit(), cli.finish()));
  async function use(isWatched: boolean) {
    const session = claude.session({ idleMs: 0, signal: stop.signal });
    if (isWatched) session.state$.subscribe();
    await answerTo(session, 'Hi');
    return new WeakRef(session);
  }
  const stop = new AbortController();
  const [left, watched] = [await use(false), await use(true)];

  await expect.poll(() => (collect(), !left.deref())).toBe(true);

  expect(watched.deref()).toBeDefined();
});

test('an open session takes up the callbacks of its latest caller, and refuses other code', async () => {
  const seen: string[] = [];
  const claude = fakeClaude([build.text('Done')]);
  const optionsOf = (user: string) => ({ hooks: { Stop: [{ hooks: [() => void seen.push(user)] }] } });
  const { id } = claude.session(optionsOf('ann'));

  await answerTo(claude.session({ id, ...optionsOf('bob') }), 'Hi');

  expect(seen).toEqual(['bob']);
  expect(() => claude.session({ id, hooks: { Stop: [{ hooks: [() => ({ continue: false })] }] } })).toThrow(
    /other options/,
  );
});

test('a control request that is never answered is a protocol error', async () => {
  const { claude } = standIn((cli) => (cli.submit(), cli.finish()), { isDeaf: true });
  const session = claude.session();
  const answers: Promise<unknown>[] = [];

  inVirtualTime(() => void answers.push(session.contextUsage()));

  await expect(answers[0]).rejects.toMatchObject({
    code: 'protocol',
    message: expect.stringContaining('get_context_usage'),
  });
});

test.for([
  ['asks for the go-ahead', true],
  ['says nothing', false],
])('a CLI that does not report the start of a prompt, and %s, is a protocol error', ([, asks]) => {
  const { claude } = standIn((cli) => asks && cli.submit(), { hasNoLifecycle: true });

  expect(inVirtualTime(() => watch(claude.query('Go'))).error).toMatchObject({ code: 'protocol' });
});

test('lost writes fail a query, and the later turns of a session', async () => {
  const lost = { type: 'system', subtype: 'session_writes_lost', error_code: 'ENOSPC', lost: ['transcript'] };
  const { claude, processes } = standIn((cli) => (cli.submit(), cli.finish()), { lastWords: [lost] });
  await expect(claude.ask('Go')).rejects.toMatchObject({
    code: 'storage',
    message: expect.stringContaining('disk was full'),
  });

  const session = claude.session({ idleMs: 0 });
  await answerTo(session, 'one');

  await expect(answerTo(session, 'two')).rejects.toMatchObject({ code: 'storage' });
  expect([processes.length, (await stateWhen(session)).status]).toEqual([2, 'failed']);
});
