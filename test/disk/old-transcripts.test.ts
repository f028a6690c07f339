// What the pinned CLI cannot be made to write: the forms of older releases, and what a crash leaves.
import { join } from 'node:path';
import { projects, readTranscript, sessions, type TranscriptOptions } from 'rxclaude/disk';
import { expect, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { all } from '../support/client.js';
import { skipLog } from './real-cli.js';

const line = (type: string, uuid: string, parentUuid: string | null, message: object, more?: object) =>
  `${JSON.stringify({ parentUuid, isSidechain: false, cwd: '/app', type, message, uuid, ...more })}\n`;
const user = (uuid: string, parent: string | null, content: unknown = uuid, more?: object) =>
  line('user', uuid, parent, { role: 'user', content }, more);
const reply = (uuid: string, parent: string, block: object = text(uuid), more?: object) =>
  line('assistant', uuid, parent, { id: uuid, model: 'm', content: [block], usage: { output_tokens: 1 } }, more);
const text = (text: string) => ({ type: 'text', text });
const task = (id: string, prompt: string) => ({ type: 'tool_use', id, name: 'Task', input: { prompt } });
const result = (tool_use_id: string) => [{ tool_use_id, type: 'tool_result', content: 'Done' }];
const side = { isSidechain: true };

const configWith = (files: Record<string, string[]>) =>
  folderWith(
    Object.fromEntries(Object.entries(files).map(([name, lines]) => [`projects/-app/${name}.jsonl`, lines.join('')])),
  );

/** Each event's id, after that of the call that it is under. */
async function idsIn(configDir: string, options?: TranscriptOptions) {
  const events: any[] = await all(readTranscript(join(configDir, 'projects/-app/s.jsonl'), options));
  return events.map(({ id, uuid = id, parent_tool_use_id: call }) => (call ? `${call}/${uuid}` : uuid)).join(' ');
}

test('subagents that are written inline stay out of the conversation, each under its own call', async () => {
  const configDir = configWith({
    s: [
      user('w1', null, 'Warmup', side),
      user('u1', null),
      reply('a1', 'u1', task('A', 'Left')),
      reply('a2', 'a1', task('B', 'Right')),
      user('b1', null, 'Right', side),
      user('c1', null, 'Left', side),
      reply('b2', 'b1', text('R'), side),
      reply('c2', 'c1', text('L'), side),
      user('r1', 'a1', result('A')),
      user('r2', 'a2', result('B')),
      reply('a3', 'r2'),
      user('u2', 'a3'),
    ],
  });
  expect(await idsIn(configDir)).toBe('u1 a1 a2 r1 r2 a3 u2');
  expect(await idsIn(configDir, { subagents: true })).toBe('u1 a1 a2 B/b1 A/c1 B/b2 A/c2 r1 r2 a3 u2');
  expect(await sessions.get('s', { configDir })).toMatchObject({
    firstPrompt: 'u1',
    messageCount: 5,
    usage: { outputTokens: 3 },
  });
});

test('a subagent whose file lies beside the sessions is no session, and is read under its call', async () => {
  const own = [user('b1', null, 'Look', side), reply('b2', 'b1', text('Seen'), side)];
  const reported = { toolUseResult: { agentId: 'x' } };
  const configDir = configWith({
    s: [user('u1', null), reply('a1', 'u1', task('A', 'Look')), user('r1', 'a1', result('A'), reported)],
    'agent-x': own,
    'named-like-a-session': own,
    's.orphaned-1': [user('u1', null)],
  });
  expect(await sessions.list({ configDir })).toMatchObject([{ id: 's' }]);
  expect(await projects.list({ configDir: configWith({ s: [], 'agent-x': own }) })).toMatchObject([
    { sessionCount: 1 },
  ]);
  expect(await idsIn(configDir, { subagents: true })).toBe('u1 a1 A/b1 A/b2 r1');
});

const [u1, a1, u2, a2] = [user('u1', null), reply('a1', 'u1'), user('u2', 'a1'), reply('a2', 'u2')];

test.each([
  ['lines that a resume wrote again', [u1, a1, u1, a1, a1, u2], 'u1 a1 u2'],
  ['a new start after the first prompt was edited', [u1, a1, user('u3', null)], 'u3'],
  ['a rewind before a line that was lost', [u1, a1, u2, a2, user('u3', 'a1'), user('u4', 'lost')], 'u1 a1 u3 u4'],
  ['a return to a branch that was left', [u1, a1, u2, a2, user('u3', 'a1'), user('u4', 'a2')], 'u1 a1 u2 a2 u4'],
  ['a rewind that names only its leaf', [u1, a1, u2, '{"type":"last-prompt","rewound":true,"leafUuid":"a1"}'], 'u1 a1'],
  [
    'a summary with no boundary',
    [u1, a1, user('c', null, 'So far', { isCompactSummary: true }), user('u2', 'c')],
    'u1 a1 u2',
  ],
  [
    'the filler of a resume',
    [
      u1,
      user('f1', 'u1', [text('Continue from where you left off.')]),
      line('assistant', 'f2', 'f1', { id: 'f', model: '<synthetic>', content: [text('No response requested.')] }),
      user('u2', 'f2'),
    ],
    'u1 u2',
  ],
  ['a reminder before the words', [user('u1', null, [text('<system-reminder>x</system-reminder>'), text('Hi')])], 'u1'],
])('%s', async (_, s, expected) => expect(await idsIn(configWith({ s }))).toBe(expected));

test.each([
  ['half a line', a2.slice(0, 70)],
  ['half an attachment', '{"parentUuid":"a1","isSidechain":false,"attachment":{"type":"date","da'],
  ['zero bytes', '\0'.repeat(100)],
])('the line that follows %s is read', async (_, torn) => {
  const { skipped, onSkip } = skipLog();
  expect(await idsIn(configWith({ s: [u1, a1, torn, u2] }), { onSkip })).toBe('u1 a1 u2');
  expect(skipped).toMatchObject([{ line: 3 }]);
});

test.each([
  [[user('u1', null, [text('<ide_opened_file>The user opened a.ts</ide_opened_file>'), text('Fix it')])]],
  [[user('u1', null, '<ide_selection>a\nb</ide_selection>\n<ide_opened_file>c</ide_opened_file> Fix it')]],
  [[user('u1', null, '<ide_opened_file>a</ide_opened_file>', { promptSource: 'sdk' }), user('u2', 'u1', 'Fix it')]],
  [[user('u1', null, [{ type: 'image', source: { data: 'A'.repeat(300_000) } }, text('Fix it')])]],
])("firstPrompt is the user's words: %#", async (s) => {
  expect(await sessions.list({ configDir: configWith({ s }) })).toMatchObject([{ firstPrompt: 'Fix it' }]);
});
