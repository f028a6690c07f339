import {
  concatMap,
  defer,
  EMPTY,
  first,
  lastValueFrom,
  map,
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
import { ClaudeError } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import { createStructuredOutput } from '../connection/structured-output.js';
import { CallerDesk } from './caller-desk.js';
import type { Report } from './format.js';
import type { Link } from './link.js';
import type { QueuedJob } from './queued-job.js';
import { streamReader } from './stream-reader.js';
import { Tally } from './tally.js';
import type { SplitQuery } from './to-job.js';

const lost = (): ClaudeError =>
  new ClaudeError('crashed', 'The job left the queue with no ending. Redis may have lost it, or be out of memory.');

/** The caller's end of a run. Like a local run, it outlives its subscriber for a moment, to book the last cost. */
export class RemoteRun {
  readonly #desk: CallerDesk;
  readonly #tally = new Tally();
  readonly #stopped$ = new ReplaySubject<void>(1);
  #stoppedBecause: ClaudeError | undefined;
  #failure: ClaudeError | undefined;

  constructor(
    private readonly link: Link,
    private readonly job: QueuedJob,
    private readonly query: SplitQuery,
    private readonly observer: Observer<ClaudeEvent>,
  ) {
    this.#desk = new CallerDesk(
      query,
      (event) => this.#emit(event),
      (reply) => void job.reply(reply).catch((error: unknown) => this.stop(link.explain(error))),
    );
  }

  /** Submits the job, and resolves when the observer has been told its end. */
  async follow(): Promise<void> {
    const { link, job } = this;
    // A stopped run is worth waiting for only while its worker can be heard.
    const givenUp$ = this.#stopped$.pipe(switchMap(() => timer(link.redis.status === 'ready' ? link.leaseMs : 0)));
    const reports$ = defer(() => job.submit(this.query.job)).pipe(
      link.inReach(),
      switchMap((isQueued) => (isQueued ? this.#reports$() : EMPTY)),
      takeUntil(givenUp$),
    );
    await lastValueFrom(reports$, { defaultValue: undefined }).catch((error: unknown) => {
      this.#failure ??= link.explain(error);
    });

    const { hasEnded } = this.#tally;
    const error = this.#stoppedBecause ?? this.#failure ?? (hasEnded ? undefined : lost());
    job.forget(hasEnded);
    this.#desk.clear();
    if (error) this.observer.error(this.#tally.detail(error));
    else this.observer.complete();
  }

  stop(reason: ClaudeError): void {
    if (this.#stoppedBecause) return;
    this.#stoppedBecause = reason;
    this.job.cancel();
    this.#stopped$.next();
  }

  #reports$(): Observable<unknown> {
    const { link, job } = this;
    const read = streamReader<Report>(link, job.keys.reports);
    const gone$ = job.state$.pipe(
      // A dead worker's reservations could otherwise hold up every worker that might take the job over.
      tap((state) => state === 'waiting' && this.#desk.clear()),
      first((state) => state === 'unknown'),
    );
    // A worker writes its ending before it gives up the job, so one more reading finds it.
    return link.watch(job.keys.reports, read, gone$).pipe(
      concatMap((report) => this.#prepared$(report).pipe(tap((prepared) => this.#take(prepared)))),
      takeWhile(({ type }) => type !== 'end'),
    );
  }

  #prepared$(report: Report): Observable<Report> {
    const { schema, fleetBudgets } = this.query;
    if (report.type === 'charge') {
      const confirming = fleetBudgets.map((budget) => budget.confirm(report.id, report.usd, report.kind));
      return defer(() => Promise.all(confirming).then(() => report));
    }
    if (report.type !== 'event' || report.event.type !== 'result' || report.event.failure || !schema) return of(report);
    // The worker has unwrapped the value already. With an object's JSON Schema, the check takes it as it is.
    const output = createStructuredOutput({ schema, jsonSchema: { type: 'object' } });
    return output.checkOutput$(report.event).pipe(
      takeUntil(this.#stopped$),
      tap(({ failure }) => (this.#failure = failure && ClaudeError.from(failure))),
      map((event) => ({ type: 'event', event })),
    );
  }

  #take(report: Report): void {
    if (report.type === 'end' && report.error) this.#failure = ClaudeError.from(report.error);
    // Once stopped, the caller gives no go-ahead and shows only what winds the run up.
    if (this.#stoppedBecause && !isWindingUp(report)) return;
    this.#tally.count(report);
    this.#desk.take(report);
  }

  #emit(event: ClaudeEvent): void {
    this.observer.next(this.#stoppedBecause && event.type === 'cost' ? { ...event, final: false } : event);
  }
}

const isWindingUp = (report: Report): boolean =>
  report.type === 'event'
    ? report.event.type === 'cost' || report.event.type === 'permission_settled'
    : report.type !== 'admit' && report.type !== 'tool';
