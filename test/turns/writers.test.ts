// One conversation over several processes and clients.
import { randomUUID } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  allow,
  defineTool,
  deny,
  isPlan,
  slash,
  type Claude,
  type ClaudeError,
  type ClaudeEvent,
  type Session,
  type SessionOptions,
} from 'rxclaude';
import { filter, firstValueFrom, map, NEVER, ReplaySubject, timer } from 'rxjs';
import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import { call } from '../failure/support.js';
import { folderWith } from '../support/cli.js';
import { all, bash, clisIn, realClaude, write } from '../support/client.js';
import { answerTo, outline, shownIn, stateWhen, successorOf, until } from './support.js';

const echo = ({ prompt }: { prompt: string }) => `Re: ${prompt}`;

test('writers of one conversation take turns, and each sees the whole history', async () => {
  const { claude, model } = await realClaude(echo);
  const id = randomUUID();
  const [ours, theirs] = [claude.session({ id }), successorOf(claude).session({ id })];

  await Promise.all([answerTo(ours, 'a'), answerTo(theirs, 'b')]);
  await Promise.all(['c', 'd'].map((prompt) => claude.ask(prompt, { resume: id })));
  await answerTo(theirs, 'e');
  await answerTo(ours, 'f');

  const { prompts } = model.requests.at(-1)!;
  expect(prompts.toSorted()).toEqual([...'abcdef']);
  expect(model.requests.map((request) => request.prompts.length)).toEqual([1, 2, 3, 4, 5, 6]);
  expect(outline(await stateWhen(ours))).toEqual(prompts.flatMap((prompt) => [prompt, `Re: ${prompt}`]));
});

test('a session that nobody else has written to keeps its process', async () => {
  const { claude, cwd } = await realClaude(echo);
  const session = claude.session({ id: randomUUID() });
  await answerTo(session, 'one');
  const processes = clisIn(cwd);

  for (const prompt of ['two', slash('cost'), 'three']) {
    // Listing takes the lock, and so waits until the session has let it go.
    await expect.poll(() => claude.suspended()).toEqual([]);
    await new Promise((later) => setTimeout(later, 300));
    await answerTo(session, prompt);
  }

  expect(clisIn(cwd)).toEqual(processes);
});

test('a plan that is approved in a later process runs in the mode that came before it', async () => {
  const cwd = folderWith();
  const script = ['Hello.', 'Planning.', call('ExitPlanMode'), write(join(cwd, 'made.txt')), 'Done.'];
  const { claude } = await realClaude(script, { cwd, permissionMode: 'acceptEdits' });
  const session = claude.session({ idleMs: 50, onPermission: (request) => (isPlan(request) ? allow() : deny()) });
  await answerTo(session, 'Hi');
  await session.setPermissionMode('plan');
  await answerTo(session, 'Plan');
  await expect.poll(() => clisIn(cwd)).toEqual([]);

  await answerTo(session, 'Go');

  expect([existsSync(join(cwd, 'made.txt')), (await stateWhen(session)).info.permissionMode]).toEqual([
    true,
    'acceptEdits',
  ]);
});

test('a session is reopened in its own folder, and after /clear without the old history', async () => {
  const own = folderWith();
  const { claude, model } = await realClaude((request) =>
    request.prompt === 'Where?' && !request.toolResults[0] ? bash('pwd') : 'Fine.',
  );
  const id = randomUUID();
  const first = claude.session({ id, cwd: own });
  for (const prompt of ['secret', slash('clear'), 'fresh']) await answerTo(first, prompt);
  await first.close();

  const again = successorOf(claude).session({ id });
  await answerTo(again, 'Where?');

  expect(model.requests.at(-1)?.toolResults[0]?.text).toContain(own);
  expect([again.id, model.requests.at(-1)?.prompts.join()]).toEqual([first.id, expect.not.stringContaining('secret')]);
  expect(outline(await stateWhen(again))).not.toContain('secret');
});

test.for([{ forkSession: true }, { persistSession: false }])(
  'a copy that is made with %o works in the folder of its source',
  async (copy) => {
    const own = folderWith();
    const { claude, model } = await realClaude(({ index }) => (index % 2 ? bash('pwd') : 'Fine.'));
    const { sessionId } = await claude.ask('Hi', { cwd: own });

    await successorOf(claude, { cwd: undefined }).ask('Where?', { resume: sessionId, ...copy });

    expect(model.requests.at(-1)?.toolResults[0]?.text).toContain(own);
  },
);

