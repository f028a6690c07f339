import { randomUUID } from 'node:crypto';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Queue } from 'bullmq';
import {
  allow,
  createClaude,
  deny,
  slash,
  type ClientOptions,
  type PermissionRequest,
  type QueryOptions,
} from 'rxclaude';
import { connectFleet, startWorker } from 'rxclaude/bullmq';
import { describe, expect, test } from 'vitest';
import { acceptDecision } from '../../src/bullmq/accept-decision.js';
import { acceptOptions } from '../../src/bullmq/job-options.js';
import { folderWith } from '../support/cli.js';
import { useRedis } from './support.js';

const refusal = (word: string) => ({ code: 'invalid_options', message: expect.stringContaining(word) });
const jobWith = (options: object, more?: object) => ({
  prompt: 'Hello',
  options: { ...options },
  sessionId: randomUUID(),
  budgets: [],
  hasPolicy: false,
  ...more,
});

describe("a job's options", () => {
  test.each<[QueryOptions, ClientOptions]>([
    [{ allowedTools: ['Bash'] }, {}],
    [{ allowedTools: ['Bash'] }, { allowedTools: ['Bash(ls)'] }],
    [{ tools: ['Read', 'Bash'] }, { tools: ['Read'] }],
    [{ tools: 'default' }, { tools: [] }],
    [{ permissionMode: 'acceptEdits' }, {}],
    [{ permissionMode: 'plan' }, { permissionMode: 'dontAsk' }],
    [{ permissionMode: 'bypassPermissions' }, { permissionMode: 'bypassPermissions' }],
    [{ maxTurns: 6 }, { maxTurns: 5 }],
    [{ maxToolCalls: 1 }, { maxToolCalls: 0 }],
    [{ maxBudgetUsd: 2 }, { maxBudgetUsd: 1 }],
    [{ askAlways: false }, { askAlways: true }],
    [{ sealed: false }, { sealed: true }],
    [{ expandPrompt: true }, {}],
    [{ persistSession: true }, { persistSession: false }],
    [{ cwd: '..' }, {}],
    [{ resume: '/tmp/other.jsonl' }, {}],
    [{ hermetic: true }, {}],
    [{ agents: { helper: { description: 'Helps', prompt: 'Help' } } }, {}],
  ])('%j does not loosen a worker with %j', async (options, own) => {
    await expect(acceptOptions(jobWith(options), own, [])).rejects.toMatchObject(refusal(Object.keys(options)[0]!));
  });

  test.for([{ askAlways: true }, { permissionMode: 'default' }])(
    '%j does not make a sealed worker ask',
    async (options) => {
      await expect(acceptOptions(jobWith(options), { sealed: true }, [])).rejects.toMatchObject(refusal('sealed'));
    },
  );

  test('may tighten every guard', async () => {
    const own: ClientOptions = {
      tools: ['Read', 'Bash'],
      allowedTools: ['Read', 'Bash'],
      permissionMode: 'acceptEdits',
      maxTurns: 5,
    };
    const options = {
      tools: ['Read'],
      allowedTools: [],
      permissionMode: 'plan',
      maxTurns: 5,
      askAlways: true,
      model: 'haiku',
    };
    expect(await acceptOptions(jobWith(options), own, [])).toEqual(options);
  });

  test("bring no slash command and no second policy, unless the worker's client allows it", async () => {
    const command = jobWith({}, { prompt: slash('compact') });
    await expect(acceptOptions(command, {}, [])).rejects.toMatchObject(refusal('expandPrompt'));
    expect(await acceptOptions(command, { expandPrompt: true }, [])).toEqual({});
    const withPolicy = acceptOptions(jobWith({}, { hasPolicy: true }), { onPermission: () => allow() }, []);
    await expect(withPolicy).rejects.toMatchObject(refusal('onPermission'));
  });

  test('choose a cwd only within the folders of the worker', async () => {
    const cwd = folderWith({ 'repos/one/file': '', 'repos-private/file': '' });
    symlinkSync(join(cwd, 'repos-private'), join(cwd, 'repos/link'));
    const choose = (folder: string) => acceptOptions(jobWith({ cwd: folder }), { cwd }, [join(cwd, 'repos')]);
    expect(await choose('repos/one')).toEqual({ cwd: join(cwd, 'repos/one') });
    expect(await choose(cwd)).toEqual({ cwd });
    for (const folder of ['repos-private', 'repos/link', 'repos/../..', 'repos/missing']) {
      await expect(choose(folder), folder).rejects.toMatchObject(refusal('cwd'));
    }
  });
});

