import { Subscription, tap, type Observable } from 'rxjs';
import { ClaudeError, type ClaudeEvent, type ErrorCode, type PermissionRequest } from '../index.js';
import { admitAll, answerOf, messageOf, PendingPermission, validate } from '../internal.js';
import type { Reply, Report } from './format.js';
import type { SplitQuery } from './to-job.js';

/** Acts on a worker's reports for the caller: emits its events, and asks the caller's budgets, policy and schema. */
export class ReportHandler {
  /** What the worker has asked and not given back, such as room in a budget. */
  readonly #asked = new Map<string, Subscription>();
  readonly #requests = new Map<string, PendingPermission>();
  /** What the schema made of the last value that it accepted, which is the one in the result. */
  #output: unknown;

  constructor(
    private readonly query: SplitQuery,
    private readonly runId: string,
    private readonly emit: (event: ClaudeEvent) => void,
    private readonly reply: (reply: Reply) => void,
  ) {}

  take(report: Report): void {
    const { callerBudgets, schema } = this.query;
    switch (report.type) {
      case 'event':
        return this.#onEvent({ ...report.event, runId: this.runId });
      case 'tool':
        return this.reply({ id: report.id });
      case 'admit':
        return this.#answer(report.id, 'budget', admitAll(callerBudgets, report.kind, report.claim));
      case 'output':
        if (!schema) return;
        return this.#answer(
          report.id,
          'schema',
          validate(schema, report.value).pipe(tap((output) => (this.#output = output))),
        );
      case 'release':
        return this.#asked.get(report.id)?.unsubscribe();
      case 'charge':
        return callerBudgets.forEach((budget) => budget.charge(report.id, report.usd, report.kind));
      case 'claim':
        return this.releaseAll();
      case 'start':
        return this.withdrawAll(report.approvals);
    }
  }

  /** Gives back the room that a worker which is gone has left reserved. */
  releaseAll(): void {
    for (const asked of [...this.#asked.values()]) asked.unsubscribe();
  }

  /** Withdraws the permission requests that no worker waits on. */
  withdrawAll(except: readonly string[] = []): void {
    for (const [id, { request }] of [...this.#requests]) {
      if (except.includes(id)) continue;
      const { toolName, toolUseId, input } = request;
      const call = { toolName, toolUseId, input, runId: this.runId };
      this.#onEvent({ type: 'permission_settled', id, outcome: 'withdrawn', by: 'stop', at: Date.now(), ...call });
    }
  }

  #answer(id: string, code: ErrorCode, accepted$: Observable<unknown>): void {
    const asked = new Subscription(() => this.#asked.delete(id));
    this.#asked.set(id, asked);
    const refuse = (cause: unknown): void => {
      const error = cause instanceof ClaudeError ? cause : new ClaudeError(code, messageOf(cause));
      this.reply({ id, error: error.toJSON() });
    };
    asked.add(accepted$.subscribe({ next: () => this.reply({ id }), error: refuse }));
  }

  #onEvent(event: ClaudeEvent): void {
    if (event.type === 'permission_request') return this.#ask(event);
    if (event.type === 'result' && this.query.schema && !event.failure && 'structured_output' in event) {
      return this.emit({ ...event, structured_output: this.#output });
    }
    if (event.type === 'permission_settled') {
      const pending = this.#requests.get(event.id);
      if (!pending) return;
      this.#requests.delete(event.id);
      pending.settle();
    }
    this.emit(event);
  }

  #ask(request: PermissionRequest): void {
    const { id } = request;
    const { onPermission = 'deny' } = this.query;
    // The next worker shows it again.
    if (this.#requests.has(id)) return;
    const pending = new PendingPermission(request, (decision, by) => decision && this.reply({ id, decision, by }));
    this.#requests.set(id, pending);
    if (typeof onPermission === 'function') pending.offer(answerOf(() => onPermission(request))).subscribe();
    this.emit(request);
    if (onPermission === 'deny') pending.denyUnlessClaimed();
  }
}
