import { AsyncSubject, BehaviorSubject, concat, defer, EMPTY, filter, first, ignoreElements } from 'rxjs';
import { mergeMap, NEVER, of, onErrorResumeNext, Subject, Subscription, switchMap, tap, type Observable } from 'rxjs';
import { ClaudeError, toClaudeError } from '../errors/claude-error.js';
import { advised, classifyTurnError, NO_SIGNS } from '../errors/classify-turn.js';
import type { Frame, UnknownEvent } from '../events/claude-event.js';
import { allow } from '../events/decisions.js';
import type { CliRequest } from '../events/schemas/control.js';
import type { ResultEvent } from '../events/schemas/result.js';
import { hasTranscript } from '../options/compile.js';
import { mergeHooks, type HookInput } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import { streamingLaunch, type StreamingLaunch } from '../options/streaming-launch.js';
import { Activity } from './activity.js';
import { Channel } from './channel.js';
import type { ConnectionListener } from './connection-listener.js';
import { GO_AHEAD_ID, GoAhead } from './go-ahead.js';
import { handshake$ } from './handshake.js';
import type { Host } from './host.js';
import { createInProcessServers, type InProcessServers } from './in-process-servers.js';
import { Inspector } from './inspector.js';
import type { RateLimits } from './rate-limits.js';
import { after, inOrder, serially } from './scheduling.js';
import { BudgetReservations, STRUCTURED_OUTPUT } from './spending.js';
import { StallTimer } from './stall-timer.js';
import { createStructuredOutput, type StructuredOutput } from './structured-output.js';
import { createUserHooks, type UserHooks } from './user-hooks.js';
import { checkCommand, toUserFrame, type KnownCommand, type UserMessage } from './user-message.js';

/** MCP servers can be slow to start, and many processes may start at once. */
const HANDSHAKE_MS = 120_000;
/** How long the CLI has to obey an interrupt. It gets no go-ahead meanwhile. */
const INTERRUPT_MS = 5000;

/** One process of the CLI, from the handshake to its exit. Call it only from within `serially`. */
export class Connection {
  readonly activity = new Activity();
  /** Emits on each change that a pool could care about, and completes when the process is gone. */
  readonly change$ = new Subject<void>();
  readonly servers: InProcessServers;
  isReady = false;
  isEnding = false;

  readonly #channel: Channel;
  readonly #spending: BudgetReservations;
  readonly #output: StructuredOutput;
  readonly #userHooks: UserHooks;
  readonly #goAhead: GoAhead;
  readonly #inspector: Inspector;
  readonly #stall: StallTimer;
  readonly #lifetime = new Subscription();
  /** Set while no go-ahead is given. It completes once the CLI has taken the interrupt. */
  readonly #stopping$ = new BehaviorSubject<AsyncSubject<never> | undefined>(undefined);
  readonly #stop$ = this.#stopping$.pipe(filter(Boolean));
  #listener: ConnectionListener | undefined;
  #commands: readonly KnownCommand[] | undefined;
  /** Set once the process cannot be trusted or used. Nothing more that it says is passed on. */
  #failure: ClaudeError | undefined;