test("resumeSessionAt with a prompt's id leaves state$ and the model with one history", async () => {
  const { claude, model } = await realClaude(echo);
  const first = claude.session();
  await answerTo(first, 'one');
  const [second] = await all(first.send('two'));
  await answerTo(first, 'three');
  await first.close();

  const session = claude.session({ resume: first.id, resumeSessionAt: second?.type === 'prompt' ? second.id : '' });
  await answerTo(session, 'four');

  const said = outline(await stateWhen(session)).filter((text) => !text.startsWith('Re:'));
  expect([said, model.requests.at(-1)?.prompts.join('\n').split('\n').filter(Boolean)]).toEqual([
    ['one', 'two', 'four'],
    said,
  ]);
});

test('a session with no transcript keeps its process while another run waits, until idleMs has passed', async () => {
  const { claude, model } = await realClaude(echo, { maxProcesses: 1 });
  const session = claude.session({ persistSession: false, idleMs: 1000 });
  await answerTo(session, 'one');

  const waiting = claude.ask('other');
  await answerTo(session, 'two');

  expect((await waiting).text).toBe('Re: other');
  expect(model.requests.map(({ prompts }) => prompts)).toEqual([['one'], ['one', 'two'], ['other']]);
});

test("a session's command that ends during another writer's turn does not undo that turn", async () => {
  const reply$ = new ReplaySubject<string>();
  const wait = bash(until('go'), { run_in_background: true });
  const { claude, model, cwd } = await realClaude(({ index }) => [wait, 'Started.', reply$][index] ?? 'Done.', {
    allowedTools: ['Bash'],
  });
  const session = claude.session();
  await answerTo(session, 'one');
  const other = successorOf(claude).ask('two', { resume: session.id });
  await expect.poll(() => model.requests.length).toBe(3);

  const isBusy = (event: ClaudeEvent) =>
    event.type === 'system' && event.subtype === 'session_state_changed' && event.state !== 'idle';
  const begun = firstValueFrom(session.events$.pipe(filter(isBusy)));
  writeFileSync(join(cwd, 'go'), '');
  await begun;
  reply$.next('Second.');
  await other;
  await answerTo(session, 'three');

  expect(shownIn(model.requests.at(-1))).toContain('Second.');
});

test('a session that is open elsewhere follows a /clear too', async () => {
  const { claude, model } = await realClaude(echo);
  const id = randomUUID();
  const [ours, theirs] = [claude.session({ id }), successorOf(claude).session({ id })];
  await answerTo(theirs, 'Secret');
  for (const prompt of [slash('clear'), 'Fresh']) await answerTo(ours, prompt);

  await answerTo(theirs, 'Next');

  expect(shownIn(model.requests.at(-1))).not.toContain('Secret');
  expect([model.requests.at(-1)?.prompts.slice(-2), theirs.id]).toEqual([
    [expect.stringContaining('Fresh'), 'Next'],
    ours.id,
  ]);
});

test('a prompt that its sender gives to two writers runs once, and shows once', async () => {
  const { claude, model } = await realClaude(echo);
  const id = randomUUID();
  const [ours, theirs] = [claude.session({ id }), successorOf(claude).session({ id })];
  await stateWhen(theirs);
  await ours.submit('One', { id: 'first' });

  await theirs.submit('One', { id: 'first' });
  await answerTo(theirs, 'Two');

  expect([outline(await stateWhen(theirs)), model.requests.length]).toEqual([['One', 'Re: One', 'Two', 'Re: Two'], 2]);
});

test("a session's timeoutMs bounds its wait for another writer", async () => {
  const { claude, model } = await realClaude(() => NEVER);
  const id = randomUUID();
  claude.session({ id }).submit('Never ends');
  await expect.poll(() => model.requests).toHaveLength(1);

  await expect(answerTo(successorOf(claude).session({ id, timeoutMs: 200 }), 'Mine')).rejects.toMatchObject({
    code: 'timeout',
  });
});

