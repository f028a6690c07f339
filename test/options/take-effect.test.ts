import { join } from 'node:path';
import { defineTool, slash, type QueryOptions } from 'rxclaude';
import { afterEach, expect, test, vi } from 'vitest';
import * as z from 'zod';
import { checkBuiltInTool } from '../../src/options/built-in-tools.js';
import { streamingLaunch } from '../../src/options/streaming-launch.js';
import { environmentOf } from '../../src/process/environment.js';
import { folderWith } from '../support/cli.js';
import { all, bash, outcomeOf, realClaude } from '../support/client.js';

afterEach(() => void vi.unstubAllEnvs());

const MANIFEST = { '.claude-plugin/plugin.json': '{"name":"kit"}' };
const EXIT = { type: 'command', command: 'exit 2' };
const plugin = (path: string) => ({ plugins: [{ type: 'local' as const, path }] });
const agent = (fields: object) => ({ agents: { a: { description: 'd', prompt: 'p', ...fields } } });
const skill = (name: string) => `---\nname: ${name}\ndescription: The ${name} skill\n---\nDo it.`;

const SERVER = `
const results = {
  initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } },
  'tools/list': { tools: [{ name: 'ping', inputSchema: { type: 'object' } }] },
};
setTimeout(() => require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: results[method] ?? {} }));
}), Number(process.argv[1]));`;
const server = (delayMs: number) => ({ command: 'node', args: ['-e', SERVER, String(delayMs)] });
const pluginWith = (mcpServers: object) =>
  plugin(folderWith({ ...MANIFEST, '.mcp.json': JSON.stringify({ mcpServers }) }));
const mcpConfig = (mcpServers: object) => ({
  mcpConfig: [join(folderWith({ file: JSON.stringify({ mcpServers }) }), 'file')],
});

test.for<[string, () => QueryOptions]>([
  ['no agent "no-such-agent"', () => ({ agent: 'no-such-agent' })],
  ['ignore the agent "a"', () => ({ agents: { a: { description: 'd', prompt: 'p', tools: 'Read' as never } } })],
  [
    'the settings forbid it',
    () => ({ mcpServers: { a: server(0) }, settings: { deniedMcpServers: [{ serverName: 'a' }] } }),
  ],
  ['in a git repository', () => ({ worktree: true })],
  ['no agent "nobody"', () => ({ settings: { agent: 'nobody' } })],
  ['no output style "florid"', () => ({ settings: { outputStyle: 'florid' } })],
  [
    '"disableAllHooks"',
    () => ({
      settings: { hooks: { Stop: [{ hooks: [EXIT] }] } },
      settingSources: ['project'],
      cwd: folderWith({ '.claude/settings.json': '{ "disableAllHooks": true }' }),
    }),
  ],
  ['no skill "no-such-skill"', () => ({ skills: ['no-such-skill'] })],
  ['plugin no-such-plugin did not load', () => plugin('no-such-plugin')],
  ['did not load, or not whole', () => plugin(folderWith({ ...MANIFEST, 'hooks/hooks.json': '{' }))],
  ['"broken" did not connect', () => ({ mcpServers: { broken: { command: 'node', args: ['-e', ''] } } })],
  ['"typo" did not connect', () => mcpConfig({ typo: { type: 'STDIO', command: 'true' } })],
  ['no-such-config.json', () => ({ mcpConfig: ['no-such-config.json'] })],
  ['folder no-such-folder', () => ({ additionalDirectories: [folderWith(), '.', 'no-such-folder'] })],
  ['"sandbox.filesystem.denyRaed"', () => ({ sandbox: { filesystem: { denyRaed: ['private'] } } })],
  ['"default" beside other names', () => ({ tools: ['default', 'Grep'] })],
  ['Write "Edit(a/**)"', () => ({ disallowedTools: ['Write(a/**)'] })],
  ['Write "Read(a/**)"', () => ({ settings: { permissions: { ask: ['Grep(a/**)'] } } })],
  ['Write "WebFetch(domain:', () => ({ disallowedTools: ['WebFetch(https://a.test)'] })],
  ['Write "Bash"', () => ({ agents: { a: { description: 'd', prompt: 'p', disallowedTools: ['bash'] } } })],
  ['no key "disalowedTools"', () => agent({ disalowedTools: ['Bash'] })],
  ['"Lookup", which is no built-in tool', () => agent({ tools: ['Read, Lookup'] })],
  ['no tool "Wrte". Write "Write"', () => agent({ disallowedTools: ['Wrte'] })],
  ['no tool "Bsah". Write "Bash"', () => ({ disallowedTools: ['Bsah(rm *)'] })],
  ['"Bash(git *)" as all of Bash', () => agent({ tools: ['Bash(git *)'] })],
  ['"Read(a/**)" as all of Read', () => agent({ disallowedTools: ['Read(a/**)'] })],
  ['no skill "no-such-preload"', () => agent({ skills: ['no-such-preload'] })],
  ['"plugin:kit:broken" did not connect', () => pluginWith({ broken: { command: 'node', args: ['-e', ''] } })],
  ['no key "permission"', () => ({ settings: { permission: { deny: ['Bash'] } } })],
  ['ignore the rule "WebSearch(*a*)"', () => ({ settings: { permissions: { deny: ['Task', 'WebSearch(*a*)'] } } })],
  ['ignore a hook for "PreTooluse"', () => ({ settings: { hooks: { PreTooluse: [{ hooks: [EXIT] }] } } })],
  ['ignore a hook for "Stop"', () => ({ settings: { hooks: { Stop: [{ hooks: [EXIT, { type: 'comand' }] }] } } })],
])('what the CLI would pass over is refused unpaid: %s', async ([words, options]) => {
  const { claude, model } = await realClaude(['Hi']);

  await expect(claude.ask('Hi', options())).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringContaining(words),
  });
  expect(model.requests).toEqual([]);
});

