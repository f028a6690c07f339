import { isDeepStrictEqual } from 'node:util';
import {
  BehaviorSubject,
  concat,
  defer,
  EMPTY,
  filter,
  finalize,
  first,
  ignoreElements,
  map,
  merge,
  mergeMap,
  Observable,
  of,
  onErrorResumeNext,
  ReplaySubject,
  Subject,
  switchMap,
  takeUntil,
  tap,
} from 'rxjs';
import { advised, classifyTurnError, NO_SIGNS } from '../errors/classify-turn.js';
import { ClaudeError, messageOf, toClaudeError } from '../errors/claude-error.js';
import type { CostEvent, Frame, UnknownEvent } from '../events/claude-event.js';
import { allow } from '../events/decisions.js';
import type { ElicitationRequest } from '../events/elicitation.js';
import type { PermissionRequest } from '../events/permissions.js';
import type { CliRequest, MirrorFrame } from '../events/schemas/control.js';
import type { StreamEvent } from '../events/schemas/messages.js';
import type { ResultEvent } from '../events/schemas/result.js';
import type { Plan } from '../options/early-launch.js';
import { mergeHooks, type HookInput, type HookOutput } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import { STRUCTURED_OUTPUT } from '../options/structured-output-tool.js';
import type { RunTrace } from '../options/tracer.js';
import { refusalOfChange$, type ChangedCall } from './changed-input.js';
import type { ChannelFrame, Link } from './channel.js';
import type { FieldsOf, Request } from './control-requests.js';
import type { Booked } from './cost-meter.js';
import { GO_AHEAD_ID, GoAhead } from './go-ahead.js';
import { handshake$ } from './handshake.js';
import type { Host } from './host.js';
import { createInProcessServers, type InProcessServers } from './in-process-servers.js';
import type { Mailbox } from './mailbox.js';
import { toElicitationRequest, toPermissionRequest } from './questions.js';
import { RAN_INPUT_ID, updatedInputIn, type CallHookInput } from './ran-input.js';
import type { RateLimits } from './rate-limits.js';
import { agentOf } from './request-signs.js';
import { BudgetReservations } from './spending.js';
import { createStallTimer } from './stall-timer.js';
import { unaskedSubagentText } from './subagent-text.js';
import { createStructuredOutput } from './structured-output.js';
import { termsAfterFrame, termsAfterGate, termsOf, type Terms } from './terms.js';
import { toolUseIdOf, traceparentSetter } from './trace-context.js';
import { createUserHooks } from './user-hooks.js';
import { checkCommand, toUserFrame, type KnownCommand, type UserMessage } from './user-message.js';

/** What one process reports. A `requestId` is answered with `reply`. */
export type ConnectionEvent =
  /** `resumesCall` says that the CLI goes on by itself, with a call that was deferred. Its costs come on top of `booked`. */
  | {
      readonly type: 'ready';
      readonly resumesCall: boolean;
      readonly booked: Booked;
      readonly commands: readonly KnownCommand[] | undefined;
    }
  | { readonly type: 'frame'; readonly frame: Frame | UnknownEvent }
  | { readonly type: 'cost'; readonly cost: CostEvent }
  | { readonly type: 'result'; readonly result: ResultEvent; readonly cost: CostEvent }
  | { readonly type: 'gate'; readonly requestId: string; readonly hook: HookInput }
  | { readonly type: 'permission'; readonly requestId: string; readonly request: PermissionRequest }
  | { readonly type: 'elicitation'; readonly requestId: string; readonly request: ElicitationRequest }
  | { readonly type: 'withdrawn'; readonly requestId: string }
  /** The input that a call runs with, which a hook may have changed. */
  | { readonly type: 'inputChanged'; readonly hook: CallHookInput; readonly input: Record<string, unknown> }
  /** A hook has deferred a subagent's call, which the CLI is told to deny. */
  | { readonly type: 'deferred'; readonly hook: CallHookInput }
  /** The work under way cannot go on. The process stays usable. */
  | { readonly type: 'fault'; readonly error: ClaudeError }
  /** The process cannot be trusted or used. */
  | { readonly type: 'breach'; readonly error: ClaudeError }
  | { readonly type: 'gone'; readonly error: ClaudeError; readonly wasReady: boolean };

