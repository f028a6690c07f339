import { createParser } from 'eventsource-parser';
import {
  catchError,
  defer,
  distinctUntilChanged,
  EMPTY,
  endWith,
  filter,
  fromEvent,
  map,
  merge,
  NEVER,
  of,
  repeat,
  startWith,
  switchMap,
  throwError,
  timeout,
  timer,
  type Observable,
} from 'rxjs';
import { splitConversation, joinConversation } from '../conversation/message-list.js';
import type { Conversation } from '../operators/index.js';
import { patch } from './patch.js';
import { isTransient } from './transport.js';
import { SILENCE_MS, type Change } from './wire.js';

/** The wait before another try. */
export const pauseAfter = (failures: number): Observable<unknown> => timer(Math.min(250 * 2 ** failures, 5_000));

/** The state after each piece of one connection's text, from when the snapshot is whole. */
const statesIn = (text$: Observable<string>): Observable<Conversation> =>
  defer(() => {
    let state: Conversation | undefined;
    const parser = createParser({
      onEvent({ event, data }) {
        if (event === 'snapshot') state = joinConversation(splitConversation(JSON.parse(data) as Conversation));
        if (event === 'changes' && state && data !== '[]') {
          state = joinConversation((JSON.parse(data) as Change[]).reduce(patch, splitConversation(state)));
        }
      },
    });
    return text$.pipe(
      map((text) => {
        parser.feed(text);
        return state;
      }),
      filter((state) => state !== undefined),
    );
  });

/** A page that is kept for the Back button would hold its connection, and a browser has only six for a host. */
const isPageShown$ = defer(() =>
  typeof addEventListener === 'function'
    ? merge(fromEvent(globalThis, 'pagehide'), fromEvent(globalThis, 'pageshow'))
    : NEVER,
).pipe(
  map(({ type }) => type === 'pageshow'),
  startWith(true),
  distinctUntilChanged(),
);

/** The server's states over one connection after another, with `undefined` whenever there is none. */
export function followState(text$: Observable<string>): Observable<Conversation | undefined> {
  const connections$ = defer(() => {
    let failures = 0;
    return statesIn(text$.pipe(timeout({ each: SILENCE_MS }))).pipe(
      map((state, index) => {
        // A snapshot alone proves little: a closed session sends one and hangs up.
        if (index > 0) failures = 0;
        return state;
      }),
      catchError((error: unknown) => (isTransient(error) ? EMPTY : throwError(() => error))),
      endWith(undefined),
      repeat({ delay: () => pauseAfter(failures++) }),
    );
  });
  return isPageShown$.pipe(switchMap((isShown) => (isShown ? connections$.pipe(startWith(undefined)) : of(undefined))));
}
