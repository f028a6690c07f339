import { tap, type Observable, type ObservableNotification, type OperatorFunction } from 'rxjs';
import { TestScheduler, type RunHelpers } from 'rxjs/testing';
import { expect } from 'vitest';
import { readableMarbles } from '../../src/testing/builders/index.js';

type Cold = ReturnType<RunHelpers['cold']>;

/** One line of a diagram. */
export interface Timeline {
  role: 'source' | 'output';
  name: string;
  from: number;
  /** When it was unsubscribed, if that came before its own end. */
  cutAt?: number;
  marks: { frame: number; notification: ObservableNotification<unknown> }[];
}

interface Helpers extends RunHelpers {
  /** Runs an action at a frame. */
  at(frame: number, action: () => unknown): void;
  /** Puts each subscription to a cold source in the diagram. */
  showSource(source$: Cold, name?: string): void;
  /** Puts what the first subscriber gets in the diagram. */
  shown<T>(output$: Observable<T>, name?: string): Observable<T>;
}

function timelinesOf({ messages, subscriptions }: Cold, name: string): Timeline[] {
  return subscriptions.map(({ subscribedFrame: from, unsubscribedFrame }, index) => {
    const marks = messages.map(({ frame, notification }) => ({ frame: from + frame, notification }));
    const isCut = marks.some(({ frame }) => frame > unsubscribedFrame);
    const numbered = subscriptions.length > 1 ? `${name} ${index + 1}` : name;
    return { role: 'source', name: numbered, from, marks, ...(isCut && { cutAt: unsubscribedFrame }) };
  });
}

/** Runs a test in virtual time, and gives the timelines that it asked to show. */
export function marbles(body: (helpers: Helpers) => void): Timeline[] {
  const scheduler = new TestScheduler(readableMarbles((actual, expected) => expect(actual).toEqual(expected)));
  const sources: [Cold, string][] = [];
  const outputs: Timeline[] = [];

  function shown<T>(output$: Observable<T>, name = '') {
    const timeline: Timeline = { role: 'output', name, from: 0, marks: [] };
    const mark = (notification: ObservableNotification<T>) =>
      timeline.marks.push({ frame: scheduler.now(), notification });
    outputs.push(timeline);
    return output$.pipe(
      tap({
        subscribe: () => (timeline.from = scheduler.now()),
        next: (value) => mark({ kind: 'N', value }),
        error: (error) => mark({ kind: 'E', error }),
        complete: () => mark({ kind: 'C' }),
      }),
    );
  }

  scheduler.run((helpers) =>
    body({
      ...helpers,
      at: (frame, action) => scheduler.schedule(action, frame),
      showSource: (source$, name = '') => sources.push([source$, name]),
      shown,
    }),
  );
  return [...sources.flatMap(([source$, name]) => timelinesOf(source$, name)), ...outputs];
}

interface Case {
  source: string;
  subs: string | string[];
  output: string;
  /** For the letters of both `source` and `output`. */
  values?: Record<string, unknown>;
  sourceError?: unknown;
  /** Default: the source's. */
  outputError?: unknown;
}

/**
 * Checks an operator's values and its subscriptions. Then it does so again with a second subscriber one frame behind
 * the first, which shows that state is per subscription.
 */
export function check(operator: OperatorFunction<any, unknown>, marbleCase: Case): Timeline[] {
  const { source, subs, output, values, sourceError, outputError = sourceError } = marbleCase;
  const runWith = (delays: string[]) =>
    marbles(({ cold, expectObservable, expectSubscriptions, showSource, shown }) => {
      const source$ = cold(source, values, sourceError);
      const output$ = source$.pipe(operator);
      showSource(source$, Array.isArray(subs) ? 'attempt' : '');
      for (const delay of delays)
        expectObservable(shown(output$), `${delay}^`).toBe(delay + output, values, outputError);
      expectSubscriptions(source$.subscriptions).toBe(
        [subs].flat().flatMap((sub) => delays.map((delay) => delay + sub)),
      );
    });
  const timelines = runWith(['']);
  runWith(['', '-']);
  return timelines;
}

/** Matches an object that has at least these fields. */
export const having = (fields: object) => expect.objectContaining(fields);
