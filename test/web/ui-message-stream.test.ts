import { createUIMessageStreamResponse, DefaultChatTransport, readUIMessageStream, type UIMessage } from 'ai';
import type { ClaudeEvent } from 'rxclaude/operators';
import { build } from 'rxclaude/testing';
import { toUIMessageStream } from 'rxclaude/web';
import { asyncScheduler, concat, concatMap, from, of, scheduled, Subject, throwError, type Observable } from 'rxjs';
import { expect, test } from 'vitest';

/** What the AI SDK's own client makes of a run. */
async function readByClient(events$: Observable<ClaudeEvent>) {
  const fetch = async () => createUIMessageStreamResponse({ stream: toUIMessageStream(events$) });
  const request = { chatId: 'c', messageId: undefined, messages: [], abortSignal: undefined };
  const stream = await new DefaultChatTransport({ fetch }).sendMessages({ ...request, trigger: 'submit-message' });
  const errors: string[] = [];
  let last: UIMessage | undefined;
  const onError = (error: any) => errors.push(error.message);
  for await (const message of readUIMessageStream({ stream, onError })) last = message;
  return { parts: last?.parts.filter(({ type }) => type !== 'step-start'), errors };
}

const slowly = (events: ClaudeEvent[]) => from(events).pipe(concatMap((event) => scheduled(of(event), asyncScheduler)));
const m1 = { messageId: 'm1' };
const ls = build.toolUse('Bash', { command: 'ls' }, m1);
const read = build.toolUse('Read', { file_path: 'x' }, { ...m1, id: 'read' });
const turn = [
  build.prompt('Look'),
  ...[build.thinkingDelta('Let me ', m1), build.thinkingDelta('see', m1), build.thinking('Let me see', m1)],
  ...[build.text('Looking.', m1), ls, read, build.text('Inner', { parentId: 'read' })],
  ...[build.toolResult(read, 'No such file', { isError: true }), build.toolResult(ls, 'a.txt')],
  ...build.streamedText(['One ', 'file.']),
  build.result(),
];

test.each([
  ['event by event', slowly(turn)],
  ['all at once', from(turn)],
])('the AI SDK reads text, reasoning and tool parts that come %s', async (_how, events$) => {
  expect(await readByClient(events$)).toMatchObject({
    errors: [],
    parts: [
      { type: 'reasoning', text: 'Let me see', state: 'done' },
      { type: 'text', text: 'Looking.', state: 'done' },
      { type: 'dynamic-tool', toolName: 'Bash', input: { command: 'ls' }, state: 'output-available', output: 'a.txt' },
      { type: 'dynamic-tool', toolName: 'Read', state: 'output-error', errorText: 'No such file' },
      { type: 'text', text: 'One file.', state: 'done' },
    ],
  });
});

test.each([
  ['a failed turn', slowly(build.apiFailure('overloaded')), 'The model is overloaded. Try again shortly.'],
  ['an error', throwError(() => new Error('ENOENT /srv/private')), 'The agent failed (crashed).'],
])('%s is one error, and no text', async (_what, ending$, message) => {
  const { parts, errors } = await readByClient(concat(slowly([build.text('So far'), ls]), ending$));
  expect(parts).toMatchObject([{ text: 'So far' }, { state: 'output-error' }]);
  expect(errors).toEqual([message]);
});

test('an interrupt ends the text, and is no error', async () => {
  const { parts, errors } = await readByClient(slowly([build.textDelta('Hal'), build.interruptedResult()]));
  expect({ parts, errors }).toMatchObject({ parts: [{ text: 'Hal', state: 'done' }], errors: [] });
});

test('cancelling the stream stops the run', async () => {
  const events$ = new Subject<ClaudeEvent>();
  const reader = toUIMessageStream(events$).getReader();
  void reader.read();
  await expect.poll(() => events$.observed).toBe(true);
  await reader.cancel();
  expect(events$.observed).toBe(false);
});
