/**
 * Drops all but the last item of each array that is a field of a JSON object, as its bytes come. `useChat` posts the
 * whole chat each time, which has no bound. Of an item that is longer than `maxBytes`, only enough to show that is held.
 */
export function dropHistory(maxBytes: number): TransformStream<Uint8Array, Uint8Array> {
  let depth = 0;
  let isInString = false;
  let isEscaped = false;
  /** Set within such an array. */
  let item: { pieces: Uint8Array[]; bytes: number } | undefined;

  /** Says whether a byte comes before an item of such an array, or closes the array. */
  function boundaryAt(byte: number): 'item' | 'end' | undefined {
    // In UTF-8, no byte of another character looks like ASCII.
    const char = String.fromCharCode(byte);
    if (isEscaped) isEscaped = false;
    else if (char === '"') isInString = !isInString;
    else if (isInString) isEscaped = char === '\\';
    else if (char === '[' || char === '{') return ++depth === 2 && char === '[' ? 'item' : undefined;
    else if (char === ']' || char === '}') return depth-- === 2 && item ? 'end' : undefined;
    else if (char === ',' && depth === 2 && item) return 'item';
    return undefined;
  }

  function take(piece: Uint8Array, output: TransformStreamDefaultController<Uint8Array>): void {
    if (!item) return output.enqueue(piece);
    if (item.bytes <= maxBytes) item.pieces.push(piece);
    item.bytes += piece.length;
  }

  return new TransformStream({
    transform(chunk, output) {
      let from = 0;
      for (let at = 0; at < chunk.length; at++) {
        const boundary = boundaryAt(chunk[at]!);
        if (!boundary) continue;
        take(chunk.subarray(from, at + 1), output);
        from = at + 1;
        if (boundary === 'end') item?.pieces.forEach((piece) => output.enqueue(piece));
        item = boundary === 'item' ? { pieces: [], bytes: 0 } : undefined;
      }
      take(chunk.subarray(from), output);
    },
  });
}
