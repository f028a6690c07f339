import { defer, of, type Observable } from 'rxjs';
import type { Parsed } from './parse.js';

export type Parser = (line: string) => Parsed;

let loaded: Parser | undefined;

export function provideParser(parser: Parser): void {
  loaded = parser;
}

/**
 * The line parser. zod is slow to import, so it loads while the first CLI process is starting.
 * Once anything has imported it, as `rxclaude/testing` does, this is synchronous and works in virtual time.
 */
export const parser$: Observable<Parser> = defer(() =>
  loaded ? of(loaded) : import('./parse.js').then(({ parseLine }) => parseLine),
);
