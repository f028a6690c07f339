import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { agents, commands, skills } from 'rxclaude/disk';
import { beforeAll, describe, expect, test } from 'vitest';
import { startModel } from '../../src/testing/model/start-model.js';
import { folderWith, IS_OLDER_CLI } from '../support/cli.js';
import { initRepository, realCli, skipLog, type RealCli } from './real-cli.js';
import { SAMPLES } from './typed-samples.js';

type Files = Record<string, string | Buffer>;

/** The same text as an agent, a skill and a command. */
const ofEachKind = (root: string, stem: string, text: string, encoding: BufferEncoding = 'utf8'): Files => ({
  [`${root}/agents/${stem}.md`]: Buffer.from(text.replaceAll('NAME', `agent-${stem}`), encoding),
  [`${root}/skills/skill-${stem}/SKILL.md`]: Buffer.from(text.replaceAll('NAME', `skill-${stem}`), encoding),
  [`${root}/commands/command-${stem}.md`]: Buffer.from(text.replaceAll('NAME', `command-${stem}`), encoding),
});
const described = (description: string, name = 'NAME') => `---\nname: ${name}\ndescription: ${description}\n---\nBody`;
const AWKWARD = 'Use when: a --- b ----- #1 "c"\n<example>\nuser: é\n</example>';

let cli: RealCli;
let reported: { agents: any[]; commands: any[] };

beforeAll(async () => {
  const root = folderWith(
    Object.assign(
      {
        'user/agents/deep/er/file.md': described('Nested', 'agent-nested'),
        'user/agents/colon-name.md': described('Refused', 'agent-a:b'),
        'user/agents/upper.MD': described('Not read', 'agent-upper'),
        'user/commands/command-git/sync.md': described('Nested'),
        'user/commands/command-folder/SKILL.md': described('A whole folder'),
        'user/commands/command-folder/notes.md': 'An asset',
        'user/skills/skill-lower/skill.md': described('Not read'),
        'user/skills/skill-deep/er/SKILL.md': described('Not read'),
        'user/skills/skill-plain/scripts/run.sh': 'true',
        'elsewhere/SKILL.md': described('Linked', 'skill-linked'),
        'repo/.claude/skills/skill-other-name/SKILL.md': described('The same folder', 'skill-third-name'),
        'repo/.claude/skills/skill-same-name/SKILL.md': described('The same name', 'skill-bom'),
      },
      ...Object.entries(SAMPLES).map(([stem, text]) => ofEachKind('user', stem, text)),
      ofEachKind('user', 'utf16', SAMPLES.bom!, 'utf16le'),
      ofEachKind('user', 'latin1', SAMPLES.plain!, 'latin1'),
      ...['user', 'repo/.claude'].map((folder) => ofEachKind(folder, 'both', described(`From ${folder}`))),
      ...['repo', 'repo/sub'].map((folder) => ofEachKind(`${folder}/.claude`, 'near', described(`From ${folder}`))),
      ofEachKind('.claude', 'outside', described('Above the repository')),
    ),
  );
  symlinkSync(join(root, 'elsewhere'), join(root, 'user/skills/skill-linked'));
  symlinkSync(join(root, 'user/agents'), join(root, 'user/agents/deep/loop'));
  await initRepository(join(root, 'repo'));
  await using model = await startModel([]);
  cli = realCli(model, join(root, 'repo/sub'), join(root, 'user'));
  await agents.write('agent-written', { description: AWKWARD, body: 'Go.', tools: ['Read'], model: 'haiku' }, cli.at);
  reported = await cli.ask('initialize');
});

const sorted = (rows: unknown[][]) => rows.toSorted((a, b) => String(a).localeCompare(String(b)));

describe.skipIf(IS_OLDER_CLI)('agrees with what the CLI reports', () => {
  test('agents', async () => {
    const row = ({ name, description, model }: any) => [name, description.trim(), model];
    const theirs = reported.agents.filter(({ name }) => name.startsWith('agent-'));
    expect(theirs.length).toBeGreaterThan(20);
    expect(sorted((await agents.list(cli.at)).map(row))).toEqual(sorted(theirs.map(row)));
  });

  test.each([
    { reader: skills, prefix: 'skill-', whenEmpty: 'Skill' },
    { reader: commands, prefix: 'command-', whenEmpty: 'Custom command' },
  ])('$prefix files', async ({ reader, prefix, whenEmpty }) => {
    // The CLI shows a description on one line, with its scope after it.
    const shown = (text: string) => text.replaceAll('\0', ' ').replace(/\s+/g, ' ');
    const ours = (await reader.list(cli.at))
      .filter(({ userInvocable }) => userInvocable)
      .map((file) => [file.name, shown(`${file.description || whenEmpty} (${file.scope})`), file.argumentHint ?? '']);
    const theirs = reported.commands
      .filter(({ name, builtin }) => name.startsWith(prefix) && !builtin)
      .map(({ name, description, argumentHint }) => [name, shown(description), argumentHint]);
    expect(theirs.length).toBeGreaterThan(35);
    expect(sorted(ours)).toEqual(sorted(theirs));
  });
});

