import type {
  BackgroundEvent,
  CostEvent,
  ErrorCode,
  PromptEvent,
  ResumedEvent,
  RetryEvent,
  RewoundEvent,
  SuspendedEvent,
  UnknownEvent,
} from '../../index.js';
import { idOf, SESSION_ID } from './ids.js';

/** A turn starts, or with `joined` a prompt joins the running one. */
export const prompt = (
  content: PromptEvent['content'],
  { id, ...fields }: Partial<Omit<PromptEvent, 'type' | 'content'>> = {},
): PromptEvent => ({ type: 'prompt', id: id ?? idOf('prompt', content), content, ...fields });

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

/** The model has answered for now, and the turn waits for its tasks. */
export const background = (): BackgroundEvent => ({ type: 'background' });

/** The turn is stored, and its process ends. */
export const suspended = (): SuspendedEvent => ({ type: 'suspended' });

const promptIdOf = (prompt: PromptEvent | string): string => (typeof prompt === 'string' ? prompt : prompt.id);

/** The suspended turn of a prompt, or of the prompt with this id, goes on. */
export const resumed = (prompt?: PromptEvent | string): ResumedEvent =>
  prompt ? { type: 'resumed', promptId: promptIdOf(prompt) } : { type: 'resumed' };

/** A prompt, or the prompt with this id, is dropped with all that came after it. */
export const rewound = (prompt: PromptEvent | string): RewoundEvent => ({
  type: 'rewound',
  promptId: promptIdOf(prompt),
});

/** Something on the CLI's stdout that could not be read. */
export const unknown = (raw: unknown = 'A line of noise', reason = 'Not JSON'): UnknownEvent => ({
  type: 'unknown',
  raw,
  reason,
});
