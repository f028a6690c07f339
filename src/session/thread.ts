import { asyncScheduler, Subject, tap } from 'rxjs';
import { createBackoff, type Backoff } from '../errors/backoff.js';
import { ClaudeError, toClaudeError } from '../errors/claude-error.js';
import { classifyTurnError, NO_SIGNS, observeSigns, signsAfterTurn } from '../errors/classify-turn.js';
import type { ClaudeEvent, CostEvent, Frame, UnknownEvent } from '../events/claude-event.js';
import type { HookInput } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import { after, serially } from '../connection/scheduling.js';
import type { UserMessage } from '../connection/user-message.js';
import { Bookmark } from './bookmark.js';
import { Lease } from './lease.js';
import { PermissionDesk } from './permission-desk.js';
import { Reporter, type Closing } from './reporter.js';
import { retry$ } from './retry.js';
import type { Runtime } from './runtime.js';
import { Turn } from './turn.js';

/** How a query, a duplex run and a session differ. */
export interface ThreadRules {
  /** Is given the events of all turns. */
  readonly onEvent: (event: ClaudeEvent) => void;
  /** For a run: whether a failure is the end of it. */
  readonly endsOn?: (error: ClaudeError) => boolean;
  readonly turnTimeoutMs?: number | undefined;
  /** The queue has changed. */
  onQueue?(queue: readonly Turn[]): void;
  /** Something failed outside any turn. */
  onTrouble?(error: ClaudeError): void;
}

/** How many calls past `maxToolCalls` a model may ask for before its turn is ended. */
const MAX_REFUSED_CALLS = 20;

