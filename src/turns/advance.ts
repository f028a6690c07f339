// What follows from a state by itself, whichever input led to it.
import type { UserMessage } from '../connection/user-message.js';
import { asNoteId } from '../events/note-mark.js';
import { textOf } from '../events/text-of.js';
import { onCommand } from './commands.js';
import { awaitedTasks, changed, changeProcess, emit, errorData, type Draft } from './draft.js';
import { advanceStopping, lossOf, refuseProcess } from './exits.js';
import { join } from './frames.js';
import { answerGates } from './gates.js';
import { CONTINUE, RESUME } from './notes.js';
import { endProcess, isInterrupting, isLeaving, isResting, stopTasks, wantProcess } from './process.js';
import { turnOf, type ErrorData, type State } from './state.js';
import { advanceSuspending, advanceWaiting, beginSuspending, cutShort, suspend } from './suspending.js';
import { announce, close, newTurn, refusePrompt } from './turn.js';

/** Whether it needs to be the conversation's one writer. A process writes to the transcript until it has exited. */
export function needsHold(state: State): boolean {
  const { phase, queue, deferred, process, controls, isHeld, closing } = state;
  if (isHeld && (closing || (process && (process.isBusy || isLeaving(process))))) return true;
  if (closing) return false;
  if (deferred.length > 0 || controls.some(({ isExclusive }) => isExclusive)) return true;
  return (
    phase.name !== 'suspended' && (phase.name !== 'idle' || queue.length > 0 || !!process?.isInTurn || hasWoken(state))
  );
}

/** A subagent that has left a command running is set to work again when that ends, which may be after its turn. */
const hasWoken = (state: State): boolean =>
  state.process?.stage === 'ready' &&
  awaitedTasks(state).some(({ isCommand, isStopping }) => !isCommand && !isStopping);

/** Applies the rules until none changes anything. */
export function advance(draft: Draft): void {
  for (
    let before: Partial<State> = {};
    before.phase !== draft.phase || before.closing !== draft.closing || before.process !== draft.process;
  ) {
    before = { phase: draft.phase, closing: draft.closing, process: draft.process };
    runDeferred(draft);
    advanceStopping(draft);
    advanceDrain(draft);
    advanceSuspending(draft);
    advanceWaiting(draft);
    takeNextPrompt(draft);
    stopTasks(draft);
    answerGates(draft);
    closeIfDone(draft);
    manageProcess(draft);
  }
}

function runDeferred(draft: Draft): void {
  const { deferred, phase, rules } = draft;
  if (!draft.isHeld || deferred.length === 0) return;
  draft.deferred = [];
  if (rules.kind === 'resume' && phase.name !== 'suspended') {
    const message = `The conversation ${draft.resume.sessionId} has nothing to resume. It has ended, or was never stored here.`;
    return close(draft, errorData('invalid_options', message));
  }
  for (const command of deferred) onCommand(draft, command);
}

export const DRAINED = errorData('aborted', 'The client was drained.');

/** Work in flight goes on to its next gate. Whatever has none in flight is put down at once. */
function advanceDrain(draft: Draft): void {
  const { phase, drain, process, queue } = draft;
  if (!drain || draft.closing || phase.name === 'stopping' || phase.name === 'checking') return;
  const hasWork = phase.name !== 'suspended' && (phase.name !== 'idle' || queue.length > 0);
  if (hasWork && !(draft.rules.hasTranscript && draft.isHeld)) {
    // There is nowhere to store it, or not yet. The wait for the hold has a deadline of its own.
    if (drain === 'overdue' && !draft.rules.hasTranscript) close(draft, DRAINED);
  } else if (phase.name === 'idle' || phase.name === 'suspended') {
    if (draft.deferred.length > 0) return;
    const isInUse = process?.isBusy || !!process?.tasks.length || draft.controls.some(({ isExclusive }) => isExclusive);
    if (isInUse && drain !== 'overdue') return;
    cutShort(draft);
    if (draft.process) return;
    if (hasWork) suspend(draft, undefined);
    else close(draft, DRAINED);
  } else {
    const isInFlight = ['sent', 'running', 'background'].includes(phase.name);
    const asksPerson = draft.approvals.some(({ live, answer }) => live && !answer) || draft.elicitations.length > 0;
    if (!isInFlight || asksPerson || drain === 'overdue') beginSuspending(draft, 'suspended');
  }
}

