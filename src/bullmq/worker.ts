import { Worker, type Job } from 'bullmq';
import { exhaustMap, firstValueFrom, ignoreElements, merge, noop } from 'rxjs';
import type { Claude } from '../client/claude.js';
import { ClaudeError, invalidOptions } from '../errors/claude-error.js';
import { listOf, word } from '../options/checks.js';
import { after } from '../protocol/scheduling.js';
import { QUEUE } from './format.js';
import { JobRun } from './job-run.js';
import { checkWhole, Link, type FleetOptions } from './link.js';

/** How to set up a {@link FleetWorker}. */
export interface WorkerOptions extends FleetOptions {
  /** How many runs it takes at once. Keep it within the client's `maxProcesses`. Default 4. */
  readonly concurrency?: number | undefined;
  /** Folders within which a job may choose its `cwd`. Default: none, so every run has the client's. */
  readonly folders?: readonly string[] | undefined;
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
    keepTranscriptsMs = 7 * 86_400_000,
    onError = warnOnChange(),
    ...rest
  } = options;
  checkWhole('concurrency', concurrency, 1);
  checkWhole('keepTranscriptsMs', keepTranscriptsMs, 1, Number.MAX_SAFE_INTEGER);
  if (!listOf(word).accepts(folders)) throw invalidOptions('"folders" must be a list of paths.');
  const link = new Link(rest);
  const runs = new Map<JobRun, Promise<void>>();

  async function serve({ id = '', attemptsStarted, data }: Job<unknown>): Promise<void> {
    const run = new JobRun({ claude, link, folders, keepTranscriptsMs }, id, attemptsStarted);
    const serving = run.serve(data).finally(() => runs.delete(run));
    runs.set(run, serving);
    await serving;
  }

  const beatMs = Math.ceil(link.leaseMs / 3);
  const worker = new Worker(QUEUE, serve, {
    connection: link.redis,
    prefix: link.prefix,
    concurrency,
    lockDuration: link.leaseMs,
    lockRenewTime: beatMs,
    stalledInterval: beatMs,
    runRetryDelay: beatMs,
    // Whether a job may go on is for its next worker to say, who can also tell the caller.
    maxStalledCount: Number.MAX_SAFE_INTEGER,
  }).on('error', (error) => onError(link.explain(error)));

  /** After a lease without Redis, every run has stopped, and only its report is left to wait for. */
  function unlessOutOfReach(work: Promise<unknown>): Promise<unknown> {
    const outage$ = link.beat$.pipe(
      exhaustMap(() => link.redis.ping()),
      link.inReach(),
      ignoreElements(),
    );
    return firstValueFrom(merge(work, outage$)).catch(noop);
  }

  async function drainAndDisconnect(graceMs: number): Promise<void> {
    const reason = new ClaudeError('aborted', 'The worker was closed. Resume the session to go on.');
    const stopping = after(graceMs, () => runs.forEach((_, { log }) => log.stop(reason)));
    await worker.pause(true);
    await unlessOutOfReach(Promise.allSettled(runs.values()));
    // Its patient way of closing would wait for Redis for ever.
    await unlessOutOfReach(worker.close(link.redis.status !== 'ready'));
    stopping.unsubscribe();
    await link.close();
  }

  let closing: Promise<void> | undefined;
  const close: FleetWorker['close'] = ({ graceMs = 600_000 } = {}) => (closing ??= drainAndDisconnect(graceMs));
  return { close, [Symbol.asyncDispose]: () => close() };
}
