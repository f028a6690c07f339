import { readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { projects, projectSlug, readTranscript, sessions, tasks } from 'rxclaude/disk';
import { lastValueFrom } from 'rxjs';
import { beforeAll, describe, expect, test } from 'vitest';
import { findTranscript, hasToolResults } from '../../src/disk/transcript.js';
import { cumulativeCost, textDeltas, toConversation, toolCalls } from 'rxclaude/operators';
import type { ModelReply } from '../../src/testing/model/reply.js';
import { startModel } from '../../src/testing/model/start-model.js';
import { folderWith, scriptedModel } from '../support/cli.js';
import { all } from '../support/client.js';
import { controlLine, promptLine, realCli, skipLog, type RealCli } from './real-cli.js';

const [TOOLS, LONG] = ['11111111-1111-4111-8111-111111111111', '22222222-2222-4222-8222-222222222222'];
const LOOKALIKE = '[Request interrupted by user] is what I see';
const CALLS = [
  { name: 'Bash', input: { command: 'seq 1 60000' } },
  { name: 'Bash', input: { command: 'echo hi' } },
  { name: 'TaskCreate', input: { subject: 'Tidy', description: 'All of it' } },
  {
    name: 'Agent',
    input: { description: 'Look', prompt: 'Look around', subagent_type: 'general-purpose', run_in_background: false },
  },
];

let cli: RealCli;
let farCwd: string;
let toolFrames: any[];
let lastTotalUsd: number;

beforeAll(async () => {
  let child: ReturnType<RealCli['start']>;
  const model = await startModel(({ prompt, step }): ModelReply => {
    if (prompt === 'Use tools' && step === 0) {
      child.stdin.end(promptLine('And hurry'));
      return { thinking: 'Hm.', text: 'On it.', tools: CALLS };
    }
    if (prompt.endsWith('Hang')) {
      child.stdin.end(controlLine('interrupt'));
      return { text: 'Cut short', fault: 'hang' };
    }
    return prompt.endsWith('Fail') ? { status: 400 } : 'Done.';
  });
  const hook = [{ hooks: [{ type: 'command', command: 'echo noted' }] }];
  const configDir = folderWith({
    'commands/greet.md': 'Greet $ARGUMENTS',
    'settings.json': JSON.stringify({ hooks: { PreToolUse: hook, PostToolUse: hook, SessionStart: hook } }),
  });
  cli = realCli(model, folderWith(), configDir);

  child = cli.start(`--session-id=${TOOLS}`, '--name=Zebra', '--allowedTools=Bash', '--permission-mode=default');
  child.stdin.write(promptLine('Use tools'));
  toolFrames = (await child).stdout.split('\n').map((line) => JSON.parse(line));

  const name = `my_app.v2 😀/${'deep/'.repeat(40)}`;
  farCwd = join(folderWith({ [`${name}file`]: '' }), name).slice(0, -1);
  const far = realCli(model, farCwd, configDir);
  const first = await far.run([{ type: 'text', text: LOOKALIKE }], `--session-id=${LONG}`);
  await far.run('Abandoned', `--resume=${LONG}`);
  const { uuid } = first.find(({ type }) => type === 'assistant');
  child = far.start(`--resume=${LONG}`, `--resume-session-at=${uuid}`);
  const turns = ['Branch', '/compact', '/greet Ada', 'Fail', 'Hang'];
  child.stdin.write(promptLine(turns.shift()));
  for await (const line of child) {
    const frame = JSON.parse(line);
    if (frame.type !== 'result') continue;
    lastTotalUsd = frame.total_cost_usd;
    if (turns.length > 0) child.stdin.write(promptLine(turns.shift()));
  }
  await model.close();
});

const pathOf = async (id: string) => (await findTranscript(cli.at.configDir, id))!;

describe('a transcript as events', () => {
  test('has the frames that stdout had, parallel calls and all', async () => {
    const { skipped, onSkip } = skipLog();
    const gist = (frames: any[]) =>
      frames
        .filter(({ type, parent_tool_use_id }) => ['assistant', 'user'].includes(type) && !parent_tool_use_id)
        .map(({ type, uuid, session_id, message }) => ({ type, uuid, session_id, content: message.content }));
    const events = await all(readTranscript(await pathOf(TOOLS), { onSkip }));
    expect(gist(events)).toEqual(gist(toolFrames));
    expect(gist(events)).toHaveLength(11);
    expect(skipped).toEqual([]);
  });

  test('takes the operators', async () => {
    const events$ = readTranscript(await pathOf(TOOLS));
    expect((await all(events$.pipe(toolCalls()))).map(({ name }) => name).sort()).toEqual(
      CALLS.map(({ name }) => name).sort(),
    );
    expect((await all(events$.pipe(textDeltas()))).join('')).toMatch(/^On it\.\s*Done\.$/);
    expect(await lastValueFrom(events$.pipe(cumulativeCost()))).toBeCloseTo(
      toolFrames.findLast(({ type }) => type === 'result').total_cost_usd,
      9,
    );
    const { messages } = await lastValueFrom(events$.pipe(toConversation()));
    expect(messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user', 'assistant']);
  });

  test('has a prompt for all that the user sent, and for nothing else', async () => {
    const promptsOf = async (id: string) =>
      (await all(readTranscript(await pathOf(id)))).flatMap((event) =>
        event.type === 'prompt' ? [event.content] : [],
      );
    expect(await promptsOf(TOOLS)).toEqual(['Use tools', 'And hurry']);
    expect(await promptsOf(LONG)).toEqual([
      [{ type: 'text', text: LOOKALIKE }],
      'Branch',
      '/compact',
      '/greet Ada',
      'Fail',
      'Hang',
    ]);
  });

  test('marks compaction and API errors, and keeps the cost of an abandoned turn', async () => {
    const events$ = readTranscript(await pathOf(LONG));
    const events = await all(events$);
    expect(events.filter(({ type }) => type === 'system')).toMatchObject([
      { subtype: 'compact_boundary', compact_metadata: { trigger: 'manual' } },
    ]);
    expect(events.filter((event) => 'error' in event)).toMatchObject([
      { is_api_error_message: true, api_error_status: 400 },
    ]);
    expect(events.filter(({ type }) => type === 'cost')).toMatchObject([
      { deltaUsd: 0.003, sessionId: LONG },
      { deltaUsd: 0.003 },
      {},
    ]);
    expect(await lastValueFrom(events$.pipe(cumulativeCost()))).toBeCloseTo(lastTotalUsd, 9);
    expect(await all(events$)).toEqual(events);
  });

  test('loses nothing to automatic compaction, and takes no task notification for a prompt', async () => {
    const usage = { inputTokens: 990_000, outputTokens: 1 };
    const model = await scriptedModel(({ index, prompt }): ModelReply => {
      if (index === 0) return { tools: [{ name: 'Bash', input: { command: 'echo late', run_in_background: true } }] };
      return prompt.endsWith('Fill up') ? { text: 'Full.', usage } : 'Done.';
    });
    const own = realCli(model, folderWith());
    const frames = await own.run('Start', `--session-id=${LONG}`, '--allowedTools=Bash', '--permission-mode=default');
    for (const prompt of ['Fill up', 'Go on', 'Last']) frames.push(...(await own.run(prompt, `--resume=${LONG}`)));

    const { path } = (await sessions.get(LONG, own.at))!;
    const events: any[] = await all(readTranscript(path));
    const uuids = (list: any[]) => list.filter(({ type }) => type === 'assistant').map(({ uuid }) => uuid);
    expect(readFileSync(path, 'utf8')).toContain('<task-notification>');
    expect(events.filter(({ type }) => type === 'system')).toMatchObject([
      { subtype: 'task_notification', status: 'completed' },
      { compact_metadata: { trigger: 'auto' } },
    ]);
    expect(events.flatMap(({ content }) => content ?? [])).toEqual(['Start', 'Fill up', 'Go on', 'Last']);
    expect(uuids(events)).toEqual(uuids(frames));
  });

  test('is the same with a byte order mark and CRLF, and goes on past bad lines', async () => {
    const path = await pathOf(LONG);
    const text = `\uFEFF${readFileSync(path, 'utf8')}\nnull\n{"type":"assistant"}\n{"type":"us`.replaceAll(
      '\n',
      '\r\n',
    );
    const { skipped, onSkip } = skipLog();
    const copy = join(folderWith({ 'a.jsonl': text }), 'a.jsonl');
    expect(await all(readTranscript(copy, { onSkip }))).toEqual(await all(readTranscript(path)));
    const last = text.split('\n').length;
    expect(skipped.map(({ line }) => line)).toEqual([last - 2, last - 1, last]);
  });
});

test('hasToolResults waits for the last result to be whole', async () => {
  const path = await pathOf(TOOLS);
  const ids = (await all(readTranscript(path).pipe(toolCalls()))).map(({ id }) => id);
  const text = readFileSync(path, 'utf8');
  const cut = join(folderWith({ a: text.slice(0, text.lastIndexOf('"toolUseResult"')) }), 'a');
  const withoutResults = text.split('\n').filter((line) => !line.includes('"toolUseResult"'));
  expect(await hasToolResults(path, ids)).toBe(true);
  expect(await hasToolResults(join(folderWith({ a: withoutResults.join('\n') }), 'a'), ids)).toBe(false);
  expect(await hasToolResults(cut, ids.slice(0, -1))).toBe(true);
  expect(await hasToolResults(cut, ids)).toBe(false);
  expect(await hasToolResults(path, [...ids, 'toolu_unwritten'])).toBe(false);
  expect(await hasToolResults(`${path}.missing`, ids)).toBe(false);
});

test('a summary counts each reply once, whatever its blocks', async () => {
  const session = (await sessions.get(TOOLS, cli.at))!;
  expect(session).toMatchObject({
    title: 'Zebra',
    firstPrompt: 'Use tools',
    cwd: cli.at.cwd,
    messageCount: 4,
    costUsd: 0.009,
    usage: { inputTokens: 1000, outputTokens: 200, cacheReadInputTokens: 0, cacheCreationInputTokens: 0 },
    sizeBytes: statSync(session.path).size,
  });
  expect(Date.parse(session.startedAt!)).toBeLessThan(Date.parse(session.endedAt!));
});

test('a session comes with its subagents and long tool outputs', async () => {
  const { subagents, toolResultFiles } = (await sessions.get(TOOLS, cli.at))!;
  expect(subagents).toMatchObject([
    { agentType: 'general-purpose', description: 'Look', toolUseId: expect.stringMatching(/^toolu_/) },
  ]);
  expect(await all(readTranscript(subagents[0]!.path))).toMatchObject([
    { content: 'Look around' },
    { type: 'assistant' },
  ]);
  expect(toolResultFiles.map((path) => readFileSync(path, 'utf8').trim().split('\n').length)).toEqual([60000]);
});

test('sessions are sorted, paged and narrowed to a folder', async () => {
  const ids = async (options: object) =>
    (await sessions.list({ configDir: cli.at.configDir, ...options })).map(({ id }) => id);
  expect(await ids({})).toEqual([LONG, TOOLS]);
  expect(await ids({ offset: 1, limit: 1 })).toEqual([TOOLS]);
  expect(await ids({ limit: 1 })).toEqual([LONG]);
  expect(await ids({ cwd: cli.at.cwd })).toEqual([TOOLS]);
});

test('projects have the slugs that the CLI gave them, through a link and past 200 characters', async () => {
  const link = join(folderWith(), 'link');
  symlinkSync(farCwd, link);
  expect(await projects.get(await projectSlug(link), cli.at)).toMatchObject({ cwd: farCwd, sessionCount: 1 });
  expect((await projects.list(cli.at)).map(({ cwd }) => cwd).sort()).toEqual([cli.at.cwd, farCwd].sort());
});

test('tasks', async () => {
  const list = { id: TOOLS, tasks: [{ id: '1', subject: 'Tidy', description: 'All of it', status: 'pending' }] };
  expect(await tasks.get(TOOLS, cli.at)).toMatchObject(list);
  expect(await tasks.list(cli.at)).toMatchObject([list]);
});
