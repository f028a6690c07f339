import { asyncScheduler } from 'rxjs';
import { roundUsd } from '../../budget/usd.js';
import { classifyTurnError, NO_SIGNS, observeSigns, signsAfterTurn } from '../../errors/classify-turn.js';
import type { ClaudeEvent } from '../../events/claude-event.js';
import type { Result, ToolCall } from '../../events/result.js';
import type { PermissionDenial, ResultEvent, StoppedTask } from '../../events/schemas/result.js';
import { isMainReply } from '../../reply/frames.js';
import { TurnText } from '../../reply/turn-text.js';
import { CostCounter } from './cost-counter.js';
import { showsToolUse, ToolJoiner } from './tool-joiner.js';
import { addByModel, addUsage, usageOf, type ByModel } from './usage.js';

const newTotals = (fromUsd: number) => ({
  fromUsd,
  usage: usageOf(undefined),
  modelUsage: {} as ByModel,
  toolCalls: [] as ToolCall[],
  permissionDenials: [] as PermissionDenial[],
  stoppedTasks: [] as StoppedTask[],
  iterations: 0,
  toolsRan: false,
});

/** Gathers the events of one run into a {@link Result} at each `result` frame. */
export class TurnReader {
  sessionId: string | undefined;
  readonly #cost = new CostCounter();
  #signs = NO_SIGNS;
  readonly #joiner = new ToolJoiner();
  readonly #text = new TurnText();
  #totals = newTotals(0);
  #lastMessage: { id: string; model: string } | undefined;
  #cliVersion: string | undefined;

  /** `span` is what the figures of each result cover. */
  constructor(private readonly span: 'turn' | 'run') {}

  get costUsd(): number {
    return roundUsd(this.#cost.totalUsd - this.#totals.fromUsd);
  }

  get toolsRan(): boolean {
    return this.#totals.toolsRan;
  }

  read(event: ClaudeEvent): Result | undefined {
    this.#text.apply(event);
    if (event.type === 'stream_event') return undefined;
    this.#cost.count(event);
    this.#signs = observeSigns(this.#signs, event);
    this.#totals.toolCalls.push(...this.#joiner.join(event));
    this.#totals.toolsRan ||= showsToolUse(event);
    if ('session_id' in event) this.sessionId = event.session_id;

    if (event.type === 'result') return this.#end(event);
    // What background subagents did before a prompt is no part of its turn.
    if (event.type === 'prompt' && !event.joined) this.#nextTurn();
    if (event.type === 'system' && event.subtype === 'init') this.#cliVersion = event.claude_code_version;
    if (event.type === 'assistant' && isMainReply(event) && event.message.model !== '<synthetic>') {
      const { id, model } = event.message;
      if (id !== this.#lastMessage?.id) this.#totals.iterations++;
      this.#lastMessage = { id, model };
    }
    return undefined;
  }

  #end(raw: ResultEvent): Result {
    const totals = this.#totals;
    totals.usage = addUsage(totals.usage, usageOf(raw.usage));
    totals.modelUsage = addByModel(totals.modelUsage, this.#cost.lastByModel);
    totals.permissionDenials.push(...(raw.permission_denials ?? []));
    totals.stoppedTasks.push(...(raw.stopped_tasks ?? []));
    const { usage, modelUsage, toolCalls, permissionDenials, stoppedTasks, iterations } = totals;
    const { costUsd } = this;
    const report = {
      text: '',
      citations: [],
      costUsd,
      usage,
      modelUsage,
      model: this.#lastMessage?.model,
      sessionId: raw.session_id,
      stopReason: raw.stop_reason ?? undefined,
      permissionDenials,
      toolCalls,
      stoppedTasks,
      iterations,
      cliVersion: this.#cliVersion,
      ...(raw.worktree && { worktree: raw.worktree }),
      raw,
    };
    const error = classifyTurnError(this.#signs, raw, { now: asyncScheduler.now() });
    this.#signs = signsAfterTurn(this.#signs);
    this.#nextTurn();
    if (!error)
      return { ...report, ...this.#text.answer(raw.result ?? ''), status: 'completed', output: raw.structured_output };
    if (error.code === 'aborted') return { ...report, status: 'interrupted' };
    return { ...report, status: 'failed', error: error.with({ costUsd, toolsRan: error.toolsRan || totals.toolsRan }) };
  }

  #nextTurn(): void {
    if (this.span === 'run') return;
    this.#totals = newTotals(this.#cost.totalUsd);
    this.#lastMessage = undefined;
  }
}
