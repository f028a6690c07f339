import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { scope, type } from 'arktype';
import fc from 'fast-check';
import { defineTool, type JsonSchema } from 'rxclaude';
import * as v from 'valibot';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { outputSchemaOf } from '../../src/options/schema.js';
import { realClaude } from '../support/client.js';

/** A schema, and a JSON value that it accepts. */
type Sample = readonly [schema: any, value: unknown];

interface Library {
  readonly leaves: readonly Sample[];
  readonly object: (fields: Record<string, any>) => any;
  readonly array: (item: any) => any;
  readonly tuple: (items: any[]) => any;
  readonly union: (a: any, b: any) => any;
  readonly record: (value: any) => any;
  readonly finish?: (schema: any) => any;
}

/* eslint-disable no-useless-escape -- needless escapes are what people write, and what the CLI drops a schema for */
const PATTERNS = [/^a\-\d\_\@$/, /^[\w-.@]+$/, /^a-1_@]?{?$/];
/* eslint-enable no-useless-escape */
const UUID = '6f1e3c1a-8b1d-4c0e-9a55-0d3c2b1a0f9e';
const NOW = '2027-01-01T00:00:00Z';
const TREE = { kids: [{ kids: [] }] };

const zodTree: z.ZodType = z.object({ kids: z.array(z.lazy(() => zodTree)) });
const valibotTree: v.GenericSchema = v.object({ kids: v.array(v.lazy(() => valibotTree)) });

const LIBRARIES: Record<string, Library> = {
  zod: {
    leaves: [
      ...PATTERNS.map((pattern): Sample => [z.string().regex(pattern), 'a-1_@']),
      [z.email(), 'a@example.com'],
      [z.uuid(), UUID],
      [z.iso.datetime(), NOW],
      [z.iso.duration(), 'P1D'],
      [z.emoji(), '🙂'],
      [z.base64(), 'YQ=='],
      [z.coerce.date(), NOW],
      [z.coerce.bigint(), '12'],
      [z.string().startsWith('a-').endsWith('z'), 'a-z'],
      [z.string().meta({ id: 'a/name', example: 'x', deprecated: true, 'x-order': 1 }), 'x'],
      [z.string().transform(Number), '1'],
      [z.int().positive().multipleOf(2).default(2), 4],
      [z.enum(['a', 'b']).nullable().readonly(), null],
      [z.tuple([]), []],
      [z.tuple([z.string()], z.number()), ['a', 1, 2]],
      [z.templateLiteral(['a-', z.number()]), 'a-1'],
      [z.json(), { a: [1] }],
      [z.strictObject({ id: z.unknown(), items: z.boolean(), $ref: z.string() }), { id: 1, items: true, $ref: '#' }],
      [z.discriminatedUnion('k', [z.object({ k: z.literal(1) }), z.object({ k: z.literal(2) })]), { k: 2 }],
      [z.object({ a: z.string() }).and(z.object({ b: z.number() })), { a: '', b: 1 }],
      [zodTree, TREE],
    ],
    object: z.object,
    array: z.array,
    tuple: (items) => z.tuple(items as [any]),
    union: (a, b) => z.union([a, b]),
    record: (value) => z.record(z.string(), value),
  },
  valibot: {
    leaves: [
      ...PATTERNS.map((pattern): Sample => [v.pipe(v.string(), v.regex(pattern)), 'a-1_@']),
      [v.pipe(v.string(), v.trim(), v.email()), 'a@example.com'],
      [
        v.pipe(
          v.string(),
          v.check((text) => text !== ''),
          v.isoTimestamp(),
        ),
        NOW,
      ],
      [v.pipe(v.string(), v.metadata({ title: 'A', examples: ['a'] }), v.transform(Number)), '1'],
      [v.pipe(v.number(), v.integer(), v.minValue(1)), 1],
      [v.nullish(v.picklist(['a', 'b']), 'a'), null],
      [v.strictTuple([v.string(), v.null()]), ['a', null]],
      [v.tupleWithRest([v.string()], v.number()), ['a', 1, 2]],
      [v.variant('k', [v.object({ k: v.literal(1) }), v.object({ k: v.literal(2) })]), { k: 2 }],
      [v.intersect([v.object({ a: v.string() }), v.object({ b: v.number() })]), { a: '', b: 1 }],
      [valibotTree, TREE],
    ],
    object: v.object,
    array: v.array,
    tuple: v.tuple,
    union: (a, b) => v.union([a, b]),
    record: (value) => v.record(v.string(), value),
    finish: toStandardJsonSchema,
  },
  arktype: {
    leaves: [
      ...PATTERNS.map((pattern): Sample => [type(pattern), 'a-1_@']),
      [type('string.email'), 'a@example.com'],
      [type('string.uuid'), UUID],
      [type('string.date.iso'), NOW],
      [type('string.semver'), '1.2.3'],
      [type('string.numeric.parse'), '1'],
      [type('0 < number.integer <= 5').narrow(() => true), 5],
      [type("'a' | 'b' | null").describe('a choice'), null],
      [type(['string', 'number?']), ['a']],
      [type(['string', '...', 'number[]']), ['a', 1, 2]],
      [type({ '[/^a/]': 'number', ab: 'number', 'c?': 'boolean' }), { ab: 1, ac: 2 }],
      [scope({ tree: { kids: 'tree[]' } }).export().tree, TREE],
    ],
    object: (fields) => type.raw(fields),
    array: (item) => item.array(),
    tuple: (items) => type.raw(items),
    // ArkType refuses a union in which it cannot tell which side's transform applies.
    union: (a) => a.or('false'),
    record: (value) => type.raw({ '[string]': value }),
  },
};

