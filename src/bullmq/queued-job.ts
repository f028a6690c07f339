import { randomUUID } from 'node:crypto';
import type { Queue } from 'bullmq';
import { exhaustMap, merge, noop, Subject, type Observable } from 'rxjs';
import { RUN_KEEP_MS, runKeys, type JobData, type Reply, type RunKeys } from './format.js';
import type { Link } from './link.js';

/** The caller's hold on a job in Redis: its place in the queue, its lease and its replies. */
export class QueuedJob {
  readonly keys: RunKeys;
  readonly #id = randomUUID();
  readonly #removed$ = new Subject<void>();
  #adding: Promise<unknown> | undefined;
  #isCancelled = false;

  constructor(
    private readonly link: Link,
    private readonly queue: Queue<JobData>,
  ) {
    this.keys = runKeys(link.prefix, this.#id);
  }

  /** False if it was cancelled before it got into the queue. */
  async submit(job: JobData): Promise<boolean> {
    await this.link.redis.set(this.keys.lease, '', 'PX', this.link.leaseMs);
    if (this.#isCancelled) return false;
    await (this.#adding = this.queue.add('query', job, {
      jobId: this.#id,
      removeOnComplete: true,
      removeOnFail: true,
    }));
    return true;
  }

  /** Renews the lease on each beat, and emits BullMQ's state of the job, which is `unknown` once it is gone. */
  get state$(): Observable<string> {
    return merge(this.link.beat$, this.#removed$).pipe(
      exhaustMap(async () => {
        const { redis, leaseMs } = this.link;
        const { lease, reports } = this.keys;
        await Promise.all([redis.pexpire(lease, leaseMs), redis.pexpire(reports, RUN_KEEP_MS + leaseMs)]);
        return this.queue.getJobState(this.#id);
      }),
      this.link.inReach(),
    );
  }

  async reply(reply: Reply): Promise<void> {
    if (this.#isCancelled) return;
    const { redis } = this.link;
    const { replies } = this.keys;
    const json = JSON.stringify([reply]);
    await Promise.all([
      redis.xadd(replies, '*', 'json', json),
      redis.pexpire(replies, RUN_KEEP_MS),
      redis.publish(replies, ''),
    ]);
  }

  /** Ends the lease, which stops a worker that has the job, and takes it out of the queue if none has. */
  cancel(): void {
    if (this.#isCancelled) return;
    this.#isCancelled = true;
    const { redis } = this.link;
    Promise.all([redis.del(this.keys.lease), redis.publish(this.keys.lease, '')]).catch(noop);
    this.#adding?.then(() => this.queue.remove(this.#id)).then(() => this.#removed$.next(), noop);
  }

  /** Deletes the run's keys. A job whose worker has ended it needs no cancelling. */
  forget(hasEnded: boolean): void {
    if (!hasEnded) this.cancel();
    this.#isCancelled = true;
    const { lease, reports, replies } = this.keys;
    this.link.redis.unlink(lease, reports, replies).catch(noop);
  }
}
