import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useChat } from '@ai-sdk/react';
import { createUIMessageStreamResponse, DefaultChatTransport, validateUIMessages } from 'ai';
import { lastAssistantMessageIsCompleteWithApprovalResponses, type UIMessage } from 'ai';
import fc from 'fast-check';
import { createElement } from 'react';
import { allow, createClaude } from 'rxclaude';
import type { ClaudeEvent } from 'rxclaude/operators';
import { build } from 'rxclaude/testing';
import { serveChat, toUIMessageStream } from 'rxclaude/web';
import { concat, from, Subject, throwError } from 'rxjs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { dropHistory } from '../../src/web/ai-sdk/drop-history.js';
import { bash, realClaude, subagent } from '../support/client.js';
import { pendingIn, stateWhen, successorOf, until } from '../turns/support.js';
import { newRoot } from './react-root.js';
import { CUT_TURN, FULL_TURN, served, slowly, URL } from './support.js';

function label(part: any): string[] {
  if (part.type === 'text') return [part.text];
  if (part.type === 'reasoning') return [`(${part.text})`];
  if (part.type === 'steering-message') return [`> ${part.parts[0].text}`];
  return part.type === 'dynamic-tool' ? [`${part.toolName} ${part.state}`] : [];
}

/** A mounted `useChat`, whose requests go straight to a handler. */
async function mountChat(handle: (request: Request) => Promise<Response>, options: { resume?: boolean } = {}) {
  const transport = new DefaultChatTransport({ api: URL, fetch: (url, init) => handle(new Request(url, init)) });
  const sendAutomaticallyWhen = lastAssistantMessageIsCompleteWithApprovalResponses;
  let chat: ReturnType<typeof useChat<UIMessage>>;
  const root = newRoot();
  await new Promise<void>((mounted) => {
    function Probe() {
      chat = useChat({ transport, sendAutomaticallyWhen, ...options });
      mounted();
      return null;
    }
    root.render(createElement(Probe));
  });
  onTestFinished(() => root.unmount());
  const lines = () => chat.messages.map(({ parts }) => parts.flatMap(label).join(' | '));
  const parts = (): any[] => chat.messages.at(-1)!.parts.filter(({ type }) => type !== 'step-start');
  return {
    now: () => chat,
    parts,
    shows: (status: string, ...expected: string[]) =>
      expect.poll(() => [chat.status, ...lines()]).toEqual([status, ...expected]),
    answer(approved: boolean, reason?: string) {
      const { id } = parts().find(({ state }) => state === 'approval-requested').approval;
      return chat.addToolApprovalResponse({ id, approved, ...(reason && { reason }) });
    },
  };
}

async function chatOn(source: Parameters<typeof toUIMessageStream>[0]) {
  const chat = await mountChat(async () => createUIMessageStreamResponse({ stream: toUIMessageStream(source) }));
  void chat.now().sendMessage({ text: 'Go' });
  return chat;
}