const interrupted = (): ClaudeError => new ClaudeError('aborted', 'The turn was interrupted.');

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
  /** Why the thread was closed. By the time `step$` completes, it holds all that the thread cost. */
  error: ClaudeError | undefined;
  isClosed = false;

  readonly #reporter: Reporter;
  #signs = NO_SIGNS;
  readonly #backoff: Backoff | undefined;
  readonly #queue: Turn[] = [];
  #current: Turn | undefined;
  /** A turn that the CLI began by itself, because a background task ended. */
  #foreign: Turn | undefined;
  /** The calls of a background subagent count against the turn that left it running. */
  #previous = new Turn();

  constructor(
    private readonly runtime: Runtime,
    private readonly options: Options,
    private readonly rules: ThreadRules,
  ) {
    const newId = (): string => runtime.host.newId();
    this.#backoff = options.retry && createBackoff(options.retry);
    this.bookmark = new Bookmark(options);
    this.#reporter = new Reporter(this.bookmark, newId, rules.onEvent);
    this.desk = new PermissionDesk(options, (event) => this.#reporter.emit(event, this.#current));
    this.lease = new Lease(runtime, this.bookmark, {
      onEvent: (event) => this.#onEvent(event),
      onResult: (result, cost) => this.#onResult({ result, cost }),
      onPrompt: (input) => this.#onPrompt(input),
      admitTool: (call) => this.#admitTool(call),
      onPermission: (request) => this.desk.ask$(newId(), request).pipe(tap((given) => this.bookmark.onDecision(given))),
      onFault: (error) => this.#onFault(error),
      onChange: () => this.#advance(),
      onGone: (error) => this.#onGone(error),
    });
    runtime.track(this.step$);
  }

  get hasTurns(): boolean {
    return this.#queue.length + this.#active.length > 0;
  }

  // What callers ask for

  enqueue(turn: Turn): void {
    if (this.isClosed) return turn.request?.observer?.error(this.error ?? interrupted());
    this.#queue.push(turn);
    this.rules.onQueue?.(this.#queue);
    this.#advance();
  }

  /** Takes a turn out of the queue, or ends it as interrupted. */
  cancel(turn: Turn): void {
    turn.isCancelled = true;
    if (this.#active.includes(turn)) return this.#stop(turn, interrupted());
    if (!this.#queue.includes(turn)) return;
    this.#queue.splice(this.#queue.indexOf(turn), 1);
    this.rules.onQueue?.(this.#queue);
    turn.request?.observer?.complete();
  }

  /** Cancels every turn, and stops the subagents that earlier ones left running. */
  interrupt(): void {
    for (const turn of [...this.#queue, ...this.#active]) this.cancel(turn);
    if (this.lease.connection?.activity.isQuiet === false) this.#interruptProcess();
  }

  close(error?: ClaudeError): void {
    if (this.isClosed) return;
    [this.isClosed, this.error] = [true, error];
    this.#reporter.isSilent = this.rules.endsOn !== undefined;
    const reason = error ?? interrupted();
    for (const turn of this.#queue.splice(0)) turn.request?.observer?.error(reason);
    this.rules.onQueue?.(this.#queue);
    for (const turn of this.#active) this.#stop(turn, reason);
    this.desk.withdrawAll();
    this.lease.end(reason);
    this.#advance();
  }

  // The life of a turn

  get #active(): Turn[] {
    return [this.#foreign, this.#current].filter((turn) => turn !== undefined);
  }

  /** The turn that the CLI's frames are about. */
  get #running(): Turn | undefined {
    return this.#current?.attempt?.hasStarted ? this.#current : this.#foreign;
  }

  #advance(): void {
    for (const turn of this.lease.connection?.isStopping ? [] : this.#active) {
      // A prompt that is cancelled before it starts gives no result.
      if (turn.attempt && turn.stoppedBecause) this.#endAttempt(turn, turn.stoppedBecause);
    }
    const next = this.#active.length === 0 && this.#queue.shift();
    if (next) this.#begin(next);
    this.step$.next();
    if (!this.isClosed || this.lease.connection) return;
    this.error &&= this.#reporter.detailed(this.error);
    this.step$.complete();
  }

  #begin(turn: Turn): void {
    const { turnTimeoutMs = Infinity } = this.rules;
    this.#current = turn;
    turn.resources.add(after(turnTimeoutMs, () => this.#stop(turn, timedOut(turnTimeoutMs))));
    // Where a turn of the CLI's own may slip in first, this one is announced only when it starts.
    if (!this.lease.connection?.activity.hasHadBackgroundTasks) this.#reporter.announce(turn);
    this.rules.onQueue?.(this.#queue);
    if (turn.request) this.#send(turn, turn.request.message, turn.request.uuid);
  }

  #send(turn: Turn, message: UserMessage, uuid: string): void {
    const earlier = this.lease.connection;
    const sending = this.lease.use$(turn.isNested).subscribe({
      next: (connection) => {
        turn.connection = connection;
        turn.attempt = { uuid, isOnOldProcess: connection === earlier, hasStarted: false };
        connection.send(uuid, message);
      },
      error: (error: unknown) => this.#endAttempt(turn, toClaudeError(error)),
    });
    turn.resources.add(sending);
  }

  #stop(turn: Turn, reason: ClaudeError): void {
    if (!turn.stoppedBecause || turn.stoppedBecause.retryable) turn.stoppedBecause = reason;
    if (turn.attempt) this.#interruptProcess();
    else this.#finish(turn, reason);
  }

  #interruptProcess(): void {
    this.lease.connection?.interrupt();
    this.desk.withdrawAll();
  }

  #endAttempt(turn: Turn, error: ClaudeError | undefined, closing?: Closing): void {
    const prompt = turn.request?.message;
    const delayMs = error && !this.isClosed ? this.#backoff?.(error, turn.retries + 1) : undefined;
    if (!error || !prompt || delayMs === undefined) return this.#finish(turn, error, closing);

    turn.attempt = turn.stoppedBecause = undefined;
    if (closing?.cost.deltaUsd) this.#reporter.emit(closing.cost, turn);
    const { transcripts } = this.runtime.host;
    const onPause = (): void =>
      this.#reporter.emit({ type: 'retry', attempt: ++turn.retries, code: error.code, delayMs }, turn);
    const retrying = retry$({ turn, prompt, error, delayMs, bookmark: this.bookmark, transcripts, onPause }).subscribe({
      next: (message) => this.#send(turn, message, this.runtime.host.newId()),
      error: (refusal: unknown) => this.#finish(turn, toClaudeError(refusal)),
    });
    turn.resources.add(retrying);
  }

  #finish(turn: Turn, error: ClaudeError | undefined, closing?: Closing): void {
    const wasInterrupted = error?.code === 'aborted' && !this.isClosed && (turn.isCancelled || closing !== undefined);
    const endsThread = error !== undefined && !wasInterrupted && this.rules.endsOn?.(error);
    if (turn === this.#current) this.#current = undefined;
    if (turn === this.#foreign) this.#foreign = undefined;
    this.#previous = turn;
    this.#reporter.note(turn);
    this.bookmark.hasHistory ||= turn.submittedAs !== undefined;
    serially(() => this.#advance());
    turn.resources.unsubscribe();
    // With no frame from the CLI, a run that ends here has only its error to give.
    if (endsThread && !closing) return this.close(error);

    const failure = this.#reporter.conclude(turn, error, closing);
    if (failure && !wasInterrupted) turn.request?.observer?.error(failure);
    else turn.request?.observer?.complete();
    if (endsThread) this.close(error);
  }

  // What the connection reports

  #onEvent(event: Frame | UnknownEvent | CostEvent): void {
    if (event.type === 'stream_event' && this.options.includePartialMessages === false) return;
    if (event.type === 'stream_event' || event.type === 'cost' || event.type === 'unknown') {
      return this.#reporter.emit(event, this.#running);
    }
    const turn = this.#current;
    const state = event.type === 'command_lifecycle' && event.command_uuid === turn?.attempt?.uuid && event.state;
    if (turn?.attempt && state === 'started') {
      turn.attempt.hasStarted = true;
      this.#reporter.announce(turn);
    }
    this.bookmark.observe(event);
    this.#signs = observeSigns(this.#signs, event);
    this.#reporter.emit(event, this.#running);
    if (turn && (state === 'completed' || state === 'cancelled') && !turn.stoppedBecause) {
      this.#endAttempt(turn, new ClaudeError('incomplete', 'Claude Code ended the turn with no result.'));
    }
  }

  #onPrompt({ transcript_path }: HookInput<'UserPromptSubmit'>): void {
    this.bookmark.transcriptPath = transcript_path;
    const running = this.#running;
    if (running) return void (running.submittedAs ??= running.attempt?.uuid);
    const turn = (this.#foreign = new Turn());
    [turn.connection, turn.attempt] = [this.lease.connection, { hasStarted: true }];
    if (turn.connection?.isStopping) turn.stoppedBecause = interrupted();
  }

  #admitTool(call: HookInput<'PreToolUse'>): string | undefined {
    const { maxToolCalls = Infinity } = this.options;
    const turn = this.#running ?? this.#previous;
    if (turn.admitTool(call, maxToolCalls)) return undefined;
    if (turn.toolsRefused > MAX_REFUSED_CALLS) {
      this.#onFault(
        new ClaudeError('max_turns', `The model kept asking for tools past maxToolCalls (${maxToolCalls}).`),
      );
    }
    return `This turn has used its ${maxToolCalls} tool calls. Call no more tools, and answer now with what you have.`;
  }

  #onResult(closing: Closing): void {
    const { result } = closing;
    const attempt = this.#current?.attempt;
    const isOurs = attempt && (attempt.hasStarted || (!this.#foreign && !result.origin));
    const turn = (isOurs ? this.#current : this.#foreign) ?? new Turn();
    const verdict = classifyTurnError(this.#signs, result, {
      now: asyncScheduler.now(),
      cliRetries: this.options.apiRetries !== 0,
    });
    this.#signs = signsAfterTurn(this.#signs);
    this.bookmark.observe(result);
    if (turn.submittedAs && result.num_turns) this.bookmark.isStored = true;
    // An answer that was whole before the stop took hold stands.
    this.#endAttempt(turn, verdict && (turn.stoppedBecause ?? verdict), closing);
  }

  #onFault(error: ClaudeError): void {
    if (error.code === 'budget' && this.rules.endsOn?.(error)) return this.close(error);
    const sent = this.#active.filter(({ attempt }) => attempt);
    for (const turn of sent) this.#stop(turn, error);
    this.#interruptProcess();
    if (sent.length === 0) this.#onTrouble(error);
  }

  #onTrouble(error: ClaudeError): void {
    if (this.rules.endsOn?.(error)) this.close(error);
    else if (!this.isClosed) this.rules.onTrouble?.(error);
  }

  #onGone(error: ClaudeError | undefined): void {
    this.desk.withdrawAll();
    const hadTurns = this.#active.length > 0;
    for (const turn of this.#active) {
      const { attempt, request, stoppedBecause } = turn;
      if (request && attempt?.isOnOldProcess && !attempt.hasStarted && !stoppedBecause && turn.retries === 0) {
        // The process had died while it was idle, and the prompt reached nobody.
        turn.attempt = undefined;
        this.#send(turn, request.message, request.uuid);
      } else if (attempt) {
        this.#endAttempt(turn, stoppedBecause ?? error ?? interrupted());
      }
    }
    if (error && !hadTurns && this.#previous.connection?.activity.hasBackgroundAgents) this.#onTrouble(error);
    this.#advance();
  }
}
