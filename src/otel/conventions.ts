// OpenTelemetry's names for generative AI. What they have no name for is under `rxclaude.`.
import { SpanStatusCode, type Attributes, type Span, type Tracer } from '@opentelemetry/api';
import type { AssistantEvent, ContentBlock, Result } from '../index.js';

/** What spans are made with. */
export interface Recorder {
  readonly tracer: Tracer;
  readonly captureContent: boolean;
}

export type ApiUsage = NonNullable<AssistantEvent['message']['usage']>;

export const operation = (name: 'invoke_agent' | 'chat' | 'execute_tool'): Attributes => ({
  'gen_ai.operation.name': name,
  'gen_ai.provider.name': 'anthropic',
});

/** The conventions count cached tokens as input, and the API does not. */
export function tokenAttributes(usage: ApiUsage): Attributes {
  const read = usage.cache_read_input_tokens ?? 0;
  const written = usage.cache_creation_input_tokens ?? 0;
  return {
    'gen_ai.usage.input_tokens': (usage.input_tokens ?? 0) + read + written,
    'gen_ai.usage.cache_read.input_tokens': read,
    'gen_ai.usage.cache_creation.input_tokens': written,
    ...(typeof usage.output_tokens === 'number' && { 'gen_ai.usage.output_tokens': usage.output_tokens }),
  };
}

/** A turn's tokens take in those of its subagents, as its cost does. */
export function resultAttributes({ modelUsage, model, stopReason }: Result): Attributes {
  const models = Object.values(modelUsage);
  const total = (pick: (usage: (typeof models)[number]) => number): number =>
    models.reduce((sum, usage) => sum + pick(usage), 0);
  return {
    ...tokenAttributes({
      input_tokens: total((usage) => usage.inputTokens),
      output_tokens: total((usage) => usage.outputTokens),
      cache_read_input_tokens: total((usage) => usage.cacheReadInputTokens),
      cache_creation_input_tokens: total((usage) => usage.cacheCreationInputTokens),
    }),
    ...(model && { 'gen_ai.response.model': model }),
    ...(stopReason && { 'gen_ai.response.finish_reasons': [stopReason] }),
  };
}

/** An image or a document is named, and its data left out. */
export function partsOf(content: string | readonly ContentBlock[]): object[] {
  if (typeof content === 'string') return [{ type: 'text', content }];
  return content.map((block) => (block.type === 'text' ? { type: 'text', content: block.text } : { type: block.type }));
}

export function markFailed(span: Span, type: string, message?: string): void {
  span.setAttribute('error.type', type);
  span.setStatus({ code: SpanStatusCode.ERROR, ...(message && { message }) });
}
