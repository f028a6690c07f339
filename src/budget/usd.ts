import { invalidOptions } from '../errors/claude-error.js';

/** Rounds away floating-point dust, so that ten charges of $0.003 reach a cap of $0.03. */
export const roundUsd = (usd: number): number => Math.round(usd * 1e10) / 1e10;

export function checkUsd(name: string, usd: unknown): void {
  if (typeof usd !== 'number' || !(usd >= 0)) throw invalidOptions(`"${name}" must be a number of dollars, 0 or more.`);
}
