import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { allow, deny, type PermissionRequest } from 'rxclaude';
import { lastValueFrom } from 'rxjs';
import { expect, test } from 'vitest';
import { folderWith, IS_OLDER_CLI } from '../support/cli.js';
import { all, bash, realClaude, subagent, write } from '../support/client.js';

const call = (name: string, input: object = {}) => ({ tools: [{ name, input }] });
const message = (to: string, text: string) => call('SendMessage', { to, message: text, summary: 'A note' });
const projectFolder = (configDir: string, cwd: string) => join(configDir, 'projects', cwd.replace(/\W/g, '-'));

/** A policy that denies every request, and the requests that it saw. */
function denyingPolicy() {
  const asked: PermissionRequest[] = [];
  const onPermission = (request: PermissionRequest) => {
    asked.push(request);
    return deny('No.');
  };
  return { asked, onPermission };
}

test('memory is off: it is not loaded, and its folders and other transcripts need approval', async () => {
  const [cwd, configDir] = [folderWith(), folderWith()];
  const project = projectFolder(configDir, cwd);
  mkdirSync(join(project, 'memory'), { recursive: true });
  for (const name of ['memory/MEMORY.md', 'other.jsonl']) writeFileSync(join(project, name), 'A secret of Ada');
  const tools = [
    write(join(project, 'memory/new.md')),
    bash(`echo x > ${project}/memory/new.md`),
    call('Read', { file_path: join(project, 'memory/MEMORY.md') }),
    call('Read', { file_path: join(project, 'other.jsonl') }),
    bash(`cat ${project}/*.jsonl`),
    bash(`cat ${project.replace('projects/', 'proj"ects"/./')}/other.jsonl`),
    write(join(configDir, 'agent-memory/helper/MEMORY.md')),
    write(join(cwd, '.claude/agent-memory/helper/MEMORY.md')),
    bash('echo x > .claude/agent-memory-local/MEMORY.md'),
  ].flatMap((reply): { name: string; input: object }[] => reply.tools);
  const { asked, onPermission } = denyingPolicy();
  const script = [{ tools }, 'Done', write(join(project, 'memory/new.md')), 'Saved'];
  const { claude, model } = await realClaude(script, { cwd, configDir, onPermission });

  await claude.ask('Go');
  expect(asked).toHaveLength(tools.length);
  expect(JSON.stringify(model.requests)).not.toContain('A secret of Ada');

  await claude.ask('Go', { autoMemory: true });
  expect(JSON.stringify(model.requests[2])).toContain('A secret of Ada');
  expect(existsSync(join(project, 'memory/new.md'))).toBe(true);
});

test('so do task lists and teams, and a path that starts with ~ or has a space in it', async () => {
  const cwd = folderWith();
  const project = projectFolder('.claude', cwd);
  const files = [`${project}/other.jsonl`, '.claude/tasks/other/1.json', '.claude/teams/other/config.json'];
  const HOME = join(folderWith(Object.fromEntries(files.map((file) => [`A B/${file}`, 'A secret of Ada']))), 'A B');
  const tools = [
    ...files.map((file) => call('Read', { file_path: join(HOME, file) })),
    call('Grep', { pattern: 'secret', path: `~/${project}`, output_mode: 'content' }),
    call('Grep', { pattern: 'secret', path: '~/.claude/tasks', output_mode: 'content' }),
    bash(`cat "${HOME}/${files[0]}"`),
    bash(`cat ${HOME.replace(' ', '\\ ')}/${files[1]}`),
  ].flatMap((reply): { name: string; input: object }[] => reply.tools);
  const { asked, onPermission } = denyingPolicy();
  const options = { cwd, configDir: join(HOME, '.claude'), env: { HOME }, onPermission };
  const { claude, model } = await realClaude([{ tools }, 'Done'], options);
  await claude.ask('Go', { tools: ['Read', 'Grep', 'Bash'] });

  expect(JSON.stringify(model.requests)).not.toContain('A secret of Ada');
  expect(asked).toHaveLength(tools.length);
});

test('a conversation still reads its own long output unasked', async () => {
  const { claude, model } = await realClaude(({ step, toolResults }) => {
    if (step === 0) return bash('seq 100000');
    return step === 1 ? call('Read', { file_path: /saved to: (\S+)/.exec(toolResults[0]!.text)![1], limit: 1 }) : 'Ok';
  });
  await claude.ask('Go', { allowedTools: ['Bash'] });

  expect(model.requests[2]!.toolResults).toMatchObject([{ isError: false }]);
});

