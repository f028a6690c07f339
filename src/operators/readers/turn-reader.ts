import { asyncScheduler } from 'rxjs';
import { roundUsd } from '../../budget/usd.js';
import { classifyTurnError, NO_SIGNS, observeSigns, signsAfterTurn } from '../../errors/classify-turn.js';
import type { ClaudeEvent } from '../../events/claude-event.js';
import type { Result, ToolCall } from '../../events/result.js';
import type { PermissionDenial, ResultEvent } from '../../events/schemas/result.js';
import { AnswerStart } from './answer-start.js';
import { CostCounter } from './cost-counter.js';
import { isMainReply } from './fresh-text.js';
import { showsToolUse, ToolJoiner } from './tool-joiner.js';
import { addByModel, addUsage, usageOf, type ByModel } from './usage.js';

const newTally = (fromUsd: number) => ({
  fromUsd,
  usage: usageOf(undefined),
  modelUsage: {} as ByModel,
  toolCalls: [] as ToolCall[],
  permissionDenials: [] as PermissionDenial[],
  iterations: 0,
  toolsRan: false,
});

/** Gathers the events of a stream into a {@link Result} at each `result` frame. */
export class TurnReader {
  sessionId: string | undefined;
  readonly #cost = new CostCounter();
  #signs = NO_SIGNS;
  readonly #joiner = new ToolJoiner();
  readonly #answerStart = new AnswerStart();
  #tally = newTally(0);
  #lastMessage: { id: string; model: string } | undefined;
  #cliVersion: string | undefined;

  /** `span` is what the figures of each result cover. */
  constructor(private readonly span: 'turn' | 'run') {}

  get costUsd(): number {
    return roundUsd(this.#cost.totalUsd - this.#tally.fromUsd);
  }

  get toolsRan(): boolean {
    return this.#tally.toolsRan;
  }

  read(event: ClaudeEvent): Result | undefined {
    if (event.type === 'stream_event') return undefined;
    this.#cost.count(event);
    this.#signs = observeSigns(this.#signs, event);
    this.#answerStart.observe(event);
    this.#tally.toolCalls.push(...this.#joiner.join(event));
    this.#tally.toolsRan ||= showsToolUse(event);
    if ('session_id' in event) this.sessionId = event.session_id;

    if (event.type === 'result') return this.#end(event);
    // What background subagents did before a prompt is no part of its turn.
    if (event.type === 'prompt') this.#nextTurn();
    if (event.type === 'system' && event.subtype === 'init') this.#cliVersion = event.claude_code_version;
    if (event.type === 'assistant' && isMainReply(event) && event.message.model !== '<synthetic>') {
      const { id, model } = event.message;
      if (id !== this.#lastMessage?.id) this.#tally.iterations++;
      this.#lastMessage = { id, model };
    }
    return undefined;
  }

  #end(raw: ResultEvent): Result {
    const tally = this.#tally;
    tally.usage = addUsage(tally.usage, usageOf(raw.usage));
    tally.modelUsage = addByModel(tally.modelUsage, this.#cost.lastByModel);
    tally.permissionDenials.push(...(raw.permission_denials ?? []));
    const { usage, modelUsage, toolCalls, permissionDenials, iterations } = tally;
    const { costUsd } = this;
    const report = {
      text: '',
      costUsd,
      usage,
      modelUsage,
      model: this.#lastMessage?.model,
      sessionId: raw.session_id,
      stopReason: raw.stop_reason ?? undefined,
      permissionDenials,
      toolCalls,
      iterations,
      cliVersion: this.#cliVersion,
      raw,
    };
    const error = classifyTurnError(this.#signs, raw, { now: asyncScheduler.now() });
    this.#signs = signsAfterTurn(this.#signs);
    const text = this.#answerStart.text + (raw.result ?? '');
    this.#answerStart.reset();
    this.#nextTurn();
    if (!error) return { ...report, status: 'completed', text, output: raw.structured_output };
    if (error.code === 'aborted') return { ...report, status: 'interrupted' };
    return { ...report, status: 'failed', error: error.with({ costUsd, toolsRan: error.toolsRan || tally.toolsRan }) };
  }

  #nextTurn(): void {
    if (this.span === 'run') return;
    this.#tally = newTally(this.#cost.totalUsd);
    this.#lastMessage = undefined;
  }
}