test('the first request has the tools of slow servers, and goes without an optional one that fails', async () => {
  const cwd = folderWith({ '.mcp.json': JSON.stringify({ mcpServers: { project: server(4000) } }) });
  const mcpServers = { own: server(300), broken: { command: 'no-such-program', optional: true } };
  const { claude, model } = await realClaude(['Hi'], { cwd, env: { ENABLE_TOOL_SEARCH: 'false' } });
  await claude.ask('Hi', { mcpServers, ...mcpConfig({ filed: server(200) }), settingSources: ['project'] });

  expect(model.requests[0]!.tools).toEqual(
    expect.arrayContaining(['mcp__own__ping', 'mcp__filed__ping', 'mcp__project__ping']),
  );
});

test('options reach the request', async () => {
  const kit = folderWith({ ...MANIFEST, 'agents/critic.md': '---\nname: critic\ndescription: d\n---\nBe harsh.' });
  const root = folderWith({
    '.claude/skills/used/SKILL.md': skill('used'),
    '.claude/skills/left/SKILL.md': skill('left'),
  });
  const { claude, model } = await realClaude(() => 'Hi', { env: { ENABLE_TOOL_SEARCH: 'false' } });
  await claude.ask('Hi', {
    thinking: { type: 'adaptive', display: 'summarized' },
    taskBudget: { total: 50_000 },
    betas: ['tomorrow-2030-01-01'],
    permissionMode: 'plan',
    planModeInstructions: 'Plan in verse.',
    toolConfig: { askUserQuestion: { previewFormat: 'html' } },
    settingSources: ['project'],
    projectConfigRoot: root,
    skills: ['used'],
  });
  await claude.ask('Hi', { ...plugin(join(kit, '.')), agent: 'critic' });

  const [{ body, headers, tools }, asCritic] = model.requests as [any, any];
  expect(body).toMatchObject({
    thinking: { display: 'summarized' },
    output_config: { task_budget: { total: 50_000 } },
  });
  expect(headers['anthropic-beta']).toContain('tomorrow-2030-01-01');
  expect(JSON.stringify(body.tools.find(({ name }: any) => name === 'AskUserQuestion'))).toContain('HTML');
  expect(
    JSON.stringify(body)
      .match(/Plan in verse|The (used|left) skill/g)
      ?.sort(),
  ).toEqual(['Plan in verse', 'The used skill']);
  expect(asCritic.system).toContain('Be harsh.');
  for (const name of tools) checkBuiltInTool(name);
});

test('a host tool keeps a long description, and the values that JSON has no word for', async () => {
  const description = `${'Long. '.repeat(1000)}The end.`;
  const run = () => ({ id: 2n ** 64n, tags: new Set(['a']), stock: new Map([['b', 1]]), last: new Error('Late') });
  const rows = defineTool({ name: 'rows', description, input: z.object({}), run });
  const { claude, model } = await realClaude([{ tools: [{ name: rows.toolName, input: {} }] }, 'Done']);
  // A rule that does nothing is harmless beside the one that does its work.
  await claude.ask('Go', { hostTools: [rows], disallowedTools: ['Write(a)', 'Edit(a)'] });

  expect(model.requests[1]!.toolResults[0]!.text).toContain(
    '{"id":"18446744073709551616","tags":["a"],"stock":[["b",1]],"last":"Error: Late"}',
  );
  expect(JSON.stringify(model.requests[0]!.body).includes(description)).toBe(true);
});

test('toolAliases sends a call to another tool, and resumeDropsTurn guards what a resume drops', async () => {
  const shell = defineTool({ name: 'shell', description: '', input: z.object({}), run: () => 'From the host' });
  const { claude, model } = await realClaude([bash('true'), 'Done']);
  const events = await all(claude.query('Go', { hostTools: [shell], toolAliases: { Bash: shell.toolName } }));
  const { uuid, session_id } = events.find((event) => event.type === 'assistant')!;

  expect(model.requests[1]!.toolResults[0]!.text).toContain('From the host');
  await expect(
    claude.ask('Again', { resume: session_id, resumeSessionAt: uuid, resumeDropsTurn: crypto.randomUUID() }),
  ).rejects.toMatchObject({ code: 'invalid_options', message: expect.stringContaining('Resume rejected') });
});

