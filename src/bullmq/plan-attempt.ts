import { roundUsd } from '../budget/usd.js';
import { ClaudeError, invalidOptions } from '../errors/claude-error.js';
import type { Prompt } from '../events/prompt.js';
import type { Options, QueryOptions } from '../options/options.js';
import type { RunTranscript } from './run-transcript.js';
import type { Tally } from './tally.js';

/** A job that brings down this many workers would bring down the next. */
const MAX_WORKERS = 3;

const crashed = (why: string): ClaudeError =>
  new ClaudeError('crashed', `The run's worker died, and ${why}.`, { retryable: false });

/** The limits of a run hold over all its workers. */
function leftOf({ maxToolCalls, maxTurns, maxBudgetUsd }: Options, past: Tally): QueryOptions {
  const left = {
    maxToolCalls: maxToolCalls && Math.max(maxToolCalls - past.toolCalls.length, 0),
    maxTurns: maxTurns && Math.max(maxTurns - past.requests, 1),
    maxBudgetUsd: maxBudgetUsd && roundUsd(maxBudgetUsd - past.costUsd),
  };
  if (left.maxBudgetUsd !== undefined && left.maxBudgetUsd <= 0) throw crashed('"maxBudgetUsd" is spent');
  return left;
}

/** What to send, and from where, given what earlier workers did. It throws where a tool could run twice. */
export async function planAttempt(
  prompt: Prompt,
  options: Options,
  past: Tally,
  transcript: RunTranscript | undefined,
): Promise<{ prompt: Prompt; changes: QueryOptions }> {
  if (past.claims > MAX_WORKERS) throw crashed(`it was the last of ${MAX_WORKERS} to do so`);
  if (past.hasResult) throw crashed('had given a result but not yet stored the conversation');
  const limits = leftOf(options, past);
  if (past.toolCalls.length === 0) {
    if (!transcript && options.resume) throw invalidOptions('"resume" needs "persistSession".');
    return { prompt, changes: { ...limits, ...(await transcript?.begin(options, past.hasPrompt)) } };
  }
  if (!transcript || !(await transcript.restoreWith(past.toolCalls))) {
    throw crashed('a tool had started whose result is not stored. Going on could run it twice');
  }
  const anew = { sessionId: undefined, forkSession: undefined, resumeSessionAt: undefined, title: undefined };
  return { prompt: 'continue', changes: { ...limits, ...anew, resume: transcript.sessionId } };
}
