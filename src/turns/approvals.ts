// What the CLI asks a person: permission requests and elicitations. Each settles once.
import { isDeepStrictEqual } from 'node:util';
import { deny, isQuestion } from '../events/decisions.js';
import type { ElicitationAnswer } from '../events/elicitation.js';
import type { DecidedBy, PermissionDecision, PermissionRequest } from '../events/permissions.js';
import { changed, changeProcess, changeTurn, emit, type Draft } from './draft.js';
import { callDropped, PUT_OFF } from './notes.js';
import { afterDecision } from './resume-state.js';
import { turnOf, type Approval, type Elicitation, type LiveCall } from './state.js';

export function setCallStatus(draft: Draft, toolUseId: string, status: LiveCall['status']): void {
  changeProcess(draft, ({ calls }) => ({ calls: changed(calls, ({ id }) => id === toolUseId, { status }) }));
}

/** Takes a call off the record of those that may have run. */
export function forgetCall(draft: Draft, toolUseId: string): void {
  changeTurn(draft, ({ calls }) => ({ calls: calls.filter(({ id }) => id !== toolUseId) }));
}

export function forgetUnstarted(draft: Draft, toolUseIds: readonly string[]): void {
  changeTurn(draft, ({ unstarted }) => ({ unstarted: unstarted.filter(({ id }) => !toolUseIds.includes(id)) }));
}

/** A request as it is handed out. A policy may edit its input in place, which must not hide that it was changed. */
export const copyOf = (request: PermissionRequest): PermissionRequest => ({
  ...request,
  input: structuredClone(request.input),
});

function replace(draft: Draft, approval: Approval, change: Partial<Approval>): Approval {
  const next = { ...approval, ...change };
  draft.approvals = draft.approvals.map((each) => (each === approval ? next : each));
  return next;
}

function settle(draft: Draft, { request, answer, isSettled }: Approval): void {
  if (isSettled) return;
  const { id, toolName, toolUseId } = request;
  const decision = answer?.decision;
  const outcome = decision ? (decision.behavior === 'allow' ? 'allowed' : 'denied') : 'withdrawn';
  const input = (decision?.behavior === 'allow' && decision.updatedInput) || request.input;
  const by = answer?.by ?? 'stop';
  emit(draft, { type: 'permission_settled', id, outcome, by, at: draft.at, toolName, toolUseId, input });
}

export function remove(draft: Draft, approval: Approval): void {
  draft.approvals = draft.approvals.filter((each) => each !== approval);
  settle(draft, approval);
}

/** The approval from before a suspension that covers this very call. */
export const approvalFor = (draft: Draft, toolName: string, input: unknown): Approval | undefined =>
  draft.approvals.find(
    ({ live, request }) => !live && request.toolName === toolName && isDeepStrictEqual(request.input, input),
  );

export function onPermission(draft: Draft, requestId: string, request: PermissionRequest, asked: number): void {
  const live = { requestId, toolUseId: request.toolUseId };
  const earlier = approvalFor(draft, request.toolName, request.input);
  const callCwd = draft.process?.calls.find(({ id }) => id === request.toolUseId)?.cwd;
  const cwd = callCwd === draft.resume.shell?.start ? undefined : callCwd;
  setCallStatus(draft, request.toolUseId, 'asked');
  if (earlier) replace(draft, earlier, { live });
  else draft.approvals = [...draft.approvals, { request, askedAt: asked, cwd, live }];
}

/** The input that an answer puts in place of the model's. The answers to a question are no change. */
export function changedInput({ request, answer }: Approval): Record<string, unknown> | undefined {
  const input = answer?.decision.behavior === 'allow' ? answer.decision.updatedInput : undefined;
  return isQuestion(request) || isDeepStrictEqual(input, request.input) ? undefined : input;
}

export function onAnswer(draft: Draft, id: string, decision: PermissionDecision, by: DecidedBy): void {
  const asked = draft.approvals.find(({ request, answer }) => request.id === id && !answer);
  if (!asked) return;
  const approval = replace(draft, asked, { answer: { decision, by } });
  // Otherwise it settles as the answer goes out, since a stop or a deny rule can still come between.
  if (approval.live || changedInput(approval)) return;
  settle(draft, approval);
  replace(draft, approval, { isSettled: true });
}

/** An answer may take back a deny or ask rule that was added for the session, and no other. */
function liftsGuard(decision: PermissionDecision): boolean {
  const updates = decision.behavior === 'allow' ? (decision.updatedPermissions ?? []) : [];
  return updates.some(
    (update) =>
      'rules' in update &&
      update.type !== 'addRules' &&
      update.behavior !== 'allow' &&
      update.destination !== 'session',
  );
}

