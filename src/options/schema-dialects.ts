import type { NodeRule, SchemaNode } from './rewrite-schema.js';
import { KEYWORDS } from './schema-keywords.js';

// The CLI checks a tool's input schema as draft 2020-12, and the output schema as strict draft 7. It drops either in
// silence when the check fails, so each is rewritten into what its check takes.

const ONLY_2020 = ['unevaluatedProperties', 'unevaluatedItems', 'minContains', 'maxContains', '$dynamicRef'];

const without = (node: SchemaNode, ...keys: string[]): SchemaNode =>
  Object.fromEntries(Object.entries(node).filter(([key]) => !keys.includes(key)));

const withNote = (node: SchemaNode, note: string): SchemaNode => ({
  ...node,
  description: [node.description, note].filter(Boolean).join(' '),
});

const withPart = (node: SchemaNode, part: SchemaNode): SchemaNode => ({
  ...node,
  allOf: [...((node.allOf ?? []) as unknown[]), part],
});

const unique = (values: unknown[]): unknown[] => [...new Map(values.map((v) => [JSON.stringify(v), v])).values()];

/** Both dialects refuse a list with a repeat, and a tuple of nothing. */
export function toToolDialect(given: SchemaNode): SchemaNode {
  const node = (given.prefixItems as unknown[] | undefined)?.length ? { ...given } : without(given, 'prefixItems');
  for (const key of ['type', 'enum', 'required']) {
    if (Array.isArray(node[key])) node[key] = unique(node[key]);
  }
  return node;
}

function isUnicodePattern(pattern: string): boolean {
  try {
    new RegExp(pattern, 'u');
    return true;
  } catch {
    return false;
  }
}

/** The CLI reads a pattern in Unicode mode, which refuses a needless escape such as `\-`, and a class like `[\w-.]`. */
function toUnicodePattern(pattern: string): string | undefined {
  if (isUnicodePattern(pattern)) return pattern;
  const mended = pattern.replace(/-?\\[dsw]-?|\\./gi, (token) => {
    if (/\\[dsw]/i.test(token)) return token.replaceAll('-', '\\x2d');
    if (token === '\\-') return '\\x2d';
    return /[\da-z^$\\.*+?()[\]{}|/]$/i.test(token) ? token : token.slice(1);
  });
  return isUnicodePattern(mended) ? mended : undefined;
}

/** A rule for the output. With `isValidated` the host checks each value too, so what draft 7 cannot say may go. */
type OutputRule = (node: SchemaNode, isValidated: boolean) => SchemaNode;

const patterns: OutputRule = (node, isValidated) => {
  if (typeof node.pattern !== 'string') return node;
  const pattern = toUnicodePattern(node.pattern);
  if (pattern !== undefined) return { ...node, pattern };
  if (!isValidated) throw new Error('"pattern" must be a regular expression that is valid with the "u" flag');
  return withNote(without(node, 'pattern'), `It must match /${node.pattern}/.`);
};

const patternProperties: OutputRule = (node) => {
  if (!node.patternProperties) return node;
  const byPattern = Object.entries(node.patternProperties).map(([key, schema]): [string, unknown] => {
    const pattern = toUnicodePattern(key);
    if (pattern === undefined) throw new Error(`the pattern ${key} must be valid with the "u" flag`);
    return [pattern, schema];
  });
  const mended = { ...node, patternProperties: Object.fromEntries(byPattern) };
  // Strict mode refuses a property beside a pattern that matches its name.
  const properties = (node.properties ?? {}) as SchemaNode;
  const names = Object.keys(properties);
  const matched = names.filter((name) => byPattern.some(([pattern]) => new RegExp(pattern, 'u').test(name)));
  if (matched.length === 0) return mended;
  const others = without(properties, ...matched);
  return withPart({ ...mended, properties: others }, { properties: without(properties, ...Object.keys(others)) });
};

const tuples: OutputRule = (node, isValidated) => {
  const { prefixItems, items: rest, ...others } = node;
  if (!Array.isArray(prefixItems)) return node;
  if (!isValidated) return { ...others, items: prefixItems, ...(rest !== undefined && { additionalItems: rest }) };
  // The API reads this schema as 2020-12, and the two drafts have no spelling of a tuple in common.
  const { length } = prefixItems;
  const isClosed = rest === false || Number(node.maxItems) <= length;
  const list = isClosed
    ? { items: { anyOf: prefixItems }, maxItems: Math.min(length, Number(node.maxItems ?? length)) }
    : { items: { anyOf: [...(prefixItems as unknown[]), rest ?? {}] } };
  return withNote({ ...others, ...list }, `A tuple: item n takes choice n of "anyOf", for the first ${length}.`);
};

const newerKeywords: OutputRule = (given, isValidated) => {
  const lacking = ONLY_2020.find((key) => key in given);
  if (lacking && !isValidated) throw new Error(`"${lacking}" is not in draft 7, by which Claude Code checks output`);
  const { dependentRequired, dependentSchemas, ...node } = without(given, ...ONLY_2020);
  return [dependentRequired, dependentSchemas].reduce<SchemaNode>((whole, dependencies) => {
    if (!dependencies) return whole;
    return whole.dependencies ? withPart(whole, { dependencies }) : { ...whole, dependencies };
  }, node);
};

/** Strict mode refuses a keyword that it does not know, or that has no effect where it stands. */
const idleKeywords: OutputRule = (node) => {
  const idle = Object.keys(node).filter((key) => !KEYWORDS.has(key));
  if (!('if' in node && ('then' in node || 'else' in node))) idle.push('if', 'then', 'else');
  if (!node.nullable || !node.type) idle.push('nullable');
  return { ...('example' in node && { examples: [node.example] }), ...without(node, ...idle) };
};

export const toOutputDialect =
  (isValidated: boolean): NodeRule =>
  (given) =>
    [newerKeywords, idleKeywords, patterns, patternProperties, tuples].reduce(
      (node, rule) => rule(node, isValidated),
      toToolDialect(given),
    );
