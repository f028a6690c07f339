import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  createBudget,
  createClaude,
  defineTool,
  slash,
  type ClientOptions,
  type Command,
  type QueryOptions,
} from 'rxclaude';
import { projectSlug } from 'rxclaude/disk';
import { fakeClaude, type ModelScript } from 'rxclaude/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { folderWith } from '../support/cli.js';
import { bash, clisIn, realClaude } from '../support/client.js';
import { plain } from '../support/plain.js';
import { at, inVirtualTime } from '../testing/support.js';
import { answerTo, stateWhen } from '../turns/support.js';

const call = (name: string, input = {}) => ({ tools: [{ name, input }] });

test('a warm process serves one query, is replaced, and makes no request while it waits', async () => {
  let starts = 0;
  const { claude, model, cwd } = await realClaude(() => 'Fine.', { warm: 1, trace: () => starts++ });
  await expect.poll(() => clisIn(cwd)).toHaveLength(1);
  const [spare] = clisIn(cwd);
  expect(model.requests).toEqual([]);

  const first = await claude.ask('One', { timeoutMs: 60_000 });
  await expect.poll(() => starts).toBe(2);
  expect(clisIn(cwd)).not.toContain(spare);
  const second = await claude.ask('Two');

  expect(model.requests.map(({ prompts }) => prompts)).toEqual([['One'], ['Two']]);
  expect(first.sessionId).not.toBe(second.sessionId);
  await claude.close();
  expect(clisIn(cwd)).toEqual([]);
});

/** A client with one spare, which says of each run whether a process had been started for it, and compares it with cold. */
async function warmClaude(script: ModelScript, options: ClientOptions = {}) {
  const commands: Command[] = [];
  const real = await realClaude(script, { ...options, warm: 1, trace: (command) => void commands.push(command) });
  const { claude, model } = real;
  const cold = createClaude({ ...claude.defaults(), warm: 0, trace: undefined });
  onTestFinished(() => cold.close());
  const requestsOf = async (run: Promise<unknown>, from = model.requests.length) => (
    await run,
    model.requests.slice(from)
  );
  async function play(own: QueryOptions = {}) {
    // A cold process tells the model of its backstop.
    const expected = await requestsOf(cold.ask('Go', { ...own, budget: undefined }));
    const spareId = commands.at(-1)?.args.find((arg) => arg.startsWith('--session-id='));
    const requests = await requestsOf(claude.ask('Go', own));
    expect(plain(requests.map(({ body }) => body))).toBe(plain(expected.map(({ body }) => body)));
    return spareId === `--session-id=${requests[0]?.headers['x-claude-code-session-id']}` ? 'warm' : 'cold';
  }
  return { ...real, commands, play };
}

/** The time that a cold run takes is enough for a spare to be up. */
const spareIsUp = () => realClaude(['Hi']).then(({ claude }) => claude.ask('Go'));

const look = defineTool({ name: 'look', description: 'Looks', input: z.object({}), run: () => 'Seen' });

test("a spare takes a run's own prompt, schema, tools, hooks and budget, and asks what a cold process asks", async () => {
  const calls = [call(look.toolName), call('StructuredOutput', { n: 1 })];
  const env = { PLAIN_NAME: 'a private value' };
  const { play, commands } = await warmClaude(
    ({ step, tools }) => (tools.includes(look.toolName) ? calls[step]! : 'Hi'),
    { env },
  );
  const [budget, hook] = [createBudget({ usd: 5 }), vi.fn()];
  const agents = { helper: { description: 'Helps', prompt: 'Help' } };

  const served = [
    await play({ systemPrompt: 'Own', schema: z.object({ n: z.number() }), hostTools: [look], budget }),
    await play({ appendSystemPrompt: 'More', agents, title: 'Named', hooks: { Stop: [{ hooks: [hook] }] } }),
  ];

  expect([served, budget.spentUsd, hook.mock.calls.length]).toEqual([['warm', 'warm'], 0.006, 2]);
  expect(commands.flatMap(({ args }) => args).join()).not.toContain('a private value');
});

test('only a cold process tells the model of a backstop, and both tell it of maxBudgetUsd', async () => {
  const told = async (options: ClientOptions) => {
    const { claude, model } = await realClaude(['Hi'], options);
    await claude.ask('Go', { budget: createBudget({ usd: 0.5 }) });
    return /USD budget: [^\\]*/.exec(JSON.stringify(model.requests[0]?.body))?.[0];
  };

  expect([await told({}), await told({ warm: 1 }), await told({ warm: 1, maxBudgetUsd: 0.5 })]).toEqual([
    'USD budget: $0/$6; $6 remaining',
    undefined,
    'USD budget: $0/$0.5; $0.5 remaining',
  ]);
});

