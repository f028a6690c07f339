import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import * as disk from 'rxclaude/disk';
import { lastValueFrom } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { linesBackwards } from '../../src/disk/json-lines.js';
import { findTranscript, hasToolResults } from '../../src/disk/transcript.js';
import { folderWith } from '../support/cli.js';
import { skipLog } from './real-cli.js';

const BY_PATH = ['projects', 'sessions', 'jobs', 'tasks', 'memory', 'plans'] as const;
const BY_FIELD = ['history', 'agents', 'skills', 'commands', 'settings', 'liveSessions'] as const;

const lines = (...values: object[]) => values.map((value) => `${JSON.stringify(value)}\n`).join('');
const task = (id: string) => JSON.stringify({ id, subject: 'Tidy', status: 'pending', newField: true });

test.each([...BY_PATH, ...BY_FIELD])('%s: a missing folder is an empty list', async (name) => {
  const { skipped, onSkip } = skipLog();
  const missing = join(folderWith(), 'missing');
  const options = { configDir: missing, cwd: missing, managedDir: missing, onSkip };
  expect([await disk[name].list(options), await disk[name].get('user', options), skipped]).toEqual([[], undefined, []]);
});

test.each(['../a', '..', '.', '', '/a', 'a\\b', 'C:a', 'a\0'])('the id %j never becomes a path', async (id) => {
  const options = { configDir: folderWith(), cwd: folderWith() };
  const calls = [
    ...BY_PATH.map((name) => () => disk[name].get(id, options)),
    () => disk.agents.write(id, { name: 'a', description: 'A', body: '' }, options),
    () => disk.agents.delete(id, options),
  ];
  for (const call of calls) await expect(call()).rejects.toMatchObject({ code: 'invalid_options' });
});

test('the root is CLAUDE_CONFIG_DIR, else .claude in the home folder', async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('HOME', folderWith({ '.claude/tasks/home/1.json': task('1') }));
  expect(await disk.tasks.list()).toMatchObject([{ id: 'home' }]);
  vi.stubEnv('CLAUDE_CONFIG_DIR', folderWith({ 'tasks/named/1.json': task('1') }));
  expect(await disk.tasks.list()).toMatchObject([{ id: 'named' }]);
});

test('bad files are skipped and reported, and unknown fields survive', async () => {
  const configDir = folderWith({
    'tasks/a/10.json': task('10'),
    'tasks/a/2.json': `\uFEFF${task('2')}`,
    'tasks/a/3.json': '{"id":',
    'tasks/a/4.json': '{"id":"4"}',
    'tasks/a/5.json/inside': '',
    'tasks/a/6.json': Buffer.alloc(16 * 2 ** 20 + 1),
    'tasks/a/.lock': '',
  });
  const { skipped, onSkip } = skipLog();
  expect((await disk.tasks.get('a', { configDir, onSkip }))?.tasks).toMatchObject([
    { id: '2', newField: true },
    { id: '10' },
  ]);
  expect(skipped).toEqual([
    { path: join(configDir, 'tasks/a/3.json'), reason: expect.stringContaining('Not valid JSON') },
    { path: join(configDir, 'tasks/a/4.json'), reason: expect.stringContaining('"subject"') },
    { path: join(configDir, 'tasks/a/5.json'), reason: 'Not a regular file' },
    { path: join(configDir, 'tasks/a/6.json'), reason: 'Larger than 16 MiB' },
  ]);
});

test('sessions sort by title, hide the empty, and are found in their newest copy', async () => {
  const prompt = { type: 'user', uuid: 'u', message: { content: '😀'.repeat(200) } };
  const configDir = folderWith({
    'projects/p/a.jsonl': lines(
      prompt,
      { type: 'custom-title', customTitle: 'Zebra' },
      { type: 'ai-title', aiTitle: 'Ant' },
    ),
    'projects/p/b.jsonl': lines(prompt, { type: 'ai-title', aiTitle: 'Bee' }),
    'projects/old/b.jsonl': '',
  });
  utimesSync(join(configDir, 'projects/old/b.jsonl'), 1, 1);
  expect(await disk.sessions.list({ configDir, sort: 'name', hideEmpty: true })).toMatchObject([
    { title: 'Bee', firstPrompt: '😀'.repeat(160) },
    { title: 'Zebra' },
  ]);
  expect(await disk.sessions.list({ configDir })).toHaveLength(3);
  expect(await findTranscript(configDir, 'b')).toBe(join(configDir, 'projects/p/b.jsonl'));
  await expect(disk.sessions.list({ configDir, limit: -1 })).rejects.toMatchObject({ code: 'invalid_options' });
});

test('a missing transcript is an error that names it', async () => {
  const path = join(folderWith(), 'gone.jsonl');
  await expect(lastValueFrom(disk.readTranscript(path))).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringContaining(path),
  });
});

test('hasToolResults gives up before it has read a whole long transcript', async () => {
  const result = { type: 'user', message: { content: [{ type: 'tool_result', tool_use_id: 'toolu_1' }] } };
  const after = (count: number) =>
    join(folderWith({ a: lines(result, ...Array(count).fill({ type: 'assistant' })) }), 'a');
  expect([await hasToolResults(after(100), ['toolu_1']), await hasToolResults(after(101), ['toolu_1'])]).toEqual([
    true,
    false,
  ]);
});

test('lines read backwards are the lines, wherever a chunk ends', async () => {
  const line = fc
    .tuple(fc.constantFrom('a', 'é', '😀'), fc.oneof(fc.nat(3), fc.nat(200_000)))
    .map(([unit, count]) => unit.repeat(count));
  await fc.assert(
    fc.asyncProperty(fc.array(line, { minLength: 1, maxLength: 6 }), async (written) => {
      const read = [];
      for await (const text of linesBackwards(join(folderWith({ a: written.join('\n') }), 'a'))) read.unshift(text);
      expect(read).toEqual(written);
    }),
    { seed: 1, numRuns: 25 },
  );
});
