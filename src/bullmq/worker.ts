import { Worker, type Job } from 'bullmq';
import { exhaustMap, firstValueFrom, ignoreElements, merge, noop } from 'rxjs';
import { ClaudeError, type Claude } from '../index.js';
import { boolean, duration, invalidOptions, listOf, word } from '../internal.js';
import { fleetStore } from './fleet-store.js';
import { QUEUE, queuePrefix } from './format.js';
import { checkWhole, RedisConnection, type FleetOptions } from './redis-connection.js';
import { RunLog } from './run-log.js';
import { serveJob } from './serve-job.js';

/** How to set up a {@link FleetWorker}. */
export interface WorkerOptions extends FleetOptions {
  /** How many runs it takes at once. Keep it within the client's `maxProcesses`. Default 4. */
  readonly concurrency?: number | undefined;
  /** Folders within which a job may choose its `cwd`. Default: none, so every run has the client's. */
  readonly folders?: readonly string[] | undefined;
  /** Lets a caller's approval change a call's input, which no hook then checks. Default `false`. */
  readonly allowUpdatedInput?: boolean | undefined;
  /** How long a conversation stays in Redis after its last run. Default: seven days. */
  readonly keepTranscriptsMs?: number | undefined;
  /** Is told of trouble with Redis or the queue. Default: a process warning, unless it repeats the last. */
  readonly onError?: ((error: ClaudeError) => void) | undefined;
}

/** Serves a fleet's queries on this machine. {@link startWorker} makes one. */
export interface FleetWorker extends AsyncDisposable {
  /**
   * Takes no more jobs, hands each run to another worker at its next step, and disconnects. A request or a tool that
   * is still running after `graceMs`, by default 600,000, is stopped. The client stays open.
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
  const own = claude.defaults();
  if (own.sessionStore && !own.sessionStore.lock) throw invalidOptions('A worker\'s "sessionStore" must have lock().');
  const connection = new RedisConnection(rest);
  const store = own.sessionStore ?? fleetStore(connection, keepTranscriptsMs);
  // A copy can be drained while the client stays open, and its name keeps the jobs out of the client's `suspended()`.
  const copy = claude.with({ sessionStore: store, name: `fleet:${connection.prefix}` });
  const logs = new Set<RunLog>();
  let closing: Promise<void> | undefined;
  const isClosing = (): boolean => closing !== undefined;
  const context = { claude: copy, own, store, connection, folders, allowUpdatedInput, isClosing };

  async function serve({ id = '', attemptsStarted, data }: Job<unknown>): Promise<void> {
    const log = new RunLog(connection, id, attemptsStarted);
    logs.add(log);
    const outcome = await serveJob(context, log, data).finally(() => logs.delete(log));
    // This is how every release of BullMQ is told to put a job back at the head of the queue.
    if (outcome === 'handedOver') throw Worker.RateLimitError();
  }

  const beatMs = Math.ceil(connection.leaseMs / 3);
  const worker = new Worker(QUEUE, serve, {
    connection: connection.redis,
    prefix: queuePrefix(connection.prefix),
    concurrency,
    autorun: false,
    lockDuration: connection.leaseMs,
    lockRenewTime: beatMs,
    stalledInterval: beatMs,
    runRetryDelay: beatMs,
    // Whether a job may go on is for its next worker to say, who can also tell the caller.
    maxStalledCount: Number.MAX_SAFE_INTEGER,
  });
  const report = (error: unknown): void => onError(connection.explain(error));
  const working = worker.on('error', report).run().catch(report);

  async function drainAndDisconnect(graceMs: number): Promise<void> {
    // BullMQ's own graceful close would wait for Redis for ever. After a lease without it, the runs are another's.
    const outage$ = connection.beat$.pipe(
      exhaustMap(() => connection.redis.ping()),
      connection.inReach(),
      ignoreElements(),
    );
    await worker.pause(true);
    const drained = Promise.all([stopFetching(worker, working).catch(noop), copy.drain({ graceMs })]);
    if (logs.size > 0 || connection.redis.status === 'ready') await firstValueFrom(merge(drained, outage$)).catch(noop);
    for (const log of logs) log.stop(new ClaudeError('network', 'The worker was closed while Redis was out of reach.'));
    await worker.close(true);
    await connection.close();
  }

  const close: FleetWorker['close'] = async ({ graceMs = 600_000 } = {}) => {
    if (!duration(0).accepts(graceMs)) throw invalidOptions(`"graceMs" must be ${duration(0).expected}.`);
    return (closing ??= drainAndDisconnect(graceMs));
  };
  return { close, [Symbol.asyncDispose]: () => close() };
}
