// Faults of real processes and pipes. A small Node script stands in for the CLI.
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { first } from 'rxjs';
import { expect, onTestFinished, test } from 'vitest';
import { createClaude, ofType, textDeltas, toolCalls } from 'rxclaude';
import { build } from 'rxclaude/testing';
import { folderWith } from '../support/cli.js';
import { all, outcomeOf, processesIn } from '../support/client.js';

const json = JSON.stringify;

/** `onPrompt` is the body of an async function. Once it has returned, the script ends the turn well. */
function claudeOn({ onPrompt = '', onReady = '', atStart = '' }) {
  const program = `#!/usr/bin/env node
    const out = (data) => new Promise((flushed) => process.stdout.write(data, flushed));
    const say = (frame) => out(JSON.stringify(frame) + '\\n');
    ${atStart}
    require('readline').createInterface({ input: process.stdin }).on('line', async (line) => {
      const { type, uuid, request, request_id } = JSON.parse(line);
      const response = { claude_code_version: '2.1.358', session: { total_cost_usd: 0 } };
      if (request) await say({ type: 'control_response', response: { subtype: 'success', request_id, response } });
      if (request?.subtype === 'initialize') { ${onReady} }
      if (type !== 'user') return;
      await say({ type: 'command_lifecycle', command_uuid: uuid, state: 'started' });
      ${onPrompt}
      await say(${json(build.result({ text: 'Done' }))});
      await say({ type: 'system', subtype: 'session_state_changed', state: 'idle' });
    });`;
  const cwd = folderWith({ 'cli.cjs': program });
  const binary = join(cwd, 'cli.cjs');
  chmodSync(binary, 0o755);
  const claude = createClaude({ binary, cwd });
  onTestFinished(() => claude.close());
  return { claude, cwd };
}

test('an exit with no result is an error with the code and the reason', async () => {
  const { claude } = claudeOn({ atStart: `console.error('The disk is full'); process.exit(1);` });
  const message = expect.stringContaining('The disk is full');
  await expect(claude.ask('Go')).rejects.toMatchObject({ code: 'crashed', exitCode: 1, message });
});

test('a process that exits before it reads a 1 MB prompt is one error, and no uncaught EPIPE', async () => {
  const { claude } = claudeOn({ onReady: 'process.exit(3);' });
  await expect(claude.ask('x'.repeat(2 ** 20))).rejects.toMatchObject({ code: 'crashed', exitCode: 3 });
});

test('a line with a raw U+2028, whose chunks end inside an emoji, is one event', async () => {
  const { claude } = claudeOn({
    onPrompt: `
      const bytes = Buffer.from(JSON.stringify(${json(build.text('a\u2028b 🎉'))}) + '\\n');
      const cut = bytes.indexOf('🎉') + 2;
      await out(bytes.subarray(0, cut));
      await new Promise((later) => setTimeout(later, 100));
      await out(bytes.subarray(cut));`,
  });
  expect(await all(claude.query('Go').pipe(textDeltas()))).toEqual(['a\u2028b 🎉']);
});

test('a tool result of 10 MB is one event', async () => {
  const call = build.toolUse('Read');
  const { claude } = claudeOn({
    onPrompt: `
      await say(${json(call)});
      await out(${json(json(build.toolResult(call, '@')))}.replace('@', 'x'.repeat(1e7)) + '\\n');`,
  });
  expect((await all(claude.query('Go').pipe(toolCalls()))).map(({ output }) => output.length)).toEqual([1e7]);
});

test('a line that never ends is refused at the limit, and its process is ended', async () => {
  const { claude, cwd } = claudeOn({
    onPrompt: `for (const chunk = Buffer.alloc(2 ** 20, 'x'); ; ) await out(chunk);`,
  });
  await expect(claude.ask('Go')).rejects.toMatchObject({
    code: 'protocol',
    message: expect.stringContaining('256 MiB'),
  });
  await expect.poll(() => processesIn(cwd)).toEqual([]);
});

test('half a result and then exit 0 is an error', async () => {
  const { claude } = claudeOn({ onPrompt: `await out('{"type":"result","subtype":"succ'); process.exit(0);` });
  const { events, error } = await outcomeOf(claude.query('Go').pipe(ofType('result')));
  expect(events).toEqual([]);
  expect(error).toMatchObject({ code: 'incomplete', exitCode: 0 });
});

test('a process that ignores an interrupt, the end of its stdin and SIGTERM is killed', async () => {
  const { claude, cwd } = claudeOn({
    atStart: `process.on('SIGTERM', () => {}); setInterval(() => {}, 1000);`,
    onPrompt: `return say(${json(build.text('Busy'))});`,
  });
  await all(claude.query('Go').pipe(textDeltas(), first()));
  expect(processesIn(cwd)).not.toEqual([]);
  await claude.close();
  await expect.poll(() => processesIn(cwd)).toEqual([]);
});