test('the pool follows runs that each have a folder of their own', async () => {
  const { play } = await warmClaude(({ step }) => (step === 0 ? bash('pwd; ls') : 'Hi'));
  const settings = JSON.stringify({ env: { A: '1' }, model: 'opus', permissions: { deny: ['Bash'] } });
  const folders = ['a', 'b', 'c'].map((name) =>
    folderWith({ [`${name}.txt`]: name, '.claude/settings.json': settings }),
  );
  execFileSync('git', ['init', '--quiet'], { cwd: folders[1] });
  const served = [];

  for (const cwd of folders) served.push(await play({ cwd }));

  expect(served).toEqual(['cold', 'warm', 'warm']);
});

const write = (path: string, text: string) => (
  mkdirSync(dirname(path), { recursive: true }),
  writeFileSync(path, text)
);

test.for([{}, { settingSources: ['user', 'project'] }] satisfies ClientOptions[])(
  'a spare for a repository shows the model the files as they are when its run comes, with %o',
  async (options) => {
    const [cwd, configDir] = [folderWith({ 'CLAUDE.md': 'Old' }), folderWith()];
    execFileSync('git', ['init', '--quiet', '--initial-branch=old'], { cwd });
    const { play, model } = await warmClaude(() => 'Hi', { ...options, cwd, configDir });
    await spareIsUp();

    execFileSync('git', ['checkout', '--quiet', '-b', 'a-new-branch'], { cwd });
    for (const folder of [cwd, configDir]) write(join(folder, 'CLAUDE.md'), 'New');
    write(join(configDir, 'skills/late/SKILL.md'), '---\ndescription: Came late\n---\nGo');

    expect([await play(), JSON.stringify(model.requests.at(-1)?.body)]).toEqual([
      'warm',
      expect.stringContaining('a-new-branch'),
    ]);
  },
);

test('a spare is not used past a change of the settings or of its folder', async () => {
  const configDir = folderWith({ 'settings.json': JSON.stringify({ permissions: { allow: ['Bash'] } }) });
  const { claude, play, cwd } = await warmClaude(({ step }) => (step === 0 ? bash('mkdir made') : 'Hi'), { configDir });

  write(join(configDir, 'settings.json'), JSON.stringify({ permissions: { deny: ['Bash(mkdir *)'] } }));
  expect([await play(), await play(), existsSync(join(cwd, 'made'))]).toEqual(['cold', 'warm', false]);

  rmSync(cwd, { recursive: true });
  await expect(claude.ask('Go')).rejects.toMatchObject({ code: 'invalid_options' });
});

const SERVERS = { mcpServers: { own: { command: 'true' } } };

test.for<[string, string, (cwd: string) => object]>([
  ["the user's MCP servers", '.claude.json', () => SERVERS],
  ["a folder's local MCP servers", '.claude.json', (cwd) => ({ projects: { [cwd]: SERVERS } })],
  ["the user's variables", 'settings.json', () => ({})],
])('a spare for a repository is not used past a change of %s', async ([, file, contentFor]) => {
  const [cwd, configDir] = [folderWith(), folderWith({ 'settings.json': '{ "env": { "WHOSE": "old" } }' })];
  execFileSync('git', ['init', '--quiet'], { cwd });
  const { play } = await warmClaude(({ step }) => (step === 0 ? bash('echo "[$WHOSE]"') : 'Hi'), {
    cwd,
    configDir,
    settingSources: ['user', 'local'],
    allowedTools: ['Bash'],
  });
  await spareIsUp();

  write(join(configDir, file), JSON.stringify(contentFor(cwd)));

  expect([await play(), await play()]).toEqual(['cold', 'warm']);
});

test('nor is a spare used past a change of a file in mcpConfig', async () => {
  const cwd = folderWith({ 'servers.json': JSON.stringify(SERVERS) });
  const { play } = await warmClaude(() => 'Hi', { cwd, mcpConfig: ['servers.json'] });
  await spareIsUp();

  write(join(cwd, 'servers.json'), '{ "mcpServers": {} }');

  expect([await play(), await play()]).toEqual(['cold', 'warm']);
});

const catNote = (event: string) => ({
  hooks: { [event]: [{ hooks: [{ type: 'command', command: 'cat note | tee -a seen' }] }] },
});

const HOOKED: [string, (hooks: object) => ClientOptions][] = [
  ["the user's settings", (hooks) => ({ configDir: folderWith({ 'settings.json': JSON.stringify(hooks) }) })],
  ['the option', (hooks) => ({ settings: { ...hooks } })],
  [
    'a plugin',
    (hooks) => {
      const files = { '.claude-plugin/plugin.json': '{ "name": "p" }', 'hooks/hooks.json': JSON.stringify(hooks) };
      return { plugins: [{ type: 'local', path: folderWith(files) }] };
    },
  ],
];

