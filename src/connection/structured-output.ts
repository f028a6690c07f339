import { isDeepStrictEqual } from 'node:util';
import { catchError, defer, map, of, type Observable } from 'rxjs';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import type { ResultEvent } from '../events/schemas/result.js';
import type { HookInput, HookOutput, Hooks } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import { outputSchemaOf, validate } from '../options/schema.js';
import { runHostCode } from './host-code.js';
import { STRUCTURED_OUTPUT } from '../options/structured-output-tool.js';

/** Checks the model's structured output against the caller's `schema`. */
export interface StructuredOutput {
  /** To lay beside the caller's. They send a value that fails back to the model, which has the CLI's further tries. */
  readonly hooks: Hooks;
  /** Gives a turn's last result with the validated output, or with a `failure`. */
  checkOutput$(result: ResultEvent): Observable<ResultEvent>;
}

const refusal = (error: unknown): HookOutput => ({
  hookSpecificOutput: {
    permissionDecision: 'deny',
    permissionDecisionReason: `The value does not fit the schema: ${messageOf(error)}`,
  },
});

/** The CLI lists a value that was sent back among the calls that lacked permission. */
function withoutRefusals(result: ResultEvent): ResultEvent {
  const permission_denials = result.permission_denials?.filter(({ tool_name }) => tool_name !== STRUCTURED_OUTPUT);
  return permission_denials ? { ...result, permission_denials } : result;
}

export function createStructuredOutput(shape: Pick<Options, 'schema' | 'jsonSchema'>): StructuredOutput {
  const { schema, jsonSchema } = shape;
  if (!(schema ?? jsonSchema)) return { hooks: {}, checkOutput$: (result) => of(result) };
  const { isWrapped } = outputSchemaOf(shape);
  /** The last value that the hook let through, so that a validator with effects runs once for it. */
  let accepted: { readonly given: unknown; readonly output: unknown } | undefined;

  function outputOf$(given: unknown): Observable<unknown> {
    const value = isWrapped ? (given as { value?: unknown }).value : given;
    // A validator may change its argument, which must stay as it came to be known again.
    return schema ? runHostCode(() => validate(schema, structuredClone(value))) : of(value);
  }

  function onCall({ tool_input: given, agent_id }: HookInput<'PreToolUse'>): Observable<HookOutput> {
    // A subagent's output has a schema of its own, and the CLI itself says best that the wrapper is missing.
    if (agent_id || (isWrapped && !('value' in given))) return of({});
    return outputOf$(given).pipe(
      map((output) => {
        accepted = { given, output };
        return {};
      }),
      catchError((error: unknown) => of(refusal(error))),
    );
  }

  /** The CLI reports a clean success when the model gives no value, and another hook may have changed the value. */
  function finalOutput$(given: unknown): Observable<unknown> {
    const known = accepted;
    accepted = undefined;
    if (given === undefined) throw new Error('the model answered without one');
    return known && isDeepStrictEqual(known.given, given) ? of(known.output) : outputOf$(given);
  }

  return {
    hooks: schema ? { PreToolUse: [{ matcher: STRUCTURED_OUTPUT, hooks: [onCall] }] } : {},
    checkOutput$(given) {
      const result = withoutRefusals(given);
      // A skill that runs in a subagent ends as a local command does, but its text is the model's answer.
      const isAnswer = result.terminal_reason === 'completed' || result.local_command === 'custom';
      if (result.is_error || !isAnswer) return of(result);
      const { structured_output: value, ...rest } = result;
      return defer(() => finalOutput$(value)).pipe(
        map((structured_output) => ({ ...rest, structured_output })),
        catchError((error: unknown) => {
          const failure = new ClaudeError('schema', `There is no valid structured output: ${messageOf(error)}.`);
          return of({ ...rest, failure: failure.toJSON() });
        }),
      );
    },
  };
}