/** Whoever has the use of a process. */
interface ConnectionUser {
  readonly mailbox: Mailbox;
  /** How much of the conversation's running total is booked, where the CLI may have counted more. */
  readonly booked?: Booked | undefined;
  readonly trace?: RunTrace;
  /** Set for whoever makes the handshake before any run has come. The run checks the set-up for itself. */
  readonly isAhead?: boolean;
  /** Nearly all frames are these, and no rule is about them. */
  onStreamEvent?(frame: StreamEvent): void;
  /** The options as they stand now. */
  options(): Options;
}

/** One process of the CLI, as streams and requests. It knows nothing of turns. */
export interface Connection {
  /** Starts the process, and emits what it does. It is for one subscription. */
  attach$(user: ConnectionUser): Observable<ConnectionEvent>;
  readonly mirror$: Observable<MirrorFrame>;
  /** Emits once, when the process is gone. */
  readonly gone$: Observable<unknown>;
  readonly servers: InProcessServers;
  readonly request: Request;
  /** Completes once the process has this trace context, for the turns that follow. */
  readonly setTraceparent$: (traceparent: string | undefined) => Observable<never>;
  /** Completes once the process has the callbacks that the files now call for. It voids any that the CLI is waiting at. */
  renewHooks$(): Observable<never>;
  /** Why this prompt must not be sent, if it must not. */
  refusalOf(message: UserMessage): ClaudeError | undefined;
  /** `joins` lets the prompt into the running turn. */
  send(uuid: string, message: UserMessage, joins: boolean): void;
  reply(requestId: string, response: object): void;
  /** Completes when this go-ahead may be given, and errors if it may not. It can emit an answer to give with it. */
  conditions$(hook: HookInput): Observable<HookOutput>;
  /** Books what the agent at this gate has spent, and gives its room in the budgets back, ahead of a long wait. */
  settleAgent$(hook: HookInput): Observable<never>;
  /** Emits why a call may not run with the input that its approval gave it, or nothing. */
  refusalOfChange$(call: ChangedCall): Observable<string | undefined>;
  /** Emits a turn's last result with its structured output validated, or with a `failure`. */
  checkOutput$(result: ResultEvent): Observable<ResultEvent>;
  /** Emits once the CLI has taken the interrupt. With `endsHostTools`, none runs until `settle$` has completed. */
  interrupt$(endsHostTools: boolean): Observable<unknown>;
  /** Books what an interrupted process has spent. */
  settle$(): Observable<never>;
  /** An idle process does not keep Node alive. */
  setIdle(isIdle: boolean): void;
  close(): void;
  kill(): void;
  redact(text: string): string;
}

