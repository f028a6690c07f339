import {
  concatMap,
  defer,
  EMPTY,
  first,
  lastValueFrom,
  of,
  ReplaySubject,
  switchMap,
  takeUntil,
  takeWhile,
  tap,
  timer,
  type Observable,
  type Observer,
} from 'rxjs';
import { ClaudeError, type ClaudeEvent } from '../index.js';
import type { Report } from './format.js';
import type { RedisConnection } from './redis-connection.js';
import type { QueuedJob } from './queued-job.js';
import { streamReader } from './stream-reader.js';
import { ReportHandler } from './report-handler.js';
import { RunProgress } from './run-progress.js';
import type { SplitQuery } from './to-job.js';

const lost = (): ClaudeError =>
  new ClaudeError('crashed', 'The job left the queue with no ending. Redis may have lost it, or be out of memory.');

/** The caller's end of a run. Like a local run, it outlives its subscriber for a moment, to book the last cost. */
export class RemoteRun {
  readonly #handler: ReportHandler;
  readonly #progress = new RunProgress();
  readonly #stopped$ = new ReplaySubject<void>(1);
  #stoppedBecause: ClaudeError | undefined;
  #failure: ClaudeError | undefined;

  constructor(
    private readonly connection: RedisConnection,
    private readonly job: QueuedJob,
    private readonly query: SplitQuery,
    private readonly observer: Observer<ClaudeEvent>,
  ) {
    this.#handler = new ReportHandler(
      query,
      job.id,
      (event) => this.#emit(event),
      (reply) => void job.reply(reply).catch((error: unknown) => this.stop(connection.explain(error))),
    );
  }

  /** Submits the job, and resolves when the observer has been told its end. */
  async follow(): Promise<void> {
    const { connection, job } = this;
    // A stopped run is worth waiting for only while its worker can be heard.
    const givenUp$ = this.#stopped$.pipe(
      switchMap(() => timer(connection.redis.status === 'ready' ? connection.leaseMs : 0)),
    );
    const reports$ = defer(() => this.#submit()).pipe(
      switchMap((isQueued) => (isQueued ? this.#reports$() : EMPTY)),
      takeUntil(givenUp$),
    );
    await lastValueFrom(reports$, { defaultValue: undefined }).catch((error: unknown) => {
      this.#failure ??= connection.explain(error);
    });

    const hasEnded = this.#progress.has('end');
    const error = this.#stoppedBecause ?? this.#failure ?? (hasEnded ? undefined : lost());
    job.forget(hasEnded);
    this.#handler.releaseAll();
    this.#handler.withdrawAll();
    if (error) this.observer.error(this.#progress.detail(error));
    else this.observer.complete();
  }

  stop(reason: ClaudeError): void {
    if (this.#stoppedBecause) return;
    this.#stoppedBecause = reason;
    this.job.cancel();
    this.#stopped$.next();
  }

  /** This caller may be the only one who can tell that Redis has lost a ledger, so it looks before a worker spends. */
  async #submit(): Promise<boolean> {
    await Promise.all(this.query.fleetBudgets.map((budget) => budget.refresh()));
    return this.job.submit(this.query.job);
  }

  #reports$(): Observable<unknown> {
    const { connection, job } = this;
    const read = streamReader<Report>(connection, job.keys.reports);
    const gone$ = job.state$.pipe(
      // A dead worker's reservations could otherwise hold up every worker that might take the job over.
      tap((state) => state === 'waiting' && this.#handler.releaseAll()),
      first((state) => state === 'unknown'),
    );
    // A worker writes its ending before it gives up the job, so one more reading finds it.
    return connection.watch(job.keys.reports, read, gone$).pipe(
      concatMap((report) => this.#booked$(report).pipe(tap(() => this.#take(report)))),
      takeWhile(({ type }) => type !== 'end'),
    );
  }

  /** A charge is in the fleet's budgets, as this caller sees them, before its event is emitted. */
  #booked$(report: Report): Observable<Report> {
    if (report.type !== 'charge') return of(report);
    const confirming = this.query.fleetBudgets.map((budget) => budget.confirm(report.id, report.usd, report.kind));
    return defer(() => Promise.all(confirming).then(() => report));
  }

  #take(report: Report): void {
    if (report.type === 'end' && report.error) this.#failure = ClaudeError.from(report.error);
    // Once stopped, the caller gives no go-ahead and shows only what winds the run up.
    if (this.#stoppedBecause && !isWindingUp(report)) return;
    this.#progress.count(report);
    if (report.type === 'start' && report.sessionId) this.job.takeTurnAt(report.sessionId);
    this.#handler.take(report);
  }

  #emit(event: ClaudeEvent): void {
    this.observer.next(this.#stoppedBecause && event.type === 'cost' ? { ...event, final: false } : event);
  }
}

const isWindingUp = (report: Report): boolean =>
  report.type === 'event'
    ? report.event.type === 'cost' || report.event.type === 'permission_settled'
    : report.type !== 'admit' && report.type !== 'tool' && report.type !== 'output';
