// The package as users get it: packed, installed outside the checkout, and run on the real CLI.
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { satisfies } from 'compare-versions';
import { build } from 'esbuild';
import { execa } from 'execa';
import { NEVER } from 'rxjs';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { REDIS_SERVER, startRedis } from './bullmq/redis.js';
import { NEST_PACKAGES, NEST_PROJECT } from './package/nest-project.js';
import { BINARY, folderWith, MODEL, ROOT, scriptedModel } from './support/cli.js';
import { bash } from './support/client.js';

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
async function run(script: string, { runtime = ['node'], variables = {} } = {}) {
  const bin = folderWith();
  symlinkSync(BINARY, join(bin, 'claude'));
  const env = { PATH: bin + delimiter + process.env.PATH, ...variables };
  const [file, ...args] = [...runtime, script];
  return (await execa(file!, args, { cwd: folderWith(), env, stdin: 'ignore', timeout: 60_000 })).stdout;
}

/** Writes a program into a project, and gives its path. */
function program(project: string, name: string, text: string) {
  writeFileSync(join(project, name), text);
  return join(project, name);
}

const MANIFEST = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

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
  expect((await execa(join(app, 'node_modules/.bin/rxclaude'), ['--version'])).stdout).toContain(MANIFEST.version);
});

test('it passes publint and attw', async () => {
  const checks = await Promise.all([
    execa('publint', ['run', tarball, '--strict'], { preferLocal: true, localDir: ROOT, reject: false }),
    execa('attw', [tarball], { preferLocal: true, localDir: ROOT, reject: false }),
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

test('textDeltas, toConversation and connectSession bundle for a browser in 16 KB, rxjs aside', async () => {
  const contents = `export { textDeltas, toConversation } from 'rxclaude/operators';
    export { connectSession } from 'rxclaude/web';`;
  const forBrowser = { platform: 'browser', format: 'esm', bundle: true, minify: true, write: false } as const;

  const { outputFiles, warnings } = await build({
    stdin: { contents, resolveDir: app },
    external: ['rxjs'],
    ...forBrowser,
  });

  expect(warnings).toEqual([]);
  expect(gzipSync(outputFiles[0]!.contents).length).toBeLessThanOrEqual(16_000);
});

test('a ClaudeError from either module format is an instance of both classes', async () => {
  const text = `
    import { createRequire } from 'node:module';
    import { ClaudeError as Imported } from 'rxclaude';
    const { ClaudeError: Required } = createRequire(import.meta.url)('rxclaude');
    class Special extends Imported {}
    const errors = [new Imported('auth', ''), new Required('auth', ''), new Special('auth', ''), new Error(), null];
    console.log(Imported === Required, [Imported, Required, Special].map((Class) => errors.map((e) => +(e instanceof Class)).join('')).join());`;

  expect(await run(program(app, 'formats.js', text))).toBe('false 11100,11100,00100');
});

test('importing the root loads no optional package, and nothing slow', async () => {
  const { metafile } = await build({
    entryPoints: [join(app, 'node_modules/rxclaude/dist/index.js')],
    absWorkingDir: join(app, 'node_modules/rxclaude/dist'),
    ...({ bundle: true, packages: 'external', platform: 'node', format: 'esm', write: false, metafile: true } as const),
  });
  const loaded = new Set(['index.js']);
  for (const file of loaded) {
    for (const { path, kind } of metafile.inputs[file]?.imports ?? []) if (kind !== 'dynamic-import') loaded.add(path);
  }
  const required = await run(
    program(app, 'root.cjs', `require('rxclaude'); console.log(Object.keys(require.cache).join())`),
  );

  const unwanted = new RegExp(
    [...Object.keys(MANIFEST.peerDependenciesMeta), 'zod', 'yaml', 'commander', 'child\\.js'].join('|'),
  );
  for (const files of [[...loaded].join(), required.replaceAll(app, '')]) {
    expect(files).toContain('rxjs');
    expect(files).not.toMatch(unwanted);
  }
});

test('each package that it installs runs on the oldest Node that it names', () => {
  const { packages } = JSON.parse(readFileSync(join(app, 'package-lock.json'), 'utf8'));
  const oldest = /[\d.]+/.exec(MANIFEST.engines.node)![0];
  const ranges = Object.entries<{ engines?: { node?: string } }>(packages).map(([path, { engines }]) => ({
    path,
    range: engines?.node?.replace(/([<>=]) +/g, '$1') ?? '>=0',
  }));

  expect(ranges.map(({ path }) => path)).toEqual(expect.arrayContaining(['node_modules/execa', 'node_modules/split2']));
  expect(ranges.filter(({ range }) => !satisfies(oldest, range))).toEqual([]);
});

test.for(['dist', 'dist/cjs'])('%s has the licence of each package that is inside it', (folder) => {
  const licences = readFileSync(join(app, 'node_modules/rxclaude', folder, 'THIRD-PARTY-LICENSES.txt'), 'utf8');

  for (const name of ['zod', 'execa', 'cross-spawn', 'split2', '@exodus/bytes'])
    expect(licences).toMatch(new RegExp(`^${name} \\d`, 'm'));
});

test('in either module format it reads a settings file in UTF-16', async () => {
  const folder = folderWith({ 'a.json': Buffer.from('\uFEFF{"permissions": {"denny": ["Bash"]}}', 'utf16le') });
  const text = `
    import { createRequire } from 'node:module';
    for (const { createClaude } of [await import('rxclaude'), createRequire(import.meta.url)('rxclaude')]) {
      try { createClaude({ settings: '${folder}/a.json' }); } catch ({ message }) { console.log(message.includes('denny')); }
    }`;

  expect(await run(program(app, 'settings.js', text))).toBe('true\ntrue');
});

test('a host that is short of descriptors at its first run recovers', async () => {
  const model = await scriptedModel(() => 'Done.');
  const outfile = join(app, 'starved.js');
  await build({ entryPoints: [join(ROOT, 'test/process/starved-host.ts')], outfile });
  const runtime = ['sh', '-c', 'ulimit -n 256; exec node "$0"'];

  expect(await run(outfile, { runtime, variables: model.env })).toBe('crashed true true\nDone.');
});

test('a stock NestJS project tests it with Jest, and when built runs the real CLI', { timeout: 300_000 }, async () => {
  const project = folderWith(NEST_PROJECT);
  await npm(project, 'install', '--ignore-scripts', tarball, ...NEST_PACKAGES);
  const inProject = execa({ cwd: project, preferLocal: true, all: true });
  const model = await scriptedModel(['It works.']);

  expect((await inProject`jest --no-cache`).all).toMatch(/Tests: +3 passed, 3 total/);
  await inProject`tsc`;
  expect(await run(join(project, 'dist/main.js'), { variables: model.env })).toBe('It works.');
});

test.skipIf(!REDIS_SERVER && !process.env.CI)('it works with the oldest release of each peer', async () => {
  const project = newApp();
  const oldest = (name: string) => /\d+\.\d+\.\d+/.exec(MANIFEST.peerDependencies[name])![0];
  const peers = ['rxjs', 'bullmq', 'ioredis', 'react', '@opentelemetry/api'].map((name) => `${name}@${oldest(name)}`);
  await npm(project, 'install', '--ignore-scripts', tarball, ...peers, `react-test-renderer@${oldest('react')}`);
  const redis = await startRedis();
  onTestFinished(() => void redis.close());
  const text = `
    import { createElement } from 'react';
    import renderer from 'react-test-renderer';
    import { lastValueFrom } from 'rxjs';
    import { createClaude, result } from 'rxclaude';
    import { connectFleet, startWorker } from 'rxclaude/bullmq';
    import { withTracing } from 'rxclaude/otel';
    import { useConversation } from 'rxclaude/react';
    import { startModel } from 'rxclaude/testing';
    const model = await startModel(() => 'It works.');
    const claude = withTracing(createClaude({ model: '${MODEL}', env: model.env }));

    const worker = startWorker(claude, { connection: '${redis.url}' });
    const fleet = connectFleet({ connection: '${redis.url}' });
    console.log((await lastValueFrom(fleet.query('Hello').pipe(result()))).text);
    await Promise.all([fleet.close(), worker.close()]);

    const session = claude.session();
    const Count = () => String(useConversation(session)?.messages.length);
    let view;
    await renderer.act(async () => void (view = renderer.create(createElement(Count))));
    await renderer.act(() => lastValueFrom(session.send('Hello')));
    console.log(view.toJSON(), 'messages');
    await Promise.all([claude.close(), model.close()]);`;

  expect(await run(program(project, 'peers.js', text))).toBe('It works.\n2 messages');
});

test.for([
  ['bun@1.5.0', 'bun'],
  ['deno@2.9.6', 'deno run --allow-all'],
])('under %s it runs a tool, stops a run, and exits past an idle session', async ([runtimePackage, commandLine]) => {
  const tools = folderWith({ 'package.json': '{ "allowScripts": { "bun": true, "deno": true } }' });
  await npm(tools, 'install', runtimePackage!);
  const [name, ...args] = commandLine!.split(' ');
  const model = await scriptedModel((request) => {
    if (JSON.stringify(request).includes('Never answer')) return NEVER;
    return request.step === 0 ? bash('echo hello') : 'It works.';
  });
  const text = `
    import { lastValueFrom } from 'rxjs';
    import { createClaude, result } from 'rxclaude';
    const claude = createClaude({ model: '${MODEL}', allowedTools: ['Bash'] });
    const { text, toolCalls } = await claude.ask('Hello');
    const stopped = await claude.ask('Never answer', { timeoutMs: 500 }).catch(({ code }) => code);
    const turn = await lastValueFrom(claude.session().send('Hello').pipe(result()));
    console.log(text, toolCalls[0].output, stopped, turn.text);`;
  const runtime = [join(tools, 'node_modules/.bin', name!), ...args];
  const variables = { ...model.env, DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' };

  expect(await run(program(app, 'smoke.js', text), { runtime, variables })).toBe('It works. hello timeout It works.');
});

test('installed from a git URL, it builds itself and runs a query', { timeout: 300_000 }, async () => {
  // npm installs all the dev dependencies to build it. Most of them it does not use, and they take a minute.
  const isForBuild = (name: string) =>
    /^(@types\/|@exodus\/|rolldown$|typescript$)/.test(name) ||
    (name in MANIFEST.peerDependencies && !name.startsWith('@anthropic-ai/'));
  const devDependencies = Object.fromEntries(
    Object.entries(MANIFEST.devDependencies).filter(([name]) => isForBuild(name)),
  );
  writeFileSync(join(source, 'package.json'), JSON.stringify({ ...MANIFEST, devDependencies }));
  writeFileSync(join(source, '.git-ignored'), 'node_modules\n*.tgz\n');
  const git = 'git -c user.name=test -c user.email=test@localhost -c core.excludesFile=.git-ignored';
  await execa('sh', ['-c', `git init -q && ${git} add . && ${git} commit -qm Test`], { cwd: source });
  const fromGit = newApp();
  mkdirSync(join(fromGit, 'node_modules'));

  await npm(fromGit, 'install', `git+file://${source}`, 'rxjs');

  expect(await run(join(fromGit, 'main.js'))).toBe('It works. 0.003');
});
