import { catchError, defer, map, of, race, type Observable } from 'rxjs';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import type { ResultEvent } from '../events/schemas/result.js';
import type { Options } from '../options/options.js';
import { outputSchemaOf, validate } from '../options/schema.js';
import { runHostCode } from './host-code.js';

/** The CLI reports a clean success when the model gives no value, so an answer is checked here. */
export function checkOutput$(
  result: ResultEvent,
  options: Options,
  stop$: Observable<unknown>,
): Observable<ResultEvent> {
  const { schema, jsonSchema } = options;
  const isAnswer = !result.is_error && result.terminal_reason === 'completed';
  if (!isAnswer || !(schema ?? jsonSchema)) return of(result);
  const { structured_output: given, ...rest } = result;
  const value$ = defer(() => {
    if (given === undefined) throw new Error('the model answered without one');
    const value = outputSchemaOf(options).isWrapped ? (given as { value?: unknown }).value : given;
    return schema ? runHostCode(() => validate(schema, value)) : of(value);
  });
  const stopped$ = stop$.pipe(
    map(() => {
      throw new Error('the run was stopped while it was being checked');
    }),
  );
  return race(value$, stopped$).pipe(
    map((structured_output) => ({ ...rest, structured_output })),
    catchError((error: unknown) => {
      const failure = new ClaudeError('schema', `There is no valid structured output: ${messageOf(error)}.`);
      return of({ ...rest, failure: failure.toJSON() });
    }),
  );
}
