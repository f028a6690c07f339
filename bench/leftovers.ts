// What a soak run looks at afterwards. Linux only.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** A process, or a file, can go while it is being read. */
export function orElse<T>(read: () => T, fallback: T): T {
  try {
    return read();
  } catch {
    return fallback;
  }
}

export const linesOf = (path: string): string[] =>
  orElse(() => readFileSync(path, 'utf8'), '')
    .split('\n')
    .filter(Boolean);

/** The processes that work in a run's own folder: its CLIs, and their tools. */
export const pidsUnder = (path: string): string[] =>
  readdirSync('/proc').filter((pid) => orElse(() => readlinkSync(`/proc/${pid}/cwd`), '').startsWith(path));

export const childrenOf = (pid: number): string[] =>
  linesOf(`/proc/${pid}/task/${pid}/children`).join(' ').split(' ').filter(Boolean);

/** The total that the CLI writes into a transcript as it exits. */
export function savedUsd(transcript: string): number {
  const line = linesOf(transcript).findLast((each) => each.includes('"type":"cost-state"'));
  return line ? (JSON.parse(line) as { totalCostUSD: number }).totalCostUSD : 0;
}
