import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { lastValueFrom, tap } from 'rxjs';
import { createClaude, result, type ClaudeEvent } from 'rxclaude';
import { test } from 'vitest';
import { startModel } from 'rxclaude/testing';
import { BINARY, folderWith, MODEL } from '../support/cli.js';
import { subagent } from '../support/client.js';

type Send = (type: string, fields?: object) => void;

/** An API whose one response is written by hand, for streams that the scripted model cannot give. */
async function askOf(stream: (send: Send) => unknown) {
  const server = createServer((_, response) => {
    const send: Send = (type, fields) =>
      response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
    const usage = { input_tokens: 1, output_tokens: 1 };
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    send('message_start', {
      message: { id: 'msg_1', type: 'message', role: 'assistant', model: MODEL, content: [], usage },
    });
    void Promise.resolve(stream(send)).then((isOver) => isOver && response.end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  await using model = await startModel([]);
  const env = { ...model.env, ANTHROPIC_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  await using claude = createClaude({ binary: BINARY, model: MODEL, cwd: folderWith(), env, stallMs: 5000 });
  return await claude.ask('Go').finally(() => server.close().closeAllConnections());
}

function block(send: Send, index: number, content_block: object, delta: object) {
  send('content_block_start', { index, content_block });
  send('content_block_delta', { index, delta });
}

// They only wait, so they do it side by side.
test.concurrent('pings are no silence', async ({ expect }) => {
  const answer = await askOf(async (send) => {
    for (let count = 0; count < 26; count++) await sleep(500).then(() => send('ping'));
    block(send, 0, { type: 'text', text: '' }, { type: 'text_delta', text: 'Thought through.' });
    send('content_block_stop', { index: 0 });
    send('message_delta', { delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 1 } });
    send('message_stop');
    return true;
  });

  expect(answer.text).toBe('Thought through.');
});

test.concurrent('a stream that falls silent in the second call of a message is stalled', async ({ expect }) => {
  const asking = askOf((send) => {
    const call = (id: string) => ({ type: 'tool_use', id, name: 'Bash', input: {} });
    block(send, 0, call('toolu_1'), { type: 'input_json_delta', partial_json: '{"command":"echo 1"}' });
    send('content_block_stop', { index: 0 });
    block(send, 1, call('toolu_2'), { type: 'input_json_delta', partial_json: '{"comm' });
  });

  await expect(asking).rejects.toMatchObject({ code: 'stalled' });
});

test.concurrent("a subagent's stream that falls silent is stalled", async ({ expect }) => {
  await using model = await startModel(({ prompts }) =>
    prompts[0] === 'Look' ? { text: 'a b', fault: 'hang' } : subagent('Look', false),
  );
  await using claude = createClaude({ binary: BINARY, model: MODEL, cwd: folderWith(), env: model.env, stallMs: 5000 });

  await expect(claude.ask('Go')).rejects.toMatchObject({
    code: 'stalled',
    message: expect.stringContaining('subagent'),
  });
});

test('time in which the event loop was blocked is no silence', async ({ expect }) => {
  await using model = await startModel(['Still here.']);
  await using claude = createClaude({ binary: BINARY, model: MODEL, cwd: folderWith(), env: model.env, stallMs: 3000 });
  const block = (event: ClaudeEvent) =>
    event.type === 'system' &&
    event.subtype === 'status' &&
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3200);

  expect((await lastValueFrom(claude.query('Go').pipe(tap(block), result()))).text).toBe('Still here.');
});