test.for(HOOKED)('a SessionStart hook from %s runs when a run comes to a spare, and no sooner', async ([, from]) => {
  const cwd = folderWith({ note: 'Old\n' });
  const { play } = await warmClaude(() => 'Hi', { cwd, ...from(catNote('SessionStart')) });
  await spareIsUp();

  write(join(cwd, 'note'), 'New\n');

  expect([await play(), readFileSync(join(cwd, 'seen'), 'utf8')]).toEqual(['warm', 'New\nNew\n']);
});

test.for(HOOKED)('a SessionEnd hook from %s does not run for a spare that had no run', async ([, from]) => {
  const cwd = folderWith({ note: 'Ended' });
  const { claude } = await warmClaude(() => 'Hi', { cwd, ...from(catNote('SessionEnd')) });
  await spareIsUp();

  await claude.close();

  expect(existsSync(join(cwd, 'seen'))).toBe(false);
});

test('with autoMemory, a spare knows what was remembered while it waited', async () => {
  const configDir = folderWith();
  const { play, model, cwd } = await warmClaude(() => 'Hi', { configDir, autoMemory: true });
  await spareIsUp();

  write(join(configDir, 'projects', await projectSlug(cwd), 'memory/MEMORY.md'), 'Ann likes tea');

  expect([await play(), JSON.stringify(model.requests.at(-1)?.body)]).toEqual([
    'warm',
    expect.stringContaining('Ann likes tea'),
  ]);
});

test('a spare describes its tools as a cold process does when the skills are limited', async () => {
  const { play } = await warmClaude(() => 'Hi', { skills: [] });
  await spareIsUp();

  expect(await play()).toBe('warm');
});

test('a run whose folder a spare refuses starts cold, as do the next ones there', async () => {
  const root = folderWith({ '.claude/settings.local.json': '{ "env": { "A": "1" } }', 'part/a': '' });
  execFileSync('git', ['init', '--quiet'], { cwd: root });
  const { play, commands } = await warmClaude(() => 'Hi', {
    cwd: join(root, 'part'),
    settingSources: ['project', 'local'],
  });

  expect([await play(), await play(), await play()]).toEqual(['cold', 'cold', 'cold']);
  expect(commands.filter(({ args }) => args.includes('--await-claim'))).toHaveLength(1);
});

test.for([{}, { mcpServers: { own: { command: 'true', optional: true } } }])(
  'a spare for a repository knows a skill that came while it waited, with %o',
  async (options) => {
    const [cwd, configDir] = [folderWith(), folderWith()];
    execFileSync('git', ['init', '--quiet'], { cwd });
    const { claude, commands } = await warmClaude(() => 'Hi', { ...options, cwd, configDir });
    await spareIsUp();
    write(join(configDir, 'skills/late/SKILL.md'), '---\ndescription: Came late\n---\nGo');

    const { sessionId } = await claude.ask(slash('late'));

    expect(commands[0]?.args).toContain(`--session-id=${sessionId}`);
  },
);

test('it also knows an output style that came while it waited', async () => {
  const [cwd, configDir] = [folderWith(), folderWith()];
  execFileSync('git', ['init', '--quiet'], { cwd });
  const { play } = await warmClaude(() => 'Hi', { cwd, configDir, settings: { outputStyle: 'terse' } });
  await spareIsUp();

  write(join(configDir, 'output-styles/terse.md'), '---\nname: terse\n---\nSay little');

  expect(await play()).toBe('warm');
});

test("the user's own MCP server starts in the folder of each run", async () => {
  const mcpServers = { own: { command: 'sh', args: ['-c', 'touch started'] } };
  const configDir = folderWith({ '.claude.json': JSON.stringify({ mcpServers }) });
  const { claude } = await realClaude(() => 'Hi', { configDir, warm: 1 });
  const folders = [folderWith(), folderWith()];

  await claude.ask('Go', { cwd: folders[0] });
  await expect.poll(() => clisIn(folders[0]!)).toHaveLength(1);
  // The time that a cold run takes is enough for the spare to be up.
  await createClaude({ ...claude.defaults(), warm: 0 }).ask('Go');
  await claude.ask('Go', { cwd: folders[1] });

  await expect.poll(() => folders.map((folder) => existsSync(join(folder, 'started')))).toEqual([true, true]);
});

