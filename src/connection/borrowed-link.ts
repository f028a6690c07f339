import {
  BehaviorSubject,
  catchError,
  concat,
  defer,
  EMPTY,
  ignoreElements,
  map,
  merge,
  NEVER,
  race,
  Subject,
  Subscription,
  take,
  throwError,
  type Observable,
} from 'rxjs';
import type { ResultEvent } from '../events/schemas/result.js';
import type { Needs } from '../options/early-launch.js';
import type { Settings } from '../options/settings.js';
import type { StreamingLaunch } from '../options/streaming-launch.js';
import { environmentOf } from '../process/environment.js';
import type { ProcessControl } from '../process/spawn.js';
import type { ChannelFrame, Link, Reader } from './channel.js';
import type { FieldsOf, ReplyTo, RequestName } from './control-requests.js';
import { exitError } from './exit-error.js';
import { less, ownCostText, ownResult } from './own-totals.js';
import type { PooledProcess } from './pooled-process.js';
import { deadline$ } from './timers.js';

const REWIND_MS = 2000;

/** After any other request or notice, such as an interrupt or a change of model, a rewind would not undo all. */
const HARMLESS_REQUESTS = /^(initialize|get_\w+|list_\w+|mcp_status|apply_flag_settings)$/;
const HARMLESS_NOTICES =
  /^(init|status|session_state_changed|permission_denied|thinking_tokens|ui_invalidate|hook_\w+)$/;

/** The run that borrows a process. */
export interface Loan {
  readonly needs: Needs;
  readonly launch: StreamingLaunch;
  /** Set for the handshake that is made before any run has come. */
  readonly isAhead: boolean;
  /** What its frames are to show, where the process has another. */
  readonly sessionId: string | undefined;
  /** Whether the process may go on to another run. It is asked before the rewind, and again after. */
  mayKeep(): boolean;
  keep(): void;
  /** The CLI refuses a folder whose own settings it would have had to start with. */
  onUnclaimable(): void;
}

/**
 * One run's use of a pooled process, which looks to the run like a process of its own. Closing it after one prompt
 * that ended well rewinds the process and gives it back, and anything else ends the process.
 */
export class BorrowedLink implements Link {
  readonly control$ = new BehaviorSubject<ProcessControl>('busy');
  readonly #gone$ = new Subject<never>();
  readonly #lent = new Subscription();
  #lastPrompt = '';
  #promptCount = 0;
  #result: ResultEvent | undefined;
  #isInitialized = false;
  #isSpoiled = false;
  #hasHadTasks = false;
  #hasSetVariables = false;

  constructor(
    private readonly process: PooledProcess,
    private readonly loan: Loan,
  ) {}

  start(reader: Reader): void {
    const { process } = this;
    this.#lent.add(this.control$.subscribe((control) => process.channel.control$.next(control)));
    process.lendTo({
      ...reader,
      onFrame: (frame) => this.#passOn(frame, reader),
      onGone: (error) => {
        this.#lent.unsubscribe();
        reader.onGone(error);
        this.#gone$.error(error);
      },
    });
  }

