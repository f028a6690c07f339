import { invalidOptions } from '../errors/claude-error.js';

/** The bound on the memory of {@link shareRun} and {@link iterate}. */
export interface BufferOptions {
  /** How many values may be held at once. Default 100,000. */
  readonly maxBuffered?: number;
}

export function bufferLimit({ maxBuffered = 100_000, ...others }: BufferOptions): number {
  for (const key of Object.keys(others)) throw invalidOptions(`Unknown option "${key}".`);
  if (typeof maxBuffered === 'number' && maxBuffered >= 1) return maxBuffered;
  throw invalidOptions('"maxBuffered" must be a number, 1 or more.');
}
