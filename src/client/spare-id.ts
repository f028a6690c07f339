import type { QueryOptions } from '../options/options.js';
import type { Claude } from './claude.js';

/** Registered, since a program can have loaded both the ES modules and the CommonJS build. */
export const SPARE_ID = Symbol.for('rxclaude.spareId');

export interface WithSpares {
  [SPARE_ID](options: QueryOptions): string | undefined;
}

/**
 * For code that must know a query's id before it starts: the `sessionId` with which these options get a warm process,
 * if there is one. A process cannot be given another id once it runs.
 */
export const spareIdOf = (claude: Claude, options: QueryOptions): string | undefined =>
  (claude as Partial<WithSpares>)[SPARE_ID]?.(options);
