import { concat, defer, ignoreElements, Subject, tap, timer, type Observable } from 'rxjs';
import { roundUsd } from '../budget/usd.js';
import { createBackoff, type Backoff } from '../errors/backoff.js';
import { ClaudeError } from '../errors/claude-error.js';
import { TurnJudge } from '../errors/turn-judge.js';
import type { ClaudeEvent, CostEvent, Frame, UnknownEvent } from '../events/claude-event.js';
import type { ResultEvent } from '../events/schemas/result.js';
import type { HookInput } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import type { Connection } from '../protocol/connection.js';
import type { Host } from '../protocol/host.js';
import { after, inOrder, serially } from '../protocol/scheduling.js';
import type { UserMessage } from '../protocol/user-message.js';
import { Bookmark } from './bookmark.js';
import { Lease, type Connect } from './lease.js';
import { nextAttempt$ } from './next-attempt.js';
import { PermissionDesk } from './permission-desk.js';
import { Turn } from './turn.js';

/** What a client lends to each of its conversations. */
export interface Runtime {
  readonly host: Host;
  readonly connect: Connect;
  /** Lets the client stop a thread, and wait for it. */
  track(thread: Thread): void;
}

/** How a query, a duplex run and a session differ. */
export interface ThreadRules {
  /** Whether a failure ends the whole thread. One that does falls silent but for its last cost. */
  readonly endsOn?: (error: ClaudeError) => boolean;
  readonly turnTimeoutMs?: number | undefined;
  /** The queue has changed. */
  onQueue?(queue: readonly Turn[]): void;
  /** Something failed outside any turn. */
  onTrouble?(error: ClaudeError): void;
}

/** How many calls past `maxToolCalls` a model may ask for before its turn is ended. */
const MAX_REFUSED_CALLS = 20;

export const interrupted = (): ClaudeError => new ClaudeError('aborted', 'The turn was interrupted.');

export const timedOut = (timeoutMs: number): ClaudeError =>
  new ClaudeError('timeout', `Stopped after ${timeoutMs} ms. Raise timeoutMs, or resume the session to go on.`);

/**
 * One conversation: its turns in order, over as many processes as it takes. Queries, duplex runs and sessions are all
 * views of this. Call it only from within `serially`.
 */
export class Thread {
  readonly bookmark: Bookmark;
  readonly desk: PermissionDesk;
  readonly lease: Lease;
  /** Emits after each step. It completes once the thread is closed and its process is gone. */
  readonly step$ = new Subject<void>();
  /** Why the thread was closed, with all that it cost. Set by the time `events$` completes. */
  error: ClaudeError | undefined;
  isClosed = false;

