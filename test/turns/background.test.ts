import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { filter, firstValueFrom, from, lastValueFrom, NEVER, ReplaySubject, tap } from 'rxjs';
import { createBudget, ofType, result, textDeltas, turnResults, type ClaudeEvent } from 'rxclaude';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { call } from '../failure/support.js';
import { all, bash, clisIn, outcomeOf, processesIn, realClaude, subagent } from '../support/client.js';
import { answerTo, outline, shownIn, stateWhen, until } from './support.js';

const BASH = { allowedTools: ['Bash'] };
const inBackground = (command: string) => bash(command, { run_in_background: true });
const release = (cwd: string) => writeFileSync(join(cwd, 'go'), '');

test('a command that passes its timeout is waited for, and the answer is the one that follows it', async () => {
  const script = [bash(`${until('go')}; touch built`), 'It is still building.', 'It is built.'];
  const { claude, cwd } = await realClaude(script, { ...BASH, bashTimeoutMs: 500 });

  const events = await all(claude.query('Build').pipe(tap(({ type }) => type === 'background' && release(cwd))));

  expect(existsSync(join(cwd, 'built'))).toBe(true);
  expect(await all(from(events).pipe(turnResults()))).toMatchObject([
    { status: 'completed', text: 'It is built.', costUsd: 0.009, usage: { outputTokens: 300 } },
  ]);
  expect((await all(from(events).pipe(textDeltas()))).join('')).toBe('It is still building.\n\nIt is built.');
});

test('a moved command that outlasts taskWaitMs is stopped, and the run is incomplete', async () => {
  const { claude, cwd } = await realClaude([bash(until('never')), 'Building.'], { ...BASH, bashTimeoutMs: 500 });

  const { events, error } = await outcomeOf(claude.query('Build', { taskWaitMs: 50 }));

  expect(error).toMatchObject({ code: 'incomplete', message: expect.stringContaining('taskWaitMs') });
  expect(await all(from(events).pipe(turnResults()))).toMatchObject([{ text: '', stoppedTasks: [{}] }]);
  expect(processesIn(cwd)).toEqual([]);
});

test('a query tells the model that it waits for a command, and names one that it had to stop', async () => {
  const { claude, model, cwd } = await realClaude([inBackground('sleep 600'), 'Serving.', 'Unwanted.'], BASH);

  const answer = await claude.ask('Serve', { taskWaitMs: 50 });

  expect(answer).toMatchObject({ text: 'Serving.', costUsd: 0.006, stoppedTasks: [{ description: 'sleep 600' }] });
  expect(shownIn(model.requests[1])).toContain('not delivered while a background command is running');
  expect([model.requests.length, processesIn(cwd)]).toEqual([2, []]);
});

test('send waits for a background subagent, and the status says so meanwhile', async () => {
  const report$ = new ReplaySubject<string>();
  const { claude } = await realClaude(({ prompts, step }) =>
    prompts[0] === 'Look' ? report$ : [subagent('Look', true), 'Waiting.', 'It found gold.'][step]!,
  );
  const session = claude.session();

  const answer = answerTo(session, 'Delegate');
  expect(await stateWhen(session, ({ status }) => status === 'background')).toMatchObject({
    tasks: [{ status: 'running' }],
  });
  report$.next('Gold.');

  expect(await answer).toMatchObject({ text: 'It found gold.', costUsd: 0.012 });
  expect(await stateWhen(session)).toMatchObject({
    status: 'idle',
    turns: { length: 1 },
    tasks: [{ status: 'completed' }],
  });
});

test("a command that the model leaves running is the session's: it outlives idleMs, shows its output, and can fail", async () => {
  const { claude, cwd } = await realClaude(
    ({ index, prompt }) =>
      [inBackground(`echo listening; ${until('go')}; exit 3`), 'Serving.'][index] ??
      (prompt.endsWith('And you?') ? 'The answer to the send.' : { text: 'The server has died.', wordDelayMs: 50 }),
    BASH,
  );
  const session = claude.session({ idleMs: 0 });
  const everyTurn = all(session.events$.pipe(turnResults()));
  const firstOutput = firstValueFrom(session.events$.pipe(ofType('task_output')));

  expect(await answerTo(session, 'Serve')).toMatchObject({ text: 'Serving.' });
  const output = await firstOutput;
  expect([output.output.trim(), (await stateWhen(session)).status]).toEqual(['listening', 'background']);
  release(cwd);
  await firstValueFrom(session.events$.pipe(textDeltas()));

  expect((await all(session.send('And you?').pipe(textDeltas()))).join('')).toBe('The answer to the send.');
  expect((await stateWhen(session)).tasks).toMatchObject([{ status: 'failed' }]);
  await session.close();
  expect((await everyTurn).map(({ text }) => text)).toEqual([
    'Serving.',
    'The server has died.',
    'The answer to the send.',
  ]);
});

