// How a turn begins, is stopped, is tried again and ends.
import { createBackoff } from '../errors/backoff.js';
import { ClaudeError, invalidOptions } from '../errors/claude-error.js';
import type { ResultEvent } from '../events/schemas/result.js';
import { withdrawQuestions } from './approvals.js';
import {
  awaitedTasks,
  book,
  bookHeldCost,
  changeProcess,
  changeTurn,
  emit,
  errorData,
  INTERRUPTED,
  isSilent,
  type Draft,
} from './draft.js';
import { outcomeUnknown } from './notes.js';
import { interruptProcess } from './process.js';
import { NO_PROGRESS } from './saved.js';
import { turnOf, type ErrorData, type State, type Submitted, type Turn } from './state.js';

export function newTurn(draft: Draft, prompt?: Submitted): Turn {
  return {
    ...NO_PROGRESS,
    number: ++draft.turnCount,
    prompt: prompt && { id: prompt.id, uuid: prompt.uuid, message: prompt.message, isTakenUp: prompt.isTakenUp },
    isAnnounced: !prompt,
    isSubmitted: !prompt,
    ...{ retries: 0, toolsRefused: 0, stoppedTasks: [] },
  };
}

export function announce(draft: Draft): void {
  const { prompt, isAnnounced } = turnOf(draft) ?? {};
  if (isAnnounced || !prompt) return;
  changeTurn(draft, () => ({ isAnnounced: true }));
  emit(draft, { type: 'prompt', id: prompt.id, content: prompt.message.content, at: draft.at }, prompt.id);
}

/** After these, no later turn of a duplex run could succeed. */
const FATAL = ['binary_not_found', 'version', 'invalid_options', 'budget', 'unsealed', 'aborted', 'storage'];

export function endsRun({ rules }: State, { code, retryable }: ErrorData): boolean {
  if (rules.kind === 'duplex') return FATAL.includes(code) || (code === 'crashed' && !retryable);
  return rules.kind !== 'session';
}

/** Stops everything. The conversation is closed once its process is gone. */
export function close(draft: Draft, error?: ErrorData): void {
  if (draft.closing) return;
  const isSuspended = draft.phase.name === 'suspended';
  // The prompts that a resume has taken up are not its caller's, so its failure must not drop them.
  const hasFailedResume = draft.rules.kind === 'resume' && error !== undefined && error.code !== 'aborted';
  const keepsStored = isSuspended || (hasFailedResume && draft.queue.length > 0);
  draft.closing = { error, keepsStored };
  dropDeferred(draft, error ?? INTERRUPTED);
  if (isSuspended) return endWaits(draft, error);
  if (!keepsStored) dropQueue(draft, error ?? INTERRUPTED);
  stop(draft, error ?? INTERRUPTED);
  withdrawQuestions(draft);
}

/** Tells the callers of a suspended turn and its queue to wait no longer. The prompts stay. */
export function endWaits(draft: Draft, error: ErrorData | undefined): void {
  for (const { id } of [turnOf(draft)?.prompt ?? [], draft.queue].flat())
    draft.outputs.push({ type: 'ended', promptId: id, error });
}

export function dropDeferred(draft: Draft, error: ErrorData): void {
  for (const command of draft.deferred) {
    if (command.type === 'submit')
      draft.outputs.push({ type: 'ended', promptId: command.prompt.id, error, isUnstarted: true });
  }
  draft.deferred = [];
}

export function dropQueue(draft: Draft, error?: ErrorData): void {
  for (const { id } of draft.queue) draft.outputs.push({ type: 'ended', promptId: id, error, isUnstarted: true });
  draft.queue = [];
}

/** Reports an error that belongs to no turn. */
export function failOutsideTurn(draft: Draft, error: ErrorData): void {
  if (endsRun(draft, error)) close(draft, error);
  else if (!draft.closing) draft.outputs.push({ type: 'error', error });
}

