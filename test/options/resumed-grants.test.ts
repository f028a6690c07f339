import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Hooks, QueryOptions } from 'rxclaude';
import { expect, test } from 'vitest';
import type { Options } from '../../src/options/options.js';
import { restoreSetUp, storedSetUpOf } from '../../src/options/stored-set-up.js';
import { folderWith, MODEL } from '../support/cli.js';
import { all, outcomeOf, realClaude, write } from '../support/client.js';
import { shownIn, successorOf } from '../turns/support.js';

/** Suspends a run at its first call, and tells whether its resume then writes a file that nobody has approved. */
async function writesOnResume(folder: string, run: QueryOptions, nextClient: QueryOptions, resume: QueryOptions) {
  let isSuspended = false;
  const hooks: Hooks = {
    PreToolUse: [{ hooks: [() => (isSuspended ? {} : { hookSpecificOutput: { permissionDecision: 'defer' } })] }],
  };
  const file = join(folder, 'file');
  const { claude } = await realClaude([write(file), 'Done'], { hooks, cwd: folder });
  const { error } = await outcomeOf(claude.query('Go', run));
  isSuspended = error?.code === 'suspended';
  await all(successorOf(claude, nextClient).resume(error!.sessionId!, resume));
  return existsSync(file);
}

const EDITS = { permissionMode: 'acceptEdits' } as const;
const ALLOWS_WRITE = { permissions: { allow: ['Write'] } };

test.for<[string, boolean, (folder: string) => [QueryOptions, QueryOptions, QueryOptions]]>([
  ['the mode of its run', true, () => [EDITS, {}, {}]],
  ['the allow rule of its run', true, () => [{ allowedTools: ['Write'] }, {}, { allowedTools: ['Write', 'Bash'] }]],
  [
    'a wider allow rule than its run',
    true,
    (folder) => [{ allowedTools: [`Edit(/${folder}/file)`] }, {}, { allowedTools: [`Edit(/${folder}/**)`] }],
  ],
  ['a stricter mode', false, () => [EDITS, {}, { permissionMode: 'dontAsk' }]],
  ['a looser mode', false, () => [{}, {}, EDITS]],
  ["its client's looser mode", false, () => [{}, EDITS, {}]],
  ['more allowedTools', false, () => [{}, {}, { allowedTools: ['Write'] }]],
  ['more allow rules in settings', false, () => [{}, { settings: ALLOWS_WRITE }, {}]],
  ['more folders', false, (folder) => [{ ...EDITS, cwd: folderWith() }, {}, { additionalDirectories: [folder] }]],
  [
    'more settingSources',
    false,
    () => {
      const configDir = folderWith({ 'settings.json': JSON.stringify(ALLOWS_WRITE) });
      return [{ configDir, settingSources: [] }, {}, { configDir, settingSources: ['user'] }];
    },
  ],
])('a resume with %s writes unasked: %s', async ([, writes, optionsIn]) => {
  const folder = folderWith();

  expect(await writesOnResume(folder, ...optionsIn(folder))).toBe(writes);
});

test('a resume that limits the skills hides those that its run had', async () => {
  let isSuspended = false;
  const hooks: Hooks = {
    PreToolUse: [{ hooks: [() => (isSuspended ? {} : { hookSpecificOutput: { permissionDecision: 'defer' } })] }],
  };
  const configDir = folderWith({ 'skills/old/SKILL.md': '---\ndescription: Old\n---\nThe words of the skill' });
  const useSkill = { tools: [{ name: 'Skill', input: { skill: 'old' } }] };
  const { claude, model } = await realClaude([write('file'), useSkill, 'Done'], { hooks, configDir });
  const { error } = await outcomeOf(claude.query('Go'));
  isSuspended = true;

  await all(successorOf(claude, { skills: [] }).resume(error!.sessionId!));

  expect([model.requests.length, shownIn(model.requests.at(-1))]).toEqual([
    3,
    expect.not.stringContaining('The words of the skill'),
  ]);
});

/** The options of a resume, where both it and its run have theirs from their clients. */
const resumed = (run: Options, resume: Options) =>
  restoreSetUp(resume, {}, JSON.parse(JSON.stringify(storedSetUpOf('name', run, {})))).options;

