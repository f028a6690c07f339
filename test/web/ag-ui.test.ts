import { HttpAgent, verifyEvents, type BaseEvent, type RunAgentInput } from '@ag-ui/client';
import fc from 'fast-check';
import type { ClaudeEvent } from 'rxclaude/operators';
import { build } from 'rxclaude/testing';
import { toAgUiEvents } from 'rxclaude/web';
import { concat, from, throwError, type Observable, type ObservableInput } from 'rxjs';
import { expect, test, vi } from 'vitest';
import { all, bash, realClaude } from '../support/client.js';
import { CUT_TURN, FULL_TURN, URL } from './support.js';

/** The client has a copy of rxjs of its own, whose types differ from ours. */
const verified = (events: ObservableInput<ClaudeEvent>): Promise<BaseEvent[]> =>
  all(from(events).pipe(toAgUiEvents(), verifyEvents() as any) as Observable<BaseEvent>);

/** The thread as AG-UI's own client has it after a run. It checks the order of the events and each one's schema. */
async function threadAfter(events: ObservableInput<ClaudeEvent>): Promise<string[]> {
  async function fetch(_url: string, init: RequestInit) {
    const input: RunAgentInput = JSON.parse(init.body as string);
    const sent = await all(from(events).pipe(toAgUiEvents(input)));
    const body = sent.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');
    return new Response(body, { headers: { 'content-type': 'text/event-stream' } });
  }
  const warn = vi.spyOn(console, 'warn');
  const agent = new HttpAgent({ url: URL, fetch, initialMessages: [{ id: 'u', role: 'user', content: 'Go' }] });
  await agent.runAgent();
  expect(warn).not.toHaveBeenCalled();
  return agent.messages.map(({ role, content, toolCalls }: any) => {
    const call = toolCalls?.[0].function;
    return `${role}: ${call ? call.name + call.arguments : content}`;
  });
}

test("AG-UI's client gets text, reasoning, calls and their results", async () => {
  expect(await threadAfter(FULL_TURN)).toEqual([
    'user: Go',
    'reasoning: Let me see',
    'assistant: Looking.',
    'assistant: Bash{"command":"ls"}',
    'tool: a.txt',
    'assistant: Read{"file_path":"x"}',
    'tool: No such file',
    'assistant: One file.',
  ]);
});

test('the text of a cut stream is taken back, and the rest of the thread stays', async () => {
  expect(await threadAfter(CUT_TURN)).toEqual([
    'user: Go',
    'assistant: Looking.',
    'assistant: Bash{"command":"ls"}',
    'tool: a.txt',
    'reasoning: ',
    'assistant: One file.',
  ]);
  const events = await verified(CUT_TURN);
  expect(events.map(({ type }) => type)).not.toContain('MESSAGES_SNAPSHOT');
  expect(events).toContainEqual({
    type: 'CUSTOM',
    name: 'taken_back',
    value: [expect.any(String), expect.any(String)],
  });
});

test('a run of the real CLI passes, with a stream that is cut', async () => {
  const { claude } = await realClaude(({ index, step }) => {
    if (index === 1) return { text: 'Half a word', fault: 'cut' };
    return step === 0 ? bash('echo hi') : 'It said hi.';
  });
  expect(await threadAfter(claude.query('Go'))).toEqual([
    'user: Go',
    'assistant: Bash{"command":"echo hi"}',
    'tool: hi',
    'assistant: It said hi.',
  ]);
});

test('a request, a stop and a failure are told, in words for a browser', async () => {
  const request = build.permissionRequest('Bash', {}, { reason: '/srv/private' });
  const stopped = await verified([build.textDelta('Hal'), request, build.interruptedResult()]);
  expect(stopped.filter(({ type }) => type === 'CUSTOM')).toMatchObject([
    { value: [{ id: request.id }] },
    { value: [] },
  ]);
  expect(stopped.at(-1)).toMatchObject({ type: 'RUN_FINISHED', outcome: { type: 'cancelled' } });
  const failed = await verified(
    concat(
      [build.textDelta('Hal')],
      throwError(() => new Error('/srv/private')),
    ),
  );
  expect(failed.at(-1)).toEqual({ type: 'RUN_ERROR', code: 'crashed', message: 'The agent failed (crashed).' });
  expect(JSON.stringify([stopped, failed])).not.toContain('private');
});

test('a turn passes the verifier, whatever its responses hold and however they end', async () => {
  function responseWith(messageId: string): fc.Arbitrary<ClaudeEvent[]> {
    const piece = fc.tuple(
      fc.constantFrom('a', 'b'),
      fc.record({ messageId: fc.constant(messageId), index: fc.nat(1) }),
    );
    const event = fc.oneof(
      ...[build.textDelta, build.thinkingDelta, build.text].map((make) => piece.map((args) => make(...args))),
      piece.map(([id]) => build.toolUse('Bash', {}, { id: messageId + id, messageId })),
    );
    const ending = fc.constantFrom<ClaudeEvent>(
      build.toolResult(`${messageId}a`),
      build.abandoned(messageId),
      build.abandoned(messageId, 1),
      build.retry(),
    );
    return fc.tuple(fc.array(event), ending).map((events) => events.flat());
  }
  const property = fc.asyncProperty(fc.tuple(...['m1', 'm2', 'm3'].map(responseWith)), async (responses) => {
    expect((await verified(responses.flat())).at(-1)!.type).toBe('RUN_FINISHED');
  });
  await fc.assert(property, { seed: 3, numRuns: 100 });
});