function takeNextPrompt(draft: Draft): void {
  const { phase, process, queue } = draft;
  if (!draft.isHeld || draft.closing || isInterrupting(draft) || (process && isLeaving(process) && process.isBusy))
    return;
  const started = queue.find(({ delivery }) => delivery === 'started');
  const turn = turnOf(draft);
  const isBetweenAnswers = phase.name === 'background' || phase.name === 'backingOff';
  if (turn && isBetweenAnswers && process?.isInTurn) {
    // A task has ended, or a steering prompt has started, so the model is at work on this turn again.
    if (phase.name === 'background' && !phase.isReported) emit(draft, { type: 'background' });
    draft.phase = { name: 'running', turn: { ...turn, error: undefined } };
    if (started) join(draft, started);
  } else if (phase.name === 'background' && !draft.drain && queue[0]?.when && !queue[0].delivery) {
    const [{ uuid, message }] = queue as [(typeof queue)[number]];
    draft.queue = changed(queue, (each) => each.uuid === uuid, { delivery: 'written' });
    draft.outputs.push({ type: 'send', uuid, message, joins: true });
  } else if (phase.name === 'idle' && process?.isInTurn) {
    draft.queue = started ? queue.filter((each) => each !== started) : queue;
    const begun = newTurn(draft, started);
    draft.phase = { name: 'running', turn: { ...begun, hasHadTasks: awaitedTasks(draft).length > 0 } };
    announce(draft);
  } else if (phase.name === 'idle' && hasWoken(draft)) {
    draft.phase = { name: 'background', turn: { ...newTurn(draft), hasHadTasks: true }, isReported: true };
  } else if (phase.name === 'idle' && queue[0] && !queue[0].delivery && mayBegin(draft)) {
    draft.queue = queue.slice(1);
    const begun = newTurn(draft, queue[0]);
    draft.phase = { name: 'starting', turn: { ...begun, isAnnounced: !!queue[0].isAnnounced } };
    if (queue[0].error) return refusePrompt(draft, queue[0].error);
    // Where a turn of the CLI's own may slip in first, this one is announced only when it starts.
    if (!process?.hasHadTasks) announce(draft);
  }
}

const mayBegin = ({ drain, rules, controls }: State): boolean =>
  !(drain && rules.hasTranscript) && !controls.some(({ isExclusive }) => isExclusive);

/** It leaves nothing for the model to continue, and so is sent again. */
const isCompaction = (message: UserMessage | undefined): boolean =>
  message?.isLiteral === false && /^\s*\/compact\b/.test(textOf(message.content));

/** Writes what a turn that is `starting` needs: its prompt, or a word to go on. */
export function sendPrompt(draft: Draft, newUuid: string, refusal?: ErrorData): void {
  const { phase, process } = draft;
  if (phase.name !== 'starting' || process?.stage !== 'ready' || process.isRetired) return;
  const { turn } = phase;
  const prompt = !turn.isSubmitted || turn.isForked || isCompaction(turn.prompt?.message) ? turn.prompt : undefined;
  if (prompt && refusal) return refusePrompt(draft, refusal);
  // Nothing can join a turn ahead of its first request, so a steering prompt that waits is itself the word to go on.
  const steering = prompt ? undefined : draft.queue.find(({ when, delivery }) => when && !delivery);
  if (steering) draft.queue = changed(draft.queue, (each) => each === steering, { delivery: 'started' });
  const isFirstSend = !turn.isSubmitted && turn.sentTo !== process.number;
  // The transcript has a submitted command already, and its reader tells the repeat by this id.
  const repeatUuid = turn.isSubmitted ? asNoteId(newUuid) : newUuid;
  const uuid = prompt ? (isFirstSend ? prompt.uuid : repeatUuid) : (steering?.uuid ?? asNoteId(newUuid));
  const message = (prompt ?? steering)?.message ?? (turn.isResuming ? RESUME : CONTINUE);
  draft.phase = { name: 'sent', turn: { ...turn, sentTo: process.number }, uuid };
  changeProcess(draft, () => ({ isBusy: true }));
  draft.outputs.push({ type: 'send', uuid, message, joins: false });
}

/** Whether a run has had its last turn. */
export const isOutOfPrompts = ({ isLastPrompt, phase, queue, deferred, closing }: State): boolean =>
  isLastPrompt && phase.name === 'idle' && queue.length + deferred.length === 0 && !closing;

/** The frames that follow a result are waited for. */
function closeIfDone(draft: Draft): void {
  if (isOutOfPrompts(draft) && !draft.process?.isBusy) close(draft);
}

function manageProcess(draft: Draft): void {
  const { phase, process, controls, resume } = draft;
  const isNeeded = phase.name === 'starting' || controls.some(({ isExclusive }) => draft.isHeld || !isExclusive);
  if (draft.closing) return endProcess(draft);
  if (!process) {
    const loss = lossOf(draft);
    if (isNeeded && loss) refuseProcess(draft, loss);
    else if (isNeeded && resume.idIs !== 'unusable' && phase.name !== 'suspending') wantProcess(draft);
  } else if (process.stage === 'queued' || process.stage === 'starting') {
    if (!isNeeded && process.stage === 'queued') endProcess(draft);
  } else if (process.isRetired && process.stage === 'ready' && !process.isBusy) {
    if (phase.name === 'starting' || (isResting(draft) && process.tasks.length === 0)) endProcess(draft);
  } else if (!process.hasIdled && phase.name === 'idle') {
    changeProcess(draft, () => ({ hasIdled: true }));
  }
}
