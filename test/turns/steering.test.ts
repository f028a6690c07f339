import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { firstValueFrom, NEVER, ReplaySubject } from 'rxjs';
import { createBudget, ofType, textDeltas } from 'rxclaude';
import { expect, test } from 'vitest';
import { killClisIn } from '../failure/support.js';
import { folderWith } from '../support/cli.js';
import { bash, realClaude, subagent, write } from '../support/client.js';
import { answerTo, outline, shownIn, stateWhen, successorOf, turnsOver, until } from './support.js';

const BASH = { allowedTools: ['Bash'] };
const STEER = { id: 'steer', when: 'next-step' } as const;
const echo = ({ prompt }: { prompt: string }) => `Re: ${prompt}`;
const endless = { text: 'word '.repeat(5000), wordDelayMs: 20 };
const timesIn = (text: string, part: string) => text.split(part).length - 1;

test('a steering prompt is in the very next request, and shows where it joined, also after reopening', async () => {
  const { claude, model, cwd } = await realClaude(
    ({ index }) => [bash(`touch started; ${until('go')}`), bash('true')][index] ?? 'Done.',
    BASH,
  );
  const session = claude.session();
  session.submit('Work');
  await expect.poll(() => existsSync(join(cwd, 'started'))).toBe(true);

  session.submit('Later');
  session.submit('Use tabs', STEER);
  expect((await stateWhen(session)).queued).toMatchObject([
    { content: 'Use tabs', when: 'next-step' },
    { content: 'Later' },
  ]);
  writeFileSync(join(cwd, 'go'), '');
  const state = await turnsOver(session, 2);

  expect(model.requests.map((request) => timesIn(shownIn(request), 'Use tabs'))).toEqual([0, 1, 1, 1]);
  expect(outline(state)).toEqual(['Work', 'Bash: completed', 'Use tabs', 'Bash: completed', 'Done.', 'Later', 'Done.']);
  await session.close();
  const reopened = claude.session({ id: session.id });
  reopened.submit('Use tabs', STEER);
  expect(await stateWhen(reopened)).toSatisfy((again: typeof state) => again.queued.length === 0);
  expect(outline(await stateWhen(reopened))).toEqual(outline(state));
});

test('it is the next turn if the running one ends first, and a cancelled prompt is never sent', async () => {
  const reply$ = new ReplaySubject<string>();
  const { claude, model } = await realClaude((request) => (request.index === 0 ? reply$ : echo(request)));
  const session = claude.session();
  session.submit('Work', { id: 'work' });
  await expect.poll(() => model.requests.length).toBe(1);
  session.submit('Later');
  session.submit('Never', { id: 'never', when: 'next-step' });
  session.submit('Use tabs', STEER);

  expect(await Promise.all(['never', 'never', 'work', 'unknown'].map((id) => session.cancel(id)))).toEqual([
    true,
    false,
    false,
    false,
  ]);
  reply$.next('Done.');
  await turnsOver(session, 3);

  expect(model.requests.at(-1)?.prompts).toEqual(['Work', 'Use tabs', 'Later']);
});

test('it reaches the model while only a subagent works, and waits for the budget', async () => {
  const budget = createBudget({ usd: 5 });
  const { claude, model } = await realClaude(
    ({ prompts, step }) => (prompts[0] === 'Look' ? NEVER : ([subagent('Look', true), 'Waiting.'][step] ?? 'Noted.')),
    { budget, maxOutputTokens: 1000 },
  );
  const session = claude.session();
  session.submit('Delegate');
  await stateWhen(session, ({ status }) => status === 'background');

  session.submit('Use tabs', STEER);
  const state = await stateWhen(session, (each) => outline(each).includes('Noted.') && each.status === 'background');
  expect([outline(state).slice(-3), state.turns]).toEqual([['Waiting.', 'Use tabs', 'Noted.'], []]);
  budget.charge('elsewhere', 5);
  session.submit('Too dear', { when: 'next-step' });

  expect(await stateWhen(session, ({ error }) => error)).toMatchObject({ error: { code: 'budget' } });
  expect(model.requests.map(shownIn).join()).not.toContain('Too dear');
});

test('interrupt with keepQueued runs what waits, also a steering prompt that the CLI had already been given', async () => {
  const { claude, model } = await realClaude((request) => (request.index === 0 ? bash('true') : echo(request)), BASH);
  const session = claude.session();
  session.submit('Work');
  session.submit('Use tabs', STEER);
  session.submit('Later');
  let queuedFrames = 0;
  session.events$.pipe(ofType('command_lifecycle')).subscribe(({ state }) => {
    if (state === 'queued' && ++queuedFrames === 2) void session.interrupt({ keepQueued: true });
  });

  const { turns } = await turnsOver(session, 3);

  expect(turns.map(({ status }) => status)).toEqual(['interrupted', 'completed', 'completed']);
  expect(model.requests.map((request) => timesIn(shownIn(request), '"Use tabs'))).toEqual([0, 1, 1]);
});

