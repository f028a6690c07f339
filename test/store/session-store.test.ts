import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { InMemorySessionStore, query } from '@anthropic-ai/claude-agent-sdk';
import {
  allow,
  createClaude,
  defineTool,
  localSpawn,
  result,
  type ClientOptions,
  type SessionStore,
  type Spawn,
} from 'rxclaude';
import { projectSlug, type SessionStoreEntry } from 'rxclaude/disk';
import { firstValueFrom, first, from, lastValueFrom, NEVER } from 'rxjs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { externalStorage } from '../../src/store/external-storage.js';
import type { ModelScript } from '../../src/testing/model/start-model.js';
import { BINARY, folderWith, MODEL, scriptedModel } from '../support/cli.js';
import { all, bash, outcomeOf, subagent } from '../support/client.js';
import { HAS_NAMESPACES } from '../support/namespace.js';
import { outline, pendingIn, stateWhen, turnsOver } from '../turns/support.js';

/** The least that a store can be. Its writes take a while, as those over a network do. */
function minimalStore() {
  const entries = new Map<string, SessionStoreEntry[]>();
  const nameOf = (key: { projectKey: string; sessionId: string; subpath?: string }) =>
    [key.projectKey, key.sessionId, key.subpath].join();
  const store: SessionStore = {
    async append(key, added) {
      await new Promise((resolve) => setTimeout(resolve, 30));
      entries.set(nameOf(key), [...(entries.get(nameOf(key)) ?? []), ...added]);
    },
    load: async (key) => entries.get(nameOf(key)) ?? null,
  };
  return { store, entries, text: () => JSON.stringify([...entries.values()]) };
}

/** Makes clients that have a working folder and a store in common, and each a config folder of its own. */
async function machines(script: ModelScript, sessionStore: SessionStore) {
  const model = await scriptedModel(script);
  const cwd = folderWith();
  function machine(options: ClientOptions = {}, configDir = folderWith()) {
    const env = { ...model.env, CLAUDE_CONFIG_DIR: configDir };
    const claude = createClaude({
      binary: BINARY,
      model: MODEL,
      cwd,
      env,
      sessionStore,
      allowedTools: ['Bash', 'Agent'],
      ...options,
    });
    onTestFinished(() => claude.close());
    return claude;
  }
  return { model, cwd, machine };
}

const recite: ModelScript = ({ prompts }) => prompts.join(' ');

test('a store with only append and load has each step before the next request, and another machine goes on from it', async () => {
  const { store, text } = minimalStore();
  const storedAtRequest: boolean[] = [];
  const { machine } = await machines(({ prompt, prompts, step }) => {
    if (prompt !== 'one') return prompts.join(' ');
    if (step > 0) storedAtRequest.push(text().includes(`step-${step * 11}`));
    return step < 2 ? bash(`echo step-$((${step + 1} * 11))`) : 'Done.';
  }, store);
  const load = vi.spyOn(store, 'load');
  const { sessionId } = await machine().ask('one');
  expect(load).not.toHaveBeenCalled();

  const session = machine().session({ id: sessionId });
  const { messages } = await firstValueFrom(session.state$.pipe(first((state) => state.messages.length > 0)));
  const answer = await lastValueFrom(session.send('two').pipe(result()));
  const fork = await machine().ask('aside', { resume: sessionId, forkSession: true });

  expect(storedAtRequest).toEqual([true, true]);
  expect(JSON.stringify(messages)).toMatch(/one.*step-11.*step-22.*Done/);
  expect(answer).toMatchObject({ text: 'one two', costUsd: 0.003 });
  expect((await machine().ask('again', { resume: fork.sessionId })).text).toBe('one two aside again');
});

test('a prompt that the CLI dropped, as it does if a drain stops it just after its go-ahead, is sent again', async () => {
  const { store } = minimalStore();
  const { model, machine } = await machines(({ index, prompts }) => (index === 0 ? NEVER : prompts.join(' ')), store);
  // That moment cannot be hit at will, so the prompt is kept out of the store instead.
  const append: SessionStore['append'] = (key, entries) =>
    store.append(
      key,
      entries.filter(({ type }) => type === 'rxclaude-state'),
    );
  const claude = machine({ sessionStore: { ...store, append } });
  void outcomeOf(claude.query('The prompt'));
  await expect.poll(() => model.requests).toHaveLength(1);
  const [id] = await claude.drain({ graceMs: 0 });

  expect((await lastValueFrom(machine().resume(id!).pipe(result()))).text).toBe('The prompt');
});

