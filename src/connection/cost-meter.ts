import { ignoreElements, map, tap, type Observable } from 'rxjs';
import type { Budget } from '../budget/budget.js';
import { roundUsd } from '../budget/usd.js';
import { ClaudeError } from '../errors/claude-error.js';
import type { CostEvent } from '../events/claude-event.js';
import type { ResultEvent } from '../events/schemas/result.js';
import type { Account, ReplyTo, Request } from './control-requests.js';

export interface CostMeterContext {
  /** Unique to the process. The ids of its charges start with it. */
  readonly id: string;
  readonly request: Request;
  onCost(cost: CostEvent): void;
  /** The work under way cannot go on. */
  onFault(error: unknown): void;
}

/** The CLI's running total lies between these. They differ only where it was rounded. */
interface Total {
  readonly leastUsd: number;
  readonly mostUsd: number;
}

const exactly = (usd: number): Total => ({ leastUsd: usd, mostUsd: usd });

const noTotal = (): ClaudeError => new ClaudeError('protocol', 'Claude Code did not say what it has spent.');

function exactTotal({ session }: ReplyTo<'get_usage'>): Total {
  if (typeof session?.total_cost_usd !== 'number') throw noTotal();
  return exactly(session.total_cost_usd);
}

/** The text has four decimals up to $0.50, and two above. */
function roundedTotal({ text }: ReplyTo<'get_session_cost'>): Total {
  const [, figure, decimals] = /\$(\d+\.(\d+))/.exec(String(text)) ?? [];
  if (!figure || !decimals) throw noTotal();
  const errorUsd = 0.5 / 10 ** decimals.length;
  return { leastUsd: Math.max(Number(figure) - errorUsd, 0), mostUsd: Number(figure) + errorUsd };
}

/** With a subscription's sign-in at hand, each `get_usage` makes a network call. */
const hasLocalUsage = ({ subscriptionType, tokenSource = 'none' }: Account): boolean =>
  !subscriptionType && ['none', 'ANTHROPIC_AUTH_TOKEN', 'apiKeyHelper'].includes(tokenSource);

/** A process's first result says how much of its total is new, which makes a rounded baseline exact. */
function exactBaseline(baseline: Total, { total_cost_usd, model_usage_since_last_result }: ResultEvent): Total {
  const newUsd = Object.values(model_usage_since_last_result ?? {}).reduce((sum, { costUSD }) => sum + costUSD, 0);
  const usd = total_cost_usd - newUsd;
  return roundUsd(usd - baseline.leastUsd) >= 0 && roundUsd(baseline.mostUsd - usd) >= 0 ? exactly(usd) : baseline;
}

/**
 * Turns the CLI's running total into charges, each dollar once. A charge cannot be taken back, so of a rounded total
 * it books only what is certain, and the next result brings the rest.
 */
export class CostMeter {
  sessionId = '';
  #isExact = true;
  /** What earlier processes of the conversation spent, and have booked. */
  #baseline = exactly(0);
  #bookedUsd = 0;
  #charges = 0;
  /** What the budgets have been charged, and no event has told yet. */
  #untold: CostEvent | undefined;

  constructor(
    private readonly context: CostMeterContext,
    private readonly budgets: readonly Budget[],
  ) {}

  get bookedUsd(): number {
    return this.#bookedUsd;
  }

  get baselineUsd(): number {
    return this.#baseline.mostUsd;
  }

  useAccount(account: Account = {}): void {
    this.#isExact = hasLocalUsage(account);
  }

  /** A CLI saves its total as it exits, also when its host has died. What that host never booked is booked now. */
  baseline$(model: string, bookedTotalUsd = Infinity): Observable<never> {
    return this.#total$().pipe(
      tap((total) => {
        this.#baseline = bookedTotalUsd < total.leastUsd ? exactly(bookedTotalUsd) : total;
        this.#book(total.leastUsd, model);
      }),
      ignoreElements(),
    );
  }

  /** `/clear` starts the CLI's total again. */
  reset(): void {
    this.#baseline = exactly(0);
    this.#bookedUsd = 0;
  }

  /** Charges the budgets what has been spent since the last reading. The amount joins the next `cost` event. */
  read$(model: string): Observable<never> {
    return this.#total$().pipe(
      tap(({ leastUsd }) => this.#book(leastUsd, model)),
      ignoreElements(),
    );
  }

  /** Reports what has been booked since the last `cost` event, if anything has. */
  tell(): void {
    if (this.#untold) this.context.onCost(this.#takeUntold());
  }

  /** Books the rest of a turn, and gives its last `cost` event. */
  onResult(result: ResultEvent, model: string): CostEvent {
    this.#baseline = exactBaseline(this.#baseline, result);
    this.#book(result.total_cost_usd, model);
    return this.#takeUntold();
  }

  /** A total below what is booked, such as the 0 of a crash, books nothing. */
  #book(totalUsd: number, model: string): void {
    const deltaUsd = roundUsd(totalUsd - this.#baseline.mostUsd - this.#bookedUsd);
    if (deltaUsd <= 0) return;
    this.#bookedUsd += deltaUsd;
    const charge = this.#newCost(deltaUsd);
    // An event keeps the id of its first charge, or an operator would charge the same budget again.
    this.#untold = this.#untold ? { ...this.#untold, deltaUsd: roundUsd(this.#untold.deltaUsd + deltaUsd) } : charge;
    for (const budget of this.budgets) {
      try {
        budget.charge(charge.id, deltaUsd, model);
      } catch (error) {
        this.context.onFault(error);
      }
    }
  }

  #takeUntold(): CostEvent {
    const cost = this.#untold ?? this.#newCost(0);
    this.#untold = undefined;
    return cost;
  }

  #newCost(deltaUsd: number): CostEvent {
    const id = `${this.context.id}:${++this.#charges}`;
    return { type: 'cost', id, sessionId: this.sessionId, deltaUsd, final: false };
  }

  #total$(): Observable<Total> {
    const { request } = this.context;
    return this.#isExact
      ? request('get_usage', { skip_behaviors: true }).pipe(map(exactTotal))
      : request('get_session_cost').pipe(map(roundedTotal));
  }
}
