import {
  filter,
  map,
  merge,
  mergeMap,
  Observable,
  of,
  ReplaySubject,
  Subject,
  Subscription,
  take,
  throwError,
} from 'rxjs';
import { ClaudeError } from '../index.js';
import { RUN_KEEP_MS, runKeys, type Reply, type Report, type RunKeys } from './format.js';
import type { RedisConnection } from './redis-connection.js';
import { RunProgress } from './run-progress.js';
import { streamReader } from './stream-reader.js';

/**
 * An entry's id is `<attempt>-<count>`, and Redis takes only rising ids. So an entry that is sent twice is stored
 * once, and once a later attempt has written, an earlier one cannot. With no entry, it only tells how things stand.
 */
const APPEND_SCRIPT = `
local reports, lease = unpack(KEYS)
local attempt, count, json = unpack(ARGV)
local last = redis.call('XREVRANGE', reports, '+', '-', 'COUNT', 1)[1]
local lastAttempt, lastCount = string.match(last and last[1] or '0-0', '(%d+)-(%d+)')
if tonumber(lastAttempt) > tonumber(attempt) then return 'superseded' end
if not last and tonumber(count or 0) > 1 then return 'gone' end
if json and (lastAttempt ~= attempt or tonumber(lastCount) < tonumber(count)) then
  redis.call('XADD', reports, attempt .. '-' .. count, 'json', json)
  redis.call('PEXPIRE', reports, ${RUN_KEEP_MS})
  redis.call('PUBLISH', reports, '')
end
return redis.call('EXISTS', lease) == 1 and 'wanted' or 'unwanted'
`;

/** The worker's end of a run: it reports in order, hears replies, and knows when the run must stop. */
export class RunLog {
  /** What this worker and those before it have reported. */
  readonly progress = new RunProgress();
  /** The caller's answers to permission requests, some of which it gave to an earlier worker. */
  readonly decisions = new Map<string, Reply>();
  readonly #keys: RunKeys;
  readonly #stopper = new AbortController();
  readonly #stopped$ = new ReplaySubject<ClaudeError>(1);
  readonly #replies$ = new Subject<Reply>();
  readonly #listening = new Subscription();
  #unsent: Report[] = [];
  #sent = Promise.resolve();
  #count = 0;
  #hasGap = false;

  constructor(
    private readonly connection: RedisConnection,
    readonly id: string,
    readonly attempt: number,
  ) {
    this.#keys = runKeys(connection.prefix, id);
  }

  /** Fires when the run must stop. Its reason is a `ClaudeError`. */
  get signal(): AbortSignal {
    return this.#stopper.signal;
  }

  stop(reason: unknown): void {
    if (this.signal.aborted) return;
    const error = this.connection.explain(reason);
    this.#stopper.abort(error);
    this.#stopped$.next(error);
  }

  /** Shuts out every earlier attempt, and then reads what those reported. */
  async claim(): Promise<void> {
    const { connection } = this;
    const { lease, replies, reports } = this.#keys;
    const error = (reason: unknown): void => this.stop(reason);
    const standing$ = connection.watch(lease, () => this.#append()).pipe(connection.inReach());
    const replies$ = connection.watch(replies, streamReader<Reply>(connection, replies));
    this.#enqueue({ type: 'claim' });
    this.#listening.add(standing$.subscribe({ error }));
    this.#listening.add(replies$.subscribe({ next: (reply) => this.#onReply(reply), error }));
    await this.#sent;
    for await (const report of streamReader<Report>(connection, reports)()) this.progress.count(report);
  }

  report(report: Report): void {
    this.progress.count(report);
    this.#enqueue(report);
  }

  /** Resolves when all that has been reported is in Redis, or never will be. */
  flushed(): Promise<void> {
    return this.#sent;
  }

  /** Mirrors the source, but errors when the run must stop. */
  unlessStopped<T>(source$: Observable<T>): Observable<T> {
    return merge(this.#stopped$.pipe(mergeMap((error) => throwError(() => error))), source$).pipe(take(1));
  }

  replyTo(id: string): Observable<Reply> {
    const decided = this.decisions.get(id);
    return (decided ? of(decided) : this.#replies$).pipe(
      filter((reply) => reply.id === id),
      take(1),
      map((reply) => {
        if (reply.error) throw ClaudeError.from(reply.error);
        return reply;
      }),
    );
  }

  async close(): Promise<void> {
    await this.#sent;
    this.#listening.unsubscribe();
  }

  #onReply(reply: Reply): void {
    if (reply.decision) this.decisions.set(reply.id, reply);
    this.#replies$.next(reply);
  }

  /** What is reported while a write is under way goes out together in the next. */
  #enqueue(report: Report): void {
    if (this.#unsent.push(report) === 1) this.#sent = this.#sent.then(() => this.#send());
  }

  async #send(): Promise<void> {
    const reports = this.#unsent;
    this.#unsent = [];
    // After a refused write, a later one would let the caller take a part for the whole.
    if (this.#hasGap) return;
    try {
      await this.#append(++this.#count, JSON.stringify(reports));
    } catch (error) {
      this.#hasGap = true;
      this.stop(error);
    }
  }

  async #append(...entry: [] | [count: number, json: string]): Promise<void> {
    const keys = [this.#keys.reports, this.#keys.lease];
    const standing = await this.connection.run<string>('report', APPEND_SCRIPT, keys, this.attempt, ...entry);
    if (standing === 'superseded') this.stop(new ClaudeError('aborted', 'Another worker has taken the run over.'));
    if (standing === 'gone') this.stop(new ClaudeError('storage', 'Redis has lost the run.'));
    if (standing === 'unwanted') {
      this.stop(new ClaudeError('network', "The caller's lease ended, so the run was stopped. Check its connection."));
    }
  }
}
