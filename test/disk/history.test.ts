// What rewinds, steering, deferred calls and subagents leave in a transcript, written by the real CLI.
import { randomUUID } from 'node:crypto';
import { readTranscript, sessions } from 'rxclaude/disk';
import { toConversation } from 'rxclaude/operators';
import { lastValueFrom } from 'rxjs';
import { expect, test } from 'vitest';
import { folderWith, scriptedModel } from '../support/cli.js';
import { all, bash, subagent, write } from '../support/client.js';
import { converse } from './live-cli.js';
import { realCli, skipLog, type RealCli } from './real-cli.js';

const id = randomUUID();

async function eventsIn(cli: RealCli, subagents = false): Promise<any[]> {
  const { skipped, onSkip } = skipLog();
  const events = await all(readTranscript((await sessions.get(id, cli.at))!.path, { subagents, onSkip }));
  expect(skipped).toEqual([]);
  return events;
}

/** Each prompt and each reply's text. */
const saidIn = async (cli: RealCli) =>
  (await eventsIn(cli)).flatMap((event) => event.content ?? event.message?.content[0].text ?? []);

test('after a rewind the history is the one that the model gets', async () => {
  const model = await scriptedModel(({ prompt }) => `Re ${prompt.split('\n').at(-1)}`);
  const cli = realCli(model, folderWith());
  const sent = () => JSON.stringify(model.requests.at(-1)!.body.messages).match(/(?<=")(Re )?Prompt \d/g);

  let run = converse(cli, `--session-id=${id}`);
  const first = await run.say('Prompt 1');
  await run.rewind(await run.say('Prompt 2'));
  await run.end();
  expect(await saidIn(cli)).toEqual(['Prompt 1', 'Re Prompt 1']);

  run = converse(cli, `--resume=${id}`);
  const third = await run.say('Prompt 3');
  expect(sent()).toEqual(['Prompt 1', 'Re Prompt 1', 'Prompt 3']);
  await run.rewind(first, third);
  await run.end();
  expect(await saidIn(cli)).toEqual([]);

  run = converse(cli, `--resume=${id}`);
  await run.say('Prompt 4');
  expect(sent()).toEqual(['Prompt 4']);
  await run.rewind(await run.say('Prompt 5'));
  await run.say('/compact');
  await run.rewind(await run.say('Prompt 6'));
  await run.say('<rxclaude-note>Go on</rxclaude-note>');
  await run.end();
  expect(await saidIn(cli)).toEqual(['Prompt 4', 'Re Prompt 4', '/compact', expect.stringMatching(/^Re .*Go on/)]);
  const events = await eventsIn(cli);
  expect(events.filter(({ type }) => type === 'system')).toHaveLength(1);
  expect(events.reduce((sum, { deltaUsd = 0 }) => sum + deltaUsd, 0)).toBeCloseTo(0.003 * model.requests.length, 9);
});

test('a joined prompt has the id of its send, and everything has its time', async () => {
  let joinedId = '';
  const model = await scriptedModel(({ index }) => {
    if (index > 0) return 'Done.';
    joinedId = run.send('And hurry', { priority: 'next' });
    return write(`${cli.at.cwd}/a.txt`);
  });
  const cli = realCli(model, folderWith());
  const start = Date.now();
  const run = converse(cli, `--session-id=${id}`, '--allowedTools=Write');
  const firstId = await run.say('Write');
  const frames = await run.end();

  const events = await eventsIn(cli);
  const at = expect.toSatisfy((time: number) => time >= start && time <= Date.now());
  expect(events.filter(({ type }) => type === 'prompt')).toEqual([
    { type: 'prompt', id: firstId, content: 'Write', at },
    { type: 'prompt', id: joinedId, content: 'And hurry', joined: true, at },
  ]);
  const { tool_use_result, tool_result_meta, timestamp } = frames.find(({ type }) => type === 'user');
  expect(tool_use_result).toHaveProperty('structuredPatch');
  expect(events.find(({ type }) => type === 'user')).toMatchObject({
    tool_use_result,
    timestamp,
    tool_result_meta: [{ permission_decision: tool_result_meta[0].permission_decision }],
  });
});

test('a deferred call that is taken up again has its result, and the resume adds no message', async () => {
  const twoCalls = { tools: [...bash('echo a').tools, ...bash('echo b').tools] };
  const cli = realCli(await scriptedModel([twoCalls, 'Done.', 'Again.']), folderWith());
  const answer = JSON.stringify({ hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'defer' } });
  const hooks = { PreToolUse: [{ hooks: [{ type: 'command', command: `echo '${answer}'` }] }] };
  await cli.run('Start', `--session-id=${id}`, `--settings=${JSON.stringify({ hooks })}`);
  const types = async () => (await eventsIn(cli)).flatMap(({ type }) => (type === 'cost' ? [] : type));
  expect(await types()).toEqual(['prompt', 'assistant', 'assistant', 'user']);

  const run = converse(cli, `--resume=${id}`);
  await run.control({ subtype: 'initialize' });
  await run.until('result');
  await run.say('Next');
  await run.end();
  expect(await types()).toEqual([
    'prompt',
    'assistant',
    'assistant',
    'user',
    'user',
    'assistant',
    'prompt',
    'assistant',
  ]);
});

test('with `subagents` it has the frames that stdout had, and a subagent sits under its call', async () => {
  const cli = realCli(await scriptedModel([subagent('Look', false), bash('echo x'), 'Seen.', 'Done.']), folderWith());
  const run = converse(cli, `--session-id=${id}`, '--forward-subagent-text');
  await run.say('Delegate');
  const gist = (frames: any[]) =>
    frames.flatMap(({ type, uuid, parent_tool_use_id, agent_id, message }) =>
      message ? { type, uuid, parent_tool_use_id, agent_id } : [],
    );
  const live = gist(await run.end());
  expect(live.filter(({ parent_tool_use_id }) => parent_tool_use_id)).toHaveLength(4);
  expect(gist(await eventsIn(cli, true))).toEqual(live);

  const { path } = (await sessions.get(id, cli.at))!;
  const { messages } = await lastValueFrom(readTranscript(path, { subagents: true }).pipe(toConversation()));
  expect(messages.filter(({ role }) => role === 'user')).toHaveLength(1);
  expect(JSON.stringify(messages[1])).toContain('echo x');
});
