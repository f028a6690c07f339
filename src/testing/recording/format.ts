import type { ClaudeErrorData, ClaudeEvent } from '../../index.js';

/** The first line of a recording. Every later release must still read each version that has been written. */
export const HEADER = { rxclaude: 'recording', version: 1 } as const;

/** Each later line. `at` is in milliseconds since the subscription. */
export interface Entry {
  readonly at: number;
  readonly event?: ClaudeEvent;
  readonly error?: ClaudeErrorData;
  readonly end?: 'completed' | 'unsubscribed';
}
