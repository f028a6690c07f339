import { roundUsd } from '../budget/usd.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import { definedOnly } from '../events/defined-only.js';
import type { ResultEvent } from '../events/schemas/result.js';
import { CostMeter } from '../operators/readers/cost-meter.js';
import { addUsage, usageOf } from '../operators/readers/usage.js';
import type { Conversation, TurnSummary } from './conversation.js';

/** The money and tokens of a conversation, turn by turn. */
export class Books {
  totals: Pick<Conversation, 'costUsd' | 'usage' | 'turns'> = { costUsd: 0, usage: usageOf(undefined), turns: [] };
  #bookedUsd = 0;
  readonly #meter = new CostMeter();

  count(event: ClaudeEvent): void {
    if (this.#meter.count(event)) this.totals = { ...this.totals, costUsd: this.#meter.totalUsd };
  }

  endTurn(result: ResultEvent, status: TurnSummary['status'], promptId: string | undefined): void {
    const { costUsd, usage, turns } = this.totals;
    const turn = {
      ...definedOnly({ promptId }),
      status,
      costUsd: roundUsd(costUsd - this.#bookedUsd),
      usage: usageOf(result.usage),
    };
    this.totals = { costUsd, usage: addUsage(usage, turn.usage), turns: [...turns, turn] };
    this.carryOver();
  }

  /** What has been spent so far belongs to no later turn. */
  carryOver(): void {
    this.#bookedUsd = this.totals.costUsd;
  }
}
