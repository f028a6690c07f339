// What the real CLI cannot be made to show offline: the calls that need a person, and odd output.
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createBudget, createClaude, type Claude } from 'rxclaude';
import { afterEach, expect, test, vi } from 'vitest';
import { folderWith } from '../support/cli.js';
import { fakeClient } from './support.js';

afterEach(() => void (vi.unstubAllEnvs(), vi.restoreAllMocks()));

test.each<[string, (claude: Claude) => Promise<number>]>([
  ['auth login --console --email=a@b.c --sso', (c) => c.auth.login({ console: true, email: 'a@b.c', sso: true })],
  ['setup-token', (c) => c.auth.setupToken()],
  ['mcp login a --no-browser', (c) => c.mcp.login('a', { noBrowser: true })],
  ['mcp add-from-claude-desktop --scope=user', (c) => c.mcp.addFromClaudeDesktop({ scope: 'user' })],
  ['mcp serve --verbose', (c) => c.mcp.serve({ debug: false, verbose: true })],
])('%s gets the terminal and gives its exit code', async (argv, call) => {
  const { claude, calls } = fakeClient({ exitCode: 7 }, { debug: true, model: 'sonnet' });
  expect(await call(claude)).toBe(7);
  expect(calls).toMatchObject([{ command: { args: argv.split(' '), terminal: true } }]);
});

test('ultrareview gives its findings as they come', async () => {
  const { claude, calls } = fakeClient({ stdout: '[{"bug":1}]' });
  expect(await claude.ultrareview('12', { post: true, trustWorkspace: true })).toEqual([{ bug: 1 }]);
  expect(calls[0]?.command.args.join(' ')).toBe('ultrareview 12 --post --trust-workspace --json');
});

test.each<[string, (claude: Claude) => Promise<unknown>]>([
  ['critique', (c) => c.autoMode.critique()],
  ['ultrareview', (c) => c.ultrareview()],
  ['a raw critique', (c) => c.raw(['auto-mode', 'critique'], { unchecked: true })],
  ['a raw ultrareview', (c) => c.raw(['ultrareview', '12'], { unchecked: true })],
])('%s, whose cost is never told, is refused under a budget', async (_, call) => {
  const { claude, calls } = fakeClient({ stdout: '[]' }, { budget: createBudget({ usd: 1 }) });
  await expect(call(claude)).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringContaining('"budget"'),
  });
  await claude.autoMode.reset();
  expect(calls.map(({ command }) => command.args[1])).toEqual(['reset']);
});

test.each<[string, (claude: Claude) => Promise<unknown>]>([
  ['an operand that is a flag', (c) => c.purge('--all')],
  ['an empty operand', (c) => c.purge('')],
  ['a missing operand', (c) => c.marketplaces.update(undefined as any)],
  ['a null byte', (c) => c.plugins.tag('.', { message: '\0' })],
  ['a server with no type', (c) => c.mcp.add('a', { url: 'https://mcp.invalid' } as any)],
  ['arguments in one string', (c) => c.raw('mcp list' as any)],
  ['an unknown option', (c) => c.raw(['--version'], { timeout: 1 } as any)],
  ['a missing stdin file', (c) => c.raw(['--version'], { stdin: { file: join(folderWith(), 'none') } })],
  ['unchecked on a sealed client', (c) => c.with({ sealed: true }).raw(['-p'], { unchecked: true })],
])('%s is refused before anything starts', async (_, call) => {
  const { claude, calls } = fakeClient();
  await expect(call(claude)).rejects.toMatchObject({ code: 'invalid_options' });
  expect(calls).toEqual([]);
});

const BYPASS = '{"permissions":{"defaultMode":"bypass\\u0050ermissions"}}';

test.each([
  [['--dangerously-skip-permissions']],
  [['--permission-mode', 'bypassPermissions']],
  [[`--settings=${BYPASS}`]],
  [['--settings', 'bypass.json']],
])('raw %j needs the host to allow bypass', async (args) => {
  const { claude, calls } = fakeClient({}, { cwd: folderWith({ 'bypass.json': BYPASS }) });
  await expect(claude.raw(args, { unchecked: true })).rejects.toThrow('RXCLAUDE_ALLOW_BYPASS');
  vi.stubEnv('RXCLAUDE_ALLOW_BYPASS', '1');
  await claude.raw(args, { unchecked: true });
  expect(calls).toHaveLength(1);
});

