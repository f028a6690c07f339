import { SpanKind, type Context, type Span } from '@opentelemetry/api';
import type { ClaudeError, ClaudeEvent, Result } from '../index.js';
import type { Approvals } from './approvals.js';
import { markFailed, operation, partsOf, resultAttributes, type Recorder } from './conventions.js';
import { StepSpans } from './step-spans.js';

const AGENT = 'claude-code';

/** How a turn ended: as its result says, or put down to be resumed. */
type Status = Result['status'] | 'suspended';

/** The span of one turn. */
export class TurnSpan {
  readonly span: Span;
  readonly steps: StepSpans;
  readonly #prompts: object[] = [];
  #costUsd = 0;
  /** Whether a result has given the tokens of this span alone. */
  #hasTokens = false;
  /** A turn that ends with no word is one whose subscriber has left. */
  #status: Status = 'interrupted';

  constructor(
    private readonly recorder: Recorder,
    approvals: Approvals,
    parent: Context,
    model: string | undefined,
  ) {
    const attributes = { ...operation('invoke_agent'), 'gen_ai.agent.name': AGENT, 'gen_ai.request.model': model };
    this.span = recorder.tracer.startSpan(`invoke_agent ${AGENT}`, { kind: SpanKind.CLIENT, attributes }, parent);
    this.steps = new StepSpans(recorder, approvals, this.span, model);
  }

  observe(event: ClaudeEvent): void {
    const { span } = this;
    this.steps.observe(event);
    if (event.type === 'cost') {
      this.#costUsd += event.deltaUsd;
    } else if (event.type === 'system' && event.subtype === 'init') {
      span.setAttributes({ 'gen_ai.conversation.id': event.session_id, 'rxclaude.run.id': event.runId });
    } else if (event.type === 'retry') {
      span.addEvent('rxclaude.retry', { 'error.type': event.code, 'rxclaude.retry.attempt': event.attempt });
    } else if (event.type === 'suspended') {
      this.#status = 'suspended';
    } else if (event.type === 'prompt' && this.recorder.captureContent) {
      this.#prompts.push({ role: 'user', parts: partsOf(event.content) });
      span.setAttribute('gen_ai.input.messages', JSON.stringify(this.#prompts));
    }
  }

  onResult(result: Result, isPartlyCounted: boolean): void {
    this.#status = result.status;
    this.span.setAttributes(resultAttributes(result));
    this.#hasTokens = !isPartlyCounted && Object.keys(result.modelUsage).length > 0;
    if (result.error) this.onError(result.error);
    if (!this.recorder.captureContent || result.status !== 'completed') return;
    const text = result.output === undefined ? result.text : JSON.stringify(result.output);
    const answer = { role: 'assistant', parts: partsOf(text), finish_reason: result.stopReason };
    this.span.setAttribute('gen_ai.output.messages', JSON.stringify([answer]));
  }

  /** A stop and a suspension are no failures. */
  onError({ code, message }: ClaudeError): void {
    if (code === 'aborted') return;
    this.#status = code === 'suspended' ? 'suspended' : 'failed';
    // A message can quote the model, a hook or the CLI's stderr.
    if (code !== 'suspended') markFailed(this.span, code, this.recorder.captureContent ? message : undefined);
  }

  end(): void {
    this.steps.end();
    if (!this.#hasTokens) this.span.setAttributes(this.steps.tokens.total);
    // Adding fractions leaves noise in the last digits.
    this.span.setAttributes({
      'rxclaude.status': this.#status,
      'rxclaude.cost_usd': Number(this.#costUsd.toFixed(10)),
    });
    this.span.end();
  }
}