function samplesOf({ leaves, object, array, tuple, union, record }: Library): Sample[] {
  const name = fc.constantFrom('id', 'type', 'items', 'größe', 'a b', 'a/b~');
  const { sample } = fc.letrec<{ sample: Sample }>((tie) => ({
    sample: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(...leaves),
      fc.tuple(name, tie('sample')).map(([key, [s, value]]): Sample => [object({ [key]: s }), { [key]: value }]),
      tie('sample').map(([schema, value]): Sample => [array(schema), [value]]),
      tie('sample').map(([schema, value]): Sample => [record(schema), { any: value }]),
      fc.tuple(tie('sample'), tie('sample')).map(([a, b]): Sample => [tuple([a[0], b[0]]), [a[1], b[1]]]),
      fc.tuple(tie('sample'), tie('sample')).map(([a, b]): Sample => [union(a[0], b[0]), a[1]]),
    ),
  }));
  return [...leaves, ...fc.sample(sample, { seed: Number(process.env.SEED ?? 1), numRuns: 40 })];
}

const output = (input: unknown) => ({ tools: [{ name: 'StructuredOutput', input: input as object }] });
const tool = (name: string, input: any, jsonSchema?: JsonSchema) =>
  defineTool({ name, description: 'Takes a sample', input, run: () => 'Taken.', ...(jsonSchema && { jsonSchema }) });

test.for(Object.entries(LIBRARIES))('what %s writes works as output and as tool input', async ([, library]) => {
  const { object, finish = (schema) => schema } = library;
  const samples = samplesOf(library);
  const fields = (side: 0 | 1) => Object.fromEntries(samples.map((sample, index) => [`f${index}`, sample[side]]));
  const hostTools = samples.map(([schema], index) => tool(`t${index}`, finish(object({ f: schema }))));
  const schema = finish(object(fields(0)));
  const whole = tool('whole', schema);
  const { claude, model } = await realClaude([
    { tools: [{ name: whole.toolName, input: fields(1) }] },
    output(fields(1)),
  ]);

  const answer = await claude.ask('Give', { schema, hostTools: [...hostTools, whole], tools: [] });

  expect(model.requests[0]?.tools).toHaveLength(hostTools.length + 2);
  expect(answer.toolCalls[0]).toMatchObject({ output: 'Taken.' });
  expect(answer.output).toEqual(schema['~standard'].validate(fields(1)).value);
  // The API reads every tool's schema as draft 2020-12, which has no list under "items".
  expect(JSON.stringify(model.requests[0]?.body.tools)).not.toContain('"items":[');
});

test('a root that is recursive, a union, or has names that the API refuses works too', async () => {
  const tree = scope({ tree: { kids: 'tree[]' } }).export().tree;
  const either = z.discriminatedUnion('k', [z.object({ k: z.literal(1) }), z.object({ k: z.literal(2) })]);
  const list: z.ZodType = z.object({ größe: z.array(z.lazy(() => list)) });
  const value = { größe: [{ größe: [] }] };
  const hostTools = [tool('tree', tree), tool('either', either)];
  const calls = [TREE, { k: 2 }].map((input, index) => ({ name: hostTools[index]!.toolName, input }));
  const { claude } = await realClaude([{ tools: calls }, output({ value })]);

  const answer = await claude.ask('Give', { schema: list, hostTools });

  expect(answer.toolCalls.slice(0, 2)).toMatchObject([{ output: 'Taken.' }, { output: 'Taken.' }]);
  expect(answer.output).toEqual(value);
});

