// The loop that runs one conversation: it feeds `step`, carries out its outputs, and keeps its work going.
import { AsyncResource } from 'node:async_hooks';
import {
  asyncScheduler,
  AsyncSubject,
  BehaviorSubject,
  catchError,
  concat,
  defer,
  EMPTY,
  filter,
  finalize,
  map,
  NEVER,
  of,
  onErrorResumeNext,
  Subject,
  Subscription,
  switchMap,
  take,
  takeUntil,
  type Observable,
} from 'rxjs';
import type { ConnectionEvent } from '../connection/connection.js';
import { nestingDepth } from '../connection/host-code.js';
import { Mailbox } from '../connection/mailbox.js';
import { ClaudeError, toClaudeError } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { StreamEvent } from '../events/schemas/messages.js';
import type { Options } from '../options/options.js';
import { traceparentOf, untraced, type RunTrace } from '../options/tracer.js';
import { dataOf, isSilent, promptIdOf } from './draft.js';
import type { Message, Output, Report } from './messages.js';
import { Persistence, rulesOf, type Reload, type SetUp } from './persistence.js';
import { isLeaving, isResting } from './process.js';
import { createQuestions, type Questions } from './questions.js';
import { initialResumeState, launchOptions } from './resume-state.js';
import type { Lease, Runtime } from './runtime.js';
import { turnOf, type ErrorData, type State } from './state.js';
import { initialState, step } from './step.js';
import { outputOf$, workOf, type Means } from './work.js';

/** One conversation at work. Queries, duplex runs and sessions are all views of this. */
export class TurnMachine {
  /** What the conversation tells its callers. */
  readonly report$ = new Subject<Report>();
  /** The state, each time that it has come to rest. */
  readonly state$: BehaviorSubject<State>;
  /** Emits why it closed, if that was an error, once its process is gone and all is stored. */
  readonly closed$ = new AsyncSubject<ClaudeError | undefined>();
  readonly persistence: Persistence;
  readonly questions: Questions;
  /** Its process, while it has one. */
  lease: Lease | undefined;

  readonly #mailbox = new Mailbox((error) => this.post({ type: 'close', error: dataOf(toClaudeError(error)) }));
  readonly #trace: RunTrace;
  readonly #work = new Map<string, Subscription>();
  /** The async context of whoever opened the conversation, and of whoever gave each prompt or asked for each control. */
  readonly #ownContext = this.#mailbox.context;
  readonly #contexts = new Map<string | number, AsyncResource>();
  /** The context of the latest prompt that host code has given. Those ahead of it then hold up a process too. */
  readonly #nestedCaller$ = new BehaviorSubject<AsyncResource | undefined>(undefined);
  #state: State;
  /** Set from a hold until the last state of that hold has been saved. */
  #mayWrite = false;
  #isEnded = false;
  #redact = (text: string): string => text;

