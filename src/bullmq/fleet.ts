import { Queue } from 'bullmq';
import { lastValueFrom, noop, Observable } from 'rxjs';
import { ClaudeError, result, type ClaudeEvent, type Prompt, type QueryOptions, type QuerySource } from '../index.js';
import { abortOf, after$, timedOut } from '../internal.js';
import { QUEUE, queuePrefix, type JobData } from './format.js';
import { RedisConnection, type FleetOptions } from './redis-connection.js';
import { QueuedJob } from './queued-job.js';
import { RedisBudget, type FleetBudget, type FleetBudgetOptions } from './redis-budget.js';
import { RemoteRun } from './remote-run.js';
import { toJob } from './to-job.js';

/** Runs queries on the workers that {@link startWorker} has started. {@link connectFleet} makes one. */
export interface Fleet extends QuerySource, AsyncDisposable {
  /** One cap for every caller and worker that uses this name. The spending is kept in Redis. */
  budget(name: string, options?: FleetBudgetOptions): FleetBudget;
  /** Stops this caller's runs, and disconnects once they have ended. */
  close(): Promise<void>;
}

const closed = (): ClaudeError => new ClaudeError('aborted', 'The fleet is closed.');

/**
 * The `query` and `ask` of a client, served by workers on other machines. An option that cannot travel in a job, such
 * as `env` or `hooks`, is an `invalid_options` error.
 *
 * @example
 * const fleet = connectFleet({ connection: 'redis://queue.internal' });
 * fleet.query('Summarise the logs').pipe(textDeltas()).subscribe(console.log);
 */
export function connectFleet(options: FleetOptions): Fleet {
  const connection = new RedisConnection(options);
  // A run that Redis fails gets an error of its own.
  const queue = new Queue<JobData>(QUEUE, { connection: connection.redis, prefix: queuePrefix(connection.prefix) }).on(
    'error',
    noop,
  );
  const runs = new Map<RemoteRun, Promise<unknown>>();
  let closing: Promise<void> | undefined;

  const query = <Output>(prompt: Prompt, own?: QueryOptions<Output>) =>
    new Observable<ClaudeEvent>((subscriber) => {
      if (closing) throw closed();
      const split = toJob(connection, prompt, own);
      const { signal, timeoutMs = Infinity } = split;
      const run = new RemoteRun(connection, new QueuedJob(connection, queue), split, subscriber);
      runs.set(
        run,
        run.follow().finally(() => runs.delete(run)),
      );
      subscriber.add(() => run.stop(new ClaudeError('aborted', 'The subscriber left.')));
      subscriber.add(abortOf(signal).subscribe((reason) => run.stop(reason)));
      subscriber.add(after$(timeoutMs).subscribe(() => run.stop(timedOut(timeoutMs))));
    }) as Observable<ClaudeEvent<Output>>;

  async function stopAndDisconnect(): Promise<void> {
    for (const run of runs.keys()) run.stop(closed());
    await Promise.all(runs.values());
    await connection.close();
    await queue.close();
  }

  const close = (): Promise<void> => (closing ??= stopAndDisconnect());

  return {
    query,
    ask: (prompt, own) => lastValueFrom(query(prompt, { includePartialMessages: false, ...own }).pipe(result())),
    budget(name, limits) {
      const budget = new RedisBudget(connection, name, limits);
      budget.refresh().catch(noop);
      return budget;
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
