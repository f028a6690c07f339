#!/usr/bin/env node
// Speaks enough of the CLI's protocol to flood a host. The prompt is "deltas N" or "megabytes N".
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

const session_id = /--(?:session-id|resume)=(\S+)/.exec(process.argv.join(' '))?.[1] ?? randomUUID();
const lineOf = (frame) => `${JSON.stringify({ ...frame, session_id, uuid: randomUUID() })}\n`;
const write = async (text) => process.stdout.write(text) || once(process.stdout, 'drain');
const send = (frame) => write(lineOf(frame));
const system = (subtype, fields) => send({ type: 'system', subtype, ...fields });
const stream = (event) => ({ type: 'stream_event', event, parent_tool_use_id: null });

let promptHook;
let onHookAnswer;

async function askGoAhead() {
  const input = { hook_event_name: 'UserPromptSubmit', session_id, transcript_path: '', cwd: '', prompt: '' };
  const request = { subtype: 'hook_callback', callback_id: promptHook, input };
  const answered = new Promise((resolve) => (onHookAnswer = resolve));
  await send({ type: 'control_request', request_id: randomUUID(), request });
  await answered;
}

async function turn(command_uuid, prompt) {
  const [, kind, amount] = /(\w+) (\d+)/.exec(typeof prompt === 'string' ? prompt : prompt[0].text);
  const message = { id: `msg_${randomUUID()}`, model: 'stand-in', role: 'assistant' };
  await send({ type: 'command_lifecycle', command_uuid, state: 'started' });
  if (promptHook) await askGoAhead();
  await system('init', { cwd: '/', model: 'stand-in', tools: [], mcp_servers: [], permissionMode: 'default' });
  await system('status', { status: 'requesting' });
  await send(stream({ type: 'message_start', message }));
  if (kind === 'deltas') {
    const delta = stream({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'a word ' } });
    const batch = Math.min(amount, 250);
    const lines = Array.from({ length: batch }, () => lineOf(delta)).join('');
    for (let sent = 0; sent < amount; sent += batch) await write(lines);
  }
  const text = kind === 'deltas' ? 'a word ' : 'x'.repeat(amount * 1e6);
  await send({
    type: 'assistant',
    message: { ...message, content: [{ type: 'text', text }] },
    parent_tool_use_id: null,
  });
  await send(stream({ type: 'message_stop' }));
  await send({ type: 'result', subtype: 'success', is_error: false, result: 'Done', num_turns: 1, total_cost_usd: 0 });
  await system('session_state_changed', { state: 'idle' });
}

createInterface({ input: process.stdin }).on('line', (line) => {
  const { type, request_id, request, uuid, message } = JSON.parse(line);
  if (type === 'user') void turn(uuid, message.content);
  if (type === 'control_response') onHookAnswer();
  if (type !== 'control_request') return;
  promptHook ??= request.hooks?.UserPromptSubmit?.[0].hookCallbackIds[0];
  const response = { claude_code_version: '2.1.358', commands: [], models: [], session: { total_cost_usd: 0 } };
  void send({ type: 'control_response', response: { subtype: 'success', request_id, response } });
});
