import {
  catchError,
  distinctUntilChanged,
  filter,
  firstValueFrom,
  map,
  retry,
  scan,
  shareReplay,
  throwError,
  timeout,
  type Observable,
} from 'rxjs';
import {
  ClaudeError,
  type ContentBlock,
  type Conversation,
  type ElicitationAnswer,
  type PermissionDecision,
} from '../operators/index.js';
import { followState, pauseAfter } from './follow-state.js';
import { httpTransport } from './http-transport.js';
import { newId } from './new-id.js';
import { portTransport } from './port-transport.js';
import type { Port } from './port.js';
import { errorOfReply, isTransient, type Transport } from './transport.js';
import { SILENCE_MS, type Reply } from './wire.js';

/** How to reach a URL. */
export interface ConnectOptions {
  /** Makes every request, so it is the place to add a token or credentials. Default: the global `fetch`. */
  readonly fetch?: (url: string | URL, init: RequestInit) => Promise<Response>;
}

/** A decision, or a wish to allow the like of this call for the rest of the session, if the server lets it. */
export type RemoteDecision = PermissionDecision | { readonly behavior: 'allow'; readonly forSession: true };

/**
 * A session that a server holds. Commands arrive in order, and one that is lost is sent again and carried out once.
 * A command that is refused, or still gets no reply, rejects with a `ClaudeError`.
 */
export interface ConnectedSession {
  /** The conversation as it stands, and after each change. Its subscribers share one connection, which is kept up. */
  readonly state$: Observable<Conversation>;
  /** Whether `state$` is live. While it is not, the last state stands. */
  readonly connected$: Observable<boolean>;
  /** Queues a turn, or with `next-step` joins the running one. The server takes each `id` once. */
  submit(
    prompt: string | readonly ContentBlock[],
    options?: { readonly id?: string; readonly when?: 'next-turn' | 'next-step' },
  ): Promise<void>;
  /** Takes a waiting prompt back. False when it no longer waits. */
  cancel(id: string): Promise<boolean>;
  /** Answers a permission request or an elicitation. False when it is no longer pending. */
  respond(id: string, decision: RemoteDecision | ElicitationAnswer): Promise<boolean>;
  /** Ends the running turn as interrupted, and drops the queued ones unless `keepQueued` is set. */
  interrupt(options?: { readonly keepQueued?: boolean }): Promise<void>;
  /** Drops a prompt and all that came after it. `files` needs the server's `allowRewindFiles`. */
  rewind(promptId: string, options?: { readonly files?: boolean }): Promise<void>;
  /** Sets a suspended turn going. */
  resume(): Promise<void>;
  /** Stops one of the conversation's `tasks`. */
  stopTask(taskId: string): Promise<void>;
}

const RESENDS = 5;

/** What a proxy answers when it cannot tell whether the server got the command. */
const GATEWAY_STATUSES = [502, 503, 504];

const deliver = (transport: Transport, command: object): Observable<Reply> =>
  transport.send({ ...command, commandId: newId() }).pipe(
    timeout(SILENCE_MS),
    map((reply) => {
      if (GATEWAY_STATUSES.includes(reply.status)) throw errorOfReply(reply);
      return reply;
    }),
    retry({
      count: RESENDS,
      delay: (error: unknown, count) => (isTransient(error) ? pauseAfter(count - 1) : throwError(() => error)),
    }),
    catchError((cause: unknown) => {
      throw cause instanceof ClaudeError
        ? cause
        : new ClaudeError('network', 'The server cannot be reached.', { cause });
    }),
  );

/**
 * Connects to a URL that {@link serveSession} answers, or to a port that {@link servePort} serves. A function that makes
 * a port lets a WebSocket be opened again. Nothing is asked for until something subscribes. A lost connection is made
 * again for as long as it takes; only a refusal, such as HTTP 401, or the close of a given port is an error.
 *
 * @example
 * const session = connectSession('/api/session'); // or connectSession(() => new WebSocket(url))
 * session.state$.subscribe(render);
 * await session.submit('Fix the failing test');
 */
export function connectSession(
  target: string | URL | Port | (() => Port),
  options: ConnectOptions = {},
): ConnectedSession {
  const transport =
    typeof target === 'string' || target instanceof URL
      ? httpTransport((init) => (options.fetch ?? fetch)(target, init))
      : portTransport(target);

  const latest$ = followState(transport.text$).pipe(
    scan(
      (before: { state?: Conversation | undefined }, state) => ({ state: state ?? before.state, isConnected: !!state }),
      { state: undefined, isConnected: false },
    ),
    shareReplay({ bufferSize: 1, refCount: true }),
  );

  // One at a time, so that a prompt that is sent again cannot arrive after the stop that followed it.
  let previous: Promise<unknown> = Promise.resolve();

  /** Gives the reply's status, which is 204 or the one that is expected. */
  async function send(command: object, expected?: number): Promise<number> {
    const replied = previous.then(() => firstValueFrom(deliver(transport, command)));
    previous = Promise.allSettled([replied]);
    const reply = await replied;
    if (reply.status !== 204 && reply.status !== expected) throw errorOfReply(reply);
    return reply.status;
  }

  async function tell(command: object): Promise<void> {
    await send(command);
  }

  const isInTime = async (command: object) => (await send(command, 409)) === 204;

  return {
    state$: latest$.pipe(
      map(({ state }) => state),
      filter((state) => state !== undefined),
      distinctUntilChanged(),
    ),
    connected$: latest$.pipe(
      map(({ isConnected }) => isConnected),
      distinctUntilChanged(),
    ),
    submit: (prompt, { id = newId(), when } = {}) => tell({ type: 'submit', id, prompt, when }),
    cancel: (id) => isInTime({ type: 'cancel', id }),
    respond: (id, decision) => isInTime({ type: 'respond', id, decision }),
    interrupt: ({ keepQueued } = {}) => tell({ type: 'interrupt', keepQueued }),
    rewind: (id, { files } = {}) => tell({ type: 'rewind', id, files }),
    resume: () => tell({ type: 'resume' }),
    stopTask: (id) => tell({ type: 'stopTask', id }),
  };
}