test("a run that waits for the slot does not take it between a command's end and the turn that reports it", async () => {
  const script = [inBackground(until('go')), 'Serving.', 'It has ended.', 'Next.'];
  const { claude, cwd } = await realClaude(script, { ...BASH, maxProcesses: 1 });
  const session = claude.session();
  await answerTo(session, 'Serve');
  const next = claude.ask('Next');

  release(cwd);

  expect((await next).text).toBe('Next.');
  expect(outline(await stateWhen(session)).at(-1)).toBe('It has ended.');
});

test('an interrupt while only a subagent works stops it, and no request follows', async () => {
  const { claude, model, cwd } = await realClaude(({ prompts, step }) =>
    prompts[0] === 'Look' ? NEVER : ([subagent('Look', true), 'Waiting.'][step] ?? 'Next.'),
  );
  const session = claude.session();
  const turn = all(session.send('Delegate').pipe(turnResults()));
  await stateWhen(session, ({ status }) => status === 'background');
  await expect.poll(() => model.requests.length).toBe(3);
  const processes = clisIn(cwd);

  await session.interrupt();

  expect(await turn).toMatchObject([{ status: 'interrupted' }]);
  expect(await answerTo(session, 'Go on')).toMatchObject({ text: 'Next.' });
  expect([model.requests.length, clisIn(cwd)]).toEqual([4, processes]);
  expect((await stateWhen(session)).tasks).toMatchObject([{ status: 'stopped' }]);
});

test.for([
  ['an API error', { status: 500 }],
  ['a stall', NEVER],
] as const)('a retry after %s leaves a background subagent at work', async ([, fault]) => {
  const faults = [fault];
  const { claude, model, cwd } = await realClaude(
    ({ prompts, step, body }) => {
      if (prompts[0] === 'Look') return step === 0 ? bash(until('go')) : 'Gold.';
      if (step === 0) return subagent('Look', true);
      return faults.shift() ?? (JSON.stringify(body.messages).includes('Gold.') ? 'It found gold.' : 'Waiting.');
    },
    { ...BASH, apiRetries: 0, stallMs: 3000, retry: { initialMs: 0 } },
  );

  const events$ = claude.query('Delegate').pipe(tap(({ type }) => type === 'background' && release(cwd)));

  expect(await lastValueFrom(events$.pipe(result()))).toMatchObject({ text: 'It found gold.' });
  expect(model.requests.filter(({ prompts }) => prompts[0] === 'Look')).toHaveLength(2);
});

test.for(['before', 'after'])(
  'a schema holds when the output comes %s a background subagent has ended',
  async (when) => {
    const report$ = new ReplaySubject<string>();
    let hasAnswered = false;
    const { claude } = await realClaude(({ prompts, step, body }) => {
      if (prompts[0] === 'Look') return report$;
      if (step === 0) return subagent('Look', true);
      if (hasAnswered || (when === 'after' && !JSON.stringify(body.messages).includes('Gold.')))
        return 'Nothing to add.';
      hasAnswered = true;
      return call('StructuredOutput', { found: true });
    });

    const events$ = claude.query('Delegate', { schema: z.object({ found: z.boolean() }) });
    const answer = await lastValueFrom(
      events$.pipe(
        tap(({ type }) => type === 'background' && report$.next('Gold.')),
        result(),
      ),
    );

    expect(answer.output).toEqual({ found: true });
  },
);

test.for(['moved', 'chosen'])(
  'a subagent in the foreground is held for a %s command, and told of its end',
  async (how) => {
    const command = `${until('go')}; sleep 0.5; exit 7`;
    const { claude, cwd } = await realClaude(
      ({ prompts, step, body }) => {
        const hasNews = JSON.stringify(body.messages).includes(
          prompts[0] === 'Look' ? 'exit code 7' : 'The build failed.',
        );
        if (step === 0)
          return prompts[0] === 'Look' ? (how === 'moved' ? bash : inBackground)(command) : subagent('Look', false);
        return hasNews ? 'The build failed.' : 'Still building.';
      },
      { ...BASH, bashTimeoutMs: 500 },
    );
    const hooks = { SubagentStop: [{ hooks: [() => release(cwd)] }] };

    expect((await claude.ask('Go', { hooks })).text).toBe('The build failed.');
  },
);

test('it holds up no other run on its budget meanwhile', async () => {
  const script = [subagent('Look', false), bash(until('never')), 'Still building.'];
  const options = { ...BASH, bashTimeoutMs: 500, budget: createBudget({ usd: 0.1 }) };
  const { claude, model } = await realClaude(({ index }) => script[index] ?? 'Other.', options);
  void outcomeOf(claude.query('Go'));
  await expect.poll(() => model.requests).toHaveLength(3);

  expect((await claude.ask('Other')).text).toBe('Other.');
});

