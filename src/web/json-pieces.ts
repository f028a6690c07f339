/** About how many characters of a state go out at a time. It is what a client that stops reading costs the server. */
const PIECE_LENGTH = 16_384;

/** What is left of `room` after a rough count of the value's JSON. The count stops once nothing is left. */
function roomAfter(value: unknown, room: number): number {
  if (typeof value === 'string') return room - value.length - 3;
  if (typeof value !== 'object' || value === null) return room - 8;
  let left = room - 3;
  for (const item of Array.isArray(value) ? value : Object.entries(value)) {
    if (left < 0) break;
    left = roomAfter(item, left);
  }
  return left;
}

function* fragmentsOf(value: unknown): Generator<string> {
  if (roomAfter(value, PIECE_LENGTH) >= 0) {
    yield JSON.stringify(value ?? null);
  } else if (typeof value === 'string') {
    yield '"';
    // Half of a surrogate pair is written as an escape, so a cut inside a character is safe.
    for (let at = 0; at < value.length; at += PIECE_LENGTH) {
      yield JSON.stringify(value.slice(at, at + PIECE_LENGTH)).slice(1, -1);
    }
    yield '"';
  } else if (Array.isArray(value)) {
    yield '[';
    for (const [index, item] of value.entries()) {
      if (index > 0) yield ',';
      yield* fragmentsOf(item);
    }
    yield ']';
  } else {
    yield '{';
    const entries = Object.entries(value as object).filter(([, item]) => item !== undefined);
    for (const [index, [key, item]] of entries.entries()) {
      yield `${index > 0 ? ',' : ''}${JSON.stringify(key)}:`;
      yield* fragmentsOf(item);
    }
    yield '}';
  }
}

/** A value's JSON between two strings, in small pieces. Each piece is written only when it is asked for. */
export function* jsonPieces(start: string, value: unknown, end: string): Generator<string> {
  let piece = start;
  for (const fragment of fragmentsOf(value)) {
    if (piece.length >= PIECE_LENGTH) {
      yield piece;
      piece = '';
    }
    piece += fragment;
  }
  yield piece + end;
}