test('a jsonSchema of a newer draft, with keywords of its own, is kept and still checks the value', async () => {
  const jsonSchema = {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    $id: 'https://example.com/order',
    type: 'object',
    properties: {
      pair: { type: 'array', prefixItems: [{ $anchor: 'code', pattern: '^a\\-b$' }, { type: 'number' }], items: false },
      byPointer: { $ref: '#/properties/pair/prefixItems/1' },
      byAnchor: { $ref: '#code' },
      byId: { $ref: 'https://example.com/order' },
      odd: { nullable: true, example: 1, 'x-order': 1, discriminator: {}, then: {}, enum: [1, 1], id: 'odd' },
    },
    dependentRequired: { pair: ['byPointer'] },
  };
  const value = { pair: ['a-b', 1], byPointer: 2, byAnchor: 'a-b', byId: {} };
  const wrong = [{ pair: [1, 'a-b'] }, { byAnchor: 'ab' }, { byId: { pair: ['a-b', 1] } }];
  const { claude, model } = await realClaude([...wrong.map((part) => output({ ...value, ...part })), output(value)]);

  const answer = await claude.ask('Give', { jsonSchema, hostTools: [tool('same', z.any(), jsonSchema)] });

  expect(answer.output).toEqual(value);
  expect(model.requests).toHaveLength(4);
});

test.for([
  [{ type: 'int' }, /at #\/properties\/n, "type" must be "object" or/],
  [{ exclusiveMinimum: true }, /"exclusiveMinimum" must be a number/],
  [{ required: true }, /"required" must be a list/],
  [{ enum: [] }, /"enum" must be a list of one or more/],
  [{ $ref: '#/definitions/gone' }, /#\/definitions\/gone points to no schema/],
  [{ pattern: '(' }, /"pattern" must be a regular expression/],
  [{ unevaluatedProperties: false }, /"unevaluatedProperties" is not in draft 7/],
] as const)('the jsonSchema %j is refused before any request', async ([n, message]) => {
  const { claude, model } = await realClaude([]);

  await expect(claude.ask('Give', { jsonSchema: { type: 'object', properties: { n } } })).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringMatching(message),
  });

  expect(model.requests).toEqual([]);
});

test('a schema that no JSON can satisfy, or that the CLI would drop a tool for, is refused by name', () => {
  expect(() => outputSchemaOf({ schema: z.object({ at: z.date() }) })).toThrow(/Date cannot be represented/);
  expect(() => outputSchemaOf({ schema: toStandardJsonSchema(v.date()) })).toThrow(/"date" schema/);
  expect(() => outputSchemaOf({ schema: v.string() })).toThrow(/toStandardJsonSchema/);
  expect(() => tool('find', z.object({ $filter: z.string() }))).toThrow(/"find" has the field "\$filter"/);
  expect(() => tool('find', z.union([z.object({}), z.string()]))).toThrow(/must be an object/);
});

test('a value that fails a refinement goes back to the model, and the accepted one is validated once', async () => {
  const seen: number[] = [];
  const even = z.number().refine((n) => seen.push(n) && n % 2 === 0, 'must be even');
  const { claude, model } = await realClaude([output({ n: 3 }), output({ n: 4 })]);

  const answer = await claude.ask('Give', { schema: z.object({ n: even.transform((n) => n * 10) }), sealed: true });

  expect(model.requests[1]?.toolResults).toMatchObject([{ text: expect.stringContaining('n: must be even') }]);
  expect([answer.output, answer.permissionDenials, answer.costUsd, seen]).toEqual([{ n: 40 }, [], 0.006, [3, 4]]);
});

test('an output that a hook has changed is validated as it is then', async () => {
  const change = () => ({ hookSpecificOutput: { updatedInput: { n: 3 } } });
  const { claude } = await realClaude([output({ n: 4 })], { hooks: { PreToolUse: [{ hooks: [change] }] } });
  const schema = z.object({ n: z.number().refine((n) => n % 2 === 0, 'must be even') });

  await expect(claude.ask('Give', { schema })).rejects.toMatchObject({ code: 'schema' });
});