describe('toUIMessageStream, through useChat', () => {
  test.each([
    ['event by event', slowly(FULL_TURN)],
    ['all at once', from(FULL_TURN)],
  ])('gives text, reasoning and tool parts that come %s', async (_how, events$) => {
    const { shows, parts } = await chatOn(events$);
    await shows('ready', 'Go', '(Let me see) | Looking. | Bash output-available | Read output-error | One file.');
    expect(parts()).toMatchObject([
      { state: 'done' },
      { state: 'done' },
      { input: { command: 'ls' }, output: 'a.txt' },
      { errorText: 'No such file' },
      { state: 'done' },
    ]);
  });

  test('takes back the text of a cut stream', async () => {
    const events$ = new Subject<ClaudeEvent>();
    const { shows } = await chatOn(concat(CUT_TURN.slice(0, 6), events$));
    await shows('streaming', 'Go', 'Looking. | Bash output-available | (Hm) | Half a');
    slowly(CUT_TURN.slice(6)).subscribe(events$);
    await shows('ready', 'Go', 'Looking. | Bash output-available | One file.');
  });

  test('has the right text for events that start in the middle of a block', async () => {
    const { shows } = await chatOn(slowly([...build.streamedText(['One ', 'two ', 'three']).slice(3), build.result()]));
    await shows('ready', 'Go', 'One two three');
  });

  test("has a session's turn from its start, with a prompt that joins it, and not the next turn", async () => {
    const [start, rest] = [
      build.streamedText(['One ', 'two']).slice(0, 3),
      build.streamedText(['One ', 'two']).slice(3),
    ];
    const { session, emit } = served([...FULL_TURN, build.prompt('Count'), ...start]);
    const { shows } = await chatOn(session);
    await shows('streaming', 'Go', 'One ');
    emit(...rest, { ...build.prompt('In French'), joined: true }, build.text('Un deux'), build.result());
    emit(build.prompt('Next'), build.text('Other'));
    await shows('ready', 'Go', 'One two | > In French | Un deux');
    expect(session.state$.observed).toBe(false);
  });

  test('shows a request, and what was decided elsewhere', async () => {
    const events$ = new Subject<ClaudeEvent>();
    const [call, request] = [
      build.toolUse('Bash', { command: 'rm x' }),
      build.permissionRequest('Bash', { command: 'rm x' }),
    ];
    const { shows, now } = await chatOn(concat([call, request], events$));
    await shows('streaming', 'Go', 'Bash approval-requested');
    const after = [build.permissionSettled(request, 'denied'), build.toolResult(call, 'No', { isError: true })];
    slowly([...after, build.result()]).subscribe(events$);
    await shows('ready', 'Go', 'Bash output-denied');
    await validateUIMessages({ messages: now().messages });
  });

  test.each([
    ['a failed turn', slowly(build.apiFailure('overloaded')), 'The model is overloaded. Try again shortly.'],
    ['an error', throwError(() => new Error('ENOENT /srv/private')), 'The agent failed (crashed).'],
  ])('gives %s as an error, and not as text', async (_what, ending$, message) => {
    const { shows, now } = await chatOn(concat(slowly([build.text('So far'), build.toolUse('Read')]), ending$));
    await shows('error', 'Go', 'So far | Read output-error');
    expect(now().error?.message).toBe(message);
  });

  test('ends the text at an interrupt, which is no error', async () => {
    const { shows, parts } = await chatOn(slowly([build.textDelta('Hal'), build.interruptedResult()]));
    await shows('ready', 'Go', 'Hal');
    expect(parts()).toMatchObject([{ state: 'done' }]);
  });

  test('stops the run when it is cancelled', async () => {
    const events$ = new Subject<ClaudeEvent>();
    const reader = toUIMessageStream(events$).getReader();
    void reader.read();
    await expect.poll(() => events$.observed).toBe(true);
    await reader.cancel();
    expect(events$.observed).toBe(false);
  });
});