test('a steering prompt reaches the model once across a crash and its retry', async () => {
  const cwd = folderWith();
  const { claude, model } = await realClaude(
    ({ index }) => (index === 1 ? (killClisIn(cwd), NEVER) : index < 3 ? bash('true') : 'Done.'),
    { ...BASH, cwd, retry: { initialMs: 0 } },
  );
  const session = claude.session();
  session.submit('Work');
  session.submit('Use tabs', STEER);

  const state = await turnsOver(session, 1);

  expect(timesIn(shownIn(model.requests.at(-1)), 'Use tabs')).toBe(1);
  expect([state.turns.length, outline(state).filter((text) => text === 'Use tabs')]).toEqual([1, ['Use tabs']]);
});

test('after a rewind the model, state$ and a reopened session have one history, and the cost stays', async () => {
  const cwd = folderWith();
  const file = join(cwd, 'made.txt');
  const { claude, model } = await realClaude(
    (request) =>
      request.prompt === 'three'
        ? endless
        : request.prompt === 'two' && !request.toolResults[0]
          ? write(file)
          : echo(request),
    { cwd, allowedTools: ['Write'], enableFileCheckpointing: true },
  );
  const session = claude.session();
  for (const id of ['one', 'two']) session.submit(id, { id });
  await turnsOver(session, 2);
  session.submit('three');
  await firstValueFrom(session.events$.pipe(textDeltas()));
  await expect(session.rewind('unknown')).rejects.toMatchObject({ code: 'invalid_options' });
  expect([existsSync(file), (await stateWhen(session)).status]).toEqual([true, 'running']);

  await session.rewind('two', { files: true });

  const state = await stateWhen(session);
  expect([outline(state), existsSync(file)]).toEqual([['one', 'Re: one'], false]);
  expect(state.costUsd).toBeGreaterThan(0.009);
  await session.close();
  const reopened = successorOf(claude).session({ id: session.id });
  expect(outline(await stateWhen(reopened))).toEqual(['one', 'Re: one']);
  await answerTo(reopened, 'again');
  expect(model.requests.at(-1)?.prompts).toEqual(['one', 'again']);
});

test('the first prompt can be edited, in a session that was reopened, and again after that', async () => {
  const { claude, model } = await realClaude(echo);
  const first = claude.session({ idleMs: 0 });
  first.submit('one', { id: 'message-1' });
  await turnsOver(first, 1);
  await first.close();
  const session = claude.session({ id: first.id, idleMs: 0 });

  await session.rewind('message-1');
  expect(outline(await stateWhen(session))).toEqual([]);
  await session.close();
  const last = claude.session({ id: first.id });
  expect(outline(await stateWhen(last))).toEqual([]);
  await answerTo(last, 'edited');

  expect(model.requests.at(-1)?.prompts).toEqual(['edited']);
});

test('a steering prompt does not overtake the prompt that it steers, while that waits for the lock', async () => {
  const { claude, model } = await realClaude(({ prompt }) => `Re: ${prompt}`);
  const session = claude.session({ id: crypto.randomUUID() });
  session.submit('Work');
  session.submit('Carefully', { when: 'next-step' });

  await turnsOver(session, 2);
  expect(model.requests.at(-1)?.prompts).toEqual(['Work', 'Carefully']);
});

test('steering that waits through a backoff is in the next request', async () => {
  const { claude, model } = await realClaude([{ status: 500 }, 'Done.'], { retry: { initialMs: 50 }, apiRetries: 0 });
  const session = claude.session();
  session.events$.pipe(ofType('retry')).subscribe(() => session.submit('Use tabs', STEER));

  await answerTo(session, 'Work');

  expect(model.requests.map((request) => timesIn(shownIn(request), 'Use tabs'))).toEqual([0, 1]);
});

test('steering that a drain has stored is in the first request of the resume', async () => {
  const { claude, model, cwd } = await realClaude([bash(`touch started; ${until('go')}`), 'Done.'], BASH);
  const session = claude.session();
  session.submit('Work');
  await expect.poll(() => existsSync(join(cwd, 'started'))).toBe(true);
  session.submit('Do not deploy', STEER);
  const drained = claude.drain();
  writeFileSync(join(cwd, 'go'), '');
  await drained;

  const again = successorOf(claude).session({ id: session.id });
  again.resume();
  await stateWhen(again, (state) => outline(state).includes('Done.'));

  expect(model.requests.map((request) => timesIn(shownIn(request), 'Do not deploy'))).toEqual([0, 1]);
});

