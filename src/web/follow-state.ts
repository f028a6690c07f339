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
import { joinConversation, splitConversation } from '../internal-browser.js';
import type { Conversation } from '../operators/index.js';
import { patch } from './patch.js';
import { isTransient } from './transport.js';
import { SILENCE_MS, type Change } from './wire.js';

/** The wait before another try. */
export const pauseAfter = (failures: number): Observable<unknown> => timer(Math.min(250 * 2 ** failures, 5_000));

const DATA = 'data: ';

// The server writes each event's JSON on one line. A parser for all of SSE would be a tenth of a page's bundle.
function afterLine(state: Conversation | undefined, line: string): Conversation | undefined {
  if (!line.startsWith(DATA)) return state;
  const data = JSON.parse(line.slice(DATA.length)) as Conversation | Change[];
  if (!Array.isArray(data)) return joinConversation(splitConversation(data));
  return state && data.length > 0 ? joinConversation(data.reduce(patch, splitConversation(state))) : state;
}

/** The state after each piece of one connection's text, from when the snapshot is whole. */
const statesIn = (text$: Observable<string>): Observable<Conversation> =>
  defer(() => {
    let state: Conversation | undefined;
    let unfinished = '';
    return text$.pipe(
      map((text) => {
        const lines = text.split('\n');
        lines[0] = unfinished + lines[0];
        unfinished = lines.pop()!;
        state = lines.reduce(afterLine, state);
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