export function createConnection(host: Host, plan: Plan, channel: Link, rateLimits: RateLimits): Connection {
  const { options: launched, launch } = plan;
  const event$ = new Subject<ConnectionEvent>();
  const mirror$ = new Subject<MirrorFrame>();
  /** The latest of `ready`, `breach` and `gone`. */
  const status$ = new BehaviorSubject<ConnectionEvent | undefined>(undefined);
  const gone$ = new ReplaySubject<void>(1);
  const withdrawn$ = new Subject<string>();
  const isStopping$ = new BehaviorSubject(false);
  let user: ConnectionUser | undefined;
  let terms = termsOf(launched);
  let commands: readonly KnownCommand[] | undefined;
  let hooks = {};
  let wasReady = false;
  /** As the latest hook named it. A tool's call follows its go-ahead. */
  let sessionId: string | undefined;

  const options = (): Options => user?.options() ?? launched;
  const fault = (error: unknown): void => event$.next({ type: 'fault', error: toClaudeError(error) });
  const request: Request = (name, ...fields) => channel.request(name, ...fields);
  const onCost = (cost: CostEvent): void => event$.next({ type: 'cost', cost });
  const spending = new BudgetReservations({ id: host.newId(), rateLimits, request, options, onCost, onFault: fault });
  const isUnasked = unaskedSubagentText(launched);
  const output = createStructuredOutput(launched);
  const userHooks = createUserHooks(mergeHooks(launched.hooks, output.hooks));
  const servers = createInProcessServers(launched, isStopping$.pipe(filter(Boolean)));
  const goAhead = new GoAhead({ host, spending, userHooks, options });
  const stall = createStallTimer(() => options().stallMs, host.pingGapMs, fault);

  function breach(error: ClaudeError): void {
    const status = status$.value?.type;
    if (status !== 'breach' && status !== 'gone') status$.next({ type: 'breach', error });
  }

  /** Gives whether the terms still hold. */
  function keep(next: Terms | ClaudeError): boolean {
    if (next instanceof ClaudeError) breach(next);
    else terms = next;
    return !(next instanceof ClaudeError);
  }

  function onFrame(frame: ChannelFrame): void {
    if (frame.type === 'control_request') {
      const handle = (): void => onRequest(frame.request_id, frame.request);
      return user?.trace ? user.trace.around(toolUseIdOf(frame.request), handle) : handle();
    }
    if (frame.type === 'transcript_mirror') return mirror$.next(frame);
    if (frame.type === 'control_cancel_request') {
      withdrawn$.next(frame.request_id);
      return event$.next({ type: 'withdrawn', requestId: frame.request_id });
    }
    if (frame.type === 'unknown') {
      if ((frame.raw as { type?: unknown } | null)?.type !== 'result') return event$.next({ type: 'frame', frame });
      return breach(new ClaudeError('protocol', `The turn's result cannot be read. ${frame.reason}`));
    }
    const isTrusted = keep(termsAfterFrame(terms, frame));
    if (!isStopping$.value) stall.observe(frame);
    if (frame.type === 'result') return onResult(frame);
    if (frame.type === 'stream_event' && isTrusted) user?.onStreamEvent?.(frame);
    if (frame.type !== 'stream_event' && !isUnasked(frame)) event$.next({ type: 'frame', frame });
    if (frame.type === 'stream_event' && frame.event.type === 'content_block_delta') return;
    goAhead.observe(frame);
    spending.observe(frame);
    if (frame.type !== 'system') return;
    if (frame.subtype === 'commands_changed') commands = frame.commands;
    // One 401 can be a token that the CLI then refreshes. A second is a bad key, which it would retry for minutes.
    if (frame.subtype === 'api_retry' && frame.error_status === 401 && frame.attempt > 1) {
      fault(advised('auth', 'The API refused the credentials (401)'));
    }
  }

  function onResult(given: ResultEvent): void {
    if (!wasReady || given.startup_failure_reason) {
      const error = classifyTurnError(NO_SIGNS, given, { now: Date.now() });
      // A resumed CLI first reports the tasks that its predecessor lost, with a result that answers no prompt.
      if (!error && !given.num_turns) return;
      return breach(error ?? new ClaudeError('protocol', 'A result came before any prompt.'));
    }
    const result = userHooks.explain(spending.explain(given));
    event$.next({ type: 'result', result, cost: spending.onResult(given) });
  }

  function onRequest(requestId: string, asked: CliRequest): void {
    if (asked.subtype === 'mcp_message')
      return answer(requestId, servers.answer$(asked.server_name, asked.message, sessionId));
    if (!status$.value) {
      // A CLI that takes up a deferred call asks about it while the handshake is still under way.
      const later$ = status$.pipe(
        first(Boolean),
        tap(() => onRequest(requestId, asked)),
      );
      return answer(requestId, later$.pipe(ignoreElements()));
    }
    if (asked.subtype === 'hook_callback') return onHook(requestId, asked);
    if (asked.subtype === 'elicitation')
      return event$.next({ type: 'elicitation', requestId, request: toElicitationRequest(host.newId(), asked) });
    if (asked.tool_name === STRUCTURED_OUTPUT) return channel.reply(requestId, { response: allow() });
    event$.next({ type: 'permission', requestId, request: toPermissionRequest(host.newId(), asked) });
  }

  function onHook(requestId: string, asked: Extract<CliRequest, { subtype: 'hook_callback' }>): void {
    const hook = asked.input as HookInput;
    const call = hook as CallHookInput;
    const report = (input: Record<string, unknown> | undefined): void =>
      input && event$.next({ type: 'inputChanged', hook: call, input });
    sessionId = hook.session_id;
    if (!hook.agent_id) stall.onHook();
    if (asked.callback_id === GO_AHEAD_ID) {
      keep(termsAfterGate(terms, hook.hook_event_name));
      event$.next({ type: 'gate', requestId, hook });
    } else if (asked.callback_id === RAN_INPUT_ID) {
      channel.reply(requestId, { response: {} });
      report(call.tool_input);
    } else {
      const output$ = userHooks.call$(asked.callback_id, hook, asked.tool_use_id ?? undefined);
      const reported$ = output$.pipe(tap((answered) => report(updatedInputIn(hook, answered))));
      answer(requestId, reported$.pipe(map((answered) => (hook.agent_id ? withoutDefer(call, answered) : answered))));
    }
  }

  /** The CLI would lose a subagent's deferred call, and report the subagent as done. */
  function withoutDefer(hook: CallHookInput, answered: HookOutput): HookOutput {
    const specific = answered.hookSpecificOutput;
    if (specific?.permissionDecision !== 'defer') return answered;
    event$.next({ type: 'deferred', hook });
    const denial = {
      permissionDecision: 'deny',
      permissionDecisionReason: 'This call was put off, and was not run.',
    } as const;
    return { ...answered, hookSpecificOutput: { ...specific, ...denial } };
  }

  function answer(requestId: string, response$: Observable<unknown>): void {
    const ended$ = merge(gone$, withdrawn$.pipe(filter((id) => id === requestId)));
    response$.pipe(takeUntil(ended$)).subscribe({
      next: (response) => channel.reply(requestId, { response }),
      error: (error: unknown) => channel.reply(requestId, { error: messageOf(error) }),
    });
  }

  function onGone(error: unknown): void {
    stall.stop();
    spending.releaseAll();
    status$.next({ type: 'gone', error: toClaudeError(error), wasReady });
    gone$.next();
    gone$.complete();
  }

  /** The CLI remembers the mode that plan mode was entered from only if it has seen that happen. */
  const enterMode$ = defer(() => {
    const mode = options().permissionMode;
    return mode === launched.permissionMode ? EMPTY : request('set_permission_mode', { mode }).pipe(ignoreElements());
  });

  function start({ mailbox, isAhead }: ConnectionUser): void {
    const notify$ = (fields: FieldsOf<'mcp_message'>[0]): Observable<unknown> =>
      onErrorResumeNext(request('mcp_message', fields));
    servers.notification$.pipe(mergeMap(notify$), takeUntil(gone$)).subscribe();
    hooks = goAhead.registrations(plan);
    handshake$(request, launch, hooks, isAhead ? undefined : launched)
      .pipe(switchMap((reply) => concat(spending.start$(reply, user?.booked), enterMode$, of(reply))))
      .subscribe({
        next: (reply) => {
          if (status$.value) return;
          wasReady = true;
          commands = reply.commands;
          const resumesCall = reply.resumes_deferred_tool === true;
          status$.next({ type: 'ready', resumesCall, booked: spending.bookedAtStart, commands });
          spending.onReady();
        },
        error: (error: unknown) => breach(toClaudeError(error)),
      });
    channel.start({
      schedule: (task) => mailbox.postLine(task),
      onFrame,
      onStderr: (text) => options().stderr?.(text),
      onGone,
    });
  }

  return {
    attach$: (newUser) =>
      new Observable((subscriber) => {
        user = newUser;
        merge(status$.pipe(filter(Boolean)), event$).subscribe(subscriber);
        start(newUser);
      }),
    mirror$,
    gone$,
    servers,
    request,
    setTraceparent$: traceparentSetter(launch, request),
    renewHooks$() {
      const before = hooks;
      hooks = goAhead.registrations(plan);
      return isDeepStrictEqual(hooks, before) ? EMPTY : request('initialize', { hooks }).pipe(ignoreElements());
    },
    refusalOf: (message) => checkCommand(message, commands),
    send(uuid, message, joins) {
      spending.onSend(message);
      if (!joins) stall.start();
      channel.write(toUserFrame(uuid, message, joins));
    },
    reply: (requestId, response) => channel.reply(requestId, { response }),
    conditions$: (hook) => goAhead.conditions$(hook),
    settleAgent$: (hook) => spending.settle$(agentOf(hook)),
    refusalOfChange$: (call) => refusalOfChange$(request, userHooks, call),
    checkOutput$: (result) => output.checkOutput$(result),
    interrupt$: (endsHostTools) =>
      defer(() => {
        stall.stop();
        if (endsHostTools) isStopping$.next(true);
        return request('interrupt', { cancel_queued: true });
      }),
    settle$: () =>
      spending.lastReading$().pipe(
        finalize(() => isStopping$.next(false)),
        tap({ complete: () => spending.releaseAll() }),
      ),
    setIdle(isIdle) {
      const control = isIdle ? 'idle' : 'busy';
      if (channel.control$.value !== control) channel.control$.next(control);
    },
    close: () => channel.close(),
    kill: () => channel.kill(),
    redact: (text) => channel.redact(text),
  };
}
