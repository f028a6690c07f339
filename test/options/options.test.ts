import { join } from 'node:path';
import { createBudget, createClaude, defineTool, mcpToolPattern, parseToolPattern, toolPattern } from 'rxclaude';
import { afterEach, expect, test, vi } from 'vitest';
import * as z from 'zod';
import { resolveOptions } from '../../src/options/resolve.js';
import { streamingLaunch } from '../../src/options/streaming-launch.js';
import { folderWith } from '../support/cli.js';

afterEach(() => void vi.unstubAllEnvs());

const ID = '00000000-0000-4000-8000-000000000000';
const merged = (client: object, query: object) => resolveOptions(resolveOptions({}, client, 'client'), query, 'query');
const launch = (query: object, client = {}): any => streamingLaunch(merged(client, query));

test.for([
  [{ modle: 'sonnet' }, /Unknown option "modle"/],
  [{ effort: 'great' }, /"effort" must be "low"/],
  [{ maxTurns: 0 }, /"maxTurns"/],
  [{ maxBudgetUsd: NaN }, /"maxBudgetUsd"/],
  [{ timeoutMs: 2 ** 31 }, /"timeoutMs"/],
  [{ model: 'a\0b' }, /"model"/],
  [{ env: { PORT: 80 } }, /"env"/],
  [{ budget: 5 }, /"budget" must be a Budget/],
  [{ retry: { cuont: 3 } }, /"cuont"/],
  [{ hooks: { PreTooluse: [] } }, /"hooks"/],
  [{ hooks: { PreToolUse: [{ matcher: 'Bash(', hooks: [] }] } }, /matcher "Bash\(" is not a regular expression/],
  [{ hooks: { SessionStart: [{ hooks: [] }] } }, /SessionStart.*matcher "clear" or "compact"/],
  [{ hooks: { SessionEnd: [{ matcher: 'other', hooks: [] }] } }, /SessionEnd.*matcher "clear"/],
  [{ allowedTools: ['Bash('] }, /unbalanced/],
  [{ mcpServers: { remote: { url: 'http://localhost' } } }, /"mcpServers"/],
  [{ mcpConfig: ['{"mcpServers":{}}'] }, /"mcpConfig"/],
  [{ tools: ['Read', 'Nope'] }, /"Nope", which is no built-in tool/],
  [{ disallowedTools: ['bash(rm *)'] }, /no tool "bash". Write "Bash"/],
  [{ settings: { permissions: { denied: ['Bash'] } } }, /no list "denied"/],
  [{ settings: { permissions: { deny: ['Bash(rm *'] } } }, /unbalanced/],
  [{ sandbox: { filesystem: { denyRead: ['./secrets'] } } }, /must be absolute/],
  [{ sandbox: { enable: true } }, /"sandbox" has no key "enable"/],
  [{ settings: { sandbox: { enable: true } } }, /"sandbox" has no key "enable"/],
  [{ thinking: { type: 'enabled', budget_tokens: 2000 } }, /"thinking" must be/],
  [{ thinking: { type: 'adaptive', budgetTokens: 2000 } }, /needs the type "enabled"/],
  [{ safeMode: true, mcpServers: { db: { command: 'db' } } }, /"safeMode" would drop "mcpServers"/],
  [{ agentProgressSummaries: true, budget: createBudget() }, /"budget" cannot hold back/],
  [{ resume: ID, resumeDropsTurn: ID }, /needs "resumeSessionAt"/],
  [{ args: ['--managed-settings={}'] }, /--managed-settings/],
  [{ warm: 1 }, /"warm" is for a client/],
  [{ resume: ID, continue: true }, /"resume" and "continue"/],
  [{ forkSession: true }, /"forkSession" needs/],
  [{ resume: ID, sessionId: ID }, /needs "forkSession"/],
  [{ tmux: true }, /"tmux" needs "worktree"/],
  [{ tmux: true, worktree: true }, /"tmux" needs a terminal/],
  [{ args: ['--bare'] }, /--bare/],
  [{ args: ['--model=opus'] }, /Use the option "model"/],
  [{ args: ['a prompt'] }, /must be written as --flag/],
  [{ sealed: true, tools: ['Bash'] }, /"tools" would loosen "sealed"/],
  [{ schema: z.object({ when: z.date() }) }, /"schema" option cannot be written/],
  [{ settings: '/no/such/settings.json' }, /no\/such\/settings.json/],
] as const)('%j is refused before anything starts', async ([options, message]) => {
  const spawn = vi.fn();

  await expect(createClaude({ spawn }).ask('Hi', options as never)).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringMatching(message),
  });
  expect(spawn).not.toHaveBeenCalled();
});

test.for([
  [''],
  [' \n'],
  [[]],
  [
    [
      { type: 'text', text: ' ' },
      { type: 'text', text: '' },
    ],
  ],
  [[{ type: 'tool_use' }]],
  [[{ role: 'system', content: 'x' }]],
  [undefined],
])('the prompt %j is refused', async ([prompt]) => {
  await expect(createClaude({ spawn: vi.fn() }).ask(prompt as never)).rejects.toMatchObject({
    code: 'invalid_options',
  });
});