test('a byte order mark, CRLF and trailing spaces change nothing', async () => {
  const { path, name, frontMatter, ...plain } = (await agents.get('agent-colon', cli.at))!;
  expect([path, name, frontMatter.description]).toEqual([
    join(cli.at.configDir, 'agents/colon.md'),
    'agent-colon',
    'Use when: x',
  ]);
  expect(await agents.get('agent-colon-bom-crlf', cli.at)).toMatchObject({ ...plain, body: 'The body.' });
  expect(await agents.get('agent-trailing-spaces', cli.at)).toMatchObject(plain);
});

test('reads lists however they are typed', async () => {
  for (const name of ['agent-tab-list', 'agent-colon-and-list']) {
    expect((await agents.get(name, cli.at))?.tools).toEqual(['Read', 'Grep']);
  }
  const text = '---\nallowed-tools: Bash(git add, commit), Read Grep\ndisable-model-invocation: true\n---\n$ARGUMENTS';
  expect(await commands.get('a', { configDir: folderWith({ 'commands/a.md': text }), scope: 'user' })).toMatchObject({
    allowedTools: ['Bash(git add, commit)', 'Read', 'Grep'],
    modelInvocable: false,
    body: '$ARGUMENTS',
  });
});

test('says why a file is left out', async () => {
  const { skipped, onSkip } = skipLog();
  await agents.list({ ...cli.at, onSkip });
  const reasons = (stem: string) =>
    skipped.filter(({ path }) => path.endsWith(`/${stem}.md`)).map(({ reason }) => reason);
  expect(reasons('no-description')).toEqual([expect.stringContaining('"description"')]);
  expect(reasons('no-name')).toEqual([expect.stringContaining('"name"')]);
  expect(reasons('example')[0]).toContain('not valid YAML');
  expect(reasons('blank-first')[0]).toContain('first line');
  expect(reasons('utf16')[0]).toContain('UTF-8');
  expect(reasons('colon-bom-crlf')).toEqual([]);
});

test('gives one scope alone, and a skill with its assets', async () => {
  expect((await agents.get('agent-both', { ...cli.at, scope: 'user' }))?.description).toBe('From user');
  expect((await skills.get('skill-plain', cli.at))?.assets).toEqual(['scripts/run.sh']);
  expect((await skills.get('skill-other-name', cli.at))?.name).toBe('skill-other-name-renamed');
});

describe('writing agents', () => {
  const draft = { description: 'First', body: 'Go.' };

  test('the CLI reads awkward text back as it was', () => {
    expect(reported.agents).toContainEqual({ name: 'agent-written', description: AWKWARD, model: 'haiku' });
  });

  test('of two who create one file, one fails, and nothing is left behind', async () => {
    const at = { configDir: folderWith() };
    const outcomes = await Promise.allSettled([agents.write('a', draft, at), agents.write('a', draft, at)]);
    expect(outcomes.filter(({ status }) => status === 'rejected')).toMatchObject([
      { reason: { code: 'invalid_options', message: expect.stringContaining('"overwrite"') } },
    ]);
    expect(readdirSync(join(at.configDir, 'agents'))).toEqual(['a.md']);
  });

  test('an agent is changed with its unknown keys kept, and deleted', async () => {
    const at = { configDir: folderWith(), cwd: folderWith(), scope: 'project' } as const;
    const path = await agents.write('a', { ...draft, frontMatter: { color: 'red' } }, at);
    await agents.write('a', { ...(await agents.get('a', at))!, description: 'Second' }, { ...at, overwrite: true });
    expect(path).toBe(join(at.cwd, '.claude/agents/a.md'));
    expect(readFileSync(path, 'utf8')).toBe('---\ncolor: "red"\nname: "a"\ndescription: "Second"\n---\n\nGo.\n');
    expect([await agents.delete('a', at), await agents.delete('a', at)]).toEqual([true, false]);
  });

  test.each([{ description: ' ' }, { name: 'a:b' }, { name: '' }])(
    'refuses %o, which the CLI would skip',
    async (bad) => {
      const configDir = folderWith();
      await expect(agents.write('a', { ...draft, ...bad }, { configDir })).rejects.toMatchObject({
        code: 'invalid_options',
      });
      expect(readdirSync(configDir)).toEqual([]);
    },
  );
});
