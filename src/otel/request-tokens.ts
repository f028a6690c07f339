import type { Attributes, Span } from '@opentelemetry/api';

/** The tokens on the request spans of one turn, kept since a span's attributes cannot be read. */
export class RequestTokens {
  readonly #bySpan = new Map<Span, Attributes>();

  set(span: Span, tokens: Attributes): void {
    span.setAttributes(tokens);
    this.#bySpan.set(span, { ...this.#bySpan.get(span), ...tokens });
  }

  get total(): Attributes {
    const total: Record<string, number> = {};
    for (const tokens of this.#bySpan.values()) {
      for (const [name, count] of Object.entries(tokens)) total[name] = (total[name] ?? 0) + Number(count);
    }
    return total;
  }
}
