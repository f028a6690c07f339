import { NO_SIGNS } from '../errors/classify-turn.js';
import { advance, isOutOfPrompts, needsHold, sendPrompt } from './advance.js';
import { onAnswerCleared, onElicitationAnswer, onPermission, onWithdrawn } from './approvals.js';
import { onCommand } from './commands.js';
import { book, changeProcess, changeTurn, dataOf, emit, type Draft } from './draft.js';
import { onBreach, onFault, onGone, onReady, refuseProcess } from './exits.js';
import { endBackground, onFrame, onResult } from './frames.js';
import { onGate, onGateCleared, onInputChanged } from './gates.js';
import type { Input, Output } from './messages.js';
import { endProcess, isInterrupting, isResting, killProcess, onInterruptDone, onlyAwaitsPerson } from './process.js';
import { withChanges, type ResumeState } from './resume-state.js';
import type { ErrorData, Rules, State } from './state.js';
import { adopt, beginSuspending, onDeferred } from './suspending.js';
import { onTaskWaitOver } from './tasks.js';
import { close, dropDeferred, dropQueue, failOutsideTurn, finish, onInspected, pause, stop } from './turn.js';

export const initialState = (rules: Rules, resume: ResumeState): State => ({
  rules,
  resume,
  phase: { name: 'idle' },
  ...{ queue: [], approvals: [], elicitations: [], controls: [], notes: [], deferred: [] },
  ...{ process: undefined, refusal: undefined, drain: undefined, closing: undefined },
  ...{ isHeld: false, isLastPrompt: false, toolsRan: false, costUsd: 0, turnCount: 0, processCount: 0, holdCount: 0 },
  signs: NO_SIGNS,
});

/** All the rules of a conversation. It is pure: it has no clock, no ids and no I/O, and leaves `state` as it is. */
export function step(state: State, input: Input): [State, ...Output[]] {
  // The spread comes last. On Node 20, keys that follow one give each copy a shape of its own, which is slow to read.
  const draft: Draft = { outputs: [], at: input.at, chance: input.chance, ...state };
  apply(draft, input);
  advance(draft);
  if (draft.isHeld && !needsHold(draft)) endHold(draft);
  const { outputs, at: _at, chance: _chance, ...next } = draft;
  return [next, ...outputs];
}

function apply(draft: Draft, input: Input): void {
  const { phase, process } = draft;
  switch (input.type) {
    // From callers
    case 'submit':
    case 'cancel':
    case 'interrupt':
    case 'answer':
    case 'resume':
      return onCommand(draft, input);
    case 'answerElicitation':
      return onElicitationAnswer(draft, input.id, input.answer);
    case 'change':
      draft.resume = withChanges(draft.resume, input.changes);
      return;
    case 'control':
      draft.controls = [...draft.controls, input.control];
      return;
    case 'controlDone':
      draft.controls = draft.controls.filter(({ id }) => id !== input.id);
      return;
    case 'rewound':
      draft.notes = [];
      // A fork has no transcript of its own until its first turn, so its next process would copy the source again.
      if (input.forkAt !== undefined)
        draft.resume = { ...draft.resume, cutAt: input.forkAt ?? undefined, isCleared: !input.forkAt };
      return emit(draft, { type: 'rewound', promptId: input.promptId });
    case 'lastPrompt':
      draft.isLastPrompt = true;
      return;
    case 'drain':
      draft.drain ??= 'started';
      return;
    case 'graceOver':
      draft.drain = 'overdue';
      return;
    case 'close':
      return close(draft, input.error);

    // From the store
    case 'opened':
      return draft.isHeld || draft.closing ? undefined : adopt(draft, input.stored);
    case 'held':
      draft.isHeld = true;
      return input.stored && !draft.closing ? adopt(draft, input.stored) : undefined;
    case 'holdFailed':
      return onHoldFailed(draft, input.error);
    case 'storageFailed':
      return onFault(draft, input.error);
    case 'idFreed':
      draft.resume = { ...draft.resume, idIs: 'setAside' };
      return;
    case 'inspected':
      return onInspected(draft, input.found);

    // From the process
    case 'spawned':
      return changeProcess(draft, () => ({ stage: 'starting', hasIdled: !!input.hasIdled }));
    case 'ready':
      draft.outputs.push({ type: 'commands', commands: input.commands });
      return onReady(draft, input.resumesCall, input.booked);
    case 'frame':
      return onFrame(draft, input.frame);
    case 'cost':
      return book(draft, input.cost);
    case 'result':
      return onResult(draft, input.result, input.cost);
    case 'gate':
      return onGate(draft, input.requestId, input.hook);
    case 'permission':
      // The interrupt withdraws it.
      if (isInterrupting(draft) && !(process?.stops === 'none' && input.request.agentId)) return;
      return onPermission(draft, input.requestId, input.request, draft.at);
    case 'elicitation':
      if (!isInterrupting(draft))
        draft.elicitations = [...draft.elicitations, { request: input.request, requestId: input.requestId }];
      return;
    case 'withdrawn':
      return onWithdrawn(draft, input.requestId);
    case 'inputChanged':
      return onInputChanged(draft, input.hook, input.input);
    case 'deferred':
      return onDeferred(draft, input.hook);
    case 'fault':
      return onFault(draft, dataOf(input.error));
    case 'breach':
      return onBreach(draft, dataOf(input.error));
    case 'gone':
      return onGone(draft, dataOf(input.error), input.wasReady);

    // From the work of a phase
    case 'admitted':
      return sendPrompt(draft, input.uuid, input.refusal);
    case 'gateCleared':
      return onGateCleared(draft, input.requestId, input.output);
    case 'answerCleared':
      return onAnswerCleared(draft, input.id, input.refusal);
    case 'checked':
      if (phase.name !== 'checking') return;
      changeTurn(draft, () => ({ result: input.result }));
      return finish(draft, input.result.failure);
    case 'taskOutput':
      return emit(draft, {
        type: 'task_output',
        taskId: input.taskId,
        toolUseId: input.toolUseId,
        output: input.output,
      });
    case 'interruptTaken':
      return process?.stage === 'interrupting' ? changeProcess(draft, () => ({ stage: 'settling' })) : undefined;
    case 'interruptDone':
      return onInterruptDone(draft);
    case 'interruptFailed':
      return isInterrupting(draft) ? killProcess(draft) : undefined;
    case 'backoffOver':
      return phase.name === 'backingOff' ? pause(draft, 'starting') : undefined;
    case 'taskWaitOver':
      return onTaskWaitOver(draft);
    case 'idleOverdue':
      if (isOutOfPrompts(draft)) return close(draft);
      return phase.name === 'background' ? endBackground(draft) : changeProcess(draft, () => ({ isBusy: false }));
    case 'timedOut':
      return stop(draft, input.error);
    case 'letGo':
      if (onlyAwaitsPerson(draft)) beginSuspending(draft, 'waiting');
      else if (isResting(draft) && process?.tasks.length === 0) endProcess(draft);
  }
}

function endHold(draft: Draft): void {
  draft.isHeld = false;
  draft.holdCount++;
}

/** All that waited for the hold is turned away, and may be submitted again. What the store already has stays there. */
function onHoldFailed(draft: Draft, error: ErrorData): void {
  dropDeferred(draft, error);
  endHold(draft);
  refuseProcess(draft, error);
  endProcess(draft);
  if (draft.phase.name === 'idle') dropQueue(draft, error);
  failOutsideTurn(draft, error);
}
