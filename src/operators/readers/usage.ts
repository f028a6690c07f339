import { roundUsd } from '../../budget/usd.js';
import type { Usage } from '../../events/result.js';
import type { AssistantEvent } from '../../events/schemas/messages.js';
import type { ModelUsage, ResultEvent } from '../../events/schemas/result.js';

type Reply = Partial<Pick<AssistantEvent['message'], 'id' | 'usage'>>;

export type ByModel = Readonly<Record<string, ModelUsage>>;

export const usageOf = (usage: ResultEvent['usage']): Usage => ({
  inputTokens: usage?.input_tokens ?? 0,
  outputTokens: usage?.output_tokens ?? 0,
  cacheReadInputTokens: usage?.cache_read_input_tokens ?? 0,
  cacheCreationInputTokens: usage?.cache_creation_input_tokens ?? 0,
});

export const addUsage = (a: Usage, b: Usage, sign = 1): Usage => ({
  inputTokens: a.inputTokens + sign * b.inputTokens,
  outputTokens: a.outputTokens + sign * b.outputTokens,
  cacheReadInputTokens: a.cacheReadInputTokens + sign * b.cacheReadInputTokens,
  cacheCreationInputTokens: a.cacheCreationInputTokens + sign * b.cacheCreationInputTokens,
});

/** Adds up the tokens of replies. Each block of a reply repeats its usage, and the last has the final figures. */
export class ReplyTokens {
  /** How many replies there were. */
  count = 0;
  #earlier = usageOf(undefined);
  #latest: Reply | undefined;

  get total(): Usage {
    return addUsage(this.#earlier, usageOf(this.#latest?.usage));
  }

  add(reply: Reply): void {
    if (reply.id !== this.#latest?.id) {
      this.#earlier = this.total;
      this.count++;
    }
    this.#latest = reply;
  }
}

const UNUSED: ModelUsage = { ...usageOf(undefined), costUSD: 0 };

/** Adds model by model, or with a `sign` of -1 subtracts. A model that is left with nothing is dropped. */
export function addByModel(a: ByModel, b: ByModel, sign = 1): ByModel {
  const sums = Object.keys({ ...a, ...b }).map((model) => {
    const x = a[model] ?? UNUSED;
    const y = b[model] ?? UNUSED;
    return [model, { ...addUsage(x, y, sign), costUSD: roundUsd(x.costUSD + sign * y.costUSD) }] as const;
  });
  return Object.fromEntries(sums.filter(([, usage]) => Object.values(usage).some((count) => count > 0)));
}