describe('serveChat, through useChat', () => {
  const touch = (name: string) => ({ name: 'Bash', input: { command: `touch ${name}` } });

  test("takes an approval and a denial of two calls in one message, and a subagent's, on the real CLI", async () => {
    const { claude, cwd, model } = await realClaude(({ prompt, toolResults }) => {
      if (toolResults.length > 0) return 'Done';
      if (prompt.includes('Delegate')) return subagent('Inner', false);
      return prompt.includes('Inner') ? { tools: [touch('c')] } : { text: 'Both.', tools: [touch('a'), touch('b')] };
    });
    const { now, shows, answer } = await mountChat(serveChat(claude.session()));
    void now().sendMessage({ text: 'Touch' });
    await shows('ready', 'Touch', 'Both. | Bash approval-requested');
    await answer(true);
    await shows('ready', 'Touch', 'Both. | Bash output-available | Bash approval-requested');
    await answer(false, 'Not that one');
    const first = ['Touch', 'Both. | Bash output-available | Bash output-denied | Done'];
    await shows('ready', ...first);
    expect(model.requests.at(-1)!.toolResults[1]!.text).toContain('Not that one');

    void now().sendMessage({ text: 'Delegate' });
    await shows('ready', ...first, 'Delegate', 'Agent input-available | Bash approval-requested');
    await answer(true);
    await shows('ready', ...first, 'Delegate', 'Agent output-available | Bash output-available | Done');
    expect(readdirSync(cwd).sort()).toEqual(['a', 'c']);
    await validateUIMessages({ messages: now().messages });
  });

  test('resumes a turn in this page and in a new one, and stops it, on the real CLI', async () => {
    const { claude, model } = await realClaude(() => ({ text: 'Cut short', fault: 'hang' }));
    const handle = serveChat(claude.session());
    expect((await handle(new Request(URL))).status).toBe(204);
    const first = await mountChat(handle);
    void first.now().sendMessage({ text: 'Ramble' });
    await first.shows('streaming', 'Ramble', 'Cut ');
    await first.now().stop();
    await first.shows('ready', 'Ramble', 'Cut ');

    void first.now().resumeStream();
    const second = await mountChat(handle, { resume: true });
    await first.shows('streaming', 'Ramble', 'Cut ');
    await second.shows('streaming', 'Cut ');
    await handle(new Request(URL, { method: 'DELETE' }));
    await expect.poll(() => [first.now().status, second.now().status]).toEqual(['ready', 'ready']);
    expect(model.requests).toHaveLength(1);
  });

  test('regenerates, edits, and takes an answer after a restart, on the real CLI', async () => {
    const { claude, model, cwd } = await realClaude(({ prompt, index, toolResults }) => {
      if (toolResults.some(({ isError }) => !isError)) return 'Touched';
      return /One|Two/.test(prompt) ? `Reply ${index}` : { text: 'Sure.', tools: [touch('a')] };
    });
    let session = claude.session();
    const { now, shows, answer } = await mountChat((request) => serveChat(session)(request));
    void now().sendMessage({ text: 'One' });
    await shows('ready', 'One', 'Reply 0');
    void now().regenerate();
    await shows('ready', 'One', 'Reply 1');
    void now().sendMessage({ text: 'Two', messageId: now().messages[0]!.id });
    await shows('ready', 'Two', 'Reply 2');
    expect(model.requests.at(-1)!.prompts).toEqual(['Two']);

    void now().sendMessage({ text: 'Touch' });
    await shows('ready', 'Two', 'Reply 2', 'Touch', 'Sure. | Bash approval-requested');
    await claude.drain({ graceMs: 0 });
    const next = createClaude(claude.defaults());
    onTestFinished(() => next.close());
    session = next.session({ id: session.id });
    await answer(true);
    await expect.poll(() => now().messages.at(-1)!.parts.flatMap(label).at(-1)).toBe('Touched');
    const repeated = 'Sure. | Bash output-available | Sure. | Bash output-available | Touched';
    await shows('ready', 'Two', 'Reply 2', 'Touch', repeated);
    expect(readdirSync(cwd)).toEqual(['a']);

    void now().regenerate({ messageId: now().messages[1]!.id });
    await shows('ready', 'Two', 'Reply 6');
    expect(model.requests.at(-1)!.prompts).toEqual(['Two']);
  });

  test('stays open while a policy decides, on the real CLI', async () => {
    const decision$ = new Subject<ReturnType<typeof allow>>();
    const { claude } = await realClaude([bash('touch a'), 'Done.'], { onPermission: () => decision$ });
    const { now, shows } = await mountChat(serveChat(claude.session()));
    void now().sendMessage({ text: 'Go' });
    await shows('streaming', 'Go', 'Bash approval-requested');
    decision$.next(allow());
    await shows('ready', 'Go', 'Bash output-available | Done.');
  });

  test("goes on past a request that 'deny' refuses, on the real CLI", async () => {
    const { claude } = await realClaude([bash('touch a'), 'Done.']);
    const { now, shows } = await mountChat(serveChat(claude.session({ onPermission: 'deny' })));
    void now().sendMessage({ text: 'Go' });
    await shows('ready', 'Go', 'Bash output-denied | Done.');
  });

  test('sets a drained turn going when its stream is resumed, on the real CLI', async () => {
    const { claude, cwd } = await realClaude([bash(`touch a; ${until('go')}`), 'Done.'], {
      onPermission: () => allow(),
    });
    const session = claude.session();
    session.submit('Go');
    await expect.poll(() => readdirSync(cwd)).toEqual(['a']);
    const drained = claude.drain();
    writeFileSync(join(cwd, 'go'), '');
    await drained;

    const { shows } = await mountChat(serveChat(successorOf(claude).session({ id: session.id })), { resume: true });
    await shows('ready', 'Bash output-available | Done.');
  });

  test('resumes a steered turn from its first prompt, on the real CLI', async () => {
    const { claude } = await realClaude([
      { text: 'First.', ...bash('touch a') },
      { text: 'Second.', ...bash('touch b') },
      'Done.',
    ]);
    const session = claude.session();
    const handle = serveChat(session);
    const first = await mountChat(handle);
    void first.now().sendMessage({ text: 'Go' });
    await first.shows('ready', 'Go', 'First. | Bash approval-requested');
    await session.submit('Also', { when: 'next-step' });
    await first.answer(true);
    const steered = 'First. | Bash output-available | > Also | Second.';
    await first.shows('ready', 'Go', `${steered} | Bash approval-requested`);

    const second = await mountChat(handle, { resume: true });
    await second.shows('ready', `${steered} | Bash approval-requested`);
    await first.now().resumeStream();
    await first.shows('ready', 'Go', `${steered} | Bash approval-requested`);
    await first.answer(true);
    await first.shows('ready', 'Go', `${steered} | Bash output-available | Done.`);
  });

  test.for([false, true])('takes a new prompt as a denial (after a restart: %s), on the real CLI', async (restarts) => {
    const { claude, cwd } = await realClaude(({ prompt }) =>
      prompt.includes('Instead') ? 'Fine.' : { tools: [touch('a'), touch('b')] },
    );
    let session = claude.session();
    const { now, shows } = await mountChat((request) => serveChat(session)(request));
    void now().sendMessage({ text: 'Go' });
    await shows('ready', 'Go', 'Bash approval-requested');
    if (restarts) {
      await claude.drain();
      session = successorOf(claude).session({ id: session.id });
    }
    void now().sendMessage({ text: 'Instead' });
    await shows('ready', 'Go', 'Bash approval-requested', 'Instead', 'Fine.');
    expect((await stateWhen(session)).messages[1]!.parts[0]).toMatchObject({ decision: { outcome: 'denied' } });
    expect(readdirSync(cwd)).toEqual([]);
  });

  test('denies nothing for a prompt that is posted twice, on the real CLI', async () => {
    const { claude } = await realClaude([bash('touch a')]);
    const session = claude.session();
    const body = JSON.stringify({ messages: [{ id: 'one', role: 'user', parts: [{ type: 'text', text: 'Go' }] }] });
    const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body };
    const post = async () => (await serveChat(session)(new Request(URL, init))).text();
    await post();
    const { id } = await pendingIn(session);
    expect(await post()).toContain(id);
  });

  test('waits for a prompt that is queued, and ends when a stop drops it', async () => {
    const { session, emit } = served([build.prompt('Other'), build.textDelta('Not ours')]);
    const { now, shows } = await mountChat(serveChat(session));
    void now().sendMessage({ text: 'Wait' });
    await expect.poll(() => session.state$.observed && session.submit.mock.calls.length).toBe(1);
    emit(build.textDelta(' at all'), build.interruptedResult());
    await shows('ready', 'Wait', '');
  });

  test('goes on with a chat that is longer than maxBodyBytes, also past a prompt that was too long', async () => {
    const { session, emit } = served();
    const { now } = await mountChat(serveChat(session, { maxBodyBytes: 1000 }));
    session.submit.mockImplementation((_, { id }) => emit(build.prompt('Go', { id }), build.result()));
    const texts = ['a', 'é"],', '\\', '{[', 'too long', 'b'].map((text) =>
      text.repeat(text === 'too long' ? 200 : 100),
    );
    const errors = [];
    for (const text of texts) {
      await now().sendMessage({ text });
      await expect.poll(() => now().messages.findLast(({ role }) => role === 'user')?.parts).toMatchObject([{ text }]);
      await expect.poll(() => now().status).toBeOneOf(['ready', 'error']);
      errors.push(now().error?.message ?? []);
    }
    expect(errors.flat()).toEqual(['A command can have at most 1000 bytes.']);
    expect(session.submit.mock.calls.map(([[{ text }]]) => text)).toEqual(texts.toSpliced(4, 1));
  });

  test('passes files on, and says why it refuses a prompt', async () => {
    const { session, emit } = served();
    const { now, shows } = await mountChat(serveChat(session));
    const file = (mediaType: string, url: string) => ({ type: 'file' as const, mediaType, url });
    const files = [file('image/png', 'data:image/png;base64,AAAA'), file('text/csv', 'data:text/csv;base64,w6k=')];
    session.submit.mockImplementationOnce((_, { id }) => emit(build.prompt('See', { id }), build.result()));
    await now().sendMessage({ text: 'See', files });
    expect(session.submit.mock.calls[0]![0]).toEqual([
      { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } },
      { type: 'document', source: { type: 'text', media_type: 'text/plain', data: 'é' } },
      { type: 'text', text: 'See' },
    ]);
    await now().sendMessage({ text: 'Fetch', files: [file('image/png', `${URL}/a.png`)] });
    await shows('error', 'See', '', 'Fetch');
    expect(now().error?.message).toBe('A file must be a data: URL in base64.');
    expect(session.submit).toHaveBeenCalledOnce();
  });
});

test('dropHistory leaves the last item of each list, wherever the chunks of the body end', async () => {
  const body = fc.dictionary(fc.string(), fc.oneof(fc.jsonValue(), fc.array(fc.jsonValue({ stringUnit: 'binary' }))));
  const property = fc.asyncProperty(body, fc.integer({ min: 1, max: 40 }), async (fields, size) => {
    const json = JSON.stringify(fields, null, size % 2);
    const bytes = Buffer.from(json);
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
      bytes.subarray(n * size, (n + 1) * size),
    );
    const left = await new Response(new Blob(chunks).stream().pipeThrough(dropHistory(Infinity))).json();
    const last = ([key, value]: [string, unknown]) => [key, Array.isArray(value) ? value.slice(-1) : value];
    expect(Object.entries(left)).toEqual(Object.entries(JSON.parse(json)).map(last));
  });
  await fc.assert(property, { seed: 3, numRuns: 100 });
});
