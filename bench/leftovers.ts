// What a soak run looks at afterwards. Linux only.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';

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

/** What the CLIs of one conversation have counted. Each adds its total to the transcript as it exits. */
export function savedUsd(...copies: string[]): number {
  const addedByLine = new Map<string, number>();
  for (const transcript of copies) {
    let totalUsd = 0;
    for (const line of linesOf(transcript).filter((each) => each.includes('"type":"cost-state"'))) {
      const { totalCostUSD } = JSON.parse(line) as { totalCostUSD: number };
      if (!addedByLine.has(line)) addedByLine.set(line, totalCostUSD - totalUsd);
      totalUsd = totalCostUSD;
    }
  }
  return [...addedByLine.values()].reduce((sum, usd) => sum + usd, 0);
}

export const transcriptPath = (configDir: string, cwd: string, sessionId: string): string =>
  join(configDir, 'projects', cwd.replace(/[^a-z0-9]/gi, '-'), `${sessionId}.jsonl`);