test('that wait ends at taskWaitMs too', async () => {
  const script = [subagent('Look', false), bash(until('never')), 'Still building.'];
  const { claude } = await realClaude(({ index }) => script[index] ?? 'Done.', { ...BASH, bashTimeoutMs: 500 });

  await expect(claude.ask('Go', { taskWaitMs: 50 })).rejects.toMatchObject({ code: 'incomplete' });
});

test("a session's subagent that wakes after its turn gets its go-ahead, and its report is a turn", async () => {
  const { claude, cwd } = await realClaude(({ prompts, step, body }) => {
    if (prompts[0] === 'Look')
      return [inBackground(until('go')), 'Started.', bash('touch checked'), 'All good.'][step]!;
    if (step === 0) return subagent('Look', true);
    return JSON.stringify(body.messages).includes('All good.') ? 'It is checked.' : 'Waiting.';
  }, BASH);
  const session = claude.session();
  await answerTo(session, 'Delegate');

  release(cwd);

  await stateWhen(session, (state) => state.status === 'idle' && outline(state).at(-1) === 'It is checked.');
  expect(existsSync(join(cwd, 'checked'))).toBe(true);
});

test('an output that came before a subagent had ended outlasts a retry of the request that reports it', async () => {
  const report$ = new ReplaySubject<string>();
  const replies = [subagent('Look', true), call('StructuredOutput', { found: true }), { status: 500 }];
  const { claude } = await realClaude(({ prompts }) =>
    prompts[0] === 'Look' ? report$ : (replies.shift() ?? 'Nothing to add.'),
  );
  const options = { schema: z.object({ found: z.boolean() }), apiRetries: 0, retry: { initialMs: 0 } };

  const events$ = claude.query('Go', options).pipe(tap(({ type }) => type === 'background' && report$.next('Gold.')));

  expect((await lastValueFrom(events$.pipe(result()))).output).toEqual({ found: true });
});

test("the turn that reports a session's command needs no structured output", async () => {
  const replies = [inBackground(until('go')), call('StructuredOutput', { found: true })];
  const { claude, cwd } = await realClaude(() => replies.shift() ?? 'It has ended.', BASH);
  const session = claude.session({ schema: z.object({ found: z.boolean() }) });
  await answerTo(session, 'Go');
  const turn = firstValueFrom(session.events$.pipe(turnResults()));

  release(cwd);

  expect(await turn).toMatchObject({ status: 'completed', text: 'It has ended.' });
});

test('an interrupt also ends a subagent that only waits for its command, so that it does not wake', async () => {
  const { claude, model, cwd } = await realClaude(
    ({ prompts, step }) => {
      if (prompts[0] === 'Look') return [bash(until('never')), 'Still building.', bash('touch woke')][step] ?? 'Done.';
      return step === 0 ? subagent('Look', true) : 'Waiting.';
    },
    { ...BASH, bashTimeoutMs: 500 },
  );
  const session = claude.session();
  session.submit('Delegate');
  await firstValueFrom(session.events$.pipe(filter((event) => 'state' in event && event.state === 'idle')));

  await session.interrupt();

  // What must not happen would begin within milliseconds.
  await sleep(500);
  await answerTo(session, 'Go on');
  const { turns } = await stateWhen(session);
  expect(model.requests.filter(({ prompts }) => prompts[0] === 'Look')).toHaveLength(2);
  expect([turns.map(({ status }) => status), existsSync(join(cwd, 'woke'))]).toEqual([
    ['interrupted', 'completed'],
    false,
  ]);
});

test('a subagent in the foreground is told of a command that ends while it writes its answer', async () => {
  const reply$ = new ReplaySubject<string>();
  const { claude, cwd } = await realClaude(({ prompts, step, body }) => {
    const shown = JSON.stringify(body.messages);
    if (prompts[0] !== 'Look')
      return step === 0 ? subagent('Look', false) : /It failed\.|Still building\./.exec(shown)![0];
    if (step === 0) return inBackground(`${until('go')}; exit 7`);
    if (shown.includes('exit code 7')) return 'It failed.';
    release(cwd);
    return reply$;
  }, BASH);
  const answerOnEnd = (event: ClaudeEvent) =>
    event.type === 'system' && event.subtype === 'task_notification' && reply$.next('Still building.');

  expect((await lastValueFrom(claude.query('Go').pipe(tap(answerOnEnd), result()))).text).toBe('It failed.');
});

test('it is not sent back for one that it has heard of with a later step', async () => {
  const script = [subagent('Look', false), inBackground(until('go')), bash(`touch go; ${until('heard')}`)];
  const { claude, model, cwd } = await realClaude(({ index }) => script[index] ?? 'Done.', BASH);
  const goOnAtEnd = (event: ClaudeEvent) =>
    event.type === 'system' && event.subtype === 'task_notification' && writeFileSync(join(cwd, 'heard'), '');

  await all(claude.query('Go').pipe(tap(goOnAtEnd)));

  expect(model.requests.map((request) => shownIn(request).includes('exit code 0'))).toEqual([
    false,
    false,
    false,
    true,
    false,
  ]);
});
