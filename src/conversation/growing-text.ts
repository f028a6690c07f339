import type { TextPart, ThinkingPart } from './conversation.js';

interface Growth {
  readonly delta: string;
  readonly previous: Growth | undefined;
}

// Comparing or slicing a long string reads all of it, so a growing part remembers its deltas.
const GROWTH = Symbol('growth');

type Growing = (TextPart | ThinkingPart) & { [GROWTH]?: Growth };

export function grow(part: Growing, delta: string): TextPart | ThinkingPart {
  const { type, id, citations } = part as TextPart;
  const text = part.text + delta;
  // A spread is several times slower, for an object with a hidden field.
  const grown = citations ? { type, id, text, citations } : { type, id, text };
  return Object.defineProperty(grown, GROWTH, { value: { delta, previous: part[GROWTH] }, writable: true });
}

/** The text that was added to `before` to make `after`, if that is how it came about. */
export function growthBetween(before: object, after: object): string | undefined {
  let added = '';
  for (let growth = (after as Growing)[GROWTH]; growth; growth = growth.previous) {
    if (growth === (before as Growing)[GROWTH]) return added;
    added = growth.delta + added;
  }
  return undefined;
}
