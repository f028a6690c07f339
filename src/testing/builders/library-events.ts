import type { ErrorCode } from '../../errors/claude-error.js';
import type { CostEvent, PromptEvent, RetryEvent, UnknownEvent } from '../../events/claude-event.js';
import { idOf, SESSION_ID } from './ids.js';

/** A turn starts. */
export const prompt = (content: PromptEvent['content'], { id }: { id?: string } = {}): PromptEvent => ({
  type: 'prompt',
  id: id ?? idOf('prompt', content),
  content,
});

/** Money spent. Two built alike are one charge, which counts once: for several, use {@link costs} or give an `id`. */
export const cost = (usd: number, { id, final = false }: { id?: string; final?: boolean } = {}): CostEvent => ({
  type: 'cost',
  id: id ?? idOf('cost', usd, final),
  sessionId: SESSION_ID,
  deltaUsd: usd,
  final,
});

/**
 * A separate charge for each key, ready to be the values of a marble string.
 *
 * @example
 * cold('-a-b|', build.costs({ a: 0.25, b: 0.25 }));
 */
export const costs = <Key extends string>(amounts: Record<Key, number>): Record<Key, CostEvent> =>
  Object.fromEntries(
    Object.entries<number>(amounts).map(([key, usd]) => [key, cost(usd, { id: idOf('cost', key, usd) })]),
  ) as Record<Key, CostEvent>;

/** The `retry` option tries again after a failure with this code. */
export const retry = (
  code: ErrorCode = 'overloaded',
  { attempt = 1, delayMs = 1000 }: { attempt?: number; delayMs?: number } = {},
): RetryEvent => ({ type: 'retry', attempt, code, delayMs });

/** Something on the CLI's stdout that could not be read. */
export const unknown = (raw: unknown = 'A line of noise', reason = 'Not JSON'): UnknownEvent => ({
  type: 'unknown',
  raw,
  reason,
});