  readonly #events$ = new Subject<ClaudeEvent>();
  readonly #judge = new TurnJudge();
  readonly #backoff: Backoff | undefined;
  readonly #queue: Turn[] = [];
  #current: Turn | undefined;
  /** A turn that the CLI began by itself, because a background task ended. */
  #foreign: Turn | undefined;
  #costUsd = 0;
  #toolsRan = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly options: Options,
    private readonly rules: ThreadRules,
  ) {
    this.#backoff = options.retry && createBackoff(options.retry);
    this.bookmark = new Bookmark(options);
    this.desk = new PermissionDesk(options, (event) => this.#emit(event, this.#current));
    this.lease = new Lease(runtime.connect, this.bookmark, {
      onEvent: (event) => this.#onEvent(event),
      onResult: (result, cost) => this.#onResult(result, cost),
      onPrompt: (input) => this.#onPrompt(input),
      admitTool: (call) => this.#admitTool(call),
      onPermission: (request) =>
        this.desk.ask$(runtime.host.newId(), request).pipe(tap((decision) => this.bookmark.onDecision(decision))),
      onFault: (error) => this.#onFault(error),
      onChange: () => this.#advance(),
      onGone: (error) => this.#onGone(error),
    });
    runtime.track(this);
  }

  get events$(): Observable<ClaudeEvent> {
    return this.#events$;
  }

  get hasTurns(): boolean {
    return this.#queue.length > 0 || this.#current !== undefined || this.#foreign !== undefined;
  }

  enqueue(turn: Turn): void {
    if (this.isClosed) return turn.request?.observer?.error(this.error ?? interrupted());
    this.#queue.push(turn);
    this.rules.onQueue?.(this.#queue);
    this.#advance();
  }

  /** Takes a turn out of the queue, or ends it as interrupted. */
  cancel(turn: Turn): void {
    turn.isInterrupted = true;
    if (turn === this.#current || turn === this.#foreign) return this.#stop(turn, interrupted());
    if (!this.#queue.includes(turn)) return;
    this.#queue.splice(this.#queue.indexOf(turn), 1);
    this.rules.onQueue?.(this.#queue);
    turn.request?.observer?.complete();
  }

  /** Cancels every turn, and stops the subagents that earlier ones left running. */
  interrupt(): void {
    for (const turn of [...this.#queue, this.#foreign, this.#current]) if (turn) this.cancel(turn);
    if (this.lease.connection?.activity.isQuiet === false) this.#interruptProcess();
  }

  close(error?: ClaudeError): void {
    if (this.isClosed) return;
    [this.isClosed, this.error] = [true, error];
    const reason = error ?? interrupted();
    for (const turn of this.#queue.splice(0)) turn.request?.observer?.error(reason);
    this.rules.onQueue?.(this.#queue);
    for (const turn of [this.#foreign, this.#current]) if (turn) this.#stop(turn, reason);
    this.desk.withdrawAll();
    this.lease.end(reason);
    this.#advance();
  }

  #advance(): void {
    const { connection } = this.lease;
    for (const turn of [this.#foreign, this.#current]) {
      // A prompt that is cancelled before it starts gives no result.
      if (turn?.attempt && turn.stoppedBecause && !connection?.isStopping) this.#endAttempt(turn, turn.stoppedBecause);
    }
    const next = this.#current || this.#foreign ? undefined : this.#queue.shift();
    if (next) this.#begin(next);
    this.step$.next();
    if (!this.isClosed || this.lease.connection) return;
    this.error &&= this.#detailed(this.error, this.#costUsd, this.#toolsRan);
    this.#events$.complete();
    this.step$.complete();
  }

  #begin(turn: Turn): void {
    const { turnTimeoutMs = Infinity } = this.rules;
    this.#current = turn;
    this.rules.onQueue?.(this.#queue);
    turn.resources.add(after(turnTimeoutMs, () => this.#stop(turn, timedOut(turnTimeoutMs))));
    // Where a turn of the CLI's own may slip in first, this one is announced only when it starts.
    if (!this.lease.connection?.activity.hasHadBackgroundTasks) this.#announce(turn);
    if (turn.request) this.#send(turn, turn.request.message, turn.request.uuid);
  }

  #announce(turn: Turn): void {
    if (turn.isAnnounced || !turn.request) return;
    turn.isAnnounced = true;
    this.#emit({ type: 'prompt', id: turn.request.id, content: turn.request.message.content }, turn);
  }

  #send(turn: Turn, message: UserMessage, uuid: string): void {
    const earlier = this.lease.connection;
    const sending = this.lease.use$(turn.isNested).subscribe({
      next: (connection) => {
        turn.attempt = { uuid, connection, isOnOldProcess: connection === earlier, hasStarted: false };
        connection.send(uuid, message);
      },
      error: (error: ClaudeError) => {
        this.#endAttempt(turn, error);
        serially(() => this.#advance());
      },
    });
    turn.resources.add(sending);
  }

  #stop(turn: Turn, reason: ClaudeError): void {
    if (!turn.stoppedBecause || turn.stoppedBecause.retryable) turn.stoppedBecause = reason;
    if (turn.attempt) return this.#interruptProcess();
    this.#finish(turn, reason);
    serially(() => this.#advance());
  }

  #interruptProcess(): void {
    this.lease.connection?.interrupt();
    this.desk.withdrawAll();
  }

  /** The turn that the CLI's frames are about. */
  get #running(): Turn | undefined {
    return this.#current?.attempt?.hasStarted ? this.#current : this.#foreign;
  }

  #onEvent(event: Frame | UnknownEvent | CostEvent): void {
    if (event.type === 'stream_event') {
      if (this.options.includePartialMessages !== false) this.#emit(event, this.#running);
      return;
    }
    if (event.type === 'cost') return this.#emitCost(event, this.#running);
    const turn = this.#current;
    const state = event.type === 'command_lifecycle' && event.command_uuid === turn?.attempt?.uuid && event.state;
    if (turn?.attempt && state === 'started') {
      turn.attempt.hasStarted = true;
      this.#announce(turn);
    }
    if (event.type !== 'unknown') this.bookmark.observe(event);
    this.#judge.observe(event);
    this.#emit(event, this.#running);
    if (turn && (state === 'completed' || state === 'cancelled') && !turn.stoppedBecause) {
      this.#endAttempt(turn, new ClaudeError('incomplete', 'Claude Code ended the turn with no result.'));
      this.#advance();
    }
  }

  #onPrompt({ transcript_path }: HookInput<'UserPromptSubmit'>): void {
    const { connection } = this.lease;
    this.bookmark.transcriptPath = transcript_path;
    const running = this.#running;
    if (running) running.submittedAs ??= running.attempt?.uuid;
    if (running || !connection) return;
    const turn = (this.#foreign = new Turn());
    turn.attempt = { uuid: '', connection, isOnOldProcess: false, hasStarted: true };
    if (connection.isStopping) turn.stoppedBecause = interrupted();
  }

  #admitTool(call: HookInput<'PreToolUse'>): string | undefined {
    const { maxToolCalls = Infinity } = this.options;
    const turn = this.#running ?? this.#lastTurn;
    if (turn.toolsRun < maxToolCalls) {
      turn.onToolStart(call);
      this.#toolsRan = true;
      return undefined;
    }
    if (++turn.toolsRefused > MAX_REFUSED_CALLS) {
      this.#onFault(
        new ClaudeError('max_turns', `The model kept asking for tools past maxToolCalls (${maxToolCalls}).`),
      );
    }
    return `This turn has used its ${maxToolCalls} tool calls. Call no more tools, and answer now with what you have.`;
  }

  /** The calls of a background subagent count against the turn that left it running. */
  #lastTurn = new Turn();

  #onResult(result: ResultEvent, cost: CostEvent): void {
    this.bookmark.observe(result);
    const isOurs = this.#current?.attempt && (this.#current.attempt.hasStarted || (!this.#foreign && !result.origin));
    const turn = (isOurs ? this.#current : this.#foreign) ?? new Turn();
    const verdict = this.#judge.judge(result);
    if (turn.submittedAs && result.num_turns) this.bookmark.isStored = true;
    // An answer that was whole before the stop took hold stands.
    this.#endAttempt(turn, verdict && (turn.stoppedBecause ?? verdict), { result, cost });
    this.#advance();
  }

  #onFault(error: ClaudeError): void {
    if (error.code === 'budget' && this.rules.endsOn?.(error)) return this.close(error);
    const turns = [this.#foreign, this.#current].filter((turn): turn is Turn => turn?.attempt !== undefined);
    for (const turn of turns) this.#stop(turn, error);
    if (turns.length > 0) return;
    this.#interruptProcess();
    this.#onTrouble(error);
  }

  #onTrouble(error: ClaudeError): void {
    if (this.rules.endsOn?.(error)) this.close(error);
    else if (!this.isClosed) this.rules.onTrouble?.(error);
  }

  #onGone(error: ClaudeError | undefined): void {
    this.desk.withdrawAll();
    const turns = [this.#foreign, this.#current].filter((turn): turn is Turn => turn?.attempt !== undefined);
    for (const turn of turns) {
      const { attempt, request, stoppedBecause } = turn;
      turn.lostSubagents ||= attempt?.connection.activity.hasBackgroundAgents ?? false;
      if (request && attempt?.isOnOldProcess && !attempt.hasStarted && !stoppedBecause && turn.retries === 0) {
        // The process had died while it was idle, and the prompt reached nobody.
        turn.attempt = undefined;
        this.#send(turn, request.message, request.uuid);
      } else {
        this.#endAttempt(turn, stoppedBecause ?? error ?? interrupted());
      }
    }
    if (error && turns.length === 0 && this.#lastTurn.attempt?.connection.activity.hasBackgroundAgents) {
      this.#onTrouble(error);
    }
    this.#advance();
  }

  #endAttempt(turn: Turn, error: ClaudeError | undefined, ending?: { result: ResultEvent; cost: CostEvent }): void {
    const prompt = turn.request?.message;
    const delayMs = error && !this.isClosed ? this.#backoff?.(error, turn.retries + 1) : undefined;
    if (!error || !prompt || delayMs === undefined) return this.#finish(turn, error, ending);

    const connection = turn.attempt?.connection ?? this.#lastConnection.get(turn);
    if (connection) this.#lastConnection.set(turn, connection);
    turn.attempt = turn.stoppedBecause = undefined;
    if (ending?.cost.deltaUsd) this.#emitCost(ending.cost, turn);
    const message$ = defer(() => {
      const failed = { turn, prompt, error, isProcessAlive: connection?.isEnding === false };
      return nextAttempt$(failed, this.bookmark, this.runtime.host.transcripts).pipe(inOrder());
    });
    const pause$ = defer(() => {
      this.#emit({ type: 'retry', attempt: ++turn.retries, code: error.code, delayMs }, turn);
      return timer(delayMs).pipe(inOrder());
    });
    // Asked twice: an unsafe retry is refused at once, and the process can also die during the pause.
    const retrying = concat(concat(message$, pause$).pipe(ignoreElements()), message$).subscribe({
      next: (message) => this.#send(turn, message, this.runtime.host.newId()),
      error: (refusal: ClaudeError) => {
        this.#finish(turn, refusal);
        this.#advance();
      },
    });
    turn.resources.add(retrying);
  }

  readonly #lastConnection = new WeakMap<Turn, Connection>();

  #finish(turn: Turn, error: ClaudeError | undefined, ending?: { result: ResultEvent; cost: CostEvent }): void {
    const wasInterrupted = error?.code === 'aborted' && !this.isClosed && (turn.isInterrupted || ending !== undefined);
    const endsThread = error !== undefined && !wasInterrupted && this.rules.endsOn?.(error);
    if (turn === this.#current) this.#current = undefined;
    if (turn === this.#foreign) this.#foreign = undefined;
    this.#lastTurn = turn;
    this.bookmark.hasHistory ||= turn.submittedAs !== undefined;
    turn.resources.unsubscribe();
    // With no frame from the CLI, a run that ends here has only its error to give.
    if (endsThread && !ending) return this.close(error);

    const sessionId = this.bookmark.sessionId ?? '';
    const cost = ending?.cost ?? { type: 'cost', id: this.runtime.host.newId(), sessionId, deltaUsd: 0, final: false };
    this.#announce(turn);
    if (ending || !this.#isSilent) this.#emitCost({ ...cost, final: !this.#isSilent }, turn);
    const failure = error && this.#detailed(error, turn.costUsd, turn.toolsRun > 0);
    const result = ending?.result ?? standInResult(sessionId);
    this.#emit(failure ? { ...result, failure: failure.toJSON() } : result, turn);
    if (failure && !wasInterrupted) turn.request?.observer?.error(failure);
    else turn.request?.observer?.complete();
    if (endsThread) this.close(error);
  }

  #detailed(error: ClaudeError, costUsd: number, toolsRan: boolean): ClaudeError {
    const message = this.#lastTurn.attempt?.connection.redact(error.message) ?? error.message;
    return error.with({ message, costUsd, toolsRan, sessionId: this.bookmark.sessionId });
  }

  get #isSilent(): boolean {
    return this.isClosed && this.rules.endsOn !== undefined;
  }

  #emitCost(cost: CostEvent, turn: Turn | undefined): void {
    this.#costUsd = roundUsd(this.#costUsd + cost.deltaUsd);
    if (turn) turn.costUsd = roundUsd(turn.costUsd + cost.deltaUsd);
    this.#emit(cost, turn);
  }

  #emit(event: ClaudeEvent, turn: Turn | undefined): void {
    if (this.#isSilent && event.type !== 'cost' && event.type !== 'permission_settled') return;
    this.#events$.next(event);
    if (turn?.request?.observer && turn.claims(event)) turn.request.observer.next(event);
  }
}

/** Every turn ends with a `result`, also one that the CLI never finished. Its `failure` says why. */
const standInResult = (session_id: string): ResultEvent => ({
  type: 'result',
  subtype: 'error_during_execution',
  is_error: true,
  total_cost_usd: 0,
  session_id,
});
