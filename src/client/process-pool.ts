import { Observable, Subject, type Subscriber } from 'rxjs';
import { budgetSpent, firstSpent } from '../budget/admit-all.js';
import { hasTranscript } from '../options/compile.js';
import type { Options } from '../options/options.js';
import type { Connection } from '../connection/connection.js';
import { serially } from '../connection/scheduling.js';

interface Applicant {
  readonly options: Options;
  readonly subscriber: Subscriber<Connection>;
}

/** Keeps a client's processes within a limit, and serves the runs that wait for one in the order they came. */
export class ProcessPool {
  /** Emits when a process has gone, after the waiting runs have been served. */
  readonly vacancy$ = new Subject<void>();
  /** The least recently used comes first. */
  readonly #live = new Set<Connection>();
  readonly #waiting = new Set<Applicant>();

  constructor(
    private readonly limit: number,
    private readonly launch: (options: Options) => Connection,
  ) {}

  get hasRoom(): boolean {
    return this.#live.size < this.limit && this.#waiting.size === 0;
  }

  /** A nested run is one that a process is waiting for, so it goes past the limit rather than deadlock. */
  connect$(options: Options, isNested: boolean): Observable<Connection> {
    return new Observable((subscriber) => {
      const applicant = { options, subscriber };
      if (isNested) return this.#admit(applicant);
      this.#waiting.add(applicant);
      // Later, so that a run which is cancelled straight away starts nothing.
      serially(() => this.#serve());
      return () => this.#waiting.delete(applicant);
    });
  }

  /** Starts a process now, and counts it. */
  start(options: Options): Connection {
    const spent = firstSpent([options.budget ?? []].flat());
    if (spent) throw budgetSpent(spent);
    const connection = this.launch(options);
    this.#live.add(connection);
    connection.change$.subscribe({
      next: () => {
        if (!connection.isIdle) return;
        this.#live.delete(connection);
        this.#live.add(connection);
        serially(() => this.#serve());
      },
      complete: () => {
        this.#live.delete(connection);
        serially(() => (this.#serve(), this.vacancy$.next()));
      },
    });
    return connection;
  }

  #admit({ options, subscriber }: Applicant): void {
    try {
      subscriber.next(this.start(options));
    } catch (error) {
      subscriber.error(error);
    }
  }

  #serve(): void {
    for (const applicant of this.#waiting) {
      if (this.#live.size >= this.limit) break;
      this.#waiting.delete(applicant);
      this.#admit(applicant);
    }
    if (this.#waiting.size === 0) return;
    const live = [...this.#live];
    const needed = this.#waiting.size - live.filter(({ isEnding }) => isEnding).length;
    // A process that nobody has used goes first, and one that holds the only copy of a conversation goes last.
    const worth = ({ isAttached, options }: Connection): number => (isAttached ? (hasTranscript(options) ? 1 : 2) : 0);
    const idle = live.filter(({ isIdle }) => isIdle).sort((a, b) => worth(a) - worth(b));
    for (const connection of idle.slice(0, Math.max(needed, 0))) connection.end();
  }
}
