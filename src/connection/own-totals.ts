// A process counts from its start. These take off what its earlier runs had counted.
import { roundUsd } from '../budget/usd.js';
import type { ResultEvent } from '../events/schemas/result.js';

const RUNNING_TOTALS = /^(total_cost_usd|duration_api_ms|safety_stops)$/;

/** Whether a number in a model's usage adds up. The others are its limits. */
export const isCount = (key: string): boolean => key !== 'contextWindow' && key !== 'maxOutputTokens';

export const less = (total: number, earlier: number): number => Math.max(roundUsd(total - earlier), 0);

function since<Counts extends object>(now: Counts, before: object, addsUp: (key: string) => boolean): Counts {
  const entries = Object.entries(now).map(([key, value]: [string, unknown]) => {
    const earlier = (before as Record<string, unknown>)[key];
    const isBoth = typeof value === 'number' && typeof earlier === 'number';
    return [key, isBoth && addsUp(key) ? less(value, earlier) : value];
  });
  return Object.fromEntries(entries) as Counts;
}

/** `earlier` is the last result of the run before, as the CLI wrote it. */
export function ownResult(result: ResultEvent, earlier: ResultEvent): ResultEvent {
  const usages = Object.entries(result.modelUsage ?? {})
    .map(([model, usage]) => {
      const own = since(usage, earlier.modelUsage?.[model] ?? {}, isCount);
      return [model, own] as const;
    })
    .filter(([, usage]) => usage.costUSD + usage.inputTokens + usage.outputTokens > 0);
  const { result_index: lastIndex } = earlier as { result_index?: number };
  const before = { ...earlier, result_index: (lastIndex ?? 0) + 1 };
  return {
    ...since(result, before, (key) => key === 'result_index' || RUNNING_TOTALS.test(key)),
    ...(result.modelUsage && { modelUsage: Object.fromEntries(usages) }),
  };
}

/** For the reply to `get_session_cost`. It rounds down, so that no more is booked than is certain. */
export const ownCostText = (text: string, earlierUsd: number): string =>
  text.replace(/(?<=\$)\d+\.(\d+)/, (figure, { length }: string) =>
    (Math.floor(roundUsd(less(Number(figure), earlierUsd) * 10 ** length)) / 10 ** length).toFixed(length),
  );
