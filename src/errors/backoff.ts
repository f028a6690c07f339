import { invalidOptions, type ClaudeError } from './claude-error.js';

/** How often to try again, and how long to wait. */
export interface BackoffOptions {
  /** Retries after the first attempt. Default 3. */
  readonly count?: number;
  /** The first wait. Default 1,000. */
  readonly initialMs?: number;
  /** The longest wait that backing off reaches. Default 30,000. */
  readonly maxMs?: number;
  /** What each wait is multiplied by; 1 keeps it fixed. Default 2. */
  readonly factor?: number;
  /** The share of each wait that is taken off at random, from 0 (exact) to 1. Default 0.25. */
  readonly jitter?: number;
  /** An error whose `retryAfterMs` is longer than this is not waited for. Default 600,000. */
  readonly maxRetryAfterMs?: number;
}

/** The longest delay that a JavaScript timer takes. A longer one fires at once. */
export const MAX_TIMER_MS = 2_147_483_647;

export const DEFAULT_MAX_RETRY_AFTER_MS = 600_000;

const RANGES = {
  count: [0, Infinity],
  initialMs: [0, MAX_TIMER_MS],
  maxMs: [0, MAX_TIMER_MS],
  factor: [1, Number.MAX_VALUE],
  jitter: [0, 1],
  maxRetryAfterMs: [0, MAX_TIMER_MS],
} satisfies Record<keyof BackoffOptions, [number, number]>;

/** The wait before retry number `attempt` (from 1), or nothing if the error is not to be retried. */
export type Backoff = (error: ClaudeError, attempt: number) => number | undefined;

export function createBackoff(options: BackoffOptions, random = Math.random): Backoff {
  for (const [key, value] of Object.entries(options) as [keyof BackoffOptions, unknown][]) {
    if (!Object.hasOwn(RANGES, key)) throw invalidOptions(`Unknown retry option "${key}".`);
    const [least, most] = RANGES[key];
    if (value === undefined || (typeof value === 'number' && value >= least && value <= most)) continue;
    throw invalidOptions(`The retry option "${key}" must be a number from ${least} to ${most}.`);
  }
  const { count = 3, initialMs = 1000, maxMs = 30_000, factor = 2, jitter = 0.25 } = options;
  const { maxRetryAfterMs = DEFAULT_MAX_RETRY_AFTER_MS } = options;
  return ({ retryable, retryAfterMs = 0 }, attempt) => {
    if (!retryable || attempt > count || retryAfterMs > maxRetryAfterMs) return undefined;
    const waitMs = initialMs && Math.min(initialMs * factor ** (attempt - 1), maxMs);
    return Math.max(Math.round(waitMs * (1 - jitter * random())), retryAfterMs);
  };
}
