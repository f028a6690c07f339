import QuickLRU from 'quick-lru';
import { defer, map, take, type Observable } from 'rxjs';
import { budgetSpent, firstSpent } from '../budget/admit-all.js';
import { traced } from '../commands/traced.js';
import { BorrowedLink, type Loan } from '../connection/borrowed-link.js';
import { Channel, type Link } from '../connection/channel.js';
import { createConnection, type Connection } from '../connection/connection.js';
import type { Host } from '../connection/host.js';
import { Mailbox } from '../connection/mailbox.js';
import { PooledProcess, type Start } from '../connection/pooled-process.js';
import { RateLimits } from '../connection/rate-limits.js';
import { invalidOptions } from '../errors/claude-error.js';
import {
  aheadCommand,
  bareCommand,
  canLeaveProcess,
  canStartAhead,
  needsOf,
  type Needs,
  type Plan,
} from '../options/early-launch.js';
import type { Options } from '../options/options.js';
import { forwardsForBudget, streamingLaunch } from '../options/streaming-launch.js';
import type { Command } from '../process/spawn.js';
import type { Lease, ProcessRequest, Runtime, Slot } from '../turns/runtime.js';
import { IdleProcesses, type Pooled } from './idle-processes.js';
import { isFitToKeep, keep } from './kept-processes.js';
import { Slots } from './slots.js';
import { WarmPool, type Wish } from './warm-pool.js';

/** About 2 GB of CLI processes. */
const DEFAULT_MAX_PROCESSES = 16;
/** Nested runs go past `maxProcesses`, so this is what ends a tool that keeps calling itself. */
const MAX_NESTING = 5;

/** A run that wants a process. It has `needs` if a pooled one could serve it. */
interface Wanted extends Plan {
  readonly needs: Needs | undefined;
}

/** Whether an idle process would behave for this run as one of its own. */
function suits(process: PooledProcess, { needs }: Wanted): boolean {
  const { start, atInitialize, isMovable } = process;
  if (start.needs.atStart !== needs?.atStart || (atInitialize ?? needs.atInitialize) !== needs.atInitialize)
    return false;
  if (start.needs.launchStamp !== needs.launchStamp) return false;
  if (start.needs.cwd !== needs.cwd) return isMovable && needs.canMove;
  return start.awaitsFolder || start.needs.stamp === needs.stamp;
}

/** The processes of one client, and of its copies. */
export class Processes implements Pick<Runtime, 'connect$'> {
  readonly #rateLimits = new RateLimits();
  readonly #slots: Slots;
  readonly #idle: IdleProcesses;
  readonly #warm: WarmPool;
  /** The spares whose session ids have been given out. */
  readonly #promised = new WeakSet<Pooled>();
  /** The folders that a spare has refused. Their runs start cold. */
  readonly #unclaimable = new QuickLRU<string, true>({ maxSize: 1000 });
  #isClosed = false;

  constructor(
    private readonly host: Host,
    private readonly defaults: Options,
  ) {
    this.#slots = new Slots(defaults.maxProcesses ?? DEFAULT_MAX_PROCESSES, () => this.#warm.fill());
    this.#idle = new IdleProcesses(this.#slots);
    this.#warm = new WarmPool(this.#slots, this.#idle, (wish) => this.#startSpare(wish), defaults, defaults.warm ?? 0);
    this.#warm.fill();
  }

  /** Whether a process can start now with no other giving way. */
  get hasRoom(): boolean {
    return this.#slots.hasRoom;
  }

  connect$({ options, isOnePrompt, mayBorrow, depth }: ProcessRequest): Observable<Lease> {
    return defer(() => {
      if (depth > MAX_NESTING) {
        throw invalidOptions(`Runs that host tools, hooks or policies start are nested over ${MAX_NESTING} deep.`);
      }
      let taken: { readonly pooled: Pooled; readonly wanted: Wanted } | undefined;
      const takeIdle = (): Slot | undefined => {
        taken = mayBorrow ? this.#find(options, isOnePrompt) : undefined;
        return taken && this.#idle.remove(taken.pooled) ? taken.pooled.slot : undefined;
      };
      return this.#slots.take$(depth > 0, takeIdle).pipe(
        take(1),
        map((slot) => {
          if (!taken) return this.#start(slot, options, isOnePrompt);
          const { pooled, wanted } = taken;
          if (wanted.needs && pooled.process.runCount === 0) this.#warm.follow(wanted.options, wanted.needs, true);
          return { ...this.#borrow(pooled, wanted, isOnePrompt), hasIdled: true };
        }),
      );
    });
  }

  /** The id of a spare that suits a new conversation, which from now on serves only that id. */
  promiseSessionId(options: Options): string | undefined {
    if (this.#warm.size === 0) return undefined;
    const pooled = this.#find(() => options, false)?.pooled;
    if (pooled) this.#promised.add(pooled);
    else this.#missed(options);
    return pooled?.process.start.sessionId;
  }

  /** Ends the processes that sealed queries have left. */
  endKept(): Promise<void> {
    return this.#idle.endAll(this.#idle.all.filter(({ process }) => process.runCount > 0));
  }

  close(): Promise<void> {
    this.#isClosed = true;
    this.#warm.close();
    return this.#idle.endAll();
  }

  #missed(options: Options): void {
    const needs = this.#ifLaunchable(() => options)?.needs;
    if (needs) this.#warm.follow(options, needs, false);
  }

