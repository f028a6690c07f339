import { relative } from 'node:path';
import type { Budget } from 'rxclaude';
import type { Outcome } from './edit-files.js';

const WIDTH = 24;

const dollars = (usd: number): string => `$${usd.toFixed(3)}`;

export function progressBar(done: number, total: number, spentUsd: number): string {
  const bar = '█'.repeat(Math.round((WIDTH * done) / total)).padEnd(WIDTH, '░');
  return `${bar} ${done}/${total}  ${dollars(spentUsd)}`;
}

export function report(outcomes: readonly Outcome[], folder: string, { spentUsd, usd = Infinity }: Budget): string {
  const rows = outcomes
    .toSorted((a, b) => a.file.localeCompare(b.file))
    .map(({ file, status, costUsd }) => `${status.padEnd(12)} ${dollars(costUsd)}  ${relative(folder, file)}`);
  return [...rows, `Spent ${dollars(spentUsd)} of ${dollars(usd)}.`].join('\n');
}
