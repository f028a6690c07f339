import { join } from 'node:path';
import { writeFileSync } from 'node:fs';
import { result, slash, type ClaudeError, type Prompt, type Session } from 'rxclaude';
import type { ModelReply } from 'rxclaude/testing';
import { lastValueFrom } from 'rxjs';
import { expect, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { realClaude } from '../support/client.js';

const endOf = (session: Session, prompt: Prompt) =>
  lastValueFrom(session.send(prompt).pipe(result())).then(
    ({ status }) => status,
    ({ code, message }: ClaudeError) => `${code}: ${message}`,
  );

test('a turn with no finished answer fails with its cause, and the session goes on', async () => {
  const cwd = folderWith({ '.claude/commands/broken.md': '---\nallowed-tools: Bash(false)\n---\nSee !`false`' });
  let reply: ModelReply = 'Hello';
  const { claude } = await realClaude(() => reply, { cwd, settingSources: ['project'], apiRetries: 0 });
  const session = claude.session();
  const limit = 'You have reached your specified workspace API usage limits.';
  const cases: [Prompt, ModelReply, RegExp][] = [
    ['Hi', 'Hello', /^completed/],
    [slash('compact'), { status: 500 }, /^server: .*compaction/],
    [slash('compact'), { status: 429 }, /^rate_limit: .*compaction/],
    [slash('broken'), 'Unused', /^command_failed: Shell command failed/],
    ['Hi', { status: 402 }, /^billing/],
    ['Hi', { status: 400, message: limit }, /^billing/],
    ['Hi', { status: 429, message: limit }, /^billing/],
    ['Hi', { text: 'So far', stopReason: 'pause_turn' }, /^incomplete: .*paused/],
    ['Hi', {}, /^incomplete: .*no text/],
    ['Hi', { text: '\n\n' }, /^incomplete: .*no text/],
    ['Hi', { thinking: 'Hm' }, /^incomplete: .*no text/],
    [slash('compact'), 'A summary', /^completed/],
    ['Hi', 'Hello', /^completed/],
  ];
  for (const [prompt, given, end] of cases) {
    reply = given;
    expect(await endOf(session, prompt)).toMatch(end);
  }
});

test('an unknown command is refused unpaid, while an alias and a skill that came later run', async () => {
  const cwd = folderWith({ '.claude/commands/first.md': 'One' });
  const { claude, model } = await realClaude(['Done'], { cwd, settingSources: ['project'] });
  const session = claude.session();

  await expect(claude.ask(slash('no-such-command'))).rejects.toMatchObject({ code: 'invalid_options' });
  expect(await endOf(session, slash('later', 'now'))).toMatch(/^invalid_options: There is no command \/later\./);
  expect(await endOf(session, slash('cost'))).toBe('completed');
  expect(model.requests).toEqual([]);

  writeFileSync(join(cwd, '.claude/commands/later.md'), 'Two');
  await endOf(session, slash('reload-skills'));
  await expect.poll(() => endOf(session, slash('later'))).toBe('completed');
});

test('a Stop hook that never relents fails the turn', async () => {
  const { claude } = await realClaude(() => 'Done', { env: { CLAUDE_CODE_STOP_HOOK_BLOCK_CAP: '1' } });
  const hooks = { Stop: [{ hooks: [() => ({ decision: 'block' as const, reason: 'Again' })] }] };

  await expect(claude.ask('Go', { hooks })).rejects.toMatchObject({ code: 'blocked', costUsd: 0.006 });
});

test('a file in place of the projects folder is a storage error', async () => {
  const { claude, model } = await realClaude(['Hi'], { configDir: folderWith({ projects: '' }) });

  await expect(claude.ask('Hi')).rejects.toMatchObject({ code: 'storage' });
  expect(await endOf(claude.session(), 'Hi')).toMatch(/^storage: .*projects is not a folder/);
  expect(model.requests).toEqual([]);
  expect((await claude.ask('Hi', { persistSession: false })).text).toBe('Hi');
});
