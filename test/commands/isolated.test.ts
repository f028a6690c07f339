import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, lstatSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createClaude, type Isolation } from 'rxclaude';
import { expect, onTestFinished, test } from 'vitest';
import { bundled, start } from '../cli/support.js';
import { folderWith, scriptedModel } from '../support/cli.js';
import { credentialsFile, fakeClient, HOUR_MS, offline, realClient, REJECTION, RENEWAL } from './support.js';

const exitInIsolation = bundled('test/commands/exit-in-isolation.ts');

const read = (path: string) => readFileSync(path, 'utf8');
const modeOf = (path: string) => statSync(path).mode & 0o777;

test('an isolated query uses the file, renewed, in a private home that then goes', async () => {
  const { path } = credentialsFile(Date.now() - HOUR_MS);
  const model = await scriptedModel(['Four']);
  const { claude } = await realClient({ env: { ...(await offline(RENEWAL)).env, ...model.env } });
  let home = '';

  const { value, refreshed } = await claude.isolated(
    (options) => {
      home = options.env.HOME!;
      expect([modeOf(home), modeOf(join(options.configDir, '.credentials.json'))]).toEqual([0o700, 0o600]);
      return claude.ask('2 + 2?', options);
    },
    { credentials: path },
  );
  expect([value.text, refreshed, existsSync(home)]).toEqual(['Four', true, false]);
  expect(model.requests[0]?.headers).toMatchObject({ authorization: 'Bearer new-access' });
  expect(model.requests[0]?.headers['x-api-key']).toBeUndefined();
  expect(JSON.stringify(model.requests[0]?.body)).toContain('Answer directly');
  expect(JSON.parse(read(path))).toMatchObject({ claudeAiOauth: { refreshToken: 'new-refresh' }, other: 'kept' });
  expect(modeOf(path)).toBe(0o600);
});

test('a rejected refresh leaves the default file byte for byte as it was', async () => {
  const { path, text } = credentialsFile();
  const { env, refreshes } = await offline(REJECTION);
  const { claude } = await realClient({ env, configDir: dirname(path) });
  expect(await claude.refresh()).toBe(false);
  expect(refreshes[0]).toMatchObject({ refresh_token: 'made-up-refresh' });
  expect(read(path)).toBe(text);
});

/** Stands in for the CLI, which rewrites its copy. */
function renew({ configDir }: Isolation, changes: object = {}) {
  const claudeAiOauth = { accessToken: 'a2', refreshToken: 'r2', expiresAt: Date.now() + 2 * HOUR_MS, ...changes };
  writeFileSync(join(configDir, '.credentials.json'), JSON.stringify({ claudeAiOauth }));
}

test.each([
  ['a blank access token', { accessToken: '' }, false],
  ['a blank refresh token', { refreshToken: '' }, false],
  ['an expired token', { expiresAt: 1 }, false],
  ['an earlier expiry', { refreshToken: 'made-up-refresh', expiresAt: Date.now() + HOUR_MS / 2 }, false],
  ['an earlier expiry beside a new refresh token', { expiresAt: Date.now() + HOUR_MS / 2 }, true],
])('the write-back of %s', async (_, changes, isWritten) => {
  const { path, text } = credentialsFile();
  const { refreshed } = await createClaude().isolated(async (home) => renew(home, changes), { credentials: path });
  expect([refreshed, read(path) !== text]).toEqual([isWritten, isWritten]);
});

test('renewed tokens are saved when the work fails, and through a link', async () => {
  const { path } = credentialsFile();
  const link = join(folderWith(), 'link');
  symlinkSync(path, link);
  const work = (home: Isolation) => {
    renew(home);
    throw new Error('Too slow');
  };
  await expect(createClaude().isolated(work, { credentials: link })).rejects.toThrow('Too slow');
  expect([JSON.parse(read(path)).claudeAiOauth.accessToken, lstatSync(link).isSymbolicLink()]).toEqual(['a2', true]);
});

test('a sign-in or sign-out made meanwhile wins', async () => {
  const [changed, removed] = [credentialsFile().path, credentialsFile().path];
  const claude = createClaude();
  await claude.isolated(async (home) => (renew(home), writeFileSync(changed, 'newer')), { credentials: changed });
  await claude.isolated(async (home) => (renew(home), rmSync(removed)), { credentials: removed });
  expect([read(changed), existsSync(removed)]).toEqual(['newer', false]);
});

test.each(['missing', 'broken'])('a %s file is an auth error that names it and quotes nothing', async (name) => {
  const credentials = join(folderWith({ broken: 'secret-token' }), name);
  const error = await createClaude()
    .refresh({ credentials })
    .catch((error) => error);
  expect(error).toMatchObject({ code: 'auth', message: expect.stringContaining(credentials) });
  expect(error.message).not.toContain('secret');
});

test('a host that exits in the middle of the work leaves no copy of the sign-in', async () => {
  const { stdout, exitCode } = await start(exitInIsolation, [credentialsFile().path]);
  expect([stdout, exitCode]).toEqual([expect.stringContaining('rxclaude-home-'), 7]);
  expect(existsSync(stdout.trim())).toBe(false);
});

test.each(['SIGTERM', 'SIGKILL'])('nor does one that %s kills', async (name) => {
  const env = { HOME: folderWith(), TMPDIR: folderWith() };
  const { stdout, signal } = await start(exitInIsolation, [credentialsFile().path, name], { env });
  const home = stdout.trim();
  expect([dirname(home), signal]).toEqual([env.TMPDIR, name]);
  await expect.poll(() => existsSync(home)).toBe(false);
});

test('a pipe is refused as a credentials file, since a renewed token could not be saved to it', async () => {
  const credentials = join(folderWith(), 'pipe');
  execFileSync('mkfifo', [credentials]);
  await expect(fakeClient().claude.refresh({ credentials })).rejects.toThrow('Not a regular file');
});

test.skipIf(process.getuid?.() === 0)('no token is spent on a refresh that could not be saved', async () => {
  const { path } = credentialsFile();
  chmodSync(dirname(path), 0o500);
  onTestFinished(() => chmodSync(dirname(path), 0o700));
  const { claude, calls } = fakeClient();
  await expect(claude.refresh({ credentials: path })).rejects.toThrow('Cannot save');
  expect(calls).toEqual([]);
});