test('it follows options that only a launch takes, and keeps settings off the command line', async () => {
  const { play, commands } = await warmClaude(({ step }) => (step === 0 ? call(look.toolName) : 'Hi'));
  const own = { model: 'claude-haiku-4-5', hostTools: [look], settings: { env: { A: 'a private value' } } };
  const hook = vi.fn();

  const served = [await play(own), await play({ ...own, hooks: { Stop: [{ hooks: [hook] }] } }), await play()];

  expect([served, hook.mock.calls.length]).toEqual([['cold', 'warm', 'cold'], 2]);
  expect(commands.flatMap(({ args }) => args).join()).not.toContain('a private value');
});

test("a run's variables beat the user's settings in a spare too", async () => {
  const configDir = folderWith({ 'settings.json': JSON.stringify({ env: { WHOSE: 'user' } }) });
  const script = ({ step }: { step: number }) => (step === 0 ? bash('echo $WHOSE') : 'Hi');
  const { play, model } = await warmClaude(script, { configDir, env: { WHOSE: 'run' }, allowedTools: ['Bash'] });

  expect([await play(), model.requests.at(-1)?.toolResults[0]?.text]).toEqual([
    'warm',
    expect.stringMatching(/^run\b/),
  ]);
});

test('a new session takes the spare, an old one starts when it is opened, and neither spends before its turn', async () => {
  const { claude, model, commands } = await warmClaude(() => 'Fine.');
  const resumes = () => commands.filter(({ args }) => args.includes(`--resume=${id}`)).length;
  const fresh = claude.session({ systemPrompt: 'Own' });
  const { id } = fresh;
  expect([commands[0]?.args.includes(`--session-id=${id}`), claude.session({ idleMs: 0 }).id === id]).toEqual([
    true,
    false,
  ]);
  await answerTo(fresh, 'One');
  await fresh.close();

  const opened = claude.session({ id });
  await expect.poll(resumes).toBe(1);
  await opened.contextUsage();
  expect(model.requests).toHaveLength(1);
  await answerTo(opened, 'Two');

  expect([resumes(), model.requests[1]?.prompts]).toEqual([1, ['One', 'Two']]);
  expect(commands.filter(({ args }) => args.includes(`--session-id=${id}`))).toHaveLength(1);
});

test('a session that was started ahead sees what another writer has added since', async () => {
  const { claude, model } = await warmClaude(() => 'Fine.');
  const session = claude.session();
  await session.contextUsage();
  await createClaude({ ...claude.defaults(), warm: 0 }).ask('One', { sessionId: session.id });

  await answerTo(session, 'Two');

  expect(model.requests[1]?.prompts).toEqual(['One', 'Two']);
});

test('opening a suspended session starts no process for it', async () => {
  const { claude, model, commands } = await warmClaude(() => bash('touch made'));
  const earlier = createClaude({ ...claude.defaults(), warm: 0, trace: undefined });
  const asking = earlier.session();
  asking.submit('Go');
  await stateWhen(asking, ({ status }) => status === 'awaiting_approval');
  await earlier.drain();

  await stateWhen(claude.session({ id: asking.id }), ({ pendingPermissions }) => pendingPermissions.length > 0);
  await claude.close();

  expect([commands.length, model.requests.length]).toEqual([1, 1]);
});

test('sessions that are only opened hold no more processes than warm says', () => {
  const claude = inVirtualTime(() => {
    const claude = fakeClaude([], { warm: 2 });
    for (let count = 0; count < 20; count++) at(count * 1000, () => claude.session());
    return claude;
  });

  const live = claude.processes.filter(({ startedAt, endedAt = Infinity }) => startedAt < 25_000 && endedAt > 25_000);
  expect(live).toHaveLength(2 + 2);
});

test('warm processes count toward maxProcesses, and give way to real work', async () => {
  const live: number[] = [];
  const { claude, cwd } = await realClaude(() => (live.push(clisIn(cwd).length), 'Fine.'), {
    warm: 3,
    maxProcesses: 1,
  });
  await expect.poll(() => clisIn(cwd)).toHaveLength(1);

  await claude.ask('Hi', { systemPrompt: 'Other' });

  expect(live).toEqual([1]);
});

test('a copy has its own defaults, shares the limit, and is closed with its client', async () => {
  const { claude, model } = await realClaude(() => 'Fine.');
  const copy = claude.with({ model: 'claude-haiku-4-5' });

  await copy.ask('Hi');
  await claude.with({}).close();
  await claude.ask('Hi');
  await claude.close();

  expect(model.requests.map((request) => request.model)).toEqual(['claude-haiku-4-5', 'claude-sonnet-4-6']);
  await expect(copy.ask('Hi')).rejects.toMatchObject({ code: 'aborted' });
  expect(() => createClaude().with({ warm: 1 } as never)).toThrow(/"warm"/);
});
