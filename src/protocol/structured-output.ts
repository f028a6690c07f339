import { catchError, defer, map, of, type Observable } from 'rxjs';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import type { ResultEvent } from '../events/schemas/result.js';
import type { Options } from '../options/options.js';
import { outputSchemaOf, validate } from '../options/schema.js';

/** The CLI reports a clean success when the model gives no value, so an answer is checked here. */
export function checkOutput$(result: ResultEvent, options: Options): Observable<ResultEvent> {
  const { schema, jsonSchema } = options;
  const isAnswer = !result.is_error && result.terminal_reason === 'completed';
  if (!isAnswer || !(schema ?? jsonSchema)) return of(result);
  const { structured_output: given, ...rest } = result;
  return defer(() => {
    if (given === undefined) throw new Error('the model answered without one');
    const value = outputSchemaOf(options).isWrapped ? (given as { value?: unknown }).value : given;
    return schema ? validate(schema, value) : of(value);
  }).pipe(
    map((structured_output) => ({ ...rest, structured_output })),
    catchError((error: unknown) => {
      const failure = new ClaudeError('schema', `There is no valid structured output: ${messageOf(error)}.`);
      return of({ ...rest, failure: failure.toJSON() });
    }),
  );
}
