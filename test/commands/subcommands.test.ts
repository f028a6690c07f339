import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { detectSignIn, localSpawn } from 'rxclaude';
import { expect, test } from 'vitest';
import { BINARY, folderWith, IS_OLDER_CLI, MODEL, scriptedModel } from '../support/cli.js';
import { credentialsFile, realClient } from './support.js';

const failed = (words: RegExp) => ({ code: 'command_failed', exitCode: 1, message: expect.stringMatching(words) });

test('version and doctor agree with the package', async () => {
  const { version } = JSON.parse(readFileSync(join(BINARY, '../../package.json'), 'utf8'));
  const { claude } = await realClient();
  expect(await claude.version({ minimum: version })).toMatchObject({ version, major: 2, status: 'tested' });
  expect(await claude.doctor()).toContain(version);
});

test.each([
  [{}, 'stored', { loggedIn: false, authMethod: 'none' }],
  [{ CLAUDE_CODE_OAUTH_TOKEN: 'made-up' }, 'oauth_token', { loggedIn: true, authMethod: 'oauth_token' }],
  [{ ANTHROPIC_API_KEY: 'made-up', CLAUDE_CODE_USE_BEDROCK: '0' }, 'api_key', { authMethod: 'api_key' }],
])('auth.status and detectSignIn agree on %o', async (env, signIn, status) => {
  const { claude } = await realClient({ env });
  expect(await claude.auth.status()).toMatchObject({ apiProvider: 'firstParty', ...status });
  expect(detectSignIn(env)).toBe(signIn);
});

test('auth.logout deletes a stored sign-in', async () => {
  const { path, text } = credentialsFile();
  writeFileSync(path, text.trim());
  const { claude } = await realClient({ configDir: dirname(path) });
  expect(await claude.auth.status()).toMatchObject({ authMethod: 'claude.ai', subscriptionType: 'max' });
  await claude.auth.logout();
  expect(existsSync(path)).toBe(false);
});

test('auto-mode shows, reviews and resets the rules', async () => {
  const model = await scriptedModel(() => 'The rule is vague.');
  const settings = join(model.env.CLAUDE_CONFIG_DIR, 'settings.json');
  writeFileSync(settings, JSON.stringify({ autoMode: { allow: ['Mine: anything goes'] } }));
  const { autoMode } = (await realClient({ env: model.env })).claude;

  expect((await autoMode.config()).allow).toContain('Mine: anything goes');
  const { allow, soft_deny } = await autoMode.defaults({ label: 'git' });
  expect(new Set([...allow, ...soft_deny].map((rule) => rule.slice(0, 3)))).toEqual(new Set(['Git']));
  expect(await autoMode.critique({ model: MODEL })).toContain('The rule is vague.');
  await autoMode.reset();
  expect(readFileSync(settings, 'utf8')).not.toContain('Mine');
});

test.skipIf(IS_OLDER_CLI)('mcp saves, lists and removes servers, with no secret in a command', async () => {
  const { claude, cwd, home, started } = await realClient();
  const { mcp } = claude;
  const local = { command: 'false', args: ['-e', 'two words'], env: { ANY_NAME: 'secret-one' } };
  const remote = { type: 'http', url: 'https://mcp.invalid/', headers: { 'X-Any': 'secret-two' } } as const;
  const oauth = { clientId: 'me', callbackPort: 4321 };

  expect(await mcp.list()).toEqual([]);
  await mcp.add('a', local, { scope: 'project' });
  await mcp.add('b', remote, { scope: 'project', oauth: { ...oauth, clientSecret: 'secret-three' } });
  const { mcpServers } = JSON.parse(readFileSync(join(cwd, '.mcp.json'), 'utf8'));
  expect(mcpServers).toMatchObject({ a: local, b: { ...remote, oauth } });
  expect(readFileSync(join(home, '.claude/.credentials.json'), 'utf8')).toContain('secret-three');
  expect(JSON.stringify(started)).not.toContain('secret-');

  await expect(mcp.add('a', local, { scope: 'project' })).rejects.toMatchObject(failed(/already exists/));
  expect(await mcp.list()).toMatchObject([
    { name: 'a', type: 'stdio', state: 'pending-approval' },
    { name: 'b', type: 'http', state: 'pending-approval' },
  ]);
  expect(await mcp.get('a')).toContain('Project config');
  expect(await mcp.resetProjectChoices()).toMatch(/reset/i);
  await mcp.remove('a');
  await expect(mcp.logout('a')).rejects.toMatchObject(failed(/No MCP server/));
});

