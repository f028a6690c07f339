import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { AsyncSubject, concat, defer, distinctUntilChanged, EMPTY, first, ignoreElements } from 'rxjs';
import { lastValueFrom, map, merge, Observable, startWith, Subject } from 'rxjs';
import { ConversationBuilder } from '../conversation/conversation-builder.js';
import { ClaudeError, invalidOptions, messageOf } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import * as is from '../options/checks.js';
import { compile } from '../options/compile.js';
import type { Options } from '../options/options.js';
import { abortOf } from '../process/aborted.js';
import { inOrder, serially } from '../connection/scheduling.js';
import { toUserMessage } from '../connection/user-message.js';
import { isTranscriptPath } from './bookmark.js';
import { createControls } from './controls.js';
import { history$ } from './history.js';
import type { Runtime } from './runtime.js';
import type { Session } from './session.js';
import { Thread } from './thread.js';
import { Turn } from './turn.js';

/** The id that these options name, if they name one. */
export function sessionIdOf({ id, resume, forkSession }: Options): string | undefined {
  if (resume === undefined || forkSession) return id?.toLowerCase();
  const named = isTranscriptPath(resume) ? basename(resume, '.jsonl') : resume;
  if (!is.uuid.accepts(named)) throw invalidOptions('In a session, "resume" must be an id or the path of <id>.jsonl.');
  return named.toLowerCase();
}

/** The CLI takes only UUIDs. Any other id gives the same one each time, so it is recognised after a restart. */
function uuidOf(id: string): string {
  if (is.uuid.accepts(id)) return id;
  const hex = createHash('sha256').update(id).digest('hex');
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}

export interface OpenSession {
  readonly session: Session;
  /** Completes once it is closed and its process is gone. */
  readonly closed$: Observable<unknown>;
  isClosing(): boolean;
}

/** Nothing is read or started until `free$` completes, since an earlier handle's process may still be writing. */
export function openSession(runtime: Runtime, given: Options, free$: Observable<unknown> = EMPTY): OpenSession {
  const { host } = runtime;
  const id = sessionIdOf(given) ?? host.newId();
  const isFresh = given.id === undefined && given.resume === undefined;
  const sessionId = given.resume && !given.forkSession ? undefined : id;
  const options: Options = { onPermission: 'hold', ...given, id, sessionId };
  // Options that cannot be launched are an error now, and not in the first turn.
  compile(options);
  const builder = new ConversationBuilder();
  const events$ = new Subject<ClaudeEvent>();
  const change$ = new Subject<void>();
  const loaded$ = new AsyncSubject<void>();
  const sentUuids = new Set<string>();
  let isAskedToClose = false;

  const update = (change: () => void): void => (change(), change$.next());
  const fail = (error: ClaudeError): void => update(() => builder.fail(error.toJSON()));
  const thread = new Thread(runtime, options, {
    turnTimeoutMs: options.timeoutMs,
    onEvent(event) {
      update(() => builder.apply(event));
      events$.next(event);
    },
    onTrouble: fail,
    onQueue: (queue) =>
      update(() =>
        builder.setQueued(
          queue.flatMap(({ request }) => (request ? { id: request.id, content: request.message.content } : [])),
        ),
      ),
  });
  thread.bookmark.sessionId = id;
  const closed = (): ClaudeError => new ClaudeError('aborted', 'The session is closed.');
  /** What callers ask for waits for the history, and keeps its order. */
  const whenLoaded = (task: () => void): unknown => loaded$.subscribe(() => serially(task));

  const watchingSignal = abortOf(options.signal).subscribe((error) => serially(() => thread.close(error)));
  thread.step$.subscribe({
    complete() {
      watchingSignal.unsubscribe();
      change$.complete();
      events$.complete();
    },
  });

  function finishLoading(): void {
    builder.endHistory();
    loaded$.next();
    loaded$.complete();
  }

  const earlier$ = isFresh ? EMPTY : defer(() => history$(thread.bookmark, host.transcripts));
  concat(free$.pipe(ignoreElements()), earlier$)
    .pipe(inOrder())
    .subscribe({
      next: (event) => {
        if (event.type === 'prompt') sentUuids.add(event.id);
        builder.apply(event);
      },
      // The CLI reads the transcript itself, so turns can go on.
      error: (error: unknown) => {
        finishLoading();
        fail(new ClaudeError('protocol', `The history cannot be read: ${messageOf(error)}`));
      },
      complete: finishLoading,
    });

  async function close(): Promise<void> {
    isAskedToClose = true;
    whenLoaded(() => thread.close(closed()));
    await lastValueFrom(thread.step$, { defaultValue: undefined });
  }

  const session: Session = {
    ...createControls(thread, loaded$, uuidOf),
    get id() {
      return thread.bookmark.sessionId ?? id;
    },
    // Live first, since a subscriber may answer a pending request as it gets it.
    events$: defer(() => merge(events$, thread.desk.pending)),
    state$: concat(loaded$.pipe(ignoreElements()), change$.pipe(startWith(undefined))).pipe(
      map(() => builder.current),
      distinctUntilChanged(),
    ),
    send: (prompt) =>
      new Observable((observer) => {
        const uuid = host.newId();
        const turn = new Turn({ id: uuid, uuid, message: toUserMessage(prompt, options), observer });
        whenLoaded(() => observer.closed || thread.enqueue(turn));
        return () => serially(() => thread.cancel(turn));
      }),
    submit(prompt, { id: promptId = host.newId() } = {}) {
      try {
        const uuid = uuidOf(promptId);
        const turn = new Turn({ id: promptId, uuid, message: toUserMessage(prompt, options) });
        whenLoaded(() => {
          if (thread.isClosed) return fail(closed());
          if (sentUuids.has(uuid)) return;
          sentUuids.add(uuid);
          thread.enqueue(turn);
        });
      } catch (error) {
        whenLoaded(() => fail(error instanceof ClaudeError ? error : invalidOptions(messageOf(error))));
      }
    },
    respond: (requestId, decision) => thread.desk.respond(requestId, decision),
    interrupt: () =>
      new Promise((resolve) =>
        whenLoaded(() => {
          thread.interrupt();
          const stopped$ = thread.step$.pipe(
            startWith(undefined),
            first(() => !thread.lease.connection?.isStopping, undefined),
          );
          stopped$.subscribe(() => resolve());
        }),
      ),
    close,
    [Symbol.asyncDispose]: close,
  };
  return { session, closed$: thread.step$, isClosing: () => isAskedToClose || thread.isClosed };
}
