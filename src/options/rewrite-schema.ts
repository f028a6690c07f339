import { isRecord } from './checks.js';
import { KEYWORDS } from './schema-keywords.js';

/** One object of a JSON Schema. */
export type SchemaNode = Record<string, unknown>;

/** Turns a node of draft 2020-12, whose subschemas are done, into what some reader takes. It throws if it cannot. */
export type NodeRule = (node: SchemaNode) => SchemaNode;

const toSegment = (key: string): string => key.replaceAll('~', '~0').replaceAll('/', '~1');

/** Leaves out `$schema` and the ids, whose references become pointers, and spells a tuple as 2020-12 does. */
function normalized(node: SchemaNode): SchemaNode {
  const { items, additionalItems } = node;
  const tuple = Array.isArray(items) && { prefixItems: items, items: additionalItems };
  const isKept = ([key, value]: [string, unknown]): boolean =>
    value !== undefined && !['$schema', '$id', '$anchor', 'id', 'additionalItems'].includes(key);
  return Object.fromEntries(Object.entries({ ...node, ...tuple }).filter(isKept));
}

/** Where a keyword of the normalized node stood in the given one. */
function givenKey(node: SchemaNode, key: string): string {
  if (!Array.isArray(node.items)) return key;
  if (key === 'prefixItems') return 'items';
  return key === 'items' ? 'additionalItems' : key;
}

/** A copy of a node with each of its subschemas replaced. */
function mapSubschemas(
  node: SchemaNode,
  visit: (child: SchemaNode, key: string, member?: string) => unknown,
): SchemaNode {
  const entries = Object.entries(node).map(([key, value]): [string, unknown] => {
    const visited = (child: unknown, member?: string): unknown => (isRecord(child) ? visit(child, key, member) : child);
    const holds = KEYWORDS.get(key)?.holds;
    if (!holds) return [key, value];
    if (Array.isArray(value)) return [key, value.map((child, index) => visited(child, String(index)))];
    if (holds === 'schemas') return [key, visited(value)];
    return [key, Object.fromEntries(Object.entries(value as object).map(([name, v]) => [name, visited(v, name)]))];
  });
  return Object.fromEntries(entries);
}

const step = (pointer: string, key: string, member?: string): string =>
  member === undefined ? `${pointer}/${key}` : `${pointer}/${key}/${toSegment(member)}`;

function checked(node: SchemaNode): SchemaNode {
  for (const [key, value] of Object.entries(node)) {
    const check = KEYWORDS.get(key)?.check;
    if (check && !check.accepts(value)) throw new Error(`"${key}" must be ${check.expected}`);
  }
  return node;
}

function at<T>(pointer: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new Error(`at ${pointer}, ${(error as Error).message}`, { cause: error });
  }
}

/** Points each `$ref` at the place to which its target has moved. `targets` has each new node by its old addresses. */
function repoint(root: SchemaNode, targets: ReadonlyMap<string, SchemaNode>): void {
  const pointers = new Map<SchemaNode | undefined, string>();
  const locate = (node: SchemaNode, pointer: string): void => {
    pointers.set(node, pointer);
    mapSubschemas(node, (child, key, member) => locate(child, step(pointer, key, member)));
  };
  locate(root, '#');
  for (const node of pointers.keys()) {
    const ref = node?.$ref;
    if (!node || typeof ref !== 'string') continue;
    const pointer = pointers.get(targets.get(ref) ?? targets.get(decodeURIComponent(ref)));
    if (!pointer) throw new Error(`the "$ref" ${ref} points to no schema within it`);
    node.$ref = `#${pointer.slice(1).replace(/[^/$]+/g, encodeURIComponent)}`;
  }
}

/**
 * Rewrites a JSON Schema of draft 7 or later, node by node. `toRoot` may put the outcome inside another schema.
 * It throws what is wrong with a schema that is not valid.
 */
export function rewriteSchema(schema: SchemaNode, rule: NodeRule, toRoot: NodeRule = (node) => node): SchemaNode {
  const targets = new Map<string, SchemaNode>();
  function rewrite(given: SchemaNode, pointer: string): SchemaNode {
    const node = mapSubschemas(
      at(pointer, () => checked(normalized(given))),
      (child, key, member) => rewrite(child, step(pointer, givenKey(given, key), member)),
    );
    const rewritten = at(pointer, () => rule(node));
    const anchor = typeof given.$anchor === 'string' && `#${given.$anchor}`;
    for (const address of [pointer, given.$id, anchor]) {
      if (typeof address === 'string') targets.set(address, rewritten);
    }
    return rewritten;
  }
  const root = toRoot(rewrite(schema, '#'));
  repoint(root, targets);
  return root;
}
