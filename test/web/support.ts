import { createParser } from 'eventsource-parser';
import type { ClaudeEvent, Conversation } from 'rxclaude/operators';
import { build } from 'rxclaude/testing';
import { serveSession, type ConnectedSession, type ServeOptions } from 'rxclaude/web';
import { asyncScheduler, BehaviorSubject, concatMap, from, of, scheduled } from 'rxjs';
import { onTestFinished, vi } from 'vitest';
import { builderAfter } from '../conversation/support.js';

export const URL = 'http://chat.test/session';

/** A served session whose events the test gives. Requests go straight to its handler, never to a socket. */
export function served(events: ClaudeEvent[] = [], options?: ServeOptions) {
  const builder = builderAfter(events);
  const state$ = new BehaviorSubject<Conversation>(builder.current);
  const session = {
    state$,
    submit: vi.fn(),
    cancel: vi.fn(async () => true),
    respond: vi.fn(() => true),
    interrupt: vi.fn(async () => {}),
    rewind: vi.fn(async () => {}),
    resume: vi.fn(),
    stopTask: vi.fn(async () => {}),
  };
  const handle = serveSession(session, options);
  const fetch = (url: string | URL, init?: RequestInit) => handle(new Request(url, init));
  return {
    builder,
    session,
    fetch,
    emit(...more: ClaudeEvent[]) {
      for (const event of more) {
        builder.apply(event);
        state$.next(builder.current);
      }
    },
    /** Changes fields of the state directly. */
    set: (fields: Partial<Conversation>) => state$.next({ ...state$.value, ...fields }),
    post: (command: unknown, type = 'application/json') =>
      fetch(URL, {
        method: 'POST',
        headers: { 'content-type': type },
        body: typeof command === 'string' ? command : JSON.stringify(command),
      }),
    /** Opens the stream. Each call of `next` reads one event. */
    async open(init?: RequestInit) {
      const reader = (await fetch(URL, init)).body!.getReader();
      onTestFinished(() => reader.cancel());
      async function next() {
        let message: { event?: string | undefined; data: any } | undefined;
        const parser = createParser({ onEvent: ({ event, data }) => (message = { event, data: JSON.parse(data) }) });
        while (!message) {
          const { value, done } = await reader.read();
          if (done) break;
          parser.feed(new TextDecoder().decode(value));
        }
        return message;
      }
      return { next, reader };
    },
  };
}

export function watch({ state$, connected$ }: ConnectedSession) {
  const seen = { states: [] as Conversation[], links: [] as boolean[] };
  const subscription = state$.subscribe((state) => seen.states.push(state));
  subscription.add(connected$.subscribe((link) => seen.links.push(link)));
  onTestFinished(() => subscription.unsubscribe());
  return { ...seen, subscription };
}

export function useFakeTime() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'setInterval', 'clearTimeout', 'clearInterval', 'Date'] });
  onTestFinished(() => void vi.useRealTimers());
}

/** The events one task apart, so that a reader sees each state. */
export const slowly = (events: ClaudeEvent[]) =>
  from(events).pipe(concatMap((event) => scheduled(of(event), asyncScheduler)));

const m1 = { messageId: 'm1' };
const ls = build.toolUse('Bash', { command: 'ls' }, m1);
const read = build.toolUse('Read', { file_path: 'x' }, { ...m1, id: 'read' });

/** Reasoning, text, a call that works, one that fails, and a subagent's text. */
export const FULL_TURN = [
  build.prompt('Look'),
  ...[build.thinkingDelta('Let me ', m1), build.thinkingDelta('see', m1), build.thinking('Let me see', m1)],
  ...[build.text('Looking.', m1), ls, read, build.toolResult(ls, 'a.txt')],
  ...[build.text('Inner', { parentId: 'read' }), build.toolResult(read, 'No such file', { isError: true })],
  ...build.streamedText(['One ', 'file.']),
  build.result(),
];

const cut = { messageId: 'cut' };

/** A call, then a response whose stream is cut, and the one that replaces it. */
export const CUT_TURN = [
  ...[build.prompt('Look'), build.text('Looking.', m1), ls, build.toolResult(ls, 'a.txt')],
  ...[build.thinkingDelta('Hm', cut), build.textDelta('Half a', { ...cut, index: 1 }), build.abandoned('cut')],
  ...build.streamedText(['One ', 'file.']),
  build.result(),
];
