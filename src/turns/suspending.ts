// Putting a turn down without losing it, for a drain or while a person thinks, and taking it up again.
import type { CallHookInput } from '../connection/ran-input.js';
import { definedOnly } from '../events/defined-only.js';
import { copyOf, putOffApprovals, putOffCall, withdrawUnless } from './approvals.js';
import { bookHeldCost, changeTurn, emit, errorData, INTERRUPTED, type Draft } from './draft.js';
import type { Stored } from './messages.js';
import { callNotRun, callStopped, summaryOf, taskStopped } from './notes.js';
import { endProcess, isLeaving, killProcess } from './process.js';
import { hasWork, progressOf, promptsIn, type Saved } from './saved.js';
import { turnOf, type Command, type ErrorData, type State, type Turn } from './state.js';
import { close, endWaits, failOutsideTurn, finish, newTurn, pause } from './turn.js';

function suspendedError({ resume: { sessionId } }: State): ErrorData {
  const message = `The conversation is suspended. Go on with claude.resume('${sessionId}'), or resume() on its session.`;
  return errorData('suspended', message, { sessionId });
}

function note(draft: Draft, text: string): void {
  if (!draft.notes.includes(text)) draft.notes = [...draft.notes, text];
}

export function noteStoppedSubagent(draft: Draft, agentId: string): void {
  const task = draft.process?.tasks.find(({ id }) => id === agentId);
  if (task) note(draft, taskStopped(task));
}

export function beginSuspending(draft: Draft, then: 'waiting' | 'suspended'): void {
  const { phase } = draft;
  const turn = turnOf(draft);
  if (!turn || !draft.rules.hasTranscript || ['suspending', 'suspended', 'stopping'].includes(phase.name)) return;
  draft.phase = { name: 'suspending', turn: { ...turn, isResuming: true, hasPaused: true }, then, putOff: [] };
  bookHeldCost(draft);
}

/** The main agent is asked to repeat the call on the resume, as for a subagent's approval. */
export function onDeferred(draft: Draft, { tool_use_id, tool_name, tool_input }: CallHookInput): void {
  beginSuspending(draft, 'suspended');
  if (draft.phase.name !== 'suspending') return;
  putOffCall(draft, tool_use_id);
  note(draft, callNotRun(summaryOf(tool_name, tool_input)));
}

/** Ends the process with whatever still runs in it, and notes that for the model. */
export function cutShort(draft: Draft): void {
  const { process } = draft;
  if (!process || isLeaving(process)) return;
  const taskCalls = process.tasks.map(({ toolUseId }) => toolUseId);
  for (const { id, name, input, status, agentId } of process.calls) {
    const isRunning = (status === 'running' || status === 'approved') && !taskCalls.includes(id);
    if (isRunning) note(draft, callStopped(summaryOf(name, input)));
    else if (status === 'gated' && !agentId) note(draft, callNotRun(summaryOf(name, input)));
  }
  for (const task of process.tasks) note(draft, taskStopped(task));
  // An interrupt just after the go-ahead makes the CLI drop the prompt. Only the transcript tells whether it did.
  const turn = turnOf(draft);
  const hasCalled = !!turn && turn.steps + turn.calls.length + process.calls.length + draft.approvals.length > 0;
  if (process.isInTurn && !hasCalled) changeTurn(draft, () => ({ isLost: true }));
  endProcess(draft);
}

/** Moves a turn that is `suspending` on: to the end of its process, and then to rest. */
export function advanceSuspending(draft: Draft): void {
  const { phase, process } = draft;
  if (phase.name !== 'suspending') return;
  for (const { live, request } of draft.approvals)
    if (live && request.agentId) noteStoppedSubagent(draft, request.agentId);
  putOffApprovals(draft);
  // Only a drain waits for commands. A hook that defers wants the process gone.
  const isDone = !process?.isBusy && (process?.tasks.length === 0 || !draft.drain);
  if (isDone || draft.drain === 'overdue' || process?.stage !== 'ready') cutShort(draft);
  if (draft.process) return;
  const { result, earlier } = turnOf(draft)!;
  const turn = { ...turnOf(draft)!, result: undefined, earlier: result ?? earlier };
  if (draft.drain || phase.then === 'suspended') suspend(draft, turn);
  else draft.phase = { name: 'waiting', turn };
}

/** Leaves the turn and the queue in the store. A run ends here, and a session stays open unless it is drained. */
export function suspend(draft: Draft, turn: Turn | undefined, failure?: ErrorData): void {
  // A run that never got a process has no id from the CLI yet.
  draft.resume = { ...draft.resume, sessionId: draft.resume.sessionId ?? draft.rules.runId };
  draft.phase = turn ? { name: 'suspended', turn } : { name: 'suspended' };
  emit(draft, { type: 'suspended', ...(turn?.earlier && { soFar: turn.earlier }) });
  const error = failure ?? suspendedError(draft);
  if (draft.drain || draft.rules.kind !== 'session') return close(draft, error);
  endWaits(draft, error);
  if (failure) failOutsideTurn(draft, failure);
}

/** Sets a suspended conversation going. One whose approvals are all unanswered still needs no process. */
export function resume(draft: Draft): void {
  const { phase } = draft;
  if (phase.name !== 'suspended') return;
  draft.phase = phase.turn ? { name: 'waiting', turn: phase.turn } : { name: 'idle' };
  const promptId = phase.turn?.prompt?.id;
  emit(draft, { type: 'resumed', ...(promptId !== undefined && { promptId }) });
}

