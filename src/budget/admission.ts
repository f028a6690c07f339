import type { BudgetClaim } from './budget.js';
import { roundUsd } from './usd.js';
import { LARGEST_CONTEXT_TOKENS, priceCeiling, worstCaseUsd } from './worst-case.js';

/** A budget as one request finds it. */
export interface Ledger {
  readonly capUsd: number;
  readonly spentUsd: number;
  /** What is reserved for the requests that come before this one. */
  readonly reservedUsd: number;
}

export type Verdict = 'admit' | 'wait' | 'refuse';

/**
 * The admission rule of every budget. No request starts unless the total would stay under the cap with all those before
 * it at their worst, so the last one admitted is the only one that can cross it.
 *
 * A request that can wait must also fit itself, unless it is alone. That keeps the room past the cap for one that cannot.
 */
export function judge({ capUsd, spentUsd, reservedUsd }: Ledger, { maxUsd, replacesUsd }: BudgetClaim): Verdict {
  if (spentUsd >= capUsd) return 'refuse';
  if (replacesUsd !== undefined) return roundUsd(spentUsd + reservedUsd - replacesUsd) < capUsd ? 'admit' : 'refuse';
  return reservedUsd === 0 || roundUsd(spentUsd + reservedUsd + maxUsd) <= capUsd ? 'admit' : 'wait';
}

/** For a caller that names only the model. */
export const largestClaim = (model: string): BudgetClaim => ({
  maxUsd: worstCaseUsd(priceCeiling(model), { inputTokens: LARGEST_CONTEXT_TOKENS }),
});