/** Gives no more go-aheads, and ends the attempt once the CLI has stopped. */
export function stop(draft: Draft, reason: ErrorData): void {
  const { phase } = draft;
  const turn = turnOf(draft);
  if (!turn || phase.name === 'suspended') return;
  // A stop that may be retried gives way to one that may not.
  if (phase.name === 'stopping' && turn.isStopped) return;
  const isQuiet = !draft.process?.isBusy && awaitedTasks(draft).length === 0;
  const willRetry = delayBeforeRetry(draft, turn, reason) !== undefined;
  draft.phase = { name: 'stopping', turn: { ...turn, isStopped: turn.isStopped || !willRetry }, reason };
  if (!isQuiet) interruptProcess(draft, willRetry ? 'none' : 'awaited');
  withdrawQuestions(draft, { sparesSubagents: willRetry });
}

/** A forked skill can only start over, which would run its tools again. */
const cannotGoOn = ({ isForked, toolsRun }: Turn): boolean => isForked && toolsRun > 0;

export function delayBeforeRetry({ rules, closing, chance }: Draft, turn: Turn, error: ErrorData): number | undefined {
  if (!rules.retry || closing || turn.isStopped || cannotGoOn(turn)) return undefined;
  return createBackoff(rules.retry, () => chance)(ClaudeError.from(error), turn.retries + 1);
}

/** An attempt has failed. The turn is tried again where that is safe, and else ends. */
export function failAttempt(draft: Draft, error: ErrorData): void {
  const turn = turnOf(draft);
  if (!turn) return;
  if (delayBeforeRetry(draft, turn, error) === undefined) {
    // Its subagents must not go on spending for a turn that has failed.
    const hasTasks = awaitedTasks(draft).some(({ isStopping }) => !isStopping) && draft.process?.stage === 'ready';
    if (hasTasks && draft.phase.name !== 'stopping') return stop(draft, error);
    return finish(draft, error);
  }
  bookHeldCost(draft);
  changeTurn(draft, ({ result, earlier }) => ({
    error,
    result: turn.hasHadTasks ? result : undefined,
    earlier: result ?? earlier,
  }));
  pause(draft, 'backingOff');
}

/** Goes on with a turn, at once or after a backoff. If its process was lost, it first learns how far that got. */
export function pause(draft: Draft, next: 'backingOff' | 'starting'): void {
  const turn = turnOf(draft);
  if (!turn) return;
  if (cannotGoOn(turn)) {
    finish(draft, errorData('incomplete', 'The forked skill was stopped after a tool had run, and cannot go on.'));
  } else if (turn.isLost && turn.isSubmitted) {
    draft.phase = { name: 'recovering', turn, next };
  } else if (next === 'starting' || !turn.error) {
    draft.phase = { name: 'starting', turn: { ...turn, isLost: false, error: undefined } };
  } else {
    const delayMs = delayBeforeRetry(draft, turn, turn.error) ?? 0;
    const attempt = turn.retries + 1;
    draft.phase = { name: 'backingOff', turn: { ...turn, isLost: false, retries: attempt }, delayMs };
    emit(draft, { type: 'retry', attempt, code: turn.error.code, delayMs }, turn.prompt?.id);
  }
}

export const notRetried = (error: ErrorData, why: string): ErrorData => ({
  ...error,
  retryable: false,
  message: `${error.message} It was not retried: ${why}, so a tool could run twice.`,
});

/** `found` names the prompts and the tool results that the transcript holds. */
export function onInspected(draft: Draft, found: readonly string[]): void {
  const { phase } = draft;
  if (phase.name !== 'recovering') return;
  const { turn } = phase;
  const awaiting = draft.approvals.map(({ request }) => request.toolUseId);
  const unknown = turn.calls.filter(({ id }) => !found.includes(id) && !awaiting.includes(id));
  if (turn.error && !draft.rules.hasTranscript && turn.toolsRun > 0) {
    return finish(draft, notRetried(turn.error, 'a tool has started and there is no transcript'));
  }
  if (turn.error && unknown.some(({ agentId }) => !agentId)) {
    return finish(draft, notRetried(turn.error, 'a tool has started and the transcript lacks its result'));
  }
  const isKept = ({ uuid }: Submitted): boolean => found.includes(uuid);
  const isSubmitted = !turn.prompt || isKept(turn.prompt);
  const lost = turn.joined.filter((prompt) => !isKept(prompt));
  // A host can die between a prompt's joining and its note of that.
  const unnoted = draft.queue.filter(isKept).map(({ id, uuid, message }) => ({ id, uuid, message }));
  draft.queue = [
    ...lost.map((prompt) => ({ ...prompt, when: 'next-step' as const, isAnnounced: !!turn.error })),
    ...draft.queue.filter((prompt) => !isKept(prompt)),
  ];
  if (!turn.error) draft.notes = [...draft.notes, ...unknown.map(({ summary }) => outcomeUnknown(summary))];
  if (found.length > 0) draft.resume = { ...draft.resume, isStored: true, cutAt: undefined };
  changeTurn(draft, () => ({
    isLost: false,
    isSubmitted,
    isAnnounced: isSubmitted || !!turn.error,
    joined: [...turn.joined.filter(isKept), ...unnoted],
  }));
  pause(draft, phase.next);
}