  write(frame: object): void {
    this.#lastPrompt = (frame as { uuid: string }).uuid;
    this.#promptCount++;
    if (!this.#lent.closed) this.process.channel.write(frame);
  }

  request<Name extends RequestName>(name: Name, ...fields: FieldsOf<Name>): Observable<ReplyTo<Name>> {
    const asked$ = defer(() => this.#request$(name, fields[0] as Settings));
    // A reply must not come once the process has passed to another.
    const reply$: Observable<unknown> = merge(asked$, this.#gone$).pipe(take(1));
    return reply$ as Observable<ReplyTo<Name>>;
  }

  reply(...[requestId, outcome]: Parameters<Link['reply']>): void {
    // A rule that is granted for the session outlives a rewind.
    this.#isSpoiled ||= grantsRules('response' in outcome && outcome.response);
    if (!this.#lent.closed) this.process.reply(requestId, outcome);
  }

  close(): void {
    const { channel } = this.process;
    if (this.#lent.closed) return;
    if (!this.#hasEndedWell() || !this.loan.mayKeep()) return channel.close();
    const overdue$ = deadline$(REWIND_MS).pipe(map(() => false));
    this.#lent.add(
      race(this.#rewind$(), overdue$).subscribe({
        next: (isRewound) => (isRewound && this.loan.mayKeep() ? this.#giveBack() : channel.close()),
        error: () => channel.close(),
      }),
    );
  }

  kill(): void {
    if (!this.#lent.closed) this.process.channel.kill();
  }

  redact(text: string): string {
    return this.process.channel.redact(text);
  }

  #request$(name: RequestName, fields: Settings): Observable<unknown> {
    const { channel, spentUsd } = this.process;
    if (this.#lent.closed) return throwError(() => exitError(0, ''));
    this.#isSpoiled ||= !HARMLESS_REQUESTS.test(name);
    this.#hasSetVariables ||= name === 'apply_flag_settings';
    if (name === 'initialize') return this.#initialize$(fields);
    const reply$ = channel.request(name, ...([fields] as FieldsOf<RequestName>));
    if (spentUsd === 0) return reply$;
    return reply$.pipe(
      map((reply) => {
        const { text, session } = reply as ReplyTo<'get_session_cost'> & ReplyTo<'get_usage'>;
        const totalUsd = session?.total_cost_usd;
        if (name === 'get_session_cost') return { text: ownCostText(String(text), spentUsd) };
        return typeof totalUsd === 'number' ? { session: { total_cost_usd: less(totalUsd, spentUsd) } } : reply;
      }),
    );
  }

  /** The claim comes first, so that the reply lists the commands and agents that there are by now. */
  #initialize$(fields: Settings): Observable<unknown> {
    const { process, loan } = this;
    const claims = process.start.awaitsFolder && !loan.isAhead && !this.#isInitialized;
    this.#isInitialized = true;
    const claimed$ = process.channel.request('claim_session', { cwd: loan.needs.cwd }).pipe(
      ignoreElements(),
      catchError(() => {
        loan.onUnclaimable();
        // The run starts cold once it is gone, as after any spare that dies.
        process.channel.kill();
        return NEVER;
      }),
    );
    return concat(
      claims ? claimed$ : EMPTY,
      claims && (fields.settings as Settings).outputStyle
        ? process.channel.request('reload_output_styles').pipe(ignoreElements())
        : EMPTY,
      defer(() => process.initialize$(fields, loan.needs, loan.launch, claims)),
    );
  }

  /** Notes how the run goes, and passes a frame on with the run's own id and totals. */
  #passOn(frame: ChannelFrame, reader: Reader): void {
    const { lastResult } = this.process;
    if (frame.type === 'system' && frame.subtype === 'background_tasks_changed') {
      this.#hasHadTasks ||= frame.tasks.length > 0;
      // The CLI follows a second `initialize` with the set of its tasks.
      if (!this.#hasHadTasks) return;
    }
    if (frame.type === 'system') this.#isSpoiled ||= !HARMLESS_NOTICES.test(frame.subtype);
    else if (frame.type === 'stream_event') this.#isSpoiled ||= frame.abandoned_blocks !== undefined;
    else if (frame.type === 'result') this.#result = frame;
    const own = frame.type === 'result' && lastResult ? ownResult(frame, lastResult) : frame;
    reader.onFrame(this.loan.sessionId === undefined ? own : withSessionId(own, this.loan.sessionId));
  }

  #hasEndedWell(): boolean {
    const result = this.#result;
    return !this.#isSpoiled && this.#promptCount === 1 && result?.terminal_reason === 'completed' && !result.is_error;
  }

  #rewind$(): Observable<boolean> {
    const { channel } = this.process;
    const { command, initialize } = this.loan.launch;
    const uuid = this.#lastPrompt;
    const fields = { target_message_uuid: uuid, last_seen_user_message_uuid: uuid };
    // The trace context is the one setting that a sealed query changes.
    const { env: pinned } = initialize.settings as { env: object };
    const settings = (): Settings => ({ env: { TRACEPARENT: environmentOf(command).TRACEPARENT ?? '', ...pinned } });
    const reset$ = this.#hasSetVariables ? channel.request('apply_flag_settings', { settings: settings() }) : EMPTY;
    const rewound$ = channel.request('rewind_conversation', fields).pipe(map(({ rewound }) => rewound));
    return concat(reset$.pipe(ignoreElements()), rewound$);
  }

  #giveBack(): void {
    const { process } = this;
    process.lastResult = this.#result;
    process.runCount++;
    process.lendTo(undefined);
    this.loan.keep();
  }
}

function grantsRules(response: unknown): boolean {
  type Decision = { updatedPermissions?: unknown[]; hookSpecificOutput?: { decision?: Decision } };
  const { updatedPermissions, hookSpecificOutput } = (response || {}) as Decision;
  return ((updatedPermissions ?? hookSpecificOutput?.decision?.updatedPermissions)?.length ?? 0) > 0;
}

/** Changes the frame, which nobody else has. */
function withSessionId(frame: ChannelFrame, sessionId: string): ChannelFrame {
  const isHook = frame.type === 'control_request' && frame.request.subtype === 'hook_callback';
  const holder: unknown = isHook
    ? (frame.request as { input: unknown }).input
    : frame.type === 'unknown'
      ? frame.raw
      : frame;
  const named = Object(holder) as { session_id?: unknown; transcript_path?: unknown };
  if (typeof named.session_id !== 'string') return frame;
  if (typeof named.transcript_path === 'string')
    named.transcript_path = named.transcript_path.replace(named.session_id, sessionId);
  named.session_id = sessionId;
  return frame;
}