test('a sealed or unpersisted run stores nothing', async () => {
  const { store, entries } = minimalStore();
  const claude = (await machines(recite, store)).machine();
  await Promise.all([claude.ask('one', { sealed: true }), claude.ask('two', { persistSession: false })]);
  expect([...entries.keys()]).toEqual([]);
});

describe('a store that fails', () => {
  const down = () => Promise.reject(new Error('The disk is full'));
  const failure = { code: 'storage', message: expect.stringContaining('The disk is full') };

  test('to append stops the run before its next request, and gets the step once it is back', async () => {
    const store = new InMemorySessionStore();
    const append = store.append.bind(store);
    const spy = vi.spyOn(store, 'append');
    spy.mockImplementation((key, entries) =>
      JSON.stringify(entries).includes('tool_result') ? down() : append(key, entries),
    );
    const { model, machine } = await machines(
      ({ index, body }) =>
        index === 0 ? bash('echo $((6 * 7))-done') : `${JSON.stringify(body.messages).includes('42-done')}`,
      store,
    );
    const claude = machine();

    const { error } = await outcomeOf(claude.query('Go'));
    expect([error, model.requests.length]).toMatchObject([{ ...failure, toolsRan: true }, 1]);

    spy.mockRestore();
    expect((await claude.ask('Here', { resume: error!.sessionId! })).text).toBe('true');
    expect((await machine().ask('There', { resume: error!.sessionId! })).text).toBe('true');
  });

  test('to load or to lock sends no request, and one that loses its lock runs no tool and is written to no more', async () => {
    const { store, text } = minimalStore();
    let loseLock = () => {};
    const { model, cwd, machine } = await machines(() => {
      loseLock();
      return bash('touch ran');
    }, store);
    const resume = '11111111-1111-4111-8111-111111111111';
    const lock: SessionStore['lock'] = async (_, { onLost }) => {
      loseLock = () => onLost(new Error('The disk is full'));
      return () => {};
    };

    await expect(machine({ sessionStore: { ...store, load: down } }).ask('Go', { resume })).rejects.toMatchObject(
      failure,
    );
    await expect(machine({ sessionStore: { ...store, lock: down } }).ask('Go', { resume })).rejects.toMatchObject(
      failure,
    );
    await expect(machine({ sessionStore: { ...store, lock: down } }).ask('Go')).rejects.toMatchObject(failure);
    expect(model.requests).toEqual([]);
    await expect(machine({ sessionStore: { ...store, lock } }).ask('Go')).rejects.toMatchObject(failure);
    expect([existsSync(join(cwd, 'ran')), text()]).toEqual([false, expect.not.stringContaining('touch ran')]);
  });

  test('to answer at all is given up on', async () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const never = () => new Promise<never>(() => {});
    const storage = externalStorage({ append: never, load: never }, () => ({}));
    const entry = { type: 'rxclaude-state', version: 1, uuid: 'id' } as const;
    const outcomes = Promise.all([outcomeOf(storage.journal$('id')), outcomeOf(storage.append$('id', entry))]);
    await vi.advanceTimersByTimeAsync(30_000);
    expect(await outcomes).toMatchObject([{ error: { code: 'storage' } }, { error: { code: 'storage' } }]);
  });

  test('to keep a transcript gets it back whole from an open session, and cannot resume a turn without it', async () => {
    const release = vi.fn();
    const store = Object.assign(new InMemorySessionStore(), { lock: async () => release });
    const { model, cwd, machine } = await machines(
      ({ prompt, prompts }) => (prompt === 'ask' ? bash('touch a') : prompts.join(' ')),
      store,
    );
    const claude = machine({ allowedTools: [], onPermission: 'hold' });
    const session = claude.session();
    const key = { projectKey: await projectSlug(cwd), sessionId: session.id };
    await lastValueFrom(session.send('one'));
    await expect.poll(() => release).toHaveBeenCalled();
    await store.delete(key);
    await lastValueFrom(session.send('two'));
    expect((await machine().ask('three', { resume: session.id })).text).toBe('one two three');

    session.submit('ask');
    await firstValueFrom(session.state$.pipe(first(({ pendingPermissions }) => pendingPermissions.length > 0)));
    await claude.drain();
    await store.delete(key);
    const { error } = await outcomeOf(machine().resume(session.id, { onPermission: () => allow() }));
    expect([error?.code, model.requests.length]).toEqual(['storage', 4]);
  });
});