const OWN_PROMPTS = {
  send: (_: Claude, session: Session) => answerTo(session, 'Inner'),
  resume: (claude: Claude, { id }: Session) => claude.ask('Inner', { resume: id }),
  continue: (claude: Claude) => claude.ask('Inner', { continue: true }),
};

/** Gives the error of a prompt that a session's own callback awaits. */
async function errorOfOwnPrompt(callback: 'hook' | 'policy' | 'tool', how: keyof typeof OWN_PROMPTS) {
  let failure: ClaudeError | undefined;
  async function prompt() {
    await OWN_PROMPTS[how](claude, session).catch((error: ClaudeError) => (failure = error));
  }
  const tool = defineTool({ name: 'again', description: 'Asks', input: z.object({}), run: prompt });
  const script = ['Hello.', callback === 'tool' ? call(tool.toolName) : bash('touch file'), 'Done.'];
  const { claude } = await realClaude(script);
  const options: SessionOptions = {
    hook: { onPermission: 'deny' as const, hooks: { PreToolUse: [{ hooks: [prompt] }] } },
    policy: { onPermission: () => prompt().then(() => deny()) },
    tool: { hostTools: [tool] },
  }[callback];
  const session = claude.session({ ...options, timeoutMs: 20_000 });
  await answerTo(session, 'Hi');
  expect((await answerTo(session, 'Go')).text).toBe('Done.');
  return failure;
}

const WAITS_FOR_ITSELF = { code: 'invalid_options', message: expect.stringContaining('wait for itself') };

test.for([
  ['hook', 'send'],
  ['hook', 'resume'],
  ['policy', 'continue'],
] as const)('a %s that awaits a prompt to its own conversation, by %s, gets an error', async ([callback, how]) => {
  expect(await errorOfOwnPrompt(callback, how)).toMatchObject(WAITS_FOR_ITSELF);
});

test('so does a host tool', async () => {
  expect(await errorOfOwnPrompt('tool', 'send')).toMatchObject(WAITS_FOR_ITSELF);
});

test('a hook that does not await such a prompt has it run next', async () => {
  const later = (reply: string) => timer(1500).pipe(map(() => reply));
  const { claude } = await realClaude(({ index }) => [bash('true'), later('Done.')][index] ?? 'Next.', {
    allowedTools: ['Bash'],
  });
  let next: Promise<{ text: string }> | undefined;
  const session: Session = claude.session({
    hooks: { PreToolUse: [{ hooks: [async () => void (next = answerTo(session, 'Then this'))] }] },
  });

  await answerTo(session, 'Go');

  expect((await next)?.text).toBe('Next.');
});

test.for(['ConfigChange', 'InstructionsLoaded', 'Notification'] as const)(
  'a %s hook, which no turn waits for, can await such a prompt',
  async (event) => {
    const cwd = folderWith({ 'CLAUDE.md': 'Be brief.', '.claude/settings.json': '{}' });
    const { claude } = await realClaude(
      ({ prompt, step }) =>
        prompt === 'Then this' ? timer(1500).pipe(map(() => 'Next.')) : step === 0 ? bash('touch a') : 'Done.',
      { cwd, settingSources: ['project'] },
    );
    let next: Promise<{ text: string }> | undefined;
    const hook = async () => void (await (next ??= answerTo(session, 'Then this')));
    // The CLI notifies of a request that has gone unanswered for some seconds.
    const onPermission = async () => {
      if (event === 'Notification') await vi.waitUntil(() => !!next, 20_000);
      return allow();
    };
    const session: Session = claude.session({ onPermission, hooks: { [event]: [{ hooks: [hook] }] } });

    await answerTo(session, 'Go');
    const change = () => writeFileSync(join(cwd, '.claude/settings.json'), `{ "env": { "A": "${Date.now()}" } }`);
    await vi.waitUntil(() => !!next || change(), { timeout: 20_000, interval: 3000 });

    expect((await next)?.text).toBe('Next.');
  },
);

test('a resume by title, which could take no lock, is refused', async () => {
  const { claude, model } = await realClaude(['One.', 'Two.']);
  await claude.ask('First', { title: 'notes' });

  await expect(claude.ask('Second', { resume: 'notes' })).rejects.toMatchObject({ code: 'invalid_options' });

  expect(model.requests).toHaveLength(1);
});
