import { AsyncResource } from 'node:async_hooks';
import { createHash } from 'node:crypto';
import {
  AsyncSubject,
  BehaviorSubject,
  concat,
  defer,
  distinctUntilChanged,
  EMPTY,
  firstValueFrom,
  ignoreElements,
  lastValueFrom,
  map,
  merge,
  Observable,
  of,
  share,
  startWith,
  Subject,
  switchMap,
  takeUntil,
  tap,
  type Observer,
  type Subscription,
} from 'rxjs';
import { checkNotOwn$ } from '../connection/host-code.js';
import { toUserMessage } from '../connection/user-message.js';
import { ClaudeError, invalidOptions, messageOf } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import * as is from '../options/checks.js';
import { compile, hasTranscript } from '../options/compile.js';
import type { Options } from '../options/options.js';
import { abortOf } from '../process/aborted.js';
import { copyOf } from '../turns/approvals.js';
import { dataOf } from '../turns/draft.js';
import { TurnMachine } from '../turns/machine.js';
import type { Message, Report, Stored } from '../turns/messages.js';
import { resumedIdOf, type Reload, type SetUp } from '../turns/persistence.js';
import { isInterrupting } from '../turns/process.js';
import { checkAnswer } from '../turns/questions.js';
import type { Runtime } from '../turns/runtime.js';
import { promptsIn, type Saved } from '../turns/saved.js';
import { turnOf, type State } from '../turns/state.js';
import { closed, createControls } from './controls.js';
import { suspendedId$ } from './run.js';
import type { Scope } from './scope.js';
import { history$, SessionView } from './session-view.js';
import type { Session } from './session.js';
import { submit$ } from './submit.js';
import type { WarmSessions } from './warm-sessions.js';

/** The id that these options name, if they name one. */
export function sessionIdOf(options: Options): string | undefined {
  if (options.resume === undefined || options.forkSession) return options.id?.toLowerCase();
  const id = resumedIdOf(options);
  if (id === undefined) throw invalidOptions('In a session, "resume" must be an id or the path of <id>.jsonl.');
  return id;
}

/** The CLI takes only UUIDs. Any other id gives the same one each time, so it is recognised after a restart. */
function uuidOf(id: string): string {
  if (is.uuid.accepts(id)) return id;
  const hex = createHash('sha256').update(id).digest('hex');
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}

const isAtWork = ({ phase, queue, deferred, process, closing }: State): boolean =>
  !!(process ?? closing) ||
  deferred.length > 0 ||
  (phase.name !== 'suspended' && (phase.name !== 'idle' || queue.length > 0));

export interface OpenSession {
  readonly session: Session;
  /** Completes once it is closed and its process is gone. */
  readonly closed$: Observable<unknown>;
  /** Emits each id that the session has had. `/clear` gives it a new one. */
  readonly id$: Observable<string>;
  isClosing(): boolean;
  /** Makes a later caller's signal close it too. */
  closeOn(signal: Options['signal']): void;
}