describe("a caller's decision", () => {
  const request: PermissionRequest = {
    type: 'permission_request',
    id: '1',
    toolName: 'Bash',
    input: {},
    toolUseId: 't',
  };
  const rules = { rules: [{ toolName: 'Bash' }], behavior: 'allow' };

  test.each([
    [{ type: 'addRules', ...rules, destination: 'session' }, 'allow'],
    [{ type: 'setMode', mode: 'acceptEdits', destination: 'session' }, 'allow'],
    [{ type: 'addRules', ...rules, destination: 'userSettings' }, 'deny'],
    [{ type: 'removeRules', ...rules, behavior: 'deny', destination: 'session' }, 'deny'],
    [{ type: 'setMode', mode: 'bypassPermissions', destination: 'session' }, 'deny'],
    [{ type: 'addDirectories', directories: ['/'], destination: 'session' }, 'deny'],
  ])('with the update %j is taken as %s', (update, behavior) => {
    expect(acceptDecision(request, allow({ updatedPermissions: [update as never] }), true).behavior).toBe(behavior);
  });

  test('changes an input only where the worker allows it, or to answer a question', () => {
    const changed = allow({ updatedInput: { command: 'rm file' } });
    const question = { ...request, toolName: 'AskUserQuestion', input: { questions: [] } };
    expect(acceptDecision(request, changed, false).behavior).toBe('deny');
    expect(acceptDecision(request, changed, true)).toBe(changed);
    expect(acceptDecision(question, changed, false)).toBe(changed);
    expect(acceptDecision(request, allow({ updatedInput: {} }), false).behavior).toBe('allow');
    expect(acceptDecision(request, undefined, true)).toEqual(deny());
  });
});

describe('with Redis', () => {
  const redis = useRedis();

  test('what cannot travel is refused by name, and nothing of it is stored', async () => {
    const fleet = redis.fleet();
    const refused: QueryOptions[] = [
      { env: { ANTHROPIC_API_KEY: 'a-secret' } },
      { mcpServers: { api: { type: 'http', url: 'http://127.0.0.1', headers: { authorization: 'a-secret' } } } },
      { binary: 'other' },
      { args: ['--verbose'] },
      { hooks: { Stop: [{ hooks: [() => {}] }] } },
      { maxTurns: 0 },
    ];
    for (const options of refused) {
      await expect(fleet.ask('Hello', options)).rejects.toMatchObject(refusal(Object.keys(options)[0]!));
    }
    await expect(fleet.ask('x'.repeat(2 ** 26))).rejects.toMatchObject(refusal('64 MiB'));
    await expect(fleet.ask(' ')).rejects.toMatchObject(refusal('empty'));
    expect(await redis.keys('*-*-*')).toEqual([]);
  });

  test('a worker checks a job again, and starts nothing for one that it refuses', async () => {
    const started: unknown[] = [];
    redis.worker({ binary: '/missing', trace: (command) => started.push(command), maxTurns: 2 });
    const fleet = redis.fleet();
    await expect(fleet.ask('Hello', { maxTurns: 3 })).rejects.toMatchObject(refusal('maxTurns'));
    await expect(fleet.ask('Hello', { resume: randomUUID() })).rejects.toMatchObject(refusal('no conversation'));

    const prefix = `${redis.where().prefix}:v1`;
    const queue = new Queue('queue', { connection: redis.admin(), prefix });
    for (const [jobId, data, word] of [
      ['env', jobWith({ env: { PATH: '/' } }), 'cannot travel'],
      ['path', jobWith({}, { sessionId: '../other' }), 'malformed'],
    ] as const) {
      await redis.admin().set(`${prefix}:run:${jobId}:lease`, '');
      await queue.add('query', data, { jobId });
      await expect
        .poll(async () => `${await redis.admin().xrange(`${prefix}:run:${jobId}:reports`, '-', '+')}`)
        .toContain(word);
    }
    await queue.close();
    expect(started).toEqual([]);
  });
});

test.each([
  [{ connection: 'localhost' }, 'connection'],
  [{}, 'connection'],
  [{ connection: { keyPrefix: 'app:' } }, 'prefix'],
  [{ connection: {}, leaseMs: NaN }, 'leaseMs'],
  [{ connection: {}, concurrency: 0 }, 'concurrency'],
])('%j is refused before anything connects', (options, word) => {
  expect(() => connectFleet(options as never)).toThrow(expect.objectContaining(refusal(word)));
  expect(() => startWorker(createClaude(), options as never)).toThrow(expect.objectContaining(refusal(word)));
});
