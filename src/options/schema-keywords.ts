import * as is from './checks.js';

const subschema = is.either(is.object, is.boolean);
const number = is.check('a number', Number.isFinite);
const anything = is.check('any value', () => true);
const typeName = is.oneOf('object', 'array', 'string', 'number', 'integer', 'boolean', 'null');

const someOf = (item: is.Check): is.Check =>
  is.check(
    `a list of one or more, each ${item.expected}`,
    (value) => is.listOf(item).accepts(value) && (value as unknown[]).length > 0,
  );

/** What a keyword's value must be, and where it holds further schemas. */
interface Keyword {
  readonly check: is.Check;
  readonly holds?: 'schemas' | 'named schemas';
}

const each = (names: string, keyword: Keyword): [string, Keyword][] => names.split(' ').map((name) => [name, keyword]);

/** The keywords of JSON Schema that the CLI knows, in either of its two dialects. */
export const KEYWORDS: ReadonlyMap<string, Keyword> = new Map([
  ...each('items additionalProperties propertyNames contains not if then else', { check: subschema, holds: 'schemas' }),
  ...each('additionalItems unevaluatedProperties unevaluatedItems', { check: subschema, holds: 'schemas' }),
  ...each('allOf anyOf oneOf', { check: someOf(subschema), holds: 'schemas' }),
  ...each('prefixItems', { check: is.listOf(subschema), holds: 'schemas' }),
  ...each('properties patternProperties dependentSchemas', { check: is.recordOf(subschema), holds: 'named schemas' }),
  ...each('$defs definitions', { check: is.recordOf(subschema), holds: 'named schemas' }),
  ...each('dependencies', { check: is.recordOf(is.either(subschema, is.listOf(is.text))), holds: 'named schemas' }),
  ...each('dependentRequired', { check: is.recordOf(is.listOf(is.text)) }),
  ...each('type', { check: is.either(typeName, someOf(typeName)) }),
  ...each('enum', { check: someOf(anything) }),
  ...each('examples', { check: is.listOf(anything) }),
  ...each('required', { check: is.listOf(is.text) }),
  ...each('const default', { check: anything }),
  ...each('minimum maximum exclusiveMinimum exclusiveMaximum', { check: number }),
  ...each('multipleOf', { check: is.check('a number above 0', (value) => number.accepts(value) && Number(value) > 0) }),
  ...each('minLength maxLength minItems maxItems minProperties maxProperties', { check: is.integer(0) }),
  ...each('minContains maxContains', { check: is.integer(0) }),
  ...each('uniqueItems nullable readOnly writeOnly deprecated', { check: is.boolean }),
  ...each('$ref $comment title description pattern format contentEncoding contentMediaType', { check: is.text }),
]);
