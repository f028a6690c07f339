import type { ClaudeError, ResultEvent } from '../index.js';
import { mergeResults, roundUsd } from '../internal.js';
import type { Report } from './format.js';

/** What the reports of a run have shown so far, over all its workers. */
export class RunProgress {
  readonly #seen = new Set<Report['type']>();
  costUsd = 0;
  hasPrompt = false;
  result: ResultEvent | undefined;
  /** The results of the attempts that were handed over, as one. */
  soFar: ResultEvent | undefined;
  /** How many workers have died of it. */
  deaths = 0;
  /** Whether the latest worker has it from one that died. */
  isAfterDeath = false;
  /** The id of its conversation, as its last worker chose it. */
  startedAs: string | undefined;
  #hasWorker = false;
  #sessionId: string | undefined;

  has(type: Report['type']): boolean {
    return this.#seen.has(type);
  }

  count(report: Report): void {
    this.#seen.add(report.type);
    if (report.type === 'claim') {
      this.isAfterDeath = this.#hasWorker;
      if (this.isAfterDeath) this.deaths++;
      this.#hasWorker = true;
    }
    if (report.type === 'start') this.startedAs = report.sessionId;
    if (report.type === 'handOver') this.#hasWorker = false;
    if (report.type === 'paused') this.soFar = mergeResults(this.soFar, report.soFar);
    if (report.type !== 'event') return;
    const { event } = report;
    if (event.type === 'system' && event.subtype === 'init') this.#sessionId = event.session_id;
    else if (event.type === 'cost') this.costUsd = roundUsd(this.costUsd + event.deltaUsd);
    else if (event.type === 'prompt') this.hasPrompt = true;
    else if (event.type === 'result') this.result = event;
  }

  /** No tool runs without the caller's go-ahead, so the caller knows of them all, even with Redis gone. */
  detail(error: ClaudeError): ClaudeError {
    const sessionId = error.sessionId ?? this.#sessionId;
    return error.with({ sessionId, costUsd: this.costUsd, toolsRan: this.has('tool') });
  }
}
