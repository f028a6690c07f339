import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { map, type Observable } from 'rxjs';
import { invalidOptions, messageOf } from '../errors/claude-error.js';
import { answerOf } from '../events/awaitable.js';
import { isRecord } from './checks.js';
import { rewriteSchema, type SchemaNode } from './rewrite-schema.js';
import { toOutputDialect, toToolDialect } from './schema-dialects.js';

/** A JSON Schema, in draft 7 or later. */
export type JsonSchema = Readonly<Record<string, unknown>>;

/** A validator and the JSON Schema that the model is shown. Either can be missing. */
interface Shape {
  readonly schema?: StandardSchemaV1 | undefined;
  readonly jsonSchema?: JsonSchema | undefined;
}

const COMBINATORS = ['anyOf', 'oneOf', 'allOf'];

interface ZodNode {
  readonly zodSchema: { readonly def?: { readonly type: string; readonly coerce?: boolean } };
}

const COERCED: Readonly<Record<string, JsonSchema>> = {
  date: { type: 'string', format: 'date-time' },
  bigint: { type: 'string', pattern: '^-?\\d+$' },
};

/** Left to themselves, these libraries write no schema for a step such as `trim` or `coerce`, though JSON can feed it. */
const LIBRARY_OPTIONS: Readonly<Record<string, Record<string, unknown>>> = {
  zod: { unrepresentable: ({ zodSchema: { def } }: ZodNode) => (def?.coerce && COERCED[def.type]) || 'throw' },
  valibot: {
    overrideAction: ({ errors, jsonSchema }: { errors?: unknown; jsonSchema: unknown }) => errors && jsonSchema,
  },
};

function convert(name: string, schema: StandardSchemaV1 | undefined): JsonSchema {
  const { vendor = '', jsonSchema: converter } = (schema as StandardJSONSchemaV1 | undefined)?.['~standard'] ?? {};
  try {
    if (converter) return converter.input({ target: 'draft-07', libraryOptions: LIBRARY_OPTIONS[vendor] });
  } catch (error) {
    throw invalidOptions(
      `${name} cannot be written as JSON Schema (${messageOf(error)}). Give "jsonSchema" beside it.`,
    );
  }
  const advice =
    vendor === 'valibot'
      ? 'Wrap it in toStandardJsonSchema() of @valibot/to-json-schema.'
      : 'Give "jsonSchema" beside it.';
  throw invalidOptions(`${name} comes from a library that writes no JSON Schema. ${advice}`);
}

/** A named or recursive schema comes as a bare reference to its definition, which hides that it is an object. */
function withPlainRoot(json: JsonSchema): JsonSchema {
  const { $ref, ...rest } = json;
  const [, section = '', name = ''] = /^#\/(definitions|\$defs)\/([^/]+)$/.exec(String($ref)) ?? [];
  const target = (json[section] as SchemaNode | undefined)?.[name];
  return isRecord(target) && !json.properties ? { ...target, ...rest } : json;
}

function rewritten(name: string, shape: Shape, rewrite: (json: JsonSchema) => JsonSchema): JsonSchema {
  const json = shape.jsonSchema ?? convert(name, shape.schema);
  try {
    return rewrite(withPlainRoot(json));
  } catch (error) {
    throw invalidOptions(`${name} is one that Claude Code would ignore: ${messageOf(error)}.`);
  }
}

const branchesOf = (json: JsonSchema): SchemaNode[] => COMBINATORS.flatMap((key) => (json[key] ?? []) as SchemaNode[]);

const isObject = (json: JsonSchema): boolean =>
  json.type ? json.type === 'object' : !!json.$ref || (branchesOf(json).length > 0 && branchesOf(json).every(isObject));

/** The API takes only these names at the top of a tool's input. */
const unfitNameIn = (json: JsonSchema): string | undefined =>
  [json, ...branchesOf(json)]
    .flatMap(({ properties }) => Object.keys(properties ?? {}))
    .find((name) => !/^[\w.-]{1,64}$/.test(name));

/** The input of a host tool, as the CLI must be given it. */
export function inputSchemaOf(name: string, shape: Shape): JsonSchema {
  const json = rewritten(name, shape, (given) => rewriteSchema(given, toToolDialect));
  if (!isObject(json)) throw invalidOptions(`${name} must be an object.`);
  const unfit = unfitNameIn(json);
  if (unfit === undefined) return { ...json, type: 'object' };
  throw invalidOptions(
    `${name} has the field "${unfit}". At the top, a name must be 1 to 64 ASCII letters, digits, "_", "." or "-".`,
  );
}

/** The output's schema alone, for a process that lacks the validator. */
export const toJsonSchema = (shape: Shape): JsonSchema =>
  rewritten(`The "${shape.jsonSchema ? 'jsonSchema' : 'schema'}" option`, shape, (given) =>
    rewriteSchema(given, toOutputDialect(!!shape.schema)),
  );

/** The schema becomes a tool's input, so a root that cannot be one is wrapped as `{ value }`. */
export function outputSchemaOf(shape: Shape): { json: JsonSchema; isWrapped: boolean } {
  const json = toJsonSchema(shape);
  const canBeInput = json.type === 'object' && branchesOf(json).length === 0 && unfitNameIn(json) === undefined;
  if (canBeInput) return { json, isWrapped: false };
  const wrap = (value: SchemaNode): SchemaNode => ({ type: 'object', properties: { value }, required: ['value'] });
  return { json: rewriteSchema(json, toOutputDialect(false), wrap), isWrapped: true };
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