test.each(['a drain', 'an interrupt'])('steering that has just been written outlasts %s', async (what) => {
  const isDrain = what === 'a drain';
  const { claude, model } = await realClaude([bash('true'), 'Done.'], { ...BASH, persistSession: isDrain });
  const session = claude.session();
  let queued = 0;
  session.events$.pipe(ofType('command_lifecycle')).subscribe(({ state }) => {
    if (state === 'queued' && ++queued === 2) void (isDrain ? claude.drain() : session.interrupt({ keepQueued: true }));
  });

  session.submit('Work');
  session.submit('Use tabs', STEER);
  await stateWhen(session, (state) => outline(state).includes('Done.'));

  expect(model.requests.map((request) => timesIn(shownIn(request), 'Use tabs'))).toEqual([0, 1]);
});

test('a hook that blocks a steering prompt shows as an error', async () => {
  const block = ({ prompt }: { prompt: string }) =>
    prompt === 'Secret' ? { decision: 'block' as const, reason: 'No.' } : {};
  const { claude, model } = await realClaude([bash('true'), 'Done.'], {
    ...BASH,
    hooks: { UserPromptSubmit: [{ hooks: [block] }] },
  });
  const session = claude.session();

  session.submit('Work');
  session.submit('Secret', STEER);

  expect((await stateWhen(session, ({ error }) => error)).error?.code).toBe('blocked');
  await turnsOver(session, 1);
  expect(shownIn(model.requests.at(-1))).not.toContain('Secret');
});

test('interrupt with keepQueued stops a prompt that was submitted just before it', async () => {
  const { claude, model } = await realClaude(echo);
  const session = claude.session({ id: crypto.randomUUID() });
  await stateWhen(session);

  session.submit('Oops');
  session.submit('Kept');
  await session.interrupt({ keepQueued: true });
  await stateWhen(session, (state) => outline(state).includes('Re: Kept'));

  expect(model.requests.map(({ prompt }) => prompt)).toEqual(['Kept']);
});

test("a reopened session does not show a retry's word to go on", async () => {
  const { claude, model } = await realClaude([{ status: 500 }, 'Done.'], { retry: { initialMs: 0 }, apiRetries: 0 });
  const { sessionId } = await claude.ask('Work', { expandPrompt: true });

  expect(timesIn(shownIn(model.requests[1]), 'Work')).toBe(timesIn(shownIn(model.requests[0]), 'Work'));
  expect(outline(await stateWhen(claude.session({ id: sessionId })))).toEqual(['Work', 'Done.']);
});

test.for([{ decision: 'block', reason: 'No.' }, { continue: false }] as const)(
  'a hook that answers a steering prompt with %o leaves a turn that waits for a subagent going',
  async (refusal) => {
    const report$ = new ReplaySubject<string>();
    const { claude } = await realClaude(
      ({ prompts, index, body }) => {
        if (prompts[0] === 'Look') return report$;
        if (index === 0) return subagent('Look', true);
        return JSON.stringify(body.messages).includes('Gold.') ? 'It found gold.' : 'Waiting.';
      },
      { hooks: { UserPromptSubmit: [{ hooks: [({ prompt }) => (prompt === 'Secret' ? refusal : {})] }] } },
    );
    const session = claude.session();
    const answer = answerTo(session, 'Delegate');
    await stateWhen(session, ({ status }) => status === 'background');

    session.submit('Secret', STEER);
    await stateWhen(session, ({ error }) => error?.code === 'blocked');
    await stateWhen(session, ({ status }) => status !== 'running');
    report$.next('Gold.');

    expect((await answer).text).toBe('It found gold.');
  },
);

test('a fault that follows a blocked steering prompt keeps its own code, and is retried', async () => {
  const block = ({ prompt }: { prompt: string }) =>
    prompt === 'Secret' ? { decision: 'block' as const, reason: 'No.' } : {};
  const { claude } = await realClaude([bash('true'), { status: 500 }, 'Done.'], { ...BASH, apiRetries: 0 });
  const session = claude.session({ retry: { initialMs: 0 }, hooks: { UserPromptSubmit: [{ hooks: [block] }] } });

  const answer = answerTo(session, 'Work');
  session.submit('Secret', STEER);

  expect((await answer).text).toBe('Done.');
});

test('of two steering prompts that wait through a backoff, the second joins the second request', async () => {
  const { claude, model } = await realClaude([{ status: 500 }, bash('true'), 'Done.'], {
    ...BASH,
    retry: { initialMs: 50 },
    apiRetries: 0,
  });
  const session = claude.session();
  session.events$.pipe(ofType('retry')).subscribe(() => {
    for (const prompt of ['Use tabs', 'Do not deploy']) session.submit(prompt, { when: 'next-step' });
  });

  await answerTo(session, 'Work');

  expect(shownIn(model.requests[1])).toMatch(/Use tabs/);
  expect(shownIn(model.requests[2])).toMatch(/Use tabs.*Do not deploy/s);
});
