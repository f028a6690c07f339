import type { Fields, SplitConversation } from '../internal-browser.js';
import type { Message } from '../operators/index.js';
import type { Change } from './wire.js';

/** A copy of `target` with the change made, where `target` lies `depth` steps along the change's path. */
function patched(target: unknown, change: Change, depth: number): unknown {
  const key = change.path[depth];
  if (key === undefined) {
    if ('append' in change) return (target as string) + change.append;
    return 'items' in change ? [...(target as unknown[]).slice(0, change.from), ...change.items] : change.value;
  }
  const value = patched((target as Record<string, unknown>)[key], change, depth + 1);
  if (Array.isArray(target)) return target.map((item: unknown, index) => (index === key ? value : item));
  const copy = { ...(target as Record<string, unknown>), [key]: value };
  if (value === undefined) delete copy[key];
  return copy;
}

/** The state after a change. Whatever the change does not touch keeps its identity. */
export function patch({ list, fields }: SplitConversation, change: Change): SplitConversation {
  const [root, index] = change.path;
  if (root !== 'messages') return { list, fields: patched(fields, change, 0) as Fields };
  if (typeof index !== 'number') {
    const { from, items } = change as { from: number; items: readonly unknown[] };
    return { list: list.withTail(from, items as Message[]), fields };
  }
  const [message, ...later] = list.from(index);
  return { list: list.withTail(index, [patched(message, change, 2) as Message, ...later]), fields };
}