test("a sealed run keeps the host's proxy and certificates, and not its key", () => {
  const network = { HTTPS_PROXY: 'http://127.0.0.1:1', no_proxy: 'localhost', NODE_EXTRA_CA_CERTS: '/ca.pem' };
  for (const [name, value] of Object.entries({ ...network, ANTHROPIC_API_KEY: 'key' })) vi.stubEnv(name, value);
  const env = environmentOf(streamingLaunch({ sealed: true }).command);

  expect(env).toMatchObject(network);
  expect(env).not.toHaveProperty('ANTHROPIC_API_KEY');
});

test("effort, setEffort and autoMemory beat the user's settings", async () => {
  const settings = { env: { CLAUDE_CODE_EFFORT_LEVEL: 'high' }, autoMemoryEnabled: false };
  const { claude, model } = await realClaude(() => 'Hi', {
    configDir: folderWith({ 'settings.json': JSON.stringify(settings) }),
  });
  const session = claude.session();

  await claude.ask('Go', { effort: 'low', autoMemory: true });
  await all(session.send('Go'));
  await session.setEffort('medium');
  await all(session.send('Go'));

  expect(model.requests.map(({ body }) => body.output_config)).toMatchObject(
    ['low', 'high', 'medium'].map((effort) => ({ effort })),
  );
  expect(JSON.stringify(model.requests[0]?.body)).toContain('MEMORY.md');
});

test('skills takes one that only the model may call', async () => {
  const configDir = folderWith({
    'skills/style/SKILL.md': '---\ndescription: House style\nuser-invocable: false\n---\nUse it',
  });
  const { claude, model } = await realClaude(['Hi'], { configDir });

  await claude.ask('Go', { skills: ['style'] });

  expect(JSON.stringify(model.requests[0]?.body)).toContain('House style');
});

test("a plugin's slow server is waited for, and a broken one can be left out", async () => {
  const { claude, model } = await realClaude(['Hi'], { env: { ENABLE_TOOL_SEARCH: 'false' } });
  await claude.ask('Hi', {
    ...pluginWith({ slow: server(300), broken: { command: 'no-such-program' } }),
    settings: { deniedMcpServers: [{ serverName: 'plugin:kit:broken' }] },
  });

  expect(model.requests[0]!.tools).toContain('mcp__plugin_kit_slow__ping');
});

test.for<QueryOptions>([{ disableSlashCommands: true }, { safeMode: true }])(
  "a run with %o leaves behind the skills of its client's agents",
  async (options) => {
    const configDir = folderWith({ 'skills/style/SKILL.md': skill('style') });
    const { claude } = await realClaude(['Hello.'], { configDir, ...agent({ skills: ['style'] }) });

    expect((await claude.ask('Hi', options)).text).toBe('Hello.');
  },
);

test("an agent takes the CLI's ways to name tools, a skill that only the model may call, and the official keys", async () => {
  const configDir = folderWith({ 'skills/style/SKILL.md': '---\ndescription: d\nuser-invocable: false\n---\nRhyme.' });
  const call = { description: 'd', prompt: 'Look', subagent_type: 'a', run_in_background: false };
  const { claude, model } = await realClaude([{ tools: [{ name: 'Agent', input: call }] }, 'Seen', 'Done'], {
    configDir,
  });
  const tools = ['Read, Grep', 'Agent(Explore, Plan)', 'mcp__db__*'];
  await claude.ask(
    'Go',
    agent({ tools, disallowedTools: ['Tomorrow', 'LS', 'Task*'], skills: ['style'], omitClaudeMd: true }),
  );

  expect([...model.requests[1]!.tools].sort()).toEqual(['Agent', 'Grep', 'Read']);
  expect(JSON.stringify(model.requests[1]!.body)).toContain('Rhyme.');
});

test('a built-in command that the CLI turns down in words alone fails', async () => {
  const cwd = folderWith({ '.claude/skills/apart/SKILL.md': '---\ndescription: d\ncontext: fork\n---\nDo it' });
  const { claude } = await realClaude(() => 'Unknown option: a model may say so too.', { cwd });
  const session = claude.session({ settingSources: ['project'] });
  const refused = [
    ...['effort', 'autocompact', 'color', 'config', 'output-style', 'fast', 'mcp'].map((name) => `${name} nonsense`),
    ...['mcp reconnect nobody', 'fast on', 'focus on', 'output-style concise'],
  ];
  const taken = ['effort med', 'effort', 'autocompact 200k', 'color red', 'fast off', 'mcp', 'apart'];
  const ends: Record<string, string | undefined> = {};
  for (const line of [...refused, ...taken]) ends[line] = (await outcomeOf(session.send(slash(line)))).error?.code;

  expect(ends).toEqual(Object.fromEntries(refused.map((line) => [line, 'command_failed'])));
});
