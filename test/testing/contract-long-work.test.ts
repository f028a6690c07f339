// The contract between the fake and the real CLI, for work that takes input on the way or outlives its turn or process.
// Each case gives the fake's script and the model's replies, and then does the same to both.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { concat, filter, firstValueFrom, from, lastValueFrom, NEVER, ReplaySubject, switchMap, take } from 'rxjs';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { allow, createClaude, defineTool, deny, ofType, result, toolCalls } from 'rxclaude';
import type { AssistantEvent, Claude, ClaudeEvent, ClientOptions, Conversation, Session } from 'rxclaude';
import { build, fakeClaude, type FakeScript, type ModelScript } from 'rxclaude/testing';
import { BINARY, folderWith, MODEL, scriptedModel } from '../support/cli.js';
import { all, bash, outcomeOf, subagent } from '../support/client.js';

interface Scripts {
  readonly fake: FakeScript;
  readonly model: ModelScript;
}

async function onRealCli(scripts: Scripts, options?: ClientOptions) {
  const { env } = await scriptedModel(scripts.model);
  const cwd = options?.cwd ?? folderWith();
  function restart(): Claude {
    const claude = createClaude({ binary: BINARY, model: MODEL, env, cwd, ...options });
    onTestFinished(() => claude.close());
    return claude;
  }
  return { claude: restart(), restart };
}

async function onFake(scripts: Scripts, options?: ClientOptions) {
  const claude = fakeClaude(scripts.fake, options);
  return { claude, restart: () => claude.restart() };
}

const until = (session: Session, fits: (state: Conversation) => unknown) =>
  firstValueFrom(session.state$.pipe(filter((state) => Boolean(fits(state)))));

const textsOf = ({ messages }: Conversation) =>
  messages.flatMap(({ parts }) => parts.flatMap((part) => (part.type === 'text' ? part.text : [])));

/** What the events say of a run's tasks and turns. */
const outline = (events: ClaudeEvent[]) =>
  events.flatMap((event) => {
    if (event.type !== 'system') return ['background', 'result'].includes(event.type) ? event.type : [];
    if (event.subtype === 'background_tasks_changed') return `${event.tasks.length} tasks`;
    if (event.subtype === 'task_notification') return event.status;
    return event.subtype === 'task_started' || event.subtype === 'init' ? event.subtype : [];
  });

/** A host tool that counts its calls. */
function counter(onCall?: () => void) {
  const calls: string[] = [];
  const run = ({ name }: { name: string }) => {
    calls.push(name);
    onCall?.();
    return `Counted ${name}.`;
  };
  const tool = defineTool({ name: 'count', description: 'Counts', input: z.object({ name: z.string() }), run });
  const fake = (name: string) => build.toolUse(tool.toolName, { name });
  const model = (...names: string[]) => ({ tools: names.map((name) => ({ name: tool.toolName, input: { name } })) });
  return { calls, hostTools: [tool], fake, model };
}

/** A call that starts a task, and the model's answer for now. */
const launching = (call: AssistantEvent) => [
  call,
  build.taskStarted(call),
  build.toolResult(call),
  build.text('Started.'),
  build.background(),
];

/** A cue by which a test lets a script go on. */
function cue() {
  const given$ = new ReplaySubject<void>(1);
  const then$ = <T>(...values: T[]) =>
    given$.pipe(
      take(1),
      switchMap(() => values),
    );
  return { give: () => given$.next(), then$ };
}