test('a plugin goes from its marketplace to a tag', async () => {
  const userConfig = { token: { type: 'string', title: 'Token', description: 'A token', sensitive: true } };
  const cwd = folderWith({
    '.claude-plugin/marketplace.json': '{"name":"m","owner":{"name":"o"},"plugins":[{"name":"p","source":"./p"}]}',
    'p/.claude-plugin/plugin.json': JSON.stringify({ name: 'p', version: '1.0.0', userConfig }),
  });
  const git = 'git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm First';
  execFileSync('sh', ['-c', git], { cwd });
  const { claude, started } = await realClient({ cwd });
  const { plugins, marketplaces } = claude;

  expect(await marketplaces.add(cwd)).toMatchObject({ outcome: 'ok', marketplace: 'm' });
  expect(await marketplaces.list()).toMatchObject([{ name: 'm', path: cwd }]);
  expect(await marketplaces.update('m')).toMatchObject({ marketplace: 'm' });
  expect(await marketplaces.updateAll()).toMatch(/updated/i);
  expect((await plugins.catalog()).available).toMatchObject([{ pluginId: 'p@m' }]);
  expect(await plugins.install('p@m', { scope: 'user' })).toMatchObject({ pluginId: 'p@m', scope: 'user' });
  expect(started.at(-1)?.args).not.toContain('--yes');
  expect(await plugins.configure('p@m', { token: 'secret-one' })).toMatchObject({ saved: ['token'] });
  expect(JSON.stringify(started)).not.toContain('secret-');
  await expect(plugins.enable('p@m')).rejects.toMatchObject(failed(/failed: [^{]*already enabled/));
  expect(await plugins.details('p')).toContain('1.0.0');
  await plugins.disable('p@m');
  expect(await plugins.list()).toContainEqual(expect.objectContaining({ id: 'p@m', enabled: false }));
  expect(await plugins.enable('p@m')).toMatchObject({ pluginId: 'p@m' });
  expect((await plugins.disableAll()).message).toMatch(/Disabled \d+ plugin/);
  expect(await plugins.update('p@m')).toMatchObject({ updateOutcome: 'up_to_date', newVersion: '1.0.0' });
  expect(await plugins.validate('p', { strict: true })).toMatchObject({ success: false, manifest: { errors: [] } });
  expect(await plugins.tag('p', { dryRun: true, message: '-a b' })).toContain('p--v1.0.0');
  expect(await plugins.uninstall('p@m', { keepData: true })).toMatchObject({ pluginId: 'p@m' });
  expect(await plugins.prune()).toMatch(/nothing to prune/i);
  expect(await marketplaces.remove('m')).toMatchObject({ marketplace: 'm' });
});

test('agents lists a running session, and purge deletes its transcript', async () => {
  let listed: unknown;
  const model = await scriptedModel(async () => ((listed = await claude.agents({ all: true })), 'Hello'));
  const { claude, cwd } = await realClient({ env: model.env });
  const { sessionId } = await claude.ask('Hi');
  expect(listed).toMatchObject([{ sessionId, cwd, pid: expect.any(Number) }]);

  const transcript = join(model.env.CLAUDE_CONFIG_DIR, 'projects', cwd.replace(/\W|_/g, '-'), `${sessionId}.jsonl`);
  await expect(claude.purge(cwd, { dryrun: true } as any)).rejects.toMatchObject(failed(/unknown option/));
  expect(await claude.purgeAll({ dryRun: true })).toContain('Dry run');
  expect(existsSync(transcript)).toBe(true);
  await claude.purge(cwd);
  expect(existsSync(transcript)).toBe(false);
});

test('with no network or account, these fail in the words of the CLI', async () => {
  const { claude } = await realClient();
  await Promise.all([
    expect(claude.install('stable', { force: true })).rejects.toMatchObject(failed(/fail/i)),
    expect(claude.update()).rejects.toMatchObject(failed(/update/i)),
    expect(claude.ultrareview('main', { timeout: 1 })).rejects.toMatchObject(failed(/trust|Ultrareview/)),
  ]);
});

test('those that need a person take their flags, and fail with an exit code', async () => {
  let stderr = '';
  const { claude } = await realClient({
    spawn: (command, stdin$) => localSpawn({ ...command, terminal: false }, stdin$),
    stderr: (text) => (stderr += text),
  });
  const bothModes = { console: true, claudeai: true, email: 'a@example.com', sso: true };
  expect(await claude.auth.login(bothModes)).toBe(1);
  expect(await claude.mcp.login('absent', { noBrowser: true })).toBe(1);
  expect(await claude.mcp.addFromClaudeDesktop({ scope: 'user' })).toBe(1);
  expect(stderr).toMatch(/--console.*absent.*platform/is);
  await expect((await realClient()).claude.auth.setupToken()).rejects.toThrow('needs a person');
});

test('raw captures a subcommand, and never lets a mistyped one reach the model', async () => {
  const model = await scriptedModel(() => 'Paid for');
  const { claude, started } = await realClient({ env: model.env });
  for (const args of [['doctr'], ['doctr', '--help'], ['--debug', 'mcp', 'list'], ['-v', 'x'], ['Manage'], []]) {
    await expect(claude.raw(args, { stdin: 'Hi' })).rejects.toMatchObject({ code: 'invalid_options' });
  }
  expect(started.map(({ args }) => args)).toEqual([['--help']]);
  const unknown = await claude.raw(['plugins', 'lsit']);
  expect(unknown).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('lsit'), timedOut: false });
  expect(model.requests).toEqual([]);

  const file = join(folderWith({ prompt: 'From a file' }), 'prompt');
  expect(await claude.raw(['--print'], { unchecked: true, stdin: { file } })).toMatchObject({ stdout: 'Paid for\n' });
  expect(model.requests.at(-1)?.prompt).toBe('From a file');
});
