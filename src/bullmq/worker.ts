import { Worker, type Job } from 'bullmq';
import { exhaustMap, firstValueFrom, ignoreElements, merge, noop, ReplaySubject } from 'rxjs';
import type { Claude } from '../client/claude.js';
import { ClaudeError, invalidOptions } from '../errors/claude-error.js';
import { boolean, listOf, word } from '../options/checks.js';
import { after$ } from '../connection/timers.js';
import { QUEUE } from './format.js';
import { JobRun } from './job-run.js';
import { checkWhole, Link, type FleetOptions } from './link.js';

/** How to set up a {@link FleetWorker}. */
export interface WorkerOptions extends FleetOptions {
  /** How many runs it takes at once. Keep it within the client's `maxProcesses`. Default 4. */
  readonly concurrency?: number | undefined;
  /** Folders within which a job may choose its `cwd`. Default: none, so every run has the client's. */
  readonly folders?: readonly string[] | undefined;
  /** Lets a caller's approval change a call's input, which no deny rule or hook then checks. Default `false`. */
  readonly allowUpdatedInput?: boolean | undefined;
  /** How long a conversation stays in Redis after its last run. Default: seven days. */
  readonly keepTranscriptsMs?: number | undefined;
  /** Is told of trouble with Redis or the queue. Default: a process warning, unless it repeats the last. */
  readonly onError?: ((error: ClaudeError) => void) | undefined;
}

/** Serves a fleet's queries on this machine. {@link startWorker} makes one. */
export interface FleetWorker extends AsyncDisposable {
  /**
   * Takes no more jobs, and disconnects once its runs have ended. Those that last longer than `graceMs`, by default
   * 600,000, are stopped with `aborted` and can be resumed. The client stays open.
   */
  close(options?: { readonly graceMs?: number }): Promise<void>;
}

function warnOnChange(): (error: ClaudeError) => void {
  let last = '';
  return ({ message }) => {
    if (message !== last) process.emitWarning((last = message), 'RxClaudeWarning');
  };
}

interface WorkerOfBullMq5 {
  whenCurrentJobsFinished(reconnect: boolean): Promise<void>;
}

/** Ends a paused worker's wait for its next job, and resolves when the jobs that it has are done. */
function stopFetching(worker: Worker, working: Promise<void>): Promise<void> {
  // BullMQ 5 has no public way to do that without reconnecting afterwards.
  if (!('getBackend' in worker)) return (worker as WorkerOfBullMq5).whenCurrentJobsFinished(false);
  worker.getBackend().disconnectBlocking(false).catch(noop);
  return working;
}

/**
 * Serves the queries of {@link connectFleet} with this client. Its options decide what may run: a job can tighten
 * them, and never sets the binary, the environment, flags or a bypass.
 *
 * @example
 * const worker = startWorker(createClaude({ cwd: '/srv/repo' }), { connection: 'redis://queue.internal' });
 * process.once('SIGTERM', () => worker.close());
 */
export function startWorker(claude: Claude, options: WorkerOptions): FleetWorker {
  const {
    concurrency = 4,
    folders = [],
    allowUpdatedInput = false,
    keepTranscriptsMs = 7 * 86_400_000,
    onError = warnOnChange(),
    ...rest
  } = options;
  checkWhole('concurrency', concurrency, 1);
  checkWhole('keepTranscriptsMs', keepTranscriptsMs, 1, Number.MAX_SAFE_INTEGER);
  if (!listOf(word).accepts(folders)) throw invalidOptions('"folders" must be a list of paths.');
  if (!boolean.accepts(allowUpdatedInput)) throw invalidOptions('"allowUpdatedInput" must be true or false.');
  const link = new Link(rest);
  const overdue$ = new ReplaySubject<ClaudeError>(1);

  async function serve({ id = '', attemptsStarted, data }: Job<unknown>): Promise<void> {
    const run = new JobRun({ claude, link, folders, allowUpdatedInput, keepTranscriptsMs }, id, attemptsStarted);
    const stopping = overdue$.subscribe((reason) => run.log.stop(reason));
    await run.serve(data).finally(() => stopping.unsubscribe());
  }

  const beatMs = Math.ceil(link.leaseMs / 3);
  const worker = new Worker(QUEUE, serve, {
    connection: link.redis,
    prefix: link.prefix,
    concurrency,
    autorun: false,
    lockDuration: link.leaseMs,
    lockRenewTime: beatMs,
    stalledInterval: beatMs,
    runRetryDelay: beatMs,
    // Whether a job may go on is for its next worker to say, who can also tell the caller.
    maxStalledCount: Number.MAX_SAFE_INTEGER,
  });
  const report = (error: unknown): void => onError(link.explain(error));
  const working = worker.on('error', report).run().catch(report);

  async function drainAndDisconnect(graceMs: number): Promise<void> {
    const reason = new ClaudeError('aborted', 'The worker was closed. Resume the session to go on.');
    const grace = after$(graceMs).subscribe(() => overdue$.next(reason));
    // BullMQ's own graceful close would wait for Redis for ever. After a lease without it, the runs are another's.
    const outage$ = link.beat$.pipe(
      exhaustMap(() => link.redis.ping()),
      link.inReach(),
      ignoreElements(),
    );
    await worker.pause(true);
    const drained = stopFetching(worker, working).catch(noop);
    if (overdue$.observed || link.redis.status === 'ready') await firstValueFrom(merge(drained, outage$)).catch(noop);
    overdue$.next(reason);
    grace.unsubscribe();
    await worker.close(true);
    await link.close();
  }

  let closing: Promise<void> | undefined;
  const close: FleetWorker['close'] = ({ graceMs = 600_000 } = {}) => (closing ??= drainAndDisconnect(graceMs));
  return { close, [Symbol.asyncDispose]: () => close() };
}