test('a prompt that cannot be written as JSON is refused', async () => {
  const block = { type: 'text', text: 'Hi', rowId: 1n } as const;

  await expect(createClaude({ spawn: vi.fn() }).ask([block])).rejects.toMatchObject({ code: 'invalid_options' });
});

test('the nearer value wins, but guards only tighten', () => {
  const [outer, inner] = [createBudget(), createBudget()];
  const [first, second] = [{ hooks: [() => {}] }, { hooks: [() => {}] }];
  const client = {
    model: 'opus',
    env: { A: '1', B: '1' },
    budget: outer,
    disallowedTools: ['Bash'],
    hooks: { Stop: [first] },
  };
  const query = { model: 'haiku', env: { B: '2' }, budget: inner, disallowedTools: [], hooks: { Stop: [second] } };

  expect(merged(client, query)).toMatchObject({
    model: 'haiku',
    env: { A: '1', B: '2' },
    budget: [outer, inner],
    disallowedTools: ['Bash'],
    hooks: { Stop: [first, second] },
  });
  expect(merged({ model: 'opus' }, { model: undefined }).model).toBe('opus');
  expect(() => merged({ sealed: true }, { sealed: false })).toThrow(/loosen/);
  expect(launch({ sealed: true }, { tools: ['Bash'], cwd: '/' }).command).toMatchObject({
    args: expect.arrayContaining(['--tools=', '--setting-sources=', '--safe-mode', '--permission-mode=dontAsk']),
    scratchCwd: true,
  });
});

test.for([
  { permissionMode: 'bypassPermissions' },
  { allowDangerouslySkipPermissions: true },
  { args: ['--dangerously-skip-permissions'] },
  { settings: { permissions: { defaultMode: 'bypassPermissions' } } },
  { agents: { helper: { description: 'd', prompt: 'p', permissionMode: 'bypassPermissions' } } },
])('%j needs RXCLAUDE_ALLOW_BYPASS=1 in the host', (options) => {
  vi.stubEnv('RXCLAUDE_ALLOW_BYPASS', 'true');
  expect(() => launch({ ...options, env: { RXCLAUDE_ALLOW_BYPASS: '1' } })).toThrow(/RXCLAUDE_ALLOW_BYPASS=1/);
  vi.stubEnv('RXCLAUDE_ALLOW_BYPASS', '1');
  expect(() => launch(options)).not.toThrow();
});

test('a value that looks like a flag stays a value', () => {
  expect(launch({ model: '--bare', additionalDirectories: ['-x', 'a b'] }).command.args).toEqual(
    expect.arrayContaining(['--model=--bare', '--add-dir=-x', '--add-dir=a b']),
  );
});

test.for([
  ['a BOM and CRLF', '\uFEFF{\r\n"model": "opus"\r\n}\r\n'],
  ['UTF-16', Buffer.from('\uFEFF{"model": "opus"}', 'utf16le')],
] as const)('a settings file with %s is read', ([, content]) => {
  const settings = join(folderWith({ 'settings.json': content }), 'settings.json');
  expect(launch({ settings }).initialize.settings.model).toBe('opus');
});

test('a settings file with a comment is refused, without quoting it', () => {
  const settings = join(folderWith({ 's.json': '{"key": "hush" // mine\n}' }), 's.json');
  expect(() => launch({ settings })).toThrow(/^(?!.*hush).*comment/);
});

test('a recursive schema whose root is no object still refers to itself', () => {
  const tree: z.ZodType = z.array(z.lazy(() => tree));
  expect(JSON.stringify(launch({ schema: tree }).initialize.jsonSchema)).toContain('"$ref":"#/properties/value"');
});

test('tool patterns are built and parsed', () => {
  expect([toolPattern('Bash', 'git *'), mcpToolPattern('db'), mcpToolPattern('db', '*')]).toEqual([
    'Bash(git *)',
    'mcp__db',
    'mcp__db__*',
  ]);
  expect(parseToolPattern('Bash(echo (a), b)')).toEqual({ toolName: 'Bash', ruleContent: 'echo (a), b' });
  for (const bad of ['', '(x)', 'Bash(', 'Bash)', 'Bash()', 'Bash(a\nb)', 'Read,Bash', 'Bash(a) Read(b)']) {
    expect(() => parseToolPattern(bad), bad).toThrow(/tool pattern/);
  }
});

test('defineTool names what is wrong with a definition', () => {
  const tool = { name: 'ok', description: '', input: z.object({}), run: () => '' };
  const bare = { '~standard': { version: 1 as const, vendor: 'bare', validate: (value: unknown) => ({ value }) } };

  expect(() => defineTool({ ...tool, name: 'two words' })).toThrow(/name/);
  expect(() => defineTool({ ...tool, input: z.string() })).toThrow(/must be an object/);
  expect(() => defineTool({ ...tool, input: bare })).toThrow(/Give "jsonSchema"/);
  expect(defineTool({ ...tool, input: bare, jsonSchema: { type: 'object' } }).toolName).toBe('mcp__host__ok');
});

test('sandbox is laid over the sandbox of settings', () => {
  const settings = { sandbox: { failIfUnavailable: false, allowUnsandboxedCommands: true } };

  expect(launch({ settings, sandbox: { enabled: true } }).initialize.settings.sandbox).toEqual({
    ...settings.sandbox,
    enabled: true,
  });
});