  /** What is wrong with the options is for the start of the run's own process to report. */
  #ifLaunchable(options: () => Options): Wanted | undefined {
    try {
      return this.#wanted(options());
    } catch {
      return undefined;
    }
  }

  #wanted(options: Options): Wanted {
    const spent = firstSpent([options.budget ?? []].flat());
    if (spent) throw budgetSpent(spent);
    const plan = { options, launch: streamingLaunch(options) };
    const isPooled = options.sealed === true || this.#warm.size > 0;
    const needs = isPooled && canStartAhead(options) ? needsOf(plan) : undefined;
    return { ...plan, needs: needs && this.#unclaimable.has(needs.cwd) ? undefined : needs };
  }

  /** The idle process that suits a run. Of several, one that has served before is the quickest. */
  #find(options: () => Options, isOnePrompt: boolean): { pooled: Pooled; wanted: Wanted } | undefined {
    const { all } = this.#idle;
    const wanted = all.length > 0 ? this.#ifLaunchable(options) : undefined;
    if (!wanted) return undefined;
    const { sealed, sessionId } = wanted.options;
    const isFree = (pooled: Pooled): boolean => {
      const { runCount, start } = pooled.process;
      if (this.#promised.has(pooled)) return sessionId === start.sessionId;
      // A sealed query leaves nothing under the id of its process, so it can be shown another.
      return (!!sealed && isOnePrompt) || (runCount === 0 && sessionId === undefined);
    };
    const fitting = all.filter((each) => isFree(each) && suits(each.process, wanted));
    const pooled = fitting.findLast(({ process }) => process.runCount > 0) ?? fitting[0];
    return pooled && { pooled, wanted };
  }

  /** The slot is free again once the process is gone, or if none can be started. */
  #start(slot: Slot, optionsOf: () => Options, isOnePrompt: boolean): Lease {
    try {
      const wanted = this.#wanted(optionsOf());
      const { options, launch, needs } = wanted;
      if (needs && (!options.sessionId || (options.sealed && isOnePrompt))) this.#warm.follow(options, needs, false);
      if (needs && isOnePrompt && canLeaveProcess(options)) {
        const sessionId = this.host.newId();
        const start = { needs, launch, sessionId, isBare: false, awaitsFolder: false };
        return this.#borrow(this.#pool(slot, aheadCommand(wanted, sessionId), options, start), wanted, isOnePrompt);
      }
      const connection = this.#connection(wanted, this.#channel(launch.command, options));
      connection.gone$.subscribe(() => slot.release());
      return { connection, slot };
    } catch (error) {
      slot.release();
      throw error;
    }
  }

  #borrow(pooled: Pooled, wanted: Wanted, isOnePrompt: boolean, isAhead = false): Lease {
    const { process, slot } = pooled;
    const { options, launch, needs = process.start.needs } = wanted;
    const isKept = isOnePrompt && canLeaveProcess(options);
    const loan: Loan = {
      needs,
      launch,
      isAhead,
      sessionId: options.sealed && isOnePrompt ? (options.sessionId ?? this.host.newId()) : undefined,
      mayKeep: () => isKept && !this.#isClosed && isFitToKeep(process),
      keep: () => keep(pooled, this.#idle),
      onUnclaimable: () => this.#unclaimable.set(needs.cwd, true),
    };
    return { connection: this.#connection(wanted, new BorrowedLink(process, loan)), slot };
  }

  #startSpare({ options: given, anyFolder }: Wish): Pooled | undefined {
    const forwardSubagentText = forwardsForBudget(given) || given.forwardSubagentText;
    // It must call no run's code, and charge no run's budget.
    const unowned = {
      budget: undefined,
      hooks: undefined,
      stderr: this.defaults.stderr,
      title: undefined,
      sessionId: undefined,
    };
    const options = { ...given, ...unowned, forwardSubagentText };
    const wanted = this.#ifLaunchable(() => options);
    if (!wanted?.needs) return undefined;
    const { launch, needs } = wanted;
    const sessionId = this.host.newId();
    const isBare = needs.canStartBare;
    const awaitsFolder = anyFolder || needs.stamp === undefined;
    const command = (isBare ? bareCommand : aheadCommand)(wanted, sessionId, awaitsFolder);
    const start = { needs, launch, sessionId, isBare, awaitsFolder };
    const pooled = this.#pool(this.#slots.takeNow(), command, options, start);
    if (isBare) pooled.process.startBare();
    else this.#initializeAhead(pooled, wanted);
    return pooled;
  }

  /** A connection that belongs to nobody makes the handshake, and answers the CLI until a run takes its place. */
  #initializeAhead(pooled: Pooled, wanted: Wanted): void {
    const { connection } = this.#borrow(pooled, wanted, false, true);
    const end = (): void => this.#idle.end(pooled);
    connection
      .attach$({ mailbox: new Mailbox(end), isAhead: true, options: () => wanted.options })
      .subscribe(({ type }) => {
        if (type === 'breach') end();
        if (type === 'ready') pooled.process.prime();
      });
  }

  #pool(slot: Slot, command: Command, options: Options, start: Start): Pooled {
    const process = new PooledProcess(this.#channel(command, options), start);
    process.gone$.subscribe(() => slot.release());
    return { process, slot };
  }

  #channel(command: Command, options: Options): Channel {
    return new Channel(command, traced(this.host.spawn, options));
  }

  #connection({ options, launch }: Plan, link: Link): Connection {
    return createConnection(this.host, { options, launch }, link, this.#rateLimits);
  }
}