/** Every turn ends with a `result`, also one that the CLI never finished. Its `failure` says why. */
const standInResult = (session_id: string): ResultEvent => ({
  type: 'result',
  subtype: 'error_during_execution',
  is_error: true,
  total_cost_usd: 0,
  session_id,
});

/** The transcript keeps what was rewound, and the CLI drops a prompt whose id it has. */
export const idUsed = (id: string): ClaudeError =>
  invalidOptions(`The prompt ${id} was rewound. Give its replacement a new id.`);

/** Fails a turn whose prompt cannot be sent. The later prompts of a duplex run may well be. */
export const refusePrompt = (draft: Draft, error: ErrorData): void =>
  finish(draft, error, { endsOnlyTurn: draft.rules.kind === 'duplex' });

/** The one way in which a turn ends. */
export function finish(draft: Draft, error: ErrorData | undefined, { endsOnlyTurn = false } = {}): void {
  const turn = turnOf(draft);
  if (!turn) return;
  const { result } = turn;
  const wasInterrupted = error?.code === 'aborted' && !draft.closing && (!!turn.isCancelled || !!turn.lastCost);
  const isFatal = error !== undefined && !wasInterrupted && !endsOnlyTurn && endsRun(draft, error);
  withdrawQuestions(draft);
  draft.toolsRan ||= turn.toolsRun > 0;
  draft.resume = { ...draft.resume, hasHistory: draft.resume.hasHistory || turn.isSubmitted };
  if (draft.rules.hasProcessPerTurn) changeProcess(draft, ({ tasks }) => ({ isRetired: tasks.length === 0 }));

  // With no frame from the CLI, a run that ends here has only its error to give.
  const failure = isFatal && !result ? error : conclude(draft, turn, error, result);
  draft.phase = { name: 'idle' };
  const promptId = turn.prompt?.id;
  // A command can be in the history with no go-ahead, and a prompt that a hook has blocked is not.
  const isUnsent = turn.isSubmitted ? error?.code === 'blocked' && !result?.num_turns : !result || result.is_error;
  if (promptId) draft.outputs.push({ type: 'ended', promptId, error: wasInterrupted ? undefined : failure, isUnsent });
  if (isFatal) return close(draft, error);
  if (error?.code !== 'storage' || draft.queue.length === 0 || draft.closing) return;
  // Each prompt that waits would fail in the same way, so they wait for a resume.
  draft.phase = { name: 'suspended' };
  emit(draft, { type: 'suspended' });
  endWaits(draft, error);
}

/** Emits a turn's last cost and its result, and gives its error with all that is known about it. */
function conclude(draft: Draft, turn: Turn, error?: ErrorData, given?: ResultEvent): ErrorData | undefined {
  const { sessionId } = draft.resume;
  announce(draft);
  const id = `${draft.rules.runId}:turn-${turn.number}`;
  const cost = turn.lastCost ?? { type: 'cost', id, sessionId: sessionId ?? '', deltaUsd: 0, final: true };
  if (turn.lastCost || !isSilent(draft)) book(draft, { ...cost, final: !isSilent(draft) });

  const details = { sessionId, costUsd: turnOf(draft)?.costUsd, toolsRan: turn.toolsRun > 0 };
  const failure = error && { ...error, ...details };
  const stopped = turn.stoppedTasks.map(({ id, description }) => ({ id, description }));
  const result: ResultEvent = {
    ...(given ?? standInResult(sessionId ?? '')),
    ...(stopped.length > 0 && { stopped_tasks: stopped }),
    ...(failure && { failure: ClaudeError.from(failure).toJSON() }),
  };
  emit(draft, result, turn.prompt?.id);
  return failure;
}
