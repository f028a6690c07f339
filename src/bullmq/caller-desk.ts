import { Subscription } from 'rxjs';
import { admitAll } from '../budget/admit-all.js';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import { answerOf } from '../events/awaitable.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import { PendingPermission } from '../events/pending-permission.js';
import type { PermissionRequest } from '../events/permissions.js';
import type { Reply, Report } from './format.js';
import type { SplitQuery } from './to-job.js';

const dataOf = (error: unknown) =>
  (error instanceof ClaudeError ? error : new ClaudeError('budget', `A budget failed: ${messageOf(error)}`)).toJSON();

/** Acts on a worker's reports for the caller: emits its events, keeps its budgets and answers its questions. */
export class CallerDesk {
  readonly #reservations = new Map<string, Subscription>();
  readonly #requests = new Map<string, PendingPermission>();

  constructor(
    private readonly query: SplitQuery,
    private readonly emit: (event: ClaudeEvent) => void,
    private readonly reply: (reply: Reply) => void,
  ) {}

  take(report: Report): void {
    if (report.type === 'event') this.#onEvent(report.event);
    else if (report.type === 'tool') this.reply({ id: report.id });
    else if (report.type === 'admit') this.#admit(report);
    else if (report.type === 'release') this.#reservations.get(report.id)?.unsubscribe();
    else if (report.type === 'claim') this.clear();
    else if (report.type === 'charge') {
      for (const budget of this.query.callerBudgets) budget.charge(report.id, report.usd, report.kind);
    }
  }

  /** Gives back and withdraws what a worker that is gone has left open. */
  clear(): void {
    for (const reservation of [...this.#reservations.values()]) reservation.unsubscribe();
    for (const id of [...this.#requests.keys()])
      this.#onEvent({ type: 'permission_settled', id, outcome: 'withdrawn' });
  }

  #admit({ id, kind, claim }: Report & { type: 'admit' }): void {
    const reservation = new Subscription(() => this.#reservations.delete(id));
    this.#reservations.set(id, reservation);
    reservation.add(
      admitAll(this.query.callerBudgets, kind, claim).subscribe({
        next: () => this.reply({ id }),
        error: (error: unknown) => this.reply({ id, error: dataOf(error) }),
      }),
    );
  }

  #onEvent(event: ClaudeEvent): void {
    if (event.type === 'permission_request') return this.#ask(event);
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
    const pending = new PendingPermission(request, (decision) => decision && this.reply({ id, decision }));
    this.#requests.set(id, pending);
    if (typeof onPermission === 'function') pending.offer(answerOf(() => onPermission(request))).subscribe();
    this.emit(request);
    if (onPermission === 'deny') pending.denyUnlessClaimed();
  }
}