describe.each([
  ['the fake', onFake],
  ['the real CLI', onRealCli],
])('%s', (_, start) => {
  test('takes a steering prompt in at the next step, and forgets what is rewound', async () => {
    const { hostTools, fake, model } = counter(() => session.submit('Also', { when: 'next-step' }));
    const { claude } = await start(
      {
        fake: (prompt, _, { history, joined$ }) =>
          prompt === 'Count'
            ? concat(
                [fake('a')],
                joined$.pipe(
                  take(1),
                  switchMap((text) => [build.text(`Saw ${text}`)]),
                ),
              )
            : [build.text([...history, prompt].join('+'))],
        model: ({ prompt, prompts, toolResults, body }) => {
          if (toolResults.length > 0)
            return JSON.stringify(body.messages).includes('Also') ? 'Saw Also' : 'Saw nothing';
          return prompt === 'Count' ? model('a') : prompts.join('+');
        },
      },
      { hostTools },
    );
    const session = claude.session();
    await all(session.send('One'));
    session.submit('Count', { id: 'second' });
    const steered = await until(session, ({ turns }) => turns.length === 2);
    expect(textsOf(steered)).toEqual(['One', 'One', 'Count', 'Also', 'Saw Also']);

    await session.rewind('second');
    await all(session.send('Two'));
    await session.close();
    expect(textsOf(await until(claude.session({ id: session.id }), Boolean))).toEqual(['One', 'One', 'Two', 'One+Two']);
  });

  test('defers the call that a drain finds on its way, and runs it once in the next process', async () => {
    const { calls, hostTools, fake, model } = counter();
    const [asked, drained] = [cue(), cue()];
    const ask = <T>(...replies: T[]) => {
      asked.give();
      return drained.then$(...replies);
    };
    const { claude, restart } = await start(
      {
        fake: () => ask<ClaudeEvent>(fake('a'), build.text('Done.')),
        model: ({ step }) => (step === 0 ? ask(model('a')) : 'Done.'),
      },
      { hostTools },
    );
    const first = outcomeOf(claude.query('Go'));
    await firstValueFrom(asked.then$(true));
    const draining = claude.drain();
    drained.give();
    const [id] = await draining;
    expect([(await first).error, calls]).toMatchObject([{ code: 'suspended', sessionId: id }, []]);

    const next = restart();
    expect(await next.suspended()).toEqual([id]);
    const events = await all(next.resume(id!));
    expect(events.filter(({ type }) => type === 'assistant')).toHaveLength(1);
    expect([await lastValueFrom(from(events).pipe(result())), calls]).toMatchObject([{ text: 'Done.' }, ['a']]);
  });

  test.each([
    ['repeats a call that is approved', allow(), [{ output: 'hi', isError: false }]],
    ['gives up a call that is denied', deny('No.'), []],
  ])('%s after a restart', async (_, decision, ran) => {
    const input = { command: 'touch a && echo hi' };
    const call = build.toolUse('Bash', input);
    const { claude, restart } = await start({
      fake: [call, build.permissionRequest('Bash', input), build.toolResult(call, 'hi'), build.text('Done.')],
      model: ({ toolResults, body }) =>
        toolResults[0]?.isError === false || JSON.stringify(body.messages).includes('must not be repeated')
          ? 'Done.'
          : bash(input.command),
    });
    const earlier = claude.session();
    earlier.submit('Go');
    const { pendingPermissions } = await until(earlier, (state) => state.pendingPermissions[0]);
    expect(await claude.drain()).toEqual([earlier.id]);

    const session = restart().session({ id: earlier.id });
    expect(await until(session, Boolean)).toMatchObject({ pendingPermissions: [{ input }] });
    const calls = all(session.events$.pipe(toolCalls()));
    expect(session.respond(pendingPermissions[0]!.id, decision)).toBe(true);
    expect(textsOf(await until(session, ({ turns }) => turns[0]))).toEqual(['Go', 'Done.']);
    await session.close();
    expect(await calls).toMatchObject(ran);
  });

  test('waits for a background command, and gives the answer of the turn that follows it', async () => {
    const [cwd, ended] = [folderWith(), cue()];
    const call = build.toolUse('Bash', { command: 'wait', run_in_background: true });
    const { claude } = await start(
      {
        fake: concat(launching(call), ended.then$<ClaudeEvent>(build.taskEnded(call), build.text('Built.'))),
        model: [bash('until [ -e go ]; do sleep 0.05; done', { run_in_background: true }), 'Started.', 'Built.'],
      },
      { cwd, onPermission: () => allow() },
    );
    claude.events$.pipe(ofType('background')).subscribe(() => {
      writeFileSync(join(cwd, 'go'), '');
      ended.give();
    });
    const events = await all(claude.query('Go'));
    const launch = ['init', '1 tasks', 'task_started', 'background'];
    expect(outline(events)).toEqual([...launch, 'completed', '0 tasks', 'init', 'result']);
    expect(await lastValueFrom(from(events).pipe(result()))).toMatchObject({ text: 'Built.' });
  });

  test('stops a command that outlasts taskWaitMs, and no turn follows', async () => {
    const call = build.toolUse('Bash', { command: 'sleep 600', run_in_background: true });
    const { claude } = await start(
      {
        fake: [call, build.taskStarted(call), build.toolResult(call), build.text('Serving.')],
        model: [bash('sleep 600', { run_in_background: true }), 'Serving.'],
      },
      { taskWaitMs: 10, onPermission: () => allow() },
    );
    const events = await all(claude.query('Go'));
    expect(outline(events)).toEqual(['init', '1 tasks', 'task_started', 'background', 'stopped', '0 tasks', 'result']);
    expect(await lastValueFrom(from(events).pipe(result()))).toMatchObject({
      text: 'Serving.',
      stoppedTasks: [{ description: 'sleep 600' }],
    });
  });

  test('shows a background subagent as a task, and answers again once that is stopped', async () => {
    const call = build.toolUse('Agent', { description: 'Help' });
    const { claude } = await start({
      fake: [...launching(call), build.text('It was stopped.')],
      model: ({ prompts, step }) =>
        prompts[0] === 'Search' ? NEVER : [subagent('Search', true), 'Started.', 'It was stopped.'][step]!,
    });
    const session = claude.session();
    const answer = lastValueFrom(session.send('Go').pipe(result()));
    const { tasks } = await until(session, ({ status }) => status === 'background');
    expect(tasks).toMatchObject([{ kind: 'subagent', description: 'Help', status: 'running' }]);

    await session.stopTask(tasks[0]!.id);
    expect(await answer).toMatchObject({ text: 'It was stopped.' });
    expect(await until(session, Boolean)).toMatchObject({ status: 'idle', tasks: [{ status: 'stopped' }] });
  });

  test('runs each turn with the model and system prompt that the session has by then', async () => {
    const { claude } = await start({
      fake: (_, __, { model, systemPrompt }) => [build.text(`${model} ${systemPrompt.endsWith('Be brief.')}`)],
      model: ({ model, system }) => `${model} ${system.endsWith('Be brief.')}`,
    });
    const session = claude.session({ systemPrompt: 'Be brief.' });
    const answer = async () => (await lastValueFrom(session.send('Go').pipe(result()))).text;
    expect(await answer()).toBe(`${MODEL} true`);
    await session.setModel('claude-haiku-4-5');
    expect(await answer()).toBe('claude-haiku-4-5 true');
  });
});