/** Each process has a config folder of its own, and could see the host's. */
const withFreshFolder: Spawn = (command, ...streams) =>
  localSpawn({ ...command, env: { ...command.env, CLAUDE_CONFIG_DIR: folderWith() } }, ...streams);

/** Each process finds the config folder empty, and what it writes there goes with it. */
const inNamespace: Spawn = (command, ...streams) => {
  const hide = 'mount -t tmpfs none "$CLAUDE_CONFIG_DIR" && exec "$@"';
  const args = ['-rm', 'sh', '-c', hide, 'sh', command.file, ...command.args];
  return localSpawn({ ...command, file: 'unshare', args }, ...streams);
};

test.for([
  ['a fresh config folder', withFreshFolder],
  ['a mount namespace', inNamespace],
] as const)('a spawn into %s keeps its conversation, subagents included', async ([, spawn], { skip }) => {
  skip(spawn === inNamespace && !HAS_NAMESPACES, 'This machine allows no namespaces');
  const { model, machine } = await machines(({ prompt, prompts, toolResults }) => {
    if (toolResults.length > 0) return prompts.join(' ');
    if (prompt === 'inner') return bash('echo in-$((2 + 3))');
    if (prompt === 'twö 🙂') return subagent('inner', false);
    if (prompt === 'three') return bash('grep -rl in-5 "$CLAUDE_CONFIG_DIR"/projects/*/*/subagents');
    return prompts.join(' ');
  }, new InMemorySessionStore());
  const configDir = folderWith();
  const claude = machine({ spawn }, configDir);
  const { sessionId: id } = await claude.ask('one');
  expect(readdirSync(configDir)).not.toContain('projects');
  await claude.ask('twö 🙂', { resume: id });

  const session = machine({ spawn }).session({ id });
  const answer = await lastValueFrom(session.send('three').pipe(result()));

  expect(answer).toMatchObject({ text: 'one twö 🙂 three', costUsd: 0.006, sessionId: id });
  expect(model.requests.at(-1)!.toolResults[0]!.text).toMatch(/agent-\w+\.jsonl/);
  expect(JSON.stringify(await firstValueFrom(session.state$))).toMatch(/one.*in-5.*three/);
  const fork = await claude.ask('aside', { resume: id, forkSession: true });
  expect((await claude.ask('again', { resume: fork.sessionId })).text).toBe('one twö 🙂 three aside again');
});

describe('a store that is down for a while', () => {
  async function withOutages(script: ModelScript) {
    const { store } = minimalStore();
    const outage = { isOn: false };
    const unlessDown = <T>(work: () => Promise<T>) => (outage.isOn ? Promise.reject(new Error('Down')) : work());
    const flaky: SessionStore = {
      append: (key, entries) => unlessDown(() => store.append(key, entries)),
      load: (key) => unlessDown(() => store.load(key)),
    };
    return { outage, ...(await machines(script, flaky)) };
  }

  test('turns a prompt away, which then runs under the same id', async () => {
    const { outage, machine } = await withOutages(recite);
    const session = machine().session();
    outage.isOn = true;
    await expect(session.submit('One', { id: 'first' })).rejects.toMatchObject({ code: 'storage' });
    await stateWhen(session, ({ error }) => error);
    outage.isOn = false;

    await session.submit('One', { id: 'first' });

    expect(outline(await stateWhen(session, ({ status }) => status === 'idle'))).toEqual(['One', 'One']);
  });

  test('leaves a stored approval open to be answered again', async () => {
    const { outage, machine, cwd } = await withOutages(({ index }) => (index < 2 ? bash('touch made') : 'Done.'));
    const first = machine({ allowedTools: [] });
    const before = first.session();
    before.submit('Work');
    const request = await pendingIn(before);
    await first.drain();
    const session = machine({ allowedTools: [] }).session({ id: before.id });
    await stateWhen(session);
    outage.isOn = true;
    session.respond(request.id, allow());
    await stateWhen(session, ({ error }) => error);
    outage.isOn = false;

    await expect.poll(() => session.respond(request.id, allow())).toBe(true);

    await turnsOver(session, 1);
    expect(existsSync(join(cwd, 'made'))).toBe(true);
  });
});