/** Nothing is read or started until `free$` completes, since an earlier handle's process may still be writing. */
export function openSession(
  runtime: Runtime,
  scope: Scope,
  given: SetUp,
  warm: WarmSessions,
  free$: Observable<unknown> = EMPTY,
): OpenSession {
  const { host } = runtime;
  const isFresh = given.options.id === undefined && given.options.resume === undefined;
  const spareId = isFresh ? warm.spareId(given.options) : undefined;
  const firstId = sessionIdOf(given.options) ?? spareId ?? host.newId();
  const options: Options = {
    onPermission: 'hold',
    forwardSubagentText: !given.options.sealed || undefined,
    ...given.options,
    id: firstId,
  };
  // Options that cannot be launched are an error now, and not in the first turn.
  compile(options);
  const view = new SessionView(uuidOf);
  const events$ = new Subject<ClaudeEvent>();
  const loaded$ = new AsyncSubject<void>();
  /** The subscribers of `send`, by the ids of their prompts. */
  const senders = new Map<string, Pick<Observer<ClaudeEvent>, 'next' | 'error' | 'complete'>>();
  const signals$ = new BehaviorSubject([options.signal ?? []].flat());
  let isAskedToClose = false;

  function show$(id: string | undefined, saved?: Saved): Observable<ClaudeEvent[]> {
    for (const prompt of promptsIn(saved)) view.promptIds.set(prompt.uuid, prompt.id);
    return history$(machine.persistence.store.storage, id, options).pipe(
      tap((history) => view.load(history, machine.state)),
    );
  }
  const reload$: Reload = ({ sessionId, saved }) => show$(sessionId, saved);
  const machine: TurnMachine = new TurnMachine(runtime, { ...given, options }, { isNew: isFresh, reload$ });

  /** What callers ask for waits for the history, and keeps its order and its async context. */
  const whenLoaded = (task: () => void): unknown => loaded$.subscribe(AsyncResource.bind(task));
  const post = (message: Message): unknown => whenLoaded(() => machine.post(message));
  const isClosing = (): boolean =>
    isAskedToClose || machine.state.closing !== undefined || signals$.value.some(({ aborted }) => aborted);

  function checkTakesWork(): void {
    scope.checkTakesWork();
    if (isClosing()) throw closed();
  }

  // The client and the signals hold on to a session only while it works or is watched, so that an idle one can be freed.
  const tracked$ = new Observable<never>((subscriber) => {
    subscriber.add(scope.track({ ended$: suspendedId$(machine), post }));
    subscriber.add(
      signals$.pipe(switchMap(abortOf)).subscribe((error) => post({ type: 'close', error: dataOf(error) })),
    );
  });
  const retained$ = tracked$.pipe(takeUntil(machine.closed$), share());
  let working: Subscription | undefined = retained$.subscribe();

  function onState(state: State): void {
    view.showQueue(state);
    if (isAtWork(state)) working ??= retained$.subscribe();
    else if (loaded$.isStopped) {
      working?.unsubscribe();
      working = undefined;
    }
  }

  function onReport(report: Report): void {
    if (report.type === 'event' || report.type === 'audit') {
      view.apply(report.event);
      scope.emit(report.event);
    }
    if (report.type === 'event') {
      events$.next(report.event);
      if (report.promptId) senders.get(report.promptId)?.next(report.event);
    } else if (report.type === 'ended') {
      const sender = senders.get(report.promptId);
      senders.delete(report.promptId);
      // One that never ran may be submitted again.
      if (report.isUnstarted) view.promptIds.delete(uuidOf(report.promptId));
      if (report.isUnsent) view.markUnsent(report.promptId);
      if (report.isUnsent && report.error?.code === 'storage') view.takeBack(report.promptId);
      if (report.error) sender?.error(machine.errorOf(report.error));
      else sender?.complete();
    } else if (report.type === 'error') {
      view.showError(machine.errorOf(report.error).toJSON());
    } else if (report.type === 'commands') {
      view.showInfo({ commands: report.commands });
    }
  }

  machine.report$.subscribe(onReport);
  machine.state$.subscribe(onState);
  machine.closed$.subscribe((error) => {
    if (error?.code === 'storage') view.showError(error.toJSON());
    view.change$.complete();
    events$.complete();
  });

  function finishLoading(stored?: Stored): void {
    view.showInfo({
      model: machine.options.model,
      permissionMode: machine.options.permissionMode,
      title: options.title,
    });
    if (stored) machine.post({ type: 'opened', stored });
    loaded$.next();
    loaded$.complete();
    onState(machine.state);
  }

  function load$(): Observable<Stored | undefined> {
    if (isFresh || !hasTranscript(options))
      return options.resume ? show$(undefined).pipe(map(() => undefined)) : of(undefined);
    const isTakenUp = options.resume !== undefined && !options.forkSession;
    return machine.persistence
      .open$(firstId)
      .pipe(
        switchMap((stored) => show$(isTakenUp ? undefined : stored.sessionId, stored.saved).pipe(map(() => stored))),
      );
  }

  concat(free$.pipe(ignoreElements()), defer(load$)).subscribe({
    next: finishLoading,
    // Each turn reads what is stored again, and fails if that is still so.
    error: (cause: unknown) => {
      view.showError(new ClaudeError('storage', `The history cannot be read: ${messageOf(cause)}`).toJSON());
      finishLoading();
    },
  });

  /** Resolves once the messages posted so far have led to such a state, or the session has closed. */
  const reached = (predicate: (state: State) => boolean): Promise<unknown> =>
    firstValueFrom(loaded$.pipe(switchMap(() => machine.until$(predicate))), { defaultValue: undefined });

  async function interrupt({ keepQueued = false } = {}): Promise<void> {
    post({ type: 'interrupt', keepQueued });
    await reached((state) => state.deferred.length === 0 && !turnOf(state)?.isCancelled && !isInterrupting(state));
  }

  const respond: Session['respond'] = (id, answer) => {
    if (!machine.state.refusal) return machine.questions.respond(id, answer);
    // That shows why, and the request stays pending for a session that has what the run had.
    machine.post({ type: 'resume' });
    return false;
  };

  async function close(): Promise<void> {
    isAskedToClose = true;
    post({ type: 'close', error: dataOf(closed()) });
    await lastValueFrom(machine.closed$);
  }

  const session: Session = {
    ...createControls({ machine, view, loaded$, uuidOf, interrupt, isClosing }),
    get id() {
      // Whoever knows the id can open it elsewhere, so its first turn must now wait for the lock like any other.
      machine.persistence.isNew = false;
      return machine.state.resume.sessionId ?? firstId;
    },
    events$: defer(() => {
      const { approvals, elicitations, closing } = machine.state;
      const unanswered = approvals.flatMap(({ request, answer }) => (answer ? [] : copyOf(request)));
      const pending = closing ? [] : [...unanswered, ...elicitations.map(({ request }) => request)];
      const { runId } = machine.state.rules;
      // Live first, since a subscriber may answer a pending request as it gets it.
      return merge(
        events$,
        retained$,
        pending.map((request) => ({ ...request, runId })),
      );
    }),
    state$: merge(concat(loaded$.pipe(ignoreElements()), view.change$.pipe(startWith(undefined))), retained$).pipe(
      map(() => view.current),
      distinctUntilChanged(),
    ),
    send: (prompt) =>
      new Observable((observer) => {
        checkTakesWork();
        const id = host.newId();
        const message = toUserMessage(prompt, options);
        senders.set(id, observer);
        const sessionId = machine.state.resume.sessionId ?? firstId;
        observer.add(checkNotOwn$(sessionId).subscribe({ error: (error: unknown) => observer.error(error) }));
        whenLoaded(() => observer.closed || machine.post({ type: 'submit', prompt: { id, uuid: id, message } }));
        return () => senders.delete(id) && post({ type: 'cancel', id, stopsTurn: true });
      }),
    submit(prompt, { id = host.newId(), when } = {}) {
      checkTakesWork();
      const stored = new Promise<void>((resolve, reject) => {
        whenLoaded(() => submit$(machine, view, prompt, { id, when }).subscribe({ complete: resolve, error: reject }));
      });
      // Most callers do not wait, and see a failure in `state$`.
      stored.catch(() => undefined);
      return stored;
    },
    async cancel(id) {
      let wasTakenBack = false;
      const watching = machine.report$.subscribe((report) => {
        wasTakenBack ||= report.type === 'ended' && report.promptId === id && report.isUnstarted === true;
      });
      post({ type: 'cancel', id, stopsTurn: false });
      await reached(({ deferred }) => deferred.length === 0);
      watching.unsubscribe();
      return wasTakenBack;
    },
    resume() {
      checkTakesWork();
      post({ type: 'resume' });
    },
    respond(id, answer) {
      if (loaded$.isStopped) return respond(id, answer);
      // What is pending is not known yet.
      checkAnswer(answer);
      whenLoaded(() => respond(id, answer));
      return true;
    },
    interrupt,
    close,
    [Symbol.asyncDispose]: close,
  };
  loaded$.subscribe({ complete: () => warm.onOpened(machine, spareId !== undefined, () => session.contextUsage()) });
  const id$ = machine.state$.pipe(
    map(({ resume }) => resume.sessionId ?? firstId),
    distinctUntilChanged(),
  );
  const closeOn = (signal: Options['signal']): void =>
    signals$.next([...new Set([signals$.value, signal ?? []].flat())]);
  return { session, closed$: machine.closed$, id$, isClosing, closeOn };
}
