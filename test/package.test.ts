// The package as users get it: packed, installed outside the checkout, and run on the real CLI.
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { BINARY, folderWith, MODEL, ROOT } from './support/cli.js';

const PROGRAM = `
import { createClaude } from 'rxclaude';
import { startModel } from 'rxclaude/testing';
startModel(['It works.']).then(async (model) => {
  const { text, costUsd } = await createClaude({ model: '${MODEL}', env: model.env }).ask('Hello');
  console.log(text, costUsd);
  await model.close();
});
`;

// npm keeps the user's own registry and cache. The programs under test get neither.
const npm = (cwd: string, ...args: string[]) =>
  execa('npm', [...args, '--no-audit', '--no-fund', '--prefer-offline'], {
    cwd,
    env: JSON.parse(process.env.RXCLAUDE_TEST_NPM_ENV!),
  });

/** Runs a script with the CLI on PATH, and nowhere else. */
async function run(script: string) {
  const bin = folderWith();
  symlinkSync(BINARY, join(bin, 'claude'));
  const env = { PATH: bin + delimiter + process.env.PATH };
  return (await execa('node', [script], { cwd: folderWith(), env })).stdout;
}

const newApp = () => folderWith({ 'package.json': '{ "private": true, "type": "module" }', 'main.js': PROGRAM });

let source: string;
let tarball: string;
let app: string;

beforeAll(async () => {
  // A copy, so that what is tested is the working tree and nothing is built in it.
  source = folderWith();
  const { stdout } = await execa('git', ['ls-files', '-z', '-co', '--exclude-standard', '--deduplicate'], {
    cwd: ROOT,
  });
  const { stdout: deleted } = await execa('git', ['ls-files', '-z', '-d'], { cwd: ROOT });
  for (const file of stdout.split('\0')) {
    if (file && !deleted.split('\0').includes(file)) cpSync(join(ROOT, file), join(source, file));
  }
  symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'));
  tarball = join(source, (await npm(source, 'pack', '--silent')).stdout.trim().split('\n').at(-1)!);
  app = newApp();
  await npm(app, 'install', tarball, 'rxjs');
});

test('installed from npm pack, it runs a query and exits by itself', async () => {
  expect(await run(join(app, 'main.js'))).toBe('It works. 0.003');
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect((await execa(join(app, 'node_modules/.bin/rxclaude'), ['--version'])).stdout).toContain(version);
});

test('it passes publint and attw', async () => {
  const checks = await Promise.all([
    execa('publint', ['run', tarball, '--strict'], { preferLocal: true, localDir: ROOT, reject: false }),
    execa('attw', [tarball, '--profile', 'esm-only'], { preferLocal: true, localDir: ROOT, reject: false }),
  ]);
  for (const { exitCode, stdout } of checks) expect(exitCode, stdout).toBe(0);
});

test.for(['esm', 'cjs'] as const)('bundled as %s and moved away, it finds the CLI on PATH', async (format) => {
  const outfile = join(folderWith(), format === 'esm' ? 'app.mjs' : 'app.cjs');
  // esbuild's ES modules need this for any dependency that is CommonJS.
  const js = "import { createRequire as banner } from 'node:module'; const require = banner(import.meta.url);";
  const entryPoints = [join(app, 'main.js')];
  await build({
    entryPoints,
    outfile,
    format,
    bundle: true,
    platform: 'node',
    logLevel: 'error',
    ...(format === 'esm' && { banner: { js } }),
  });

  expect(await run(outfile)).toBe('It works. 0.003');
});

test('textDeltas, toConversation and connectSession bundle for a browser in 10 KB, rxjs aside', async () => {
  const contents = `export { textDeltas, toConversation } from 'rxclaude/operators';
    export { connectSession } from 'rxclaude/web';`;
  const forBrowser = { platform: 'browser', format: 'esm', bundle: true, minify: true, write: false } as const;

  const { outputFiles, warnings } = await build({
    stdin: { contents, resolveDir: app },
    external: ['rxjs'],
    ...forBrowser,
  });

  expect(warnings).toEqual([]);
  expect(gzipSync(outputFiles[0]!.contents).length).toBeLessThanOrEqual(10_000);
});

test('installed from a git URL, it builds itself and runs a query', { timeout: 300_000 }, async () => {
  // npm installs the dev dependencies to build it. These two are 650 MB, and the build uses neither.
  await npm(
    source,
    'pkg',
    'delete',
    ...['claude-code', 'claude-agent-sdk'].map((name) => `devDependencies.@anthropic-ai/${name}`),
  );
  writeFileSync(join(source, '.git-ignored'), 'node_modules\n*.tgz\n');
  const git = 'git -c user.name=test -c user.email=test@localhost -c core.excludesFile=.git-ignored';
  await execa('sh', ['-c', `git init -q && ${git} add . && ${git} commit -qm Test`], { cwd: source });
  const fromGit = newApp();
  mkdirSync(join(fromGit, 'node_modules'));

  await npm(fromGit, 'install', `git+file://${source}`, 'rxjs');

  expect(await run(join(fromGit, 'main.js'))).toBe('It works. 0.003');
});
