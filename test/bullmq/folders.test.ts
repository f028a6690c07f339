import { join } from 'node:path';
import type { ClientOptions } from 'rxclaude';
import { expect, test } from 'vitest';
import { folderWith, scriptedModel } from '../support/cli.js';
import { bash } from '../support/client.js';
import { HAS_NAMESPACES } from '../support/namespace.js';
import { linesOf, machine, useRedis } from './support.js';

const redis = useRedis();

const deny = (...rules: string[]) => ({ permissions: { deny: rules } });

/** A worker in a folder whose name looks like a pattern. It gives what a job in `cwd` gets from reading some files. */
async function workerWith(own: ClientOptions, projectSettings = {}) {
  const top = 'repos [a] (b*';
  const files = ['app/config/keys/a', 'app/config/open', 'other/config/keys/a'];
  const root = join(
    folderWith({
      ...Object.fromEntries(files.map((file) => [`${top}/${file}`, 'contents'])),
      [`${top}/app/.claude/settings.json`]: JSON.stringify(projectSettings),
    }),
    top,
  );
  const model = await scriptedModel(({ prompt, step, toolResults }) =>
    step === 0
      ? { tools: [{ name: 'Read', input: { file_path: join(root, prompt) } }] }
      : `${toolResults[0]?.isError ? 'refused' : 'read'}`,
  );
  redis.worker(machine(model, { ...own, cwd: join(root, 'app') }), { folders: [root] });
  const fleet = redis.fleet();
  return async (file: string, cwd: string) => (await fleet.ask(file, { cwd })).text;
}

test.each<[string, ClientOptions]>([
  ['disallowedTools', { disallowedTools: ['Read(./config/keys/**)'] }],
  ['a rule with no dot', { disallowedTools: ['Read(config/keys/a)'] }],
  ['a rule with one slash', { disallowedTools: ['Read(/config/keys/**)'] }],
  ['a rule in settings', { settings: deny('Read(./config/keys/**)') }],
  ["the user's settings", { configDir: folderWith({ 'settings.json': JSON.stringify(deny('Read(config/keys/*)')) }) }],
  ['an ask rule', { settings: { permissions: { ask: ['Read(./config/keys/**)'] } } }],
])("a job's cwd does not get it round %s", async (_, own) => {
  const read = await workerWith(own);
  expect(
    await Promise.all([
      read('app/config/keys/a', '.'),
      read('app/config/keys/a', 'config/keys'),
      read('app/config/keys/a', '..'),
      read('other/config/keys/a', '../other/config'),
      read('app/config/open', 'config'),
    ]),
  ).toEqual(['refused', 'refused', 'refused', 'refused', 'read']);
});

test("nor round the rules of the worker's project, which hold for that project alone", async () => {
  const read = await workerWith({ settingSources: ['project'] }, deny('Read(./config/keys/**)'));
  expect(
    await Promise.all([
      read('app/config/keys/a', '.'),
      read('app/config/keys/a', 'config'),
      read('app/config/keys/a', '..'),
      read('other/config/keys/a', '../other'),
    ]),
  ).toEqual(['refused', 'refused', 'refused', 'read']);
});

test.skipIf(!HAS_NAMESPACES)("the sandbox holds a command to them from a job's cwd", async () => {
  const cwd = folderWith({
    'config/keys/a': 'old',
    'config/open': 'old',
    'config/run.sh': 'echo new | tee keys/a open',
  });
  const model = await scriptedModel([bash('sh run.sh'), 'Done.']);
  const own = { cwd, sandbox: {}, allowedTools: ['Bash'], disallowedTools: ['Edit(./config/keys/**)'] };
  redis.worker(machine(model, own), { folders: [cwd] });
  await redis.fleet().ask('Go', { cwd: 'config' });
  expect([linesOf(cwd, 'config/keys/a'), linesOf(cwd, 'config/open')]).toEqual([['old'], ['new']]);
});