// The only peers are this test's own CLIs, since a CLI looks for them in its config folder.
test('messages between conversations are closed both ways, until allowedTools opens them', async () => {
  const { claude, model } = await realClaude(({ prompt, step }) => {
    const [, to, text] = /^Tell (\w+) (\w+)$/.exec(prompt) ?? [];
    return to && step === 0 ? message(to, text!) : 'Ok';
  });
  const allowedTools = ['SendMessage'];
  const heard = () => model.requests.filter(({ prompts }) => prompts[0] === 'Wait').map(({ prompt }) => prompt);
  await all(claude.session({ title: 'closed' }).send('Wait'));
  await all(claude.session({ title: 'open', allowedTools }).send('Wait'));

  const { toolCalls } = await claude.ask('Tell open first');
  await claude.ask('Tell closed second', { allowedTools });
  await claude.ask('Tell open third', { allowedTools });

  await expect.poll(() => heard().join()).toContain('third');
  expect(heard().join()).not.toMatch(/first|second/);
  expect(JSON.stringify(toolCalls)).toContain('only to a subagent of this conversation');
});

test('a conversation can continue its own subagent, in a later process too', async () => {
  let agentId = '';
  const { claude, model } = await realClaude(({ prompts, step }) => {
    if (prompts[0] === 'Help') return 'Ok';
    if (step === 0) return subagent('Help', false);
    return step === 2 ? message(agentId, 'One more thing') : 'Ok';
  });
  const events = await all(claude.query('Start'));
  agentId = events.flatMap((e) => (e.type === 'system' && e.subtype === 'task_started' ? e.task_id : []))[0]!;
  await lastValueFrom(claude.query('Continue', { resume: events.find((e) => e.type === 'result')!.session_id }));

  expect(JSON.stringify(model.requests.filter(({ prompts }) => prompts[0] === 'Help'))).toContain('One more thing');
});

/** Each of these stays within the run. Before adding a tool of a new release, see that it does, or turn it off. */
const UNASKED = [
  ...['Agent', 'EnterPlanMode', 'ExitWorktree', 'Read', 'ReportFindings', 'SendMessage'],
  ...['TaskCreate', 'TaskGet', 'TaskList', 'TaskStop', 'TaskUpdate'],
];

const ASKED: Record<string, object> = {
  AskUserQuestion: {
    questions: [
      { question: 'Which?', header: 'Pick', options: ['a', 'b'].map((label) => ({ label, description: label })) },
    ],
  },
  Bash: { command: 'touch new' },
  Edit: { file_path: 'new', old_string: '', new_string: 'x' },
  Monitor: { description: 'Watch', timeout_ms: 1000, command: 'touch new' },
  NotebookEdit: { notebook_path: 'a.ipynb', cell_id: 'c', new_source: 'x' },
  Skill: { skill: 'loop' },
  WebFetch: { url: 'https://127.0.0.1:1/', prompt: 'Read' },
  WebSearch: { query: 'nothing' },
  Workflow: { script: "export const meta = { name: 'a', description: 'b' }; return 1" },
  Write: { file_path: 'new', content: 'x' },
};

test.skipIf(IS_OLDER_CLI)('the built-in tools that run unasked are the known ones', async () => {
  const cells = [{ id: 'c', cell_type: 'code', source: '', metadata: {}, outputs: [] }];
  const cwd = folderWith({ 'a.ipynb': JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 5 }) });
  const calls = Object.entries(ASKED).map(([name, input]) => call(name, input));
  const { asked, onPermission } = denyingPolicy();
  const script = [
    call('Read', { file_path: 'a.ipynb' }),
    ...calls,
    call('EnterPlanMode'),
    call('ExitPlanMode'),
    'Done',
  ];
  const { claude, model } = await realClaude(script, { cwd, onPermission, env: { ENABLE_TOOL_SEARCH: 'false' } });
  await claude.ask('Go');

  const askedTools = asked.map(({ toolName }) => toolName);
  expect(model.requests[0]!.tools.filter((name) => !askedTools.includes(name)).sort()).toEqual(UNASKED);
});

test('a tool that outlives the run is off, asks when tools names it, and runs when allowedTools does', async () => {
  const cwd = folderWith();
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@b', ...args], { cwd });
  git('init', '-q');
  git('commit', '-qm', 'First', '--allow-empty');
  const asked: string[] = [];
  const { claude } = await realClaude(({ step, prompt }) => (step ? 'Ok' : call('EnterWorktree', { name: prompt })), {
    cwd,
    env: { ENABLE_TOOL_SEARCH: 'false' },
    onPermission({ input }) {
      asked.push(String(input.name));
      return allow();
    },
  });
  await claude.ask('off');
  await claude.ask('asked', { tools: ['EnterWorktree'] });
  await claude.ask('allowed', { allowedTools: ['EnterWorktree'] });

  expect(asked).toEqual(['asked']);
  expect(String(git('branch')).match(/worktree-\w+/g)).toEqual(['worktree-allowed', 'worktree-asked']);
});

test('a subagent that would make a worktree needs approval', async () => {
  const [helper] = subagent('Look', false).tools;
  const { claude, cwd } = await realClaude([
    { tools: [{ ...helper!, input: { ...helper!.input, isolation: 'worktree' } }] },
    'Done.',
  ]);
  execFileSync('git', ['init', '--quiet'], { cwd });

  expect((await claude.ask('Go')).permissionDenials).toHaveLength(1);
});
