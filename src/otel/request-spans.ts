import { context, SpanKind, trace, type Span, type Tracer } from '@opentelemetry/api';
import type { AssistantEvent, StreamEvent } from '../index.js';
import { markFailed, operation, tokenAttributes, type ApiUsage } from './conventions.js';
import type { RequestTokens } from './request-tokens.js';

type Message = Pick<AssistantEvent['message'], 'id' | 'model' | 'usage'>;

interface Request {
  readonly span: Span;
  readonly id: string | undefined;
  /** When the last of its reply came. */
  heardAt: number;
  /** Whether the agent has moved on. A tool's result can come while the reply that called it is still streaming. */
  isFollowed: boolean;
}

/**
 * One agent's requests to the model, which come one after another. A span is made once the reply names its model, and
 * is dated back to when the request went out. The CLI streams only the main agent's replies.
 */
export class RequestSpans {
  #open: Request | undefined;
  #sentAt = Date.now();

  constructor(
    private readonly tracer: Tracer,
    private readonly tokens: RequestTokens,
    private readonly parent: Span,
    private model: string | undefined,
  ) {}

  /** The agent has all that its next request needs. */
  onSent(): void {
    this.#sentAt = Date.now();
    if (this.#open) this.#open.isFollowed = true;
  }

  onMessage({ id, model, usage }: Message): void {
    if (this.#open?.id !== id) {
      this.end();
      this.model = model;
      const span = this.#start(id).setAttributes({ 'gen_ai.response.id': id, 'gen_ai.response.model': model });
      // Until the reply is whole, its count of output tokens is a placeholder.
      if (usage) this.tokens.set(span, tokenAttributes({ ...usage, output_tokens: null }));
    }
    this.#hear();
  }

  onStream({ event }: StreamEvent): void {
    if (event.type === 'message_start') this.onMessage(event.message);
    this.#hear();
    if (event.type === 'message_stop') this.end();
    if (event.type !== 'message_delta' || !this.#open) return;
    const { usage, delta } = event;
    if (usage?.output_tokens) this.tokens.set(this.#open.span, { 'gen_ai.usage.output_tokens': usage.output_tokens });
    if (delta.stop_reason) this.#open.span.setAttribute('gen_ai.response.finish_reasons', [delta.stop_reason]);
  }

  /** The CLI does not pass on a subagent's last reply, but it reports that reply's tokens with the subagent's result. */
  onLastUsage(usage: ApiUsage): void {
    this.tokens.set(this.#latest(), tokenAttributes(usage));
    this.end();
  }

  /** `delayMs` is the wait before the CLI tries again. */
  onFailure(type: string, delayMs = 0): void {
    markFailed(this.#latest(), type);
    this.#hear();
    this.end();
    this.#sentAt += delayMs;
  }

  end(): void {
    if (!this.#open) return;
    this.#open.span.end(this.#open.heardAt);
    this.#sentAt = Math.max(this.#sentAt, this.#open.heardAt);
    this.#open = undefined;
  }

  /** The span of the request that was sent last, of whose reply nothing may have come. */
  #latest(): Span {
    if (this.#open?.isFollowed) this.end();
    return this.#open?.span ?? this.#start(undefined);
  }

  #hear(): void {
    if (this.#open) this.#open.heardAt = Date.now();
  }

  #start(id: string | undefined): Span {
    const { model } = this;
    const heardAt = Date.now();
    const span = this.tracer.startSpan(
      model ? `chat ${model}` : 'chat',
      {
        kind: SpanKind.CLIENT,
        startTime: Math.min(this.#sentAt, heardAt),
        attributes: { ...operation('chat'), ...(model && { 'gen_ai.request.model': model }) },
      },
      trace.setSpan(context.active(), this.parent),
    );
    this.#open = { span, id, heardAt, isFollowed: false };
    return span;
  }
}
