/** A text in pieces of this length, and a shorter last one. */
export function chunks(text: string, length: number): string[] {
  const pieces = [];
  const step = Math.max(length, 1);
  for (let start = 0; start < text.length; start += step) pieces.push(text.slice(start, start + step));
  return pieces;
}
