import {
  catchError,
  defer,
  distinctUntilChanged,
  EMPTY,
  endWith,
  filter,
  map,
  repeat,
  shareReplay,
  startWith,
  throwError,
  timeout,
  timer,
  type Observable,
} from 'rxjs';
import type { Conversation } from '../conversation/conversation.js';
import { ClaudeError } from '../errors/claude-error.js';
import type { PermissionDecision } from '../events/permissions.js';
import type { ContentBlock } from '../events/schemas/content.js';
import { readStates, refusalOf } from './read-states.js';
import { HEARTBEAT_MS } from './wire.js';

/** How to reach the server. */
export interface ConnectOptions {
  /** Makes every request, so it is the place to add a token or credentials. Default: the global `fetch`. */
  readonly fetch?: (url: string | URL, init: RequestInit) => Promise<Response>;
}

/** A decision, or a wish to allow the like of this call for the rest of the session, if the server lets it. */
export type RemoteDecision = PermissionDecision | { readonly behavior: 'allow'; readonly forSession: true };

/** A session that a server holds. A command that is refused, or gets no reply, rejects with a `ClaudeError`. */
export interface ConnectedSession {
  /** The conversation as it stands, and after each change. Its subscribers share one connection, which is kept up. */
  readonly state$: Observable<Conversation>;
  /** Whether `state$` is live. While it is not, the last state stands. */
  readonly connected$: Observable<boolean>;
  /** Queues a turn. Give an `id` to make it safe to send again: the server takes each id once. */
  submit(prompt: string | readonly ContentBlock[], options?: { readonly id?: string }): Promise<void>;
  /** Answers a permission request. False when it is no longer pending. */
  respond(id: string, decision: RemoteDecision): Promise<boolean>;
  /** Ends the running turn as interrupted, and drops the queued ones. */
  interrupt(): Promise<void>;
}

const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 5_000;

// `crypto.randomUUID` is missing on a page that is served over plain HTTP.
const newId = (): string =>
  'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replace(/x/g, () =>
    (crypto.getRandomValues(new Uint8Array(1))[0]! % 16).toString(16),
  );

/**
 * Connects to a URL that {@link serveSession} answers. Nothing is fetched until something subscribes.
 * A lost connection is made again for as long as it takes; only a refusal, such as HTTP 401, is an error.
 *
 * @example
 * const session = connectSession('/api/session');
 * session.state$.subscribe(render);
 * await session.submit('Fix the failing test');
 */
export function connectSession(url: string | URL, options: ConnectOptions = {}): ConnectedSession {
  const request = (init: RequestInit) => (options.fetch ?? fetch)(url, init);

  const link$ = defer(() => {
    let last: Conversation | undefined;
    let failures = 0;
    return readStates((signal) => request({ signal, headers: { accept: 'text/event-stream' } })).pipe(
      timeout({ each: 3 * HEARTBEAT_MS }),
      filter((state) => state !== undefined),
      map((state, index) => {
        // A snapshot alone proves little: a closed session sends one and hangs up.
        if (index > 0) failures = 0;
        return (last = state);
      }),
      catchError((error: unknown) =>
        error instanceof ClaudeError && !error.retryable ? throwError(() => error) : EMPTY,
      ),
      endWith(undefined),
      repeat({ delay: () => timer(Math.min(FIRST_DELAY_MS * 2 ** failures++, LONGEST_DELAY_MS)) }),
      startWith(undefined),
      map((state) => ({ state: last, isConnected: state !== undefined })),
    );
  }).pipe(shareReplay({ bufferSize: 1, refCount: true }));

  /** False when the command came too late. */
  async function post(command: { type: string; [field: string]: unknown }): Promise<boolean> {
    const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(command) };
    const response = await request(init).catch((cause: unknown) => {
      throw new ClaudeError('network', 'The server cannot be reached.', { cause });
    });
    if (response.status === 204) return true;
    if (response.status === 409 && command.type === 'respond') return false;
    throw await refusalOf(response);
  }

  return {
    state$: link$.pipe(
      map(({ state }) => state),
      filter((state) => state !== undefined),
      distinctUntilChanged(),
    ),
    connected$: link$.pipe(
      map(({ isConnected }) => isConnected),
      distinctUntilChanged(),
    ),
    submit: async (prompt, { id = newId() } = {}) => void (await post({ type: 'submit', id, prompt })),
    respond: (id, decision) => post({ type: 'respond', id, decision }),
    interrupt: async () => void (await post({ type: 'interrupt' })),
  };
}