/** A turn that is `waiting` goes on as soon as it has an answer to act on. */
export function advanceWaiting(draft: Draft): void {
  if (draft.phase.name !== 'waiting') return;
  const open = draft.approvals.filter(({ isTold }) => !isTold);
  const answers = open.flatMap(({ answer }) => answer?.decision ?? []);
  if (answers.some((decision) => decision.behavior === 'deny' && decision.interrupt)) {
    changeTurn(draft, () => ({ isCancelled: true }));
    finish(draft, INTERRUPTED);
  } else if (answers.length > 0 || open.length === 0) {
    pause(draft, 'starting');
  }
}

function turnFrom(draft: Draft, saved: Saved): Turn | undefined {
  if (saved.turn === 'none') return undefined;
  return {
    ...newTurn(draft, saved.prompt ?? undefined),
    ...progressOf(saved),
    isLost: saved.turn === 'live',
    // The history shows a prompt that was submitted.
    isAnnounced: saved.isSubmitted,
    isResuming: true,
    hasPaused: true,
  };
}

/** A sender may have given a prompt to another writer too. It then only sets going what is left of its turn. */
function unlessTaken(draft: Draft, command: Command, { saved, promptUuids }: Stored): Command[] {
  if (command.type !== 'submit') return [command];
  const { id, uuid } = command.prompt;
  if (promptsIn(saved).some((prompt) => prompt.id === id)) return [{ type: 'resume' }];
  if (!promptUuids?.includes(uuid)) return [command];
  draft.outputs.push({ type: 'ended', promptId: id });
  return [];
}

/** Takes on what the store holds, which another writer may have changed. */
export function adopt(draft: Draft, stored: Stored): void {
  const { sessionId, hasTranscript, hasMovedOn, saved, rules, refusal } = stored;
  const wasSuspended = draft.phase.name === 'suspended';
  const { resume: before } = draft;
  draft.rules = rules;
  draft.refusal = refusal;
  const wasCleared = before.sessionId !== undefined && sessionId !== before.sessionId;
  const isStored = hasTranscript || (before.isStored && !wasCleared);
  const cutAt = saved?.cutAt ?? (hasTranscript ? undefined : before.cutAt);
  draft.resume = { ...before, sessionId: sessionId ?? before.sessionId, isStored, cutAt };
  // A process that was started for a new conversation knows nothing of what another writer has made of it.
  // One that has begun a turn would answer an interrupt by writing to a history that has been overtaken.
  if (hasMovedOn && draft.process?.isBusy) killProcess(draft);
  else if (hasMovedOn || isStored !== before.isStored) endProcess(draft);
  if (!wasSuspended && draft.phase.name !== 'idle') return;

  const deferred = draft.deferred.flatMap((command) => unlessTaken(draft, command, stored));
  const own = (wasSuspended ? [] : draft.queue).flatMap((prompt) =>
    unlessTaken(draft, { type: 'submit', prompt }, stored),
  );
  const { earlier } = (!hasMovedOn && turnOf(draft)) || {};
  withdrawUnless(draft, saved?.approvals.map(({ request }) => request.id) ?? []);
  const stillPending = draft.approvals;
  draft.notes = [...new Set([...(saved?.notes ?? []), ...(saved?.tasks.map(taskStopped) ?? [])])];
  draft.phase = { name: 'idle' };
  draft.queue = own.flatMap((command) => (command.type === 'submit' ? command.prompt : []));
  draft.deferred = deferred;
  if (!saved || !hasWork(saved)) return;
  // A query that names the conversation brings a prompt of its own, which may replace a turn that the model has seen, and no more.
  if (rules.kind === 'query' || rules.kind === 'duplex') {
    if (saved.queue.length + saved.approvals.length === 0 && (saved.isSubmitted || !saved.prompt)) return;
    draft.phase = { name: 'suspended' };
    draft.refusal = suspendedError(draft);
    return close(draft, draft.refusal);
  }

  const { model, effort, permissionMode, modeBeforePlan, sessionRules, directories } = saved;
  const changes = definedOnly({ model, effort, permissionMode });
  const shell = saved.shellCwd ? { cwd: saved.shellCwd, process: 0 } : undefined;
  const carried = { shell, sessionRules, directories, modeBeforePlan: modeBeforePlan ?? undefined };
  const booked = saved.booked ?? undefined;
  draft.resume = { ...draft.resume, ...carried, booked, changes: { ...changes, ...before.changes } };
  const turn = turnFrom(draft, saved);
  draft.phase = turn ? { name: 'suspended', turn: { ...turn, earlier } } : { name: 'suspended' };
  draft.queue = saved.queue.map((prompt) => ({ ...prompt, delivery: undefined, isTakenUp: true }));
  draft.approvals = saved.approvals.map((approval) => ({ ...approval, live: undefined }));
  draft.deferred = [...deferred, ...own];
  if ((!wasSuspended || hasMovedOn) && rules.kind === 'session') emit(draft, { type: 'suspended' });
  // The history was read again, and these are shown on top of it once more.
  for (const { request, answer } of hasMovedOn ? stillPending : []) if (!answer) emit(draft, copyOf(request));
}