export function onAnswerCleared(draft: Draft, id: string, changeRefusal: string | undefined): void {
  const cleared = draft.approvals.find(({ request }) => request.id === id);
  if (!cleared?.live || !cleared.answer) return;
  const refusal = liftsGuard(cleared.answer.decision) ? 'The approval would remove a deny or ask rule.' : changeRefusal;
  const answer = refusal === undefined ? cleared.answer : { decision: deny(refusal), by: 'rule' as const };
  remove(draft, replace(draft, cleared, { answer }));
  setCallStatus(draft, cleared.live.toolUseId, 'approved');
  if (answer.decision.behavior === 'deny') forgetCall(draft, cleared.live.toolUseId);
  draft.resume = afterDecision(draft.resume, answer.decision);
  draft.outputs.push({ type: 'reply', requestId: cleared.live.requestId, response: answer.decision });
}

/** Frees the CLI of the requests that it waits on. They stay pending, for the model to repeat their calls. */
export function putOffApprovals(draft: Draft): void {
  const asked = draft.approvals.filter(({ live }) => live);
  for (const approval of asked) {
    const { requestId, toolUseId } = approval.live!;
    replace(draft, approval, { live: undefined });
    putOffCall(draft, toolUseId);
    changeTurn(draft, ({ toolsRun }) => ({ toolsRun: Math.max(toolsRun - 1, 0) }));
    draft.outputs.push({ type: 'reply', requestId, response: deny(PUT_OFF) });
  }
  for (const { request } of draft.elicitations) onElicitationAnswer(draft, request.id, { action: 'cancel' });
}

export function putOffCall(draft: Draft, toolUseId: string): void {
  if (draft.phase.name === 'suspending') draft.phase = { ...draft.phase, putOff: [...draft.phase.putOff, toolUseId] };
  setCallStatus(draft, toolUseId, 'putOff');
  forgetCall(draft, toolUseId);
}

function endElicitation(
  draft: Draft,
  elicitation: Elicitation,
  outcome: ElicitationAnswer['action'] | 'withdrawn',
): void {
  draft.elicitations = draft.elicitations.filter((each) => each !== elicitation);
  emit(draft, { type: 'elicitation_settled', id: elicitation.request.id, outcome });
}

export function onElicitationAnswer(draft: Draft, id: string, answer: ElicitationAnswer): void {
  const elicitation = draft.elicitations.find(({ request }) => request.id === id);
  if (!elicitation) return;
  endElicitation(draft, elicitation, answer.action);
  draft.outputs.push({ type: 'reply', requestId: elicitation.requestId, response: answer });
}

/** An answer that has not gone out never will. */
function withdraw(draft: Draft, approval: Approval): void {
  const { answer: _, ...unanswered } = approval;
  draft.approvals = draft.approvals.filter((each) => each !== approval);
  settle(draft, unanswered);
}

/** The CLI no longer waits for the answer to one of its requests. */
export function onWithdrawn(draft: Draft, requestId: string): void {
  changeProcess(draft, ({ gates }) => ({ gates: gates.filter((gate) => gate.requestId !== requestId) }));
  for (const approval of draft.approvals) {
    if (approval.live?.requestId !== requestId) continue;
    withdraw(draft, approval);
    // A PermissionRequest hook has answered first. The call's result will say how.
    setCallStatus(draft, approval.live.toolUseId, 'running');
  }
  for (const each of draft.elicitations) if (each.requestId === requestId) endElicitation(draft, each, 'withdrawn');
}

/** Withdraws all that is pending. A retry spares what its subagents ask, and the answers that wait for their calls. */
export function withdrawQuestions(draft: Draft, { sparesSubagents = false } = {}): void {
  for (const approval of draft.approvals) {
    if (sparesSubagents && (!approval.live || approval.request.agentId)) continue;
    // The history asks the model to repeat a call that was put off.
    if (!approval.live && turnOf(draft)?.isResuming) draft.notes = [...draft.notes, callDropped(approval)];
    withdraw(draft, approval);
  }
  for (const elicitation of draft.elicitations) endElicitation(draft, elicitation, 'withdrawn');
}

/** A request outlives a process that died, for a retry to take up. Its call cannot have run. */
export function keepUnanswered(draft: Draft): void {
  for (const approval of draft.approvals) {
    if (!approval.live || approval.answer) continue;
    replace(draft, approval, { live: undefined });
    forgetCall(draft, approval.live.toolUseId);
    changeTurn(draft, () => ({ isResuming: true }));
  }
}

export function withdrawLive(draft: Draft): void {
  for (const approval of draft.approvals) if (approval.live) withdraw(draft, approval);
  for (const elicitation of draft.elicitations) endElicitation(draft, elicitation, 'withdrawn');
}

export function withdrawUnless(draft: Draft, ids: readonly string[]): void {
  for (const approval of draft.approvals) if (!ids.includes(approval.request.id)) withdraw(draft, approval);
}
