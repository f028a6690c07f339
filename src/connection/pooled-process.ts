import {
  asyncScheduler,
  AsyncSubject,
  concat,
  EMPTY,
  ignoreElements,
  map,
  of,
  onErrorResumeNext,
  shareReplay,
  switchMap,
  type Observable,
} from 'rxjs';
import { definedOnly } from '../events/defined-only.js';
import type { ResultEvent } from '../events/schemas/result.js';
import { HOST_TOOLS_RULE, lateFlagsOf, type Needs } from '../options/early-launch.js';
import { addRules, type Settings } from '../options/settings.js';
import type { StreamingLaunch } from '../options/streaming-launch.js';
import type { Channel, ChannelFrame, Reader } from './channel.js';
import type { ReplyTo } from './control-requests.js';
import { exitError } from './exit-error.js';

/** How a pooled process was launched. */
export interface Start {
  readonly needs: Needs;
  readonly launch: StreamingLaunch;
  readonly sessionId: string;
  /** Whether it runs without waiting for `initialize`, and whether it waits to be told its folder. */
  readonly isBare: boolean;
  readonly awaitsFolder: boolean;
}

interface Initialized {
  readonly atInitialize: string;
  readonly hooks: string;
  readonly reply$: Observable<ReplyTo<'initialize'>>;
}

/** A process that is started before its run, or that outlives it. Each run reaches it through a `BorrowedLink`. */
export class PooledProcess {
  readonly gone$ = new AsyncSubject<void>();
  readonly startedAt = asyncScheduler.now();
  /** How many runs it has served, and the last result of those, whose totals count them all. */
  runCount = 0;
  lastResult: ResultEvent | undefined;
  /** Whether it may be moved to another folder than it started in. */
  isMovable = false;
  #borrower: Reader | undefined;
  #initialized: Initialized | undefined;
  #isStarted = false;
  /** The CLI's requests that wait for an answer, which the next borrower must give. */
  readonly #unanswered = new Map<unknown, ChannelFrame>();

  constructor(
    readonly channel: Channel,
    readonly start: Start,
  ) {}

  /** What its first `initialize` has fixed, once it has had one. */
  get atInitialize(): string | undefined {
    return this.#initialized?.atInitialize;
  }

  get spentUsd(): number {
    return this.lastResult?.total_cost_usd ?? 0;
  }

  /** Starts a bare process, with nobody to use it yet. */
  startBare(): void {
    const { channel } = this;
    const { env } = this.start.launch.initialize.settings as Settings;
    // A process that refuses its variables has a run's guards missing.
    channel.request('apply_flag_settings', { settings: { env } }).subscribe({ error: () => channel.kill() });
    this.#run();
    if (!this.start.awaitsFolder) return this.prime();
    // A server of the user's own would stay in the folder where it started.
    onErrorResumeNext(channel.request('mcp_status')).subscribe(({ mcpServers }) => {
      this.isMovable = mcpServers.length === 0;
      this.prime();
    });
  }

  /** Sizing its context makes the CLI do ahead some of the work of a first turn. It asks nothing of the API. */
  prime(): void {
    onErrorResumeNext(this.channel.request('get_context_usage', { detail: 'summary' })).subscribe();
  }

  /** To the earlier borrower, the process is then gone. */
  lendTo(borrower: Reader | undefined): void {
    const earlier = this.#borrower;
    this.#borrower = borrower;
    earlier?.onGone(exitError(0, ''));
    for (const frame of this.#unanswered.values()) borrower?.schedule(() => borrower.onFrame(frame));
    this.#run();
  }

  reply(...[requestId, outcome]: Parameters<Channel['reply']>): void {
    if (this.#unanswered.delete(requestId)) this.channel.reply(requestId, outcome);
  }

  /** Only the first is sent whole. A later run gets the same reply, unless its hooks differ or that is outdated. */
  initialize$(
    fields: Settings,
    needs: Needs,
    launch: StreamingLaunch,
    isOutdated: boolean,
  ): Observable<ReplyTo<'initialize'>> {
    const hooks = JSON.stringify(fields.hooks);
    const earlier = this.#initialized;
    if (earlier?.hooks === hooks && !isOutdated) return earlier.reply$;
    const asked$ = earlier ? this.#rehook$(earlier, fields.hooks) : this.#first$(fields, launch);
    this.#initialized = {
      atInitialize: needs.atInitialize,
      hooks,
      reply$: asked$.pipe(shareReplay({ bufferSize: 1, refCount: false })),
    };
    return this.#initialized.reply$;
  }

  #rehook$({ reply$ }: Initialized, hooks: unknown): Observable<ReplyTo<'initialize'>> {
    const rehooked$ = this.channel.request('initialize', { hooks });
    return reply$.pipe(
      switchMap((reply) =>
        rehooked$.pipe(
          map(({ hooks_applied, commands, agents, available_output_styles }) => ({
            ...reply,
            ...definedOnly({ commands, agents, available_output_styles }),
            hooks_applied: !!hooks_applied,
          })),
        ),
      ),
    );
  }

  #first$(fields: Settings, launch: StreamingLaunch): Observable<ReplyTo<'initialize'>> {
    const { channel, start } = this;
    if (!start.isBare) return channel.request('initialize', fields);
    const { settings, ...late } = fields;
    const { allowsHostTools, forwardSubagentText } = lateFlagsOf(launch);
    const rules = { permissions: structuredClone((settings as Settings).permissions) };
    addRules(rules, 'allow', [HOST_TOOLS_RULE]);
    const rest$ = allowsHostTools ? channel.request('apply_flag_settings', { settings: rules }) : EMPTY;
    return channel.request('initialize', { ...late, forwardSubagentText }).pipe(
      // It has its settings from its launch.
      switchMap((reply) => concat(rest$.pipe(ignoreElements()), of({ ...reply, settings_applied: true }))),
    );
  }

  #run(): void {
    if (this.#isStarted) return;
    this.#isStarted = true;
    this.channel.start({
      schedule: (task) => (this.#borrower ? this.#borrower.schedule(task) : task()),
      onFrame: (frame) => {
        if (frame.type === 'control_request') this.#unanswered.set(frame.request_id, frame);
        if (frame.type === 'control_cancel_request') this.#unanswered.delete(frame.request_id);
        this.#borrower?.onFrame(frame);
      },
      onStderr: (text) => this.#borrower?.onStderr(text),
      onGone: (error) => {
        this.#borrower?.onGone(error);
        this.gone$.next();
        this.gone$.complete();
      },
    });
  }
}
