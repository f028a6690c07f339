import { ClaudeError, type ErrorCode } from '../index.js';

export type ExitCodes = Partial<Record<ErrorCode, number>>;

export const RUN_CODES: ExitCodes = { rate_limit: 2, schema: 3, timeout: 4 };
export const ISOLATED_CODES: ExitCodes = { timeout: 2 };

export function exitCodeOf(error: unknown, codes: ExitCodes): number {
  if (!(error instanceof ClaudeError)) return 1;
  return codes[error.code] ?? ((error.code === 'crashed' && error.exitCode) || 1);
}
