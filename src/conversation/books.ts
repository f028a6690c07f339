import { roundUsd } from '../budget/usd.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import { definedOnly } from '../events/defined-only.js';
import type { ResultEvent } from '../events/schemas/result.js';
import { CostCounter } from '../operators/readers/cost-counter.js';
import { addUsage, ReplyTokens, usageOf } from '../operators/readers/usage.js';
import type { Conversation, TurnSummary } from './conversation.js';

/** The money and tokens of a conversation, turn by turn. */
export class Books {
  totals: Pick<Conversation, 'costUsd' | 'usage' | 'turns'> = { costUsd: 0, usage: usageOf(undefined), turns: [] };
  #bookedUsd = 0;
  /** The replies that no `result` has counted yet. */
  #replies = new ReplyTokens();
  readonly #cost = new CostCounter();

  count(event: ClaudeEvent): void {
    if (event.type === 'assistant' && !event.parent_tool_use_id) this.#replies.add(event.message);
    if (this.#cost.count(event)) this.totals = { ...this.totals, costUsd: this.#cost.totalUsd };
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
    this.#startAfresh();
  }

  /** Books what no `result` will report: it counts in the totals, and belongs to no turn. */
  carryOver(): void {
    const { count, total } = this.#replies;
    if (count > 0) this.totals = { ...this.totals, usage: addUsage(this.totals.usage, total) };
    this.#startAfresh();
  }

  #startAfresh(): void {
    this.#bookedUsd = this.totals.costUsd;
    this.#replies = new ReplyTokens();
  }
}
