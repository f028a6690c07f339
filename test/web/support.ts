import { createParser } from 'eventsource-parser';
import type { ClaudeEvent, Conversation } from 'rxclaude/operators';
import { serveSession, type ConnectedSession, type ServeOptions } from 'rxclaude/web';
import { BehaviorSubject } from 'rxjs';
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