test.for<[keyof Options, unknown, unknown, unknown]>([
  ['permissionMode', 'bypassPermissions', undefined, 'default'],
  ['permissionMode', 'acceptEdits', 'auto', 'acceptEdits'],
  ['permissionMode', 'plan', undefined, 'plan'],
  ['permissionMode', 'dontAsk', 'plan', 'dontAsk'],
  ['allowedTools', ['Bash', 'Edit(a)', 'Read'], ['Bash(ls)', 'Edit', 'Write'], ['Edit(a)', 'Bash(ls)']],
  ['allowedTools', ['Bash(git log)', 'Bash(gitk)', 'Bash(git a; rm b)'], ['Bash(git *)'], ['Bash(git log)']],
  ['allowedTools', ['Bash(npm:*)'], ['Bash(npm test *)', 'Bash(npx a)'], ['Bash(npm test *)']],
  ['allowedTools', ['Edit(a/**)', 'Edit(b/*)'], ['Edit(a/x)', 'Edit(a/../x)', 'Edit(b/x/y)'], ['Edit(a/x)']],
  ['allowedTools', ['mcp__a__x', 'mcp__ab__x', 'mcp__b__*'], ['mcp__a', 'mcp__b__y'], ['mcp__a__x', 'mcp__b__y']],
  ['skills', ['a', 'b'], 'all', ['a', 'b']],
  ['skills', undefined, ['a'], []],
  ['settingSources', undefined, ['user', 'project'], ['user']],
  ['settingSources', ['user', 'project'], undefined, ['user']],
  ['inheritEnv', ['PATH', 'HOME'], undefined, ['PATH', 'HOME']],
  ['inheritEnv', ['PATH', 'HOME'], ['PATH', 'KEY'], ['PATH']],
  ['inheritEnv', false, ['PATH'], false],
  ['autoMemory', undefined, true, undefined],
  ['expandPrompt', undefined, true, undefined],
  ['keepDaemons', true, true, true],
  ['allowDangerouslySkipPermissions', undefined, true, undefined],
  ['strictMcpConfig', true, false, true],
  ['safeMode', true, undefined, true],
])('%s: a run with %j and a resume with %j go on with %j', ([key, had, wanted, held]) => {
  expect(resumed({ [key]: had }, { [key]: wanted })[key]).toEqual(held);
});

test("the secrets of an agent's MCP server are not stored, so the resume must bring that agent", () => {
  const mcpServers = [{ db: { command: 'db', env: { KEY: 'hush' } } }];
  const run = { agents: { a: { description: 'd', prompt: 'p', mcpServers } } };
  const stored = storedSetUpOf('name', run, run);

  expect(JSON.stringify(stored)).not.toContain('hush');
  expect(restoreSetUp({}, {}, stored).refusal?.message).toContain('"agents"');
  expect(restoreSetUp(run, run, stored).refusal).toBeUndefined();
});

test.for<[string, QueryOptions, boolean, string]>([
  ['nothing', {}, true, 'claude-haiku-4-5'],
  ['what its run began with', { permissionMode: 'default', model: MODEL }, true, 'claude-haiku-4-5'],
  ['a stricter mode and a model', { permissionMode: 'dontAsk', model: 'claude-opus-4-6' }, false, 'claude-opus-4-6'],
])('after a switch of mode and model, a resume that names %s', async ([, named, writes, usedModel]) => {
  let isSuspended = false;
  const hooks: Hooks = {
    PreToolUse: [{ hooks: [() => (isSuspended ? {} : { hookSpecificOutput: { permissionDecision: 'defer' } })] }],
  };
  const { claude, model, cwd } = await realClaude([write('file'), 'Done'], { hooks });
  const session = claude.session({ permissionMode: 'default', model: MODEL });
  await session.setPermissionMode('acceptEdits');
  await session.setModel('claude-haiku-4-5');
  isSuspended = (await outcomeOf(session.send('Go'))).error?.code === 'suspended';
  await claude.drain();

  await all(successorOf(claude, {}).resume(session.id, named));

  expect([existsSync(join(cwd, 'file')), model.requests.at(-1)?.model]).toEqual([writes, usedModel]);
});
