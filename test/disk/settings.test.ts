import { join } from 'node:path';
import { settings } from 'rxclaude/disk';
import { expect, test } from 'vitest';
import { settingsSchema } from '../../src/disk/settings-schema.js';
import { folderWith, IS_OLDER_CLI, scriptedModel } from '../support/cli.js';
import { git, initRepository, realCli, skipLog } from './real-cli.js';

type Content = string | Buffer;
const json = (value: object) => JSON.stringify(value, null, 2);

/** A repository with these four files, seen from a subfolder by the CLI and by the reader. */
async function bothViews(files: Partial<Record<'user' | 'project' | 'local' | 'rootLocal' | 'flag', Content>>) {
  const PATHS = {
    user: 'user/settings.json',
    project: 'repo/sub/.claude/settings.json',
    local: 'repo/sub/.claude/settings.local.json',
    rootLocal: 'repo/.claude/settings.local.json',
    flag: 'flag.json',
  };
  const root = folderWith({
    'repo/sub/file': '',
    'user/settings.local.json': json({ language: 'no layer' }),
    'repo/.claude/settings.json': json({ language: 'not read from a subfolder' }),
    ...Object.fromEntries(Object.entries(files).map(([layer, content]) => [PATHS[layer as 'user'], content])),
  });
  await initRepository(join(root, 'repo'));
  const cli = realCli(await scriptedModel([]), join(root, 'repo/sub'), join(root, 'user'));
  const flagFile = files.flag && join(root, PATHS.flag);
  const theirs = await cli.ask('get_settings', ...(flagFile ? [`--settings=${flagFile}`] : []));
  const { skipped, onSkip } = skipLog();
  const options = { ...cli.at, flagFile };
  return { theirs, options, skipped, ours: await settings.merged({ ...options, onSkip }) };
}

test('merges the layers as the CLI does, however they are encoded', async () => {
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'true' }] }] };
  const { ours, theirs, options, skipped } = await bothViews({
    user: `\uFEFF${json({ model: 'haiku', hooks, fallbackModel: ['a'], env: { A: 'user', N: 1 }, permissions: { deny: ['Read', 'Edit'] } })}`,
    project: json({
      hooks,
      fallbackModel: ['b'],
      unknownKey: { a: 1 },
      permissions: { deny: ['Edit', 'Bash'] },
    }).replaceAll('\n', '\r\n'),
    local: Buffer.from(`\uFEFF${json({ model: 'opus', env: { A: 'local', B: 'é' } })}`, 'utf16le'),
    rootLocal: json({ env: { A: 'root' } }),
    flag: json({ model: 'sonnet' }),
  });
  expect(ours).toEqual(theirs.effective);
  expect(ours).toMatchObject({ model: 'sonnet', env: { A: 'root', B: 'é', N: '1' }, unknownKey: { a: 1 } });
  expect(skipped).toEqual([]);
  expect(theirs.sources).toHaveLength(4);
  for (const { source, settings: values } of theirs.sources) {
    expect(await settings.get(source.replace('Settings', ''), options)).toEqual(values);
  }
});

test('ignores the whole of a faulty file as the CLI does, and says why without quoting it', async () => {
  const { ours, theirs, skipped } = await bothViews({
    user: '// secret\n{ "model": "haiku" }',
    project: '{ "model": "haiku", }',
    local: json({ model: 'haiku', cleanupPeriodDays: '30' }),
    rootLocal: ' \n',
  });
  expect([ours, theirs.effective]).toEqual([{}, {}]);
  expect(skipped.map(({ reason }) => reason)).toEqual([
    'Not valid JSON. Look for a comment, a stray comma or a missing end',
    expect.stringMatching(/^Not valid JSON/),
    expect.stringContaining('"cleanupPeriodDays"'),
  ]);
});

test('drops the rules that the CLI drops', async () => {
  const rules = [
    ...[
      'Read',
      'Bash(echo (x))',
      'Bash(npm run:*)',
      'Edit(src/**)',
      'WebFetch(domain:a.test)',
      'mcp__a__*',
      'mcp__a',
      '(a)',
      '*',
    ],
    ...['Bash(ls', 'bash(ls)', 'Bash()', 'Bash(a)b', 'mcp__a(b)', 'Edit(a:*)', 'WebFetch(https://a.test)', '', 3],
  ];
  const { ours, theirs, skipped } = await bothViews({ user: json({ permissions: { allow: rules, deny: rules } }) });
  expect(ours).toEqual(theirs.effective);
  expect(ours.permissions?.deny).toEqual(rules.slice(0, 9));
  expect(skipped).toHaveLength(19);
});

test.skipIf(IS_OLDER_CLI)('each key whose type it checks is one that the CLI checks, for that type', async () => {
  const fields = Object.entries(settingsSchema.shape);
  const valueFor = (fits: boolean) => (type: (typeof fields)[0][1]) =>
    [1, true, 'text', [], {}].find((value) => type.safeParse(value).success === fits);
  const fileOf = (pick: ReturnType<typeof valueFor>) =>
    json(Object.fromEntries(fields.map(([key, type]) => [key, pick(type)])));
  const { theirs } = await bothViews({ user: fileOf(valueFor(false)), project: fileOf(valueFor(true)) });
  const errorsIn = (name: string) => theirs.errors.filter(({ file }: any) => file.endsWith(name));
  expect(
    errorsIn('user/settings.json')
      .map(({ path }: any) => path)
      .sort(),
  ).toEqual(fields.map(([key]) => key).sort());
  expect(
    errorsIn('.claude/settings.json').filter(
      ({ path, message }: any) => !path.includes('.') && message.startsWith('Expected'),
    ),
  ).toEqual([]);
});

test('a linked worktree shares the local settings of the main checkout', async () => {
  const repository = folderWith({ '.claude/settings.local.json': json({ language: 'French' }) });
  const linked = join(folderWith(), 'linked');
  await initRepository(repository);
  await git(repository, 'worktree', 'add', linked);
  const cli = realCli(await scriptedModel([]), linked);
  const { effective } = await cli.ask('get_settings');
  expect([await settings.merged(cli.at), effective]).toEqual([{ language: 'French' }, { language: 'French' }]);
});

test('managed files rank highest, in the order of their names, and env can be masked', async () => {
  const configDir = folderWith({ 'settings.json': json({ model: 'user', env: { TOKEN: 'made-up' } }) });
  const managedDir = folderWith({
    'managed-settings.json': json({ model: 'base' }),
    'managed-settings.d/20.json': json({ model: 'last' }),
    'managed-settings.d/10.json': json({ model: 'first' }),
  });
  const options = { configDir, managedDir, cwd: folderWith(), maskEnv: true };
  expect((await settings.list(options)).map(({ values }) => values.model)).toEqual(['user', 'base', 'first', 'last']);
  expect(await settings.merged(options)).toEqual({ model: 'last', env: { TOKEN: '***' } });
});
