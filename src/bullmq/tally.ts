import { roundUsd } from '../budget/usd.js';
import type { ClaudeError } from '../errors/claude-error.js';
import type { Report } from './format.js';

/** What a run has done so far, over all its workers. */
export class Tally {
  readonly toolCalls: string[] = [];
  costUsd = 0;
  claims = 0;
  requests = 0;
  retries = 0;
  hasPrompt = false;
  hasResult = false;
  hasEnded = false;
  #sessionId: string | undefined;

  count(report: Report): void {
    if (report.type === 'claim') this.claims++;
    else if (report.type === 'admit') this.requests++;
    else if (report.type === 'tool') this.toolCalls.push(report.id);
    else if (report.type === 'end') this.hasEnded = true;
    if (report.type !== 'event') return;
    const { event } = report;
    if (event.type === 'system' && event.subtype === 'init') this.#sessionId = event.session_id;
    else if (event.type === 'cost') this.costUsd = roundUsd(this.costUsd + event.deltaUsd);
    else if (event.type === 'retry') this.retries++;
    else if (event.type === 'prompt') this.hasPrompt = true;
    else if (event.type === 'result') this.hasResult = true;
  }

  /** No tool runs without the caller's go-ahead, so the caller knows of them all, even with Redis gone. */
  detail(error: ClaudeError): ClaudeError {
    const sessionId = error.sessionId ?? this.#sessionId;
    return error.with({ sessionId, costUsd: this.costUsd, toolsRan: this.toolCalls.length > 0 });
  }
}
