import { diffLines } from 'diff';
import type { PatchHunk } from 'rxclaude/operators';

/** Lines that each start with a space, `-` or `+`. */
const Lines = ({ lines }: { lines: readonly string[] }) => (
  <pre className="diff">
    {lines.map((line, index) => {
      const Line = line.startsWith('+') ? 'ins' : line.startsWith('-') ? 'del' : 'span';
      return <Line key={index}>{line.slice(1)}</Line>;
    })}
  </pre>
);

/** What a call changed, by the CLI's own diff. */
export const Patch = ({ hunks }: { hunks: readonly PatchHunk[] }) =>
  hunks.map(({ newStart, lines }) => <Lines key={newStart} lines={lines} />);

/** What a call is about to change. */
export function Diff({ before, after }: { before: string; after: string }) {
  const lines = diffLines(before, after, { ignoreNewlineAtEof: true }).flatMap(({ added, removed, value }) => {
    const mark = added ? '+' : removed ? '-' : ' ';
    return value
      .replace(/\n$/, '')
      .split('\n')
      .map((text) => mark + text);
  });
  return <Lines lines={lines} />;
}