describe('an output that is so long that the CLI puts it in a file', () => {
  const TEXT = `${'é🙂 '.repeat(200_000)}the end`;
  const long = defineTool({ name: 'long', description: 'Long', input: z.object({}), run: () => TEXT });
  const sha1 = (bytes: Buffer) => createHash('sha1').update(bytes).digest('hex');
  const namedIn = (body: unknown) => [...JSON.stringify(body).matchAll(/saved to: (\S+?\.txt)/g)].map(([, p]) => p!);

  const script: ModelScript = ({ prompt, toolResults, body }) => {
    if (toolResults.length > 0) return 'Done.';
    if (prompt === 'Read') return { tools: [{ name: 'Read', input: { file_path: namedIn(body)[0], offset: 30_000 } }] };
    return { tools: [...bash('seq 1 30000; printf "\\0\\377"').tools, { name: long.toolName, input: {} }] };
  };

  test.for(['with a store', 'before there was one'])('goes on to other machines, if it was made %s', async (when) => {
    const { machine, model } = await machines(script, minimalStore().store);
    const first = folderWith();
    const own = when === 'with a store' ? {} : { sessionStore: undefined };
    const { sessionId: resume } = await machine({ hostTools: [long], ...own }, first).ask('Print');
    if ('sessionStore' in own) await machine({}, first).ask('Read', { resume });
    const shown = () => namedIn(model.requests.at(-1)!.body).map((path) => sha1(readFileSync(path)));
    const made = shown();
    rmSync(first, { recursive: true });

    const second = folderWith();
    await machine({}, second).ask('Read', { resume });
    expect([made.length, shown(), model.requests.at(-1)!.toolResults[0]!.text]).toEqual([
      2,
      made,
      expect.stringContaining('30000'),
    ]);

    const fork = await machine({}, second).ask('Read', { resume, forkSession: true });
    rmSync(second, { recursive: true });
    await machine().ask('Read', { resume: fork.sessionId });
    expect(shown()).toEqual(made);
  });

  test('is stored once, and signed thinking stays as it was, where the model repeats its path', async () => {
    const { store, entries } = minimalStore();
    let thinking = '';
    const { machine, model } = await machines(({ index, body }) => {
      if (index === 0) return bash('seq 1 10000');
      thinking ||= `It is saved to: ${namedIn(body)[0]}`;
      return { thinking, text: 'Done.' };
    }, store);

    const { sessionId: resume } = await machine().ask('Print');
    const pieces = [...entries.values()].flat().filter(({ type }) => type === 'rxclaude-output');
    await machine().ask('Again', { resume });

    expect.soft(pieces).toHaveLength(1);
    expect(JSON.stringify(model.requests.at(-1)!.body)).toContain(JSON.stringify(thinking));
  });

  test('leaves a store that the official SDK resumes from', async () => {
    const sessionStore = new InMemorySessionStore();
    const { machine, model, cwd } = await machines(script, sessionStore);
    const { sessionId: resume } = await machine({ hostTools: [long] }).ask('Print');
    const subkeys = await sessionStore.listSubkeys({ projectKey: await projectSlug(cwd), sessionId: resume });

    const env = { ...process.env, ...model.env };
    const options = { pathToClaudeCodeExecutable: BINARY, model: MODEL, cwd, env, sessionStore, resume };
    await all(from(query({ prompt: 'Read', options })));

    expect([subkeys.length, model.requests.at(-1)!.prompts]).toEqual([2, ['Print', 'Read']]);
  });

  test('is not read from wherever the text of a result says', async () => {
    const { store, text } = minimalStore();
    const sessionId = '11111111-1111-4111-8111-111111111111';
    const name = `projects/p/${sessionId}/tool-results/a.txt`;
    const elsewhere = folderWith({ [name]: 'a private value' });
    const { machine } = await machines([bash(`echo saved to: ${join(elsewhere, name)}`), 'Done.'], store);

    await machine().ask('Go', { sessionId });

    expect(text()).not.toContain('a private value');
  });
});
