import { defer, of, type Observable } from 'rxjs';
import { loaded, type Parser } from './loaded-parser.js';

/**
 * The line parser. zod is slow to import, so it loads while the first CLI process is starting.
 * Once anything has imported it, as `rxclaude/testing` does, this is synchronous and works in virtual time.
 */
export const parser$: Observable<Parser> = defer(() =>
  loaded.parser ? of(loaded.parser) : import('./parse.js').then(({ parseLine }) => parseLine),
);