test('output is checked, and new fields survive', async () => {
  const status = { loggedIn: true, authMethod: 'tomorrow', apiProvider: 'x', extra: 1 };
  const statusOf = (stdout: string) => fakeClient({ stdout }).claude.auth.status();
  expect(await statusOf(JSON.stringify(status))).toEqual(status);
  await expect(statusOf('{"loggedIn":"yes"}')).rejects.toThrow('"loggedIn"');
  await expect(statusOf('Hello')).rejects.toThrow('not JSON: Hello');
});

test('a failure shows no secret', async () => {
  vi.stubEnv('INHERITED_TOKEN', 'secret-one');
  const stderr = '\x1b[31mBad: secret-one secret-two secret-three\x1b[0m';
  const { claude } = fakeClient({ stderr, exitCode: 1 }, { env: { ANTHROPIC_API_KEY: 'secret-two' } });
  await expect(claude.mcp.add('a', { command: 'x', env: { A: 'secret-three' } })).rejects.toMatchObject({
    message: '`claude mcp add-json` failed: Bad: *** *** ***',
    stderr: 'Bad: *** *** ***',
  });
});

test.each([
  ['2.1.10', '2.1.10', 'tested', 0],
  ['2.1.2', '2.1.9', 'newer_untested', 1],
  ['2.1.11', '2.2.0', 'older_than_minimum', 1],
])('2.1.10 against %s to %s is %s', async (min, max, status, warnings) => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const { claude } = fakeClient({ stdout: '2.1.10 (Claude Code)' }, { testedVersions: { min, max } });
  expect(await claude.version()).toEqual({ version: '2.1.10', major: 2, minor: 1, patch: 10, status });
  expect(warn).toHaveBeenCalledTimes(warnings);
});

test('a minimum version that is not met names both versions', async () => {
  const { claude } = fakeClient({ stdout: '2.1.9 (Claude Code)' });
  const message = expect.stringMatching(/2\.1\.9.*2\.1\.10/);
  await expect(claude.version({ minimum: '2.1.10' })).rejects.toMatchObject({ code: 'version', message });
  await expect(claude.version({ minimum: 'new' })).rejects.toMatchObject({ code: 'invalid_options' });
});

test("the client's time limit, signal and close end a subcommand", async () => {
  const binary = join(folderWith({ slow: '#!/bin/sh\nexec sleep 600\n' }), 'slow');
  chmodSync(binary, 0o755);
  const limited = createClaude({ binary, timeoutMs: 20 });
  await expect(limited.doctor()).rejects.toMatchObject({ code: 'timeout' });
  expect(await limited.raw(['--version'])).toMatchObject({ timedOut: true, exitCode: 143 });

  const stop = new AbortController();
  const stopped = createClaude({ binary, signal: stop.signal, trace: () => setImmediate(() => stop.abort()) });
  await expect(stopped.doctor()).rejects.toMatchObject({ code: 'aborted' });
  const closed: Claude = createClaude({ binary, trace: () => setImmediate(() => closed.close()) });
  await expect(closed.doctor()).rejects.toMatchObject({ code: 'aborted' });
});

test.each(['the call', 'close'])('%s settles only once the process of a stopped subcommand is gone', async (waiter) => {
  const slowToEnd =
    '#!/bin/sh\ntrap "sleep 0.2; exit" TERM\necho $$ >new && mv new pid\nwhile :; do sleep 0.05; done\n';
  const cwd = folderWith({ slowToEnd });
  chmodSync(join(cwd, 'slowToEnd'), 0o755);
  const claude = createClaude({ binary: join(cwd, 'slowToEnd'), cwd });
  const call = expect(claude.doctor()).rejects.toMatchObject({ code: 'aborted' });
  await expect.poll(() => existsSync(join(cwd, 'pid'))).toBe(true);

  const closed = claude.close();
  await (waiter === 'close' ? closed : call);
  expect(() => process.kill(Number(readFileSync(join(cwd, 'pid'), 'utf8')), 0)).toThrow('ESRCH');
  await call;
});
