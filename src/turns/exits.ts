// What becomes of a turn when its process is ready, faulty or gone.
import type { Booked } from '../connection/cost-meter.js';
import { isIdInUse, isIdUnknown } from '../connection/exit-error.js';
import { keepUnanswered, withdrawLive } from './approvals.js';
import { awaitedTasks, changeProcess, changeTurn, errorData, type Draft } from './draft.js';
import { audit } from './frames.js';
import { endProcess, interruptProcess, isInterrupting } from './process.js';
import { turnOf, type ErrorData, type Process } from './state.js';
import { suspend } from './suspending.js';
import { reportLostTasks } from './tasks.js';
import {
  announce,
  close,
  delayBeforeRetry,
  endsRun,
  failAttempt,
  failOutsideTurn,
  finish,
  notRetried,
  stop,
} from './turn.js';

const HISTORY_LOST = errorData(
  'crashed',
  'This session keeps no transcript and its process has ended, so its history is lost. ' +
    'Open a new session, and give it the earlier turns as its first prompt.',
  { retryable: false },
);

/** Why no new process could go on with the conversation. */
export const lossOf = ({ resume, rules }: Draft): ErrorData | undefined =>
  resume.loss ?? (resume.hasHistory && !rules.hasTranscript ? HISTORY_LOST : undefined);

export function onReady(draft: Draft, resumesCall: boolean, booked: Booked): void {
  const { phase } = draft;
  if (draft.process?.stage !== 'starting') return;
  draft.resume = { ...draft.resume, idIs: undefined, booked };
  changeProcess(draft, ({ isBusy }) => ({ stage: 'ready', isBusy: isBusy || resumesCall, isInTurn: resumesCall }));
  if (!resumesCall) return;
  // The CLI takes up a deferred call with no prompt. That is wanted only of the turn that it belongs to.
  if (phase.name === 'starting' && phase.turn.isResuming) draft.phase = { name: 'running', turn: phase.turn };
  else interruptProcess(draft, 'awaited');
}

/** The work under way cannot go on. The process stays usable. */
export function onFault(draft: Draft, error: ErrorData): void {
  if (draft.phase.name === 'stopping' || draft.phase.name === 'suspended' || draft.closing) return;
  if (error.code === 'budget' && endsRun(draft, error)) return close(draft, error);
  if (turnOf(draft)) return stop(draft, error);
  if (draft.process?.isBusy) interruptProcess(draft, 'awaited');
  failOutsideTurn(draft, error);
}

/** The process cannot be trusted. */
export function onBreach(draft: Draft, error: ErrorData): void {
  if (draft.process?.error) return;
  changeProcess(draft, () => ({ error }));
  endProcess(draft);
}

export function refuseProcess(draft: Draft, error: ErrorData): void {
  if (draft.controls.length > 0) draft.outputs.push({ type: 'controlsRefused', error });
  draft.controls = [];
  if (draft.phase.name !== 'starting') return;
  const { turn } = draft.phase;
  // Stored work stays stored, since the next host may be able to start a process.
  const isTakenUp = draft.isHeld && draft.rules.hasTranscript && (turn.isResuming || turn.prompt?.isTakenUp);
  if (isTakenUp && delayBeforeRetry(draft, turn, error) === undefined) suspend(draft, turn, error);
  else failAttempt(draft, error);
}

function onFailedStart(draft: Draft, process: Process, error: ErrorData): void {
  const { resume } = draft;
  if (isIdInUse(error) && resume.mayExist && !resume.isStored && resume.idIs !== 'setAside') {
    // Where it is not known whether a conversation exists, creating it is the way to find out.
    draft.resume = { ...resume, isStored: true, idIs: 'inUse' };
  } else if (isIdUnknown(error) && resume.idIs === 'inUse') {
    // A CLI that is killed on its first request leaves a transcript that can be neither resumed nor created.
    draft.resume = { ...resume, isStored: false, idIs: 'unusable' };
  } else if (!process.hasIdled || process.error) {
    refuseProcess(draft, error);
  }
}

/** `exit` says how the process ended, which matters only if it was not asked to. */
export function onGone(draft: Draft, exit: ErrorData, wasReady: boolean): void {
  const { process } = draft;
  if (!process) return;
  const error = process.error ?? (process.stage === 'exiting' ? undefined : exit);
  const lostTask = awaitedTasks(draft)[0];
  draft.process = undefined;
  if (wasReady) draft.resume = { ...draft.resume, booked: undefined };
  if (draft.queue.some(({ delivery }) => delivery)) {
    draft.queue = draft.queue.map((prompt) => ({ ...prompt, delivery: undefined }));
  }
  if (error && draft.phase.name === 'running' && draft.rules.hasTranscript) keepUnanswered(draft);
  withdrawLive(draft);
  for (const call of process.calls) if (call.status === 'running') audit(draft, call, 'allowed');
  reportLostTasks(draft, process.tasks);
  if (!wasReady) return error && onFailedStart(draft, process, error);
  if (error || !draft.rules.hasTranscript) changeTurn(draft, () => ({ isLost: true }));
  if (!error) return;
  const why = `a background ${lostTask?.isCommand ? 'command' : 'subagent'} was lost`;
  onCrash(draft, process, lostTask && draft.rules.retry && error.retryable ? notRetried(error, why) : error);
}

function onCrash(draft: Draft, process: Process, error: ErrorData): void {
  const { phase } = draft;
  if (phase.name === 'sent' && process.hasIdled && !process.error) {
    // The process had died while it was idle, and the prompt reached nobody.
    draft.phase = { name: 'starting', turn: { ...phase.turn, isLost: false } };
  } else if (phase.name === 'sent' || phase.name === 'running' || phase.name === 'background') {
    if (process.error) changeTurn(draft, () => ({ result: undefined }));
    failAttempt(draft, error);
  } else if (phase.name === 'starting' && !process.hasIdled) {
    failAttempt(draft, error);
  } else if (phase.name === 'backingOff' && !error.retryable) {
    finish(draft, error);
  }
}

/** A turn that is `stopping` ends its attempt once the CLI has come to rest, or is gone. */
export function advanceStopping(draft: Draft): void {
  const { phase, process } = draft;
  if (phase.name !== 'stopping') return;
  // Its result is the CLI's last word on a turn that has had no tasks.
  const hasResult = phase.turn.lastCost !== undefined && !phase.turn.hasHadTasks;
  const isAtWork = isInterrupting(draft) || (process?.stage === 'exiting' && process.isBusy);
  if (isAtWork && !hasResult) return;
  const { turn, reason, isAnswered } = phase;
  if (isAnswered && turn.result && !draft.closing) {
    draft.phase = { name: 'checking', turn, result: turn.result };
    return;
  }
  if (!draft.closing) announce(draft);
  failAttempt(draft, reason);
}
