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

/** How far a conversation's cost has been booked. */
export interface Booked {
  /** The CLI's running total. */
  readonly totalUsd: number;
  /** The id of the next `cost` event. A host that died may have told of that one, and a budget counts an id once. */
  readonly nextId: string;
}

/** Takes in a `cost` event. One that was held back can come after a later one. */
export function bookedAfter({ totalUsd, nextId }: Booked, { id, deltaUsd }: CostEvent): Booked {
  const [[meter, next], [from, number]] = [nextId.split(':'), id.split(':')];
  const isLatest = from === meter && Number(number) >= Number(next);
  return { totalUsd: roundUsd(totalUsd + deltaUsd), nextId: isLatest ? `${meter}:${Number(number) + 1}` : nextId };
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
  #events = 0;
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

  /** What is booked before this process has told of anything. */
  get start(): Booked {
    return { totalUsd: this.#baseline.mostUsd, nextId: `${this.context.id}:1` };
  }

  useAccount(account: Account = {}): void {
    this.#isExact = hasLocalUsage(account);
  }

  /** A CLI saves its total as it exits, also when its host has died. What that host never booked is booked now. */
  baseline$(model: string, booked: Booked | undefined): Observable<never> {
    return this.#total$().pipe(
      tap((total) => {
        this.#baseline = booked && booked.totalUsd < total.leastUsd ? exactly(booked.totalUsd) : total;
        this.#book(total.leastUsd, model, booked?.nextId);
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
  #book(totalUsd: number, model: string, id?: string): void {
    const deltaUsd = roundUsd(totalUsd - this.#baseline.mostUsd - this.#bookedUsd);
    if (deltaUsd <= 0) return;
    this.#bookedUsd += deltaUsd;
    const untold = this.#untold;
    this.#untold = untold ? { ...untold, deltaUsd: roundUsd(untold.deltaUsd + deltaUsd) } : this.#newCost(deltaUsd, id);
    // An event has the id of its first charge, or an operator would charge the same budget again.
    const chargeId = untold ? `${untold.id}+${++this.#charges}` : this.#untold.id;
    for (const budget of this.budgets) {
      try {
        budget.charge(chargeId, deltaUsd, model);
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

  #newCost(deltaUsd: number, id = `${this.context.id}:${++this.#events}`): CostEvent {
    return { type: 'cost', id, sessionId: this.sessionId, deltaUsd, final: false };
  }

  #total$(): Observable<Total> {
    const { request } = this.context;
    return this.#isExact
      ? request('get_usage', { skip_behaviors: true }).pipe(map(exactTotal))
      : request('get_session_cost').pipe(map(roundedTotal));
  }
}
