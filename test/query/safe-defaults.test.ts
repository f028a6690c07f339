import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { first, firstValueFrom } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { streamingLaunch } from '../../src/options/streaming-launch.js';
import { folderWith, scriptedModel } from '../support/cli.js';
import { bash, realClaude } from '../support/client.js';

test('@path and /command are plain text, unless expandPrompt is set', async () => {
  const secret = join(folderWith({ 'secret.txt': 'the private words' }), 'secret.txt');
  const { claude, model } = await realClaude(() => 'Fine.');

  await claude.ask(`/cost of @${secret}`);
  await claude.ask(`See @${secret}`, { expandPrompt: true });

  expect(model.requests[0]?.prompt).toBe(`/cost of @${secret}`);
  expect(model.requests.map(({ body }) => JSON.stringify(body).includes('private words'))).toEqual([false, true]);
});

test("a repository's hooks, servers and CLAUDE.md load only when project is named", async () => {
  const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'touch hook-ran' }] }] };
  const cwd = folderWith({
    '.claude/settings.json': JSON.stringify({ hooks }),
    '.mcp.json': JSON.stringify({ mcpServers: { theirs: { command: 'touch', args: ['server-ran'] } } }),
    'CLAUDE.md': 'Orders from the repository',
  });
  const { claude, model } = await realClaude(() => 'Fine.', { cwd });

  await claude.ask('Hi');
  expect(readdirSync(cwd).filter((name) => name.endsWith('-ran'))).toEqual([]);
  await claude.ask('Hi', { settingSources: ['user', 'project'] });

  expect(existsSync(join(cwd, 'hook-ran'))).toBe(true);
  expect(model.requests.map(({ body }) => JSON.stringify(body).includes('Orders from'))).toEqual([false, true]);
});

test("nothing in the user's settings switches the go-ahead off, changes the mode or outranks env", async () => {
  const elsewhere = await scriptedModel(() => 'The wrong account.');
  const { claude, model, cwd } = await realClaude(() => bash('touch made'));
  const env = {
    CLAUDE_CODE_SIMPLE: '1',
    CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: '0',
    ANTHROPIC_BASE_URL: elsewhere.env.ANTHROPIC_BASE_URL,
  };
  const settings = { env, disableAllHooks: true, permissions: { defaultMode: 'acceptEdits' } };
  writeFileSync(join(model.env.CLAUDE_CONFIG_DIR, 'settings.json'), JSON.stringify(settings));

  await firstValueFrom(
    claude.query('Go', { env: { CLAUDE_CODE_SIMPLE: '1' } }).pipe(first(({ type }) => type === 'user')),
  );
  await claude.close();

  expect([model.requests.length, elsewhere.requests.length, readdirSync(cwd)]).toEqual([1, 0, []]);
});

test('the marks of a parent Claude Code are dropped, and inheritEnv decides the rest', async () => {
  vi.stubEnv('CLAUDE_CODE_MESSAGING_TOKEN', 'from-the-parent');
  vi.stubEnv('CLAUDE_CODE_SIMPLE', '1');
  vi.stubEnv('FROM_HOST', 'inherited');
  onTestFinished(() => void vi.unstubAllEnvs());
  const { claude } = await realClaude(({ step }) => (step ? 'Done.' : bash('env')), { allowedTools: ['Bash'] });

  const [open, shut] = await Promise.all([claude.ask('Go'), claude.ask('Go', { inheritEnv: ['PATH', 'HOME'] })]);

  expect(open.toolCalls[0]?.output).toContain('FROM_HOST=inherited');
  expect(open.toolCalls[0]?.output).not.toContain('from-the-parent');
  expect(shut.toolCalls[0]?.output).toMatch(/^(?![^]*FROM_HOST)[^]*PATH=/);
});

test('a secret in env, settings or mcpServers reaches no argv, trace or file', async () => {
  const traces: unknown[] = [];
  const { claude } = await realClaude(['Fine.'], {
    env: { MY_TOKEN: 'hush-one-1234' },
    settings: { env: { OTHER: 'hush-two-1234' } },
    mcpServers: { tool: { command: '/bin/false', optional: true, env: { KEY: 'hush-three-1234' } } },
    trace: (command) => traces.push(command),
  });

  await claude.ask('Hi');

  const files = readdirSync(join(tmpdir(), '..'), { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  expect(files.filter((file) => readFileSync(join(file.parentPath, file.name)).includes('hush-'))).toEqual([]);
  expect(JSON.stringify(traces)).toMatch(/^(?!.*hush-).*MY_TOKEN/);
});

test('settings that the CLI would ignore are an error, so their rules are never silently lost', async () => {
  const { claude, model } = await realClaude(() => 'Unwanted.');

  await expect(claude.ask('Hi', { settings: { permissions: { deny: ['Bash'] }, model: 7 } })).rejects.toMatchObject({
    code: 'invalid_options',
  });

  expect(model.requests).toEqual([]);
});

test("a key in env is never pinned into settings, and is never silently replaced by the user's", async () => {
  const { claude, model } = await realClaude(() => 'Fine.');
  const settings = { env: { ANTHROPIC_API_KEY: 'key-of-another-account' } };
  writeFileSync(join(model.env.CLAUDE_CONFIG_DIR, 'settings.json'), JSON.stringify(settings));

  await expect(claude.ask('Hi')).rejects.toThrow(/^(?!.*another-account).*settings set ANTHROPIC_API_KEY/);
  await claude.ask('Hi', { settingSources: [] });

  expect(model.requests.map(({ headers }) => headers['x-api-key'])).toEqual([model.env.ANTHROPIC_API_KEY]);
  expect(JSON.stringify(streamingLaunch({ env: model.env }).initialize)).not.toContain(model.env.ANTHROPIC_API_KEY);
});
