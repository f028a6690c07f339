import { roundUsd } from '../budget/usd.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import { definedOnly } from '../events/defined-only.js';
import type { Usage } from '../events/result.js';
import type { ResultEvent } from '../events/schemas/result.js';
import type { Conversation, TurnSummary } from './conversation.js';

export const NO_USAGE: Usage = {
  inputTokens: 0,
  outputTokens: 0,
  cacheReadInputTokens: 0,
  cacheCreationInputTokens: 0,
};

const usageOf = ({ usage }: ResultEvent): Usage => ({
  inputTokens: usage?.input_tokens ?? 0,
  outputTokens: usage?.output_tokens ?? 0,
  cacheReadInputTokens: usage?.cache_read_input_tokens ?? 0,
  cacheCreationInputTokens: usage?.cache_creation_input_tokens ?? 0,
});

const sum = (a: Usage, b: Usage): Usage => ({
  inputTokens: a.inputTokens + b.inputTokens,
  outputTokens: a.outputTokens + b.outputTokens,
  cacheReadInputTokens: a.cacheReadInputTokens + b.cacheReadInputTokens,
  cacheCreationInputTokens: a.cacheCreationInputTokens + b.cacheCreationInputTokens,
});

/** The money and tokens of a conversation, turn by turn. */
export class Books {
  totals: Pick<Conversation, 'costUsd' | 'usage' | 'turns'> = { costUsd: 0, usage: NO_USAGE, turns: [] };
  #bookedUsd = 0;
  #lastTotal = 0;
  #seen = new Set<string>();

  count(event: ClaudeEvent): void {
    let added = 0;
    if (event.type === 'cost' && !this.#seen.has(event.id)) {
      this.#seen.add(event.id);
      added = event.deltaUsd;
    } else if (event.type === 'result' && this.#seen.size === 0) {
      const total = event.total_cost_usd;
      added = total < this.#lastTotal ? total : total - this.#lastTotal;
      this.#lastTotal = total;
    }
    if (added > 0) this.totals = { ...this.totals, costUsd: roundUsd(this.totals.costUsd + added) };
  }

  endTurn(result: ResultEvent, status: TurnSummary['status'], promptId: string | undefined): void {
    const { costUsd, usage, turns } = this.totals;
    const turn = {
      ...definedOnly({ promptId }),
      status,
      costUsd: roundUsd(costUsd - this.#bookedUsd),
      usage: usageOf(result),
    };
    this.totals = { costUsd, usage: sum(usage, turn.usage), turns: [...turns, turn] };
    this.carryOver();
  }

  /** What has been spent so far belongs to no later turn. */
  carryOver(): void {
    this.#bookedUsd = this.totals.costUsd;
  }
}
