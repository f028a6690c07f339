import { roundUsd } from '../budget/usd.js';
import type { ClaudeErrorData } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import { definedOnly } from '../events/defined-only.js';
import type { ResultEvent } from '../events/schemas/result.js';
import { CostCounter } from '../operators/readers/cost-counter.js';
import { addUsage, ReplyTokens, usageOf } from '../operators/readers/usage.js';
import type { TurnSummary } from './conversation.js';

function endingOf(error: ClaudeErrorData | undefined): Pick<TurnSummary, 'status' | 'error'> {
  if (!error) return { status: 'completed' };
  return error.code === 'aborted' ? { status: 'interrupted' } : { status: 'failed', error };
}

/** The cost and tokens of a conversation, turn by turn. */
export class ConversationTotals {
  usage = usageOf(undefined);
  turns: readonly TurnSummary[] = [];
  #usdBeforeTurn = 0;
  /** The replies that no `result` has counted yet. */
  #replies = new ReplyTokens();
  readonly #cost = new CostCounter();

  get costUsd(): number {
    return this.#cost.totalUsd;
  }

  count(event: ClaudeEvent): void {
    if (event.type === 'assistant' && !event.parent_tool_use_id) this.#replies.add(event.message);
    if (event.type === 'cost' && event.rewoundUsage) this.usage = addUsage(this.usage, event.rewoundUsage);
    this.#cost.count(event);
  }

  endTurn(result: ResultEvent, error: ClaudeErrorData | undefined, promptId: string | undefined): void {
    const costUsd = roundUsd(this.costUsd - this.#usdBeforeTurn);
    const usage = usageOf(result.usage);
    this.usage = addUsage(this.usage, usage);
    this.turns = [...this.turns, { ...definedOnly({ promptId }), ...endingOf(error), costUsd, usage }];
    this.#startTurn();
  }

  /** Counts what no `result` will report: it is in the totals, and belongs to no turn. */
  carryOver(): void {
    const { count, total } = this.#replies;
    if (count > 0) this.usage = addUsage(this.usage, total);
    this.#startTurn();
  }

  /** Adds a failed turn that has no `result`, and so no cost or tokens of its own. */
  addFailure(promptId: string, error: ClaudeErrorData): void {
    this.turns = [...this.turns, { promptId, ...endingOf(error), costUsd: 0, usage: usageOf(undefined) }];
  }

  /** Drops the later turns. What they spent stays in the totals. */
  keepTurns(count: number): void {
    this.turns = this.turns.slice(0, count);
    this.carryOver();
  }

  #startTurn(): void {
    this.#usdBeforeTurn = this.costUsd;
    this.#replies = new ReplyTokens();
  }
}
