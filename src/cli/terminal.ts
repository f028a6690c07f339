/** Control characters but tab and newline, and the marks that reorder text. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text that cannot steer a terminal. It works a character at a time, so also on a stream, and JSON stays JSON. */
export const printable = (text: string): string =>
  text.replace(UNSAFE, (mark) => (mark === '\r' ? '' : `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`));

/** The start of a text, on one line. */
export function excerpt(text: string, length: number): string {
  const line = text.trim().replace(/\s+/g, ' ');
  return line.length > length ? `${line.slice(0, length - 1).replace(/\p{Cs}$/u, '')}…` : line;
}

/** A pipe gets the text exactly as it is. */
export const print = (text: string): void => void process.stdout.write(process.stdout.isTTY ? printable(text) : text);

export const note = (line: string): void => void process.stderr.write(`${printable(line)}\n`);

export function printTable(rows: readonly (readonly string[])[]): void {
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? [];
  const lines = rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  '));
  print(lines.map((line) => `${line.trimEnd()}\n`).join(''));
}
