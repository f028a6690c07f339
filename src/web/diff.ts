import { growthBetween, type SplitConversation } from '../internal-browser.js';
import type { Change, Path } from './wire.js';

type Json = Record<string, unknown>;

const isObject = (value: unknown): value is Json => typeof value === 'object' && !!value && !Array.isArray(value);

function diffValue(before: unknown, after: unknown, path: Path): Change[] {
  if (before === after) return [];
  if (Array.isArray(before) && Array.isArray(after)) return diffArray(before, after, path);
  if (isObject(before) && isObject(after)) return diffObject(before, after, path);
  if (typeof before === 'string' && typeof after === 'string' && after.startsWith(before)) {
    return [{ path, append: after.slice(before.length) }];
  }
  return [{ path, value: after }];
}

function diffObject(before: Json, after: Json, path: Path): Change[] {
  const append = growthBetween(before, after);
  if (append !== undefined) return [{ path: [...path, 'text'], append }];
  const changes: Change[] = [];
  for (const key of Object.keys(after)) {
    const old = Object.hasOwn(before, key) ? before[key] : undefined;
    if (old !== after[key]) changes.push(...diffValue(old, after[key], [...path, key]));
  }
  for (const key of Object.keys(before)) if (!Object.hasOwn(after, key)) changes.push({ path: [...path, key] });
  return changes;
}

/** The arrays may be the ends of longer ones, which start `offset` items earlier. */
function diffArray(before: readonly unknown[], after: readonly unknown[], path: Path, offset = 0): Change[] {
  const common = Math.min(before.length, after.length);
  const changes = after
    .slice(0, common)
    .flatMap((item, index) =>
      item === before[index] ? [] : diffValue(before[index], item, [...path, offset + index]),
    );
  if (before.length !== after.length) changes.push({ path, from: offset + common, items: after.slice(common) });
  return changes;
}

/** The changes from one state to a later one. It looks only at what the two do not share. */
export function diff(before: SplitConversation, after: SplitConversation): Change[] {
  const shared = before.list.sharedLength(after.list);
  return [
    ...diffArray(before.list.from(shared), after.list.from(shared), ['messages'], shared),
    ...diffValue(before.fields, after.fields, []),
  ];
}