  constructor(
    host: Host,
    public options: Options,
    rateLimits: RateLimits,
  ) {
    const launch = streamingLaunch(options);
    this.#channel = new Channel(host.spawn, launch.command, {
      onFrame: (frame) => this.#onFrame(frame),
      onRequest: (request) => this.#onRequest(request),
      onStderr: (text) => of(text).subscribe(this.options.stderr),
      onGone: (error) => this.#onGone(error),
    });
    this.#spending = new BudgetReservations({
      id: host.newId(),
      rateLimits,
      request: (subtype, fields) => this.request(subtype, fields),
      options: () => this.options,
      onCost: (cost) => this.#listener?.onEvent(cost),
      onFault: (error) => serially(() => this.#fault(error)),
    });
    this.#output = createStructuredOutput(options);
    this.#userHooks = createUserHooks(mergeHooks(options.hooks, this.#output.hooks));
    this.servers = createInProcessServers(options, this.#stop$);
    this.#inspector = new Inspector(options);
    this.#stall = new StallTimer(
      () => this.options.stallMs,
      (error) => this.#fault(error),
    );
    this.#goAhead = new GoAhead({
      host,
      spending: this.#spending,
      userHooks: this.#userHooks,
      options: () => this.options,
      stopping: () => this.#stopping$.value,
      mayResume: () => this.options.retry !== undefined && hasTranscript(this.options),
      admitTool: (call) => (call.tool_name === STRUCTURED_OUTPUT ? undefined : this.#listener?.admitTool(call)),
      onFault: (error) => this.#fault(error),
    });
    this.#shakeHands(launch);
    const notify$ = (fields: object): Observable<unknown> => onErrorResumeNext(this.request('mcp_message', fields));
    this.#lifetime.add(this.servers.notification$.pipe(mergeMap(notify$)).subscribe());
  }

  get isAttached(): boolean {
    return this.#listener !== undefined;
  }

  get isStopping(): boolean {
    return this.#stopping$.value !== undefined;
  }

  /** Whether it can take a prompt now. */
  get isUsable(): boolean {
    return this.isReady && !this.isEnding && !this.isStopping;
  }

  /** An idle process does not keep Node alive, and gives way when another run needs its slot. */
  get isIdle(): boolean {
    return this.#channel.control$.value === 'idle';
  }

  set isIdle(isIdle: boolean) {
    if (isIdle === this.isIdle || this.isEnding) return;
    this.#channel.control$.next(isIdle ? 'idle' : 'busy');
    this.change$.next();
  }

  attach(listener: ConnectionListener, options: Options): void {
    [this.#listener, this.options, this.isIdle] = [listener, options, false];
  }

  request<Reply>(subtype: string, fields?: object): Observable<Reply> {
    return this.#channel.request(subtype, fields);
  }

  redact(text: string): string {
    return this.#channel.redact(text);
  }

  send(uuid: string, message: UserMessage): void {
    const refusal = checkCommand(message, this.#commands);
    if (refusal) return this.#fault(refusal);
    this.#spending.onSend(message.content);
    this.activity.onSend(uuid);
    this.#stall.start();
    this.#channel.write(toUserFrame(uuid, message));
  }

  /** Withholds the go-ahead, stops all work and books its cost. A process that does not obey is ended. */
  interrupt(): void {
    if (this.isStopping || !this.isReady) return;
    const taken$ = new AsyncSubject<never>();
    this.#stopping$.next(taken$);
    this.#stall.stop();
    const deadline = after(INTERRUPT_MS, () => this.#kill());
    const quiet$ = defer(() => (this.activity.isQuiet ? EMPTY : this.change$.pipe(first(() => this.activity.isQuiet))));
    const stopped$ = concat(
      this.request('interrupt', { cancel_queued: true }).pipe(tap(() => taken$.complete())),
      quiet$,
      this.#spending.lastReading$(),
    );
    this.#lifetime.add(deadline);
    this.#lifetime.add(
      stopped$.pipe(ignoreElements()).subscribe({
        error: () => this.#kill(),
        complete: () => {
          deadline.unsubscribe();
          this.#spending.releaseAll();
          if (this.isEnding) return this.#channel.close();
          this.#stopping$.next(undefined);
          this.#changed();
        },
      }),
    );
  }

  /** Closing stdin opens every gate, so that comes only after an interrupt has left the CLI with nothing to do. */
  end(): void {
    if (this.isEnding) return;
    [this.isIdle, this.isEnding] = [false, true];
    if (this.isReady) this.interrupt();
    else this.#kill();
  }

  #kill(): void {
    [this.isIdle, this.isEnding] = [false, true];
    this.#channel.kill();
  }

  #shakeHands(launch: StreamingLaunch): void {
    const deadline = after(HANDSHAKE_MS, () =>
      this.#fail(new ClaudeError('stalled', `Claude Code was not ready after ${HANDSHAKE_MS / 1000} s.`)),
    );
    const ready$ = handshake$(this.#channel, launch, this.#goAhead.registrations(), this.options).pipe(
      tap(({ commands }) => (this.#commands = commands)),
      switchMap((reply) => concat(this.#spending.start$(reply), of(true))),
    );
    this.#lifetime.add(deadline);
    this.#lifetime.add(
      ready$.subscribe({
        next: () => {
          deadline.unsubscribe();
          this.isReady = !this.isEnding;
          this.#changed();
        },
        error: (error: unknown) => this.#fail(toClaudeError(error)),
      }),
    );
  }

  #onFrame(frame: Frame | UnknownEvent): void {
    if (frame.type === 'unknown') {
      if ((frame.raw as { type?: unknown } | null)?.type !== 'result') return this.#pass(frame);
      return this.#fail(new ClaudeError('protocol', `The turn's result cannot be read. ${frame.reason}`));
    }
    const breach = this.#inspector.onFrame(frame);
    if (breach) this.#fail(breach);
    if (!this.isStopping) this.#stall.observe(frame);
    // Nearly all frames are deltas, and nothing below is about them.
    if (frame.type === 'stream_event' && frame.event.type === 'content_block_delta') return this.#pass(frame);
    if (frame.type === 'result') return this.#onResult(frame);
    if (frame.type === 'system' && frame.subtype === 'commands_changed') this.#commands = frame.commands;
    const hasChanged = this.activity.observe(frame);
    this.#goAhead.observe(frame);
    this.#pass(frame);
    this.#spending.observe(frame);
    if (hasChanged) this.#changed();
    // One 401 can be a token that the CLI then refreshes. A second is a bad key, which it would retry for minutes.
    if (frame.type === 'system' && frame.subtype === 'api_retry' && frame.error_status === 401 && frame.attempt > 1) {
      this.#fault(advised('auth', 'The API refused the credentials (401)'));
    }
  }

  #pass(frame: Frame | UnknownEvent): void {
    if (!this.#failure) this.#listener?.onEvent(frame);
  }

  #onResult(result: ResultEvent): void {
    if (!this.isReady || result.startup_failure_reason) {
      const error =
        classifyTurnError(NO_SIGNS, result, { now: Date.now() }) ??
        new ClaudeError('protocol', 'A result came before any prompt.');
      return this.#fail(error);
    }
    const explained = this.#userHooks.explain(this.#spending.explain(result));
    const cost = this.#spending.onResult(result);
    if (this.#failure) return this.#listener?.onEvent(cost);
    // A user's schema may be async, and nothing may overtake the result.
    this.#channel.inbox.pause();
    const checked$ = this.#output.checkOutput$(explained, this.#stop$).pipe(inOrder());
    checked$.subscribe((checked) => {
      this.#listener?.onResult(checked, cost);
      this.#channel.inbox.resume();
    });
  }

  #onRequest(request: CliRequest): Observable<unknown> {
    if (request.subtype === 'mcp_message') return this.servers.answer$(request.server_name, request.message);
    if (request.subtype === 'can_use_tool') {
      if (request.tool_name === STRUCTURED_OUTPUT) return of(allow());
      const decision$ = this.isStopping ? NEVER : (this.#listener?.onPermission(request) ?? NEVER);
      // The interrupt withdraws the request.
      return decision$.pipe(
        inOrder(),
        filter(() => !this.isStopping),
      );
    }
    const input = request.input as HookInput;
    if (!input.agent_id) this.#stall.stop();
    if (request.callback_id !== GO_AHEAD_ID) {
      return this.#userHooks.call$(request.callback_id, input, request.tool_use_id ?? undefined);
    }
    const breach = this.#inspector.onHook(input.hook_event_name);
    if (breach) this.#fail(breach);
    if (input.hook_event_name === 'UserPromptSubmit') {
      this.#listener?.onPrompt(input);
    }
    return this.#goAhead.answer$(input);
  }

  /** Stops the work under way. The process stays usable. */
  #fault(cause: unknown): void {
    if (this.isStopping || this.#lifetime.closed) return;
    this.interrupt();
    this.#listener?.onFault(toClaudeError(cause));
  }

  /** Ends the process. */
  #fail(error: ClaudeError): void {
    this.#failure ??= error;
    this.end();
  }

  #changed(): void {
    this.change$.next();
    this.#listener?.onChange();
  }

  #onGone(error: ClaudeError): void {
    const cause = this.#failure ?? (this.isEnding ? undefined : error);
    this.isEnding = true;
    this.#lifetime.unsubscribe();
    this.#stall.stop();
    this.#spending.releaseAll();
    this.change$.complete();
    this.#listener?.onGone(cause);
  }
}