  constructor(
    private readonly runtime: Runtime,
    setUp: SetUp,
    { isNew, reload$ = () => of([]) }: { readonly isNew: boolean; readonly reload$?: Reload },
  ) {
    const { host, storageOf } = runtime;
    this.#state = initialState(rulesOf(host.newId(), setUp), initialResumeState(setUp.options));
    this.state$ = new BehaviorSubject(this.#state);
    this.persistence = new Persistence(
      setUp,
      isNew,
      storageOf,
      () => host.newId(),
      () => this.#state,
      reload$,
    );
    this.persistence.store.error$.subscribe((error) => this.post({ type: 'storageFailed', error: dataOf(error) }));
    this.#trace = (setUp.options.tracer ?? untraced)({
      kind: setUp.kind,
      model: () => this.options.model,
      traceparent: () => traceparentOf(this.options.traceparent),
    });
    if (setUp.options.tracer)
      this.report$.subscribe((report) => 'event' in report && this.#trace.observe(report.event));
    this.closed$.subscribe((error) => this.#trace.end(error));
    this.questions = createQuestions(
      this.#state.rules.runId,
      () => this.options,
      this.state$,
      (event) => this.#emit(event),
      this.#trace,
    );
  }

  get state(): State {
    return this.#state;
  }

  /** The options as they stand now. */
  get options(): Options {
    return { ...this.persistence.setUp.options, ...this.#state.resume.changes };
  }

  post(message: Message): void {
    if (message.type === 'submit') this.#contexts.set(message.prompt.id, new AsyncResource('rxclaude'));
    if (message.type === 'control') this.#contexts.set(message.control.id, new AsyncResource('rxclaude'));
    this.#mailbox.post(() => this.#apply(message));
    if (message.type === 'submit' && nestingDepth() > 0) this.#nestedCaller$.next(new AsyncResource('rxclaude'));
  }

  /** Emits the first state at rest that has all that was posted so far, and fits. It completes empty on closing. */
  until$(fits: (state: State) => boolean): Observable<State> {
    return this.state$.pipe(
      filter((state) => state === this.#state && !this.#mailbox.hasPosted && fits(state)),
      take(1),
      takeUntil(this.closed$),
    );
  }

  /** The error that a caller sees, with no credentials in it. */
  errorOf(data: ErrorData): ClaudeError {
    return ClaudeError.from({ ...data, message: this.#redact(data.message) });
  }

  #apply(message: Message): void {
    if (this.#isEnded) return this.#refuse(message);
    const [state, ...outputs] = step(this.#state, { at: asyncScheduler.now(), chance: Math.random(), ...message });
    this.#state = state;
    if (message.type === 'held') this.#mayWrite = true;
    if (message.type === 'controlDone') this.#contexts.delete(message.id);
    const owner = turnOf(state)?.prompt?.id ?? state.controls[0]?.id ?? '';
    this.#mailbox.context = this.#contexts.get(owner) ?? this.#ownContext;
    this.#mailbox.context.runInAsyncScope(() => {
      for (const output of outputs) this.#carryOut(output);
      // What a subscriber has just asked for comes first, so a run that is stopped at once starts nothing.
      if (!this.#mailbox.hasPosted) this.#comeToRest();
    });
  }

  #refuse(message: Message): void {
    const error = this.#state.closing?.error;
    if (message.type === 'submit') this.report$.next({ type: 'ended', promptId: message.prompt.id, error });
  }

  #carryOut(output: Output): void {
    const connection = this.lease?.connection;
    switch (output.type) {
      case 'send':
        return connection?.send(output.uuid, output.message, output.joins);
      case 'reply':
        return connection?.reply(output.requestId, output.response);
      case 'stopTask':
        onErrorResumeNext(connection?.request('stop_task', { task_id: output.taskId }) ?? EMPTY).subscribe();
        return;
      case 'readOutput':
        if (connection) outputOf$(connection, output.task).subscribe((message) => this.post(message));
        return;
      case 'close':
        return connection?.close();
      case 'kill':
        return connection?.kill();
      case 'event':
      case 'audit':
        return this.#tell(output);
      case 'ended':
        this.#contexts.delete(output.promptId);
        return this.report$.next(output);
      default:
        return this.report$.next(output);
    }
  }

  #tell(report: Extract<Report, { event: unknown }>): void {
    const { event } = report;
    event.runId = this.#state.rules.runId;
    if (event.type === 'result' && event.failure) event.failure = this.errorOf(event.failure).toJSON();
    else if (event.type === 'prompt' && event.joined) this.#contexts.delete(event.id);
    else if ((event.type === 'assistant' || event.type === 'user') && !event.parent_tool_use_id)
      this.persistence.lastUuid = event.uuid;
    this.report$.next(report);
  }

  /** For what passes beside `step`: the deltas, and the requests that `questions` puts. */
  #emit(event: ClaudeEvent): void {
    const state = this.#state;
    if (isSilent(state) || state.process?.error) return;
    event.runId = state.rules.runId;
    this.report$.next({ type: 'event', event, promptId: promptIdOf(state) });
  }

  #comeToRest(): void {
    const state = this.#state;
    const { process } = state;
    if (this.#mayWrite) this.persistence.save(state);
    this.#mayWrite &&= state.isHeld;
    if (process && (isLeaving(process) || state.phase.name === 'suspending')) this.lease?.slot.leave();
    this.lease?.connection.setIdle(isResting(state) && state.phase.name !== 'backingOff');
    this.state$.next(state);
    const isOver = state.closing && !process && (state.closing.keepsStored || !turnOf(state));
    this.#keepGoing(isOver ? new Map<string, never>() : workOf(state, this.#means()));
    if (isOver) this.#end();
  }

  /** Ends the work that the state no longer needs, and starts what is new. */
  #keepGoing(wanted: ReturnType<typeof workOf>): void {
    for (const [key, running] of this.#work) {
      if (wanted.has(key)) continue;
      this.#work.delete(key);
      running.unsubscribe();
    }
    for (const [key, start] of wanted) {
      if (this.#work.has(key)) continue;
      const running = new Subscription();
      this.#work.set(key, running);
      running.add(start().subscribe((message) => this.post(message)));
    }
  }

  #means(): Means {
    const { persistence, questions, lease, options } = this;
    const process$ = defer(() => this.#process$());
    const slotNeeded$ = lease?.slot.needed$ ?? NEVER;
    return {
      options,
      connection: lease?.connection,
      persistence,
      questions,
      process$,
      slotNeeded$,
      trace: this.#trace,
      newId: () => this.runtime.host.newId(),
    };
  }

  #process$(): Observable<Message> {
    const { persistence } = this;
    const launched = (): Options =>
      launchOptions(persistence.setUp.options, this.#state.resume, turnOf(this.#state)?.costUsd);
    const isOnePrompt = persistence.setUp.kind === 'query' && !!turnOf(this.#state)?.prompt?.message.isLiteral;
    // Only the first is borrowed, or a run that kills each spare would go on taking new ones.
    const mayBorrow = this.#state.processCount === 1;
    const lease$ = concat(
      defer(() => persistence.restore$(launched().resume)),
      this.#nestedCaller$.pipe(
        filter(() => !this.lease),
        map((caller) => Math.max(nestingDepth(), caller?.runInAsyncScope(nestingDepth) ?? 0)),
        switchMap((depth) => this.runtime.connect$({ options: launched, isOnePrompt, mayBorrow, depth })),
        take(1),
      ),
    );
    return lease$.pipe(
      switchMap((lease) => this.#attach$(lease, launched())),
      catchError((error: unknown) =>
        of<ConnectionEvent>({ type: 'gone', error: toClaudeError(error), wasReady: false }),
      ),
    );
  }

  #attach$(lease: Lease, launched: Options): Observable<Message> {
    const wantsDeltas = this.options.includePartialMessages !== false;
    const { connection } = lease;
    this.lease = lease;
    this.#redact = (text) => connection.redact(text);
    const beside = connection.mirror$.subscribe((frame) =>
      this.persistence.store.mirror(this.#state.resume.sessionId ?? '', frame),
    );
    const started = { ...launched, permissionMode: this.options.permissionMode };
    const user = {
      mailbox: this.#mailbox,
      trace: this.#trace,
      onStreamEvent: (frame: StreamEvent) => (wantsDeltas ? this.#emit(frame) : this.#trace.observe(frame)),
      booked: this.#state.resume.booked,
      options: () => ({ ...started, ...this.#state.resume.changes }),
    };
    return concat(of<Message>({ type: 'spawned', hasIdled: lease.hasIdled }), connection.attach$(user)).pipe(
      finalize(() => {
        beside.unsubscribe();
        this.lease = undefined;
        // It is gone by now, unless it was given up on just as it got its slot.
        connection.kill();
      }),
    );
  }

  #end(): void {
    this.#isEnded = true;
    const close = (failure?: unknown): void => {
      const { closing, resume, costUsd, toolsRan } = this.#state;
      // A drain that could not store its turn must not say that it has.
      const isLost = failure !== undefined && (!closing?.error || closing.keepsStored);
      const error = isLost ? dataOf(toClaudeError(failure)) : closing?.error;
      const ran = toolsRan || (turnOf(this.#state)?.toolsRun ?? 0) > 0;
      this.closed$.next(error && this.errorOf({ ...error, sessionId: resume.sessionId, costUsd, toolsRan: ran }));
      this.closed$.complete();
    };
    this.persistence.store.close$().subscribe({ error: close, complete: close });
  }
}
