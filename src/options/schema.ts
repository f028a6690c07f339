import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { map, type Observable } from 'rxjs';
import { invalidOptions, messageOf } from '../errors/claude-error.js';
import { answerOf } from '../events/awaitable.js';

/** A JSON Schema, in draft 7. */
export type JsonSchema = Readonly<Record<string, unknown>>;

/** A validator and the JSON Schema that the model is shown. Either can be missing. */
interface Shape {
  readonly schema?: StandardSchemaV1 | undefined;
  readonly jsonSchema?: JsonSchema | undefined;
}

function convert(name: string, schema: StandardSchemaV1 | undefined): JsonSchema {
  const converter = (schema as StandardJSONSchemaV1 | undefined)?.['~standard'].jsonSchema;
  try {
    if (converter) return converter.input({ target: 'draft-07' });
  } catch (error) {
    throw invalidOptions(
      `${name} cannot be written as JSON Schema (${messageOf(error)}). Give "jsonSchema" beside it.`,
    );
  }
  throw invalidOptions(`${name} comes from a library that writes no JSON Schema. Give "jsonSchema" beside it.`);
}

/** Without `$schema`, since the CLI silently ignores a schema that names a newer draft. */
export function toJsonSchema(name: string, { schema, jsonSchema }: Shape): JsonSchema {
  return Object.fromEntries(Object.entries(jsonSchema ?? convert(name, schema)).filter(([key]) => key !== '$schema'));
}

/** The schema becomes a tool's input, which must be an object, so any other root is wrapped as `{ value }`. */
export function outputSchemaOf(shape: Shape): { json: JsonSchema; isWrapped: boolean } {
  const json = toJsonSchema('The "schema" option', shape);
  if (json.type === 'object') return { json, isWrapped: false };
  const value: unknown = JSON.parse(JSON.stringify(json), (key, field: unknown) =>
    key === '$ref' && typeof field === 'string' ? field.replace(/^#/, '#/properties/value') : field,
  );
  return { json: { type: 'object', properties: { value }, required: ['value'] }, isWrapped: true };
}

const describeIssue = ({ path = [], message }: StandardSchemaV1.Issue): string =>
  [path.map((step) => String(typeof step === 'object' ? step.key : step)).join('.'), message]
    .filter(Boolean)
    .join(': ');

/** Emits the validated value, or errors with what is wrong with it. */
export const validate = <Output>(schema: StandardSchemaV1<unknown, Output>, value: unknown): Observable<Output> =>
  answerOf(() => schema['~standard'].validate(value)).pipe(
    map((outcome) => {
      if (outcome.issues) throw new Error(outcome.issues.slice(0, 10).map(describeIssue).join('; '));
      return outcome.value;
    }),
  );
