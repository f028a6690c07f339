import { chmodSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, delimiter, join } from 'node:path';
import { createClaude } from 'rxclaude';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { BINARY, folderWith, ROOT } from '../support/cli.js';

const hasPackage = vi.hoisted(() => ({ now: true }));
vi.mock('node:module', async (original) => {
  const { createRequire } = await original<typeof import('node:module')>();
  return { createRequire: (from: string) => createRequire(hasPackage.now ? from : '/nowhere/app.js') };
});

afterEach(() => {
  hasPackage.now = true;
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

function program(name: string, content = '#!/bin/sh\n') {
  const folder = folderWith({ [name]: content });
  chmodSync(join(folder, name), 0o755);
  return { folder, path: join(folder, name) };
}

const found = (binary?: string) => createClaude({ binary }).describe('Hi').file;

test('the CLI is the option, else the variable, the package, PATH and the native installer in turn', () => {
  const [option, variable, onPath, native] = ['mine', 'theirs', 'claude', '.local/bin/claude'].map((name) =>
    program(name),
  );
  vi.stubEnv('RXCLAUDE_BINARY', variable!.path);
  vi.stubEnv('PATH', onPath!.folder);
  vi.stubEnv('HOME', native!.folder);

  expect([found(option!.path), found()]).toEqual([option!.path, variable!.path]);
  vi.stubEnv('RXCLAUDE_BINARY', '');
  expect(found()).toBe(realpathSync(join(ROOT, 'node_modules/@anthropic-ai/claude-code/bin/claude.exe')));
  hasPackage.now = false;
  expect(found()).toBe(onPath!.path);
  vi.stubEnv('PATH', '/nowhere');
  expect(found()).toBe(native!.path);
});

test("on Windows the program behind npm's shim is started, with no shell", () => {
  const shim = '@ECHO off\r\nSETLOCAL\r\n"%dp0%\\node_modules\\@anthropic-ai\\claude-code\\bin\\claude.exe"   %*\r\n';
  const { folder } = program('claude.cmd', shim);
  hasPackage.now = false;
  vi.stubEnv('PATH', folder);
  vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');

  expect(found()).toBe(join(folder, 'node_modules/@anthropic-ai/claude-code/bin/claude.exe'));
});

test('no entry of PATH leads into the working folder', () => {
  const planted = program('claude');
  const real = program('claude');
  hasPackage.now = false;
  const before = process.cwd();
  process.chdir(planted.folder);
  onTestFinished(() => process.chdir(before));
  vi.stubEnv('PATH', ['.', '', join('..', basename(planted.folder)), real.folder].join(delimiter));

  expect(found()).toBe(real.path);
});

test('on Windows the working folder is not searched', async () => {
  const planted = program('claude.exe');
  const real = program('claude.exe');
  vi.stubEnv('PATH', real.folder);
  vi.spyOn(process, 'cwd').mockReturnValue(planted.folder);
  vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
  // `which` reads the platform as it loads.
  const require = createRequire(import.meta.url);
  delete require.cache[require.resolve('which')];
  const which = require('which');
  hasPackage.now = false;
  vi.doMock('which', () => ({ default: which }));
  vi.resetModules();
  const { locate } = await import('../../src/process/locate.js');

  expect(which.sync('claude.exe')).toBe(planted.path);
  expect(locate({ file: 'claude', args: [], env: {}, inheritEnv: true, unsetEnv: [] })?.file).toBe(real.path);
});

test('a missing CLI lists where it was looked for, and how to install it', async () => {
  hasPackage.now = false;
  vi.stubEnv('PATH', '/nowhere');

  await expect(createClaude().ask('Hi')).rejects.toMatchObject({
    code: 'binary_not_found',
    message: expect.stringMatching(/package.*PATH.*\.local\/bin\/claude.*npm install @anthropic-ai\/claude-code/),
  });
});

test('a missing cwd names the folder, and a file that cannot run says so', async () => {
  const plain = join(folderWith({ claude: 'text' }), 'claude');

  await expect(createClaude({ binary: BINARY, cwd: '/no/such/folder' }).ask('Hi')).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringContaining('/no/such/folder'),
  });
  await expect(createClaude({ binary: plain }).ask('Hi')).rejects.toThrow(/EACCES/);
});
