import { randomUUID } from 'node:crypto';
import type { Queue } from 'bullmq';
import {
  exhaustMap,
  firstValueFrom,
  merge,
  noop,
  ReplaySubject,
  Subject,
  type Observable,
  type Subscription,
} from 'rxjs';
import { conversationKeys, RUN_KEEP_MS, runKeys, type JobData, type Reply, type RunKeys } from './format.js';
import type { RedisConnection } from './redis-connection.js';
import { lock$ } from './redis-lock.js';

/** The caller's hold on a job in Redis: its turn at the conversation, its place in the queue, its lease and its replies. */
export class QueuedJob {
  readonly keys: RunKeys;
  readonly id = randomUUID();
  readonly #hasTurn$ = new ReplaySubject<boolean>(1);
  readonly #turns = new Map<string, Subscription>();
  readonly #removed$ = new Subject<void>();
  #adding: Promise<unknown> | undefined;
  #isCancelled = false;

  constructor(
    private readonly connection: RedisConnection,
    private readonly queue: Queue<JobData>,
  ) {
    this.keys = runKeys(connection.prefix, this.id);
  }

  /** False if it was cancelled before it got into the queue. */
  async submit(job: JobData): Promise<boolean> {
    const { connection } = this;
    if (this.#isCancelled) return false;
    this.#turns.set(job.sessionId, this.#turn$(job.sessionId).subscribe(this.#hasTurn$));
    if (!(await firstValueFrom(this.#hasTurn$))) return false;
    await connection.reach(connection.redis.set(this.keys.lease, '', 'PX', connection.leaseMs));
    if (this.#isCancelled) return false;
    this.#adding = this.queue.add('query', job, { jobId: this.id, removeOnComplete: true, removeOnFail: true });
    await connection.reach(this.#adding);
    return true;
  }

  /** A worker may give a new conversation another id than the job's, which nobody else knows yet. */
  takeTurnAt(sessionId: string): void {
    if (this.#isCancelled || this.#turns.has(sessionId)) return;
    this.#turns.set(sessionId, this.#turn$(sessionId).subscribe({ error: noop }));
  }

  #turn$(sessionId: string): Observable<boolean> {
    return lock$(this.connection, conversationKeys(this.connection.prefix, sessionId).caller, this.id);
  }

  /** Renews the lease on each beat, and emits BullMQ's state of the job, which is `unknown` once it is gone. */
  get state$(): Observable<string> {
    return merge(this.connection.beat$, this.#removed$).pipe(
      exhaustMap(async () => {
        const { redis, leaseMs } = this.connection;
        const { lease, reports } = this.keys;
        await Promise.all([redis.pexpire(lease, leaseMs), redis.pexpire(reports, RUN_KEEP_MS + leaseMs)]);
        return this.queue.getJobState(this.id);
      }),
      this.connection.inReach(),
    );
  }

  async reply(reply: Reply): Promise<void> {
    if (this.#isCancelled) return;
    const { redis } = this.connection;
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
    this.#hasTurn$.next(false);
    const { redis } = this.connection;
    Promise.all([redis.del(this.keys.lease), redis.publish(this.keys.lease, '')]).catch(noop);
    this.#adding?.then(() => this.queue.remove(this.id)).then(() => this.#removed$.next(), noop);
  }

  /** Deletes the run's keys. A job whose worker has ended it needs no cancelling. */
  forget(hasEnded: boolean): void {
    if (!hasEnded) this.cancel();
    this.#isCancelled = true;
    for (const turn of this.#turns.values()) turn.unsubscribe();
    const { lease, reports, replies } = this.keys;
    this.connection.redis.unlink(lease, reports, replies).catch(noop);
  }
}
