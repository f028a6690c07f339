// What callers ask of a conversation.
import { onAnswer } from './approvals.js';
import { changeTurn, INTERRUPTED, type Draft } from './draft.js';
import { interruptProcess } from './process.js';
import { turnOf, type Command, type QueuedPrompt } from './state.js';
import { resume } from './suspending.js';
import { dropQueue, failOutsideTurn, stop } from './turn.js';

export function onCommand(draft: Draft, command: Command): void {
  const isSuspended = draft.phase.name === 'suspended';
  const setsGoing = command.type !== 'cancel' && command.type !== 'interrupt';
  const runsStored = setsGoing || (command.type === 'interrupt' && command.keepQueued && draft.queue.length > 0);
  const refusal = draft.closing ? (draft.closing.error ?? INTERRUPTED) : isSuspended && runsStored && draft.refusal;
  if (refusal) {
    if (command.type === 'submit')
      draft.outputs.push({ type: 'ended', promptId: command.prompt.id, error: refusal, isUnstarted: true });
    return failOutsideTurn(draft, refusal);
  }
  // Another process may have taken the conversation up since it was read.
  if (!draft.isHeld && (isSuspended || command.type === 'resume')) {
    draft.deferred = [...draft.deferred, command];
    return;
  }
  if (setsGoing) resume(draft);
  switch (command.type) {
    case 'submit':
      return enqueue(draft, command.prompt);
    case 'cancel':
      return cancel(draft, command.id, command.stopsTurn);
    case 'interrupt':
      return interrupt(draft, command.keepQueued);
    case 'answer':
      return onAnswer(draft, command.id, command.decision, command.by);
  }
}

/** A steering prompt goes ahead of those that wait for a turn of their own, but not of one whose turn is about to begin. */
function enqueue(draft: Draft, prompt: QueuedPrompt): void {
  const first = turnOf(draft) ? 0 : 1;
  const place = prompt.when
    ? draft.queue.findIndex(({ when, delivery }, index) => index >= first && !when && !delivery)
    : -1;
  draft.queue = draft.queue.toSpliced(place === -1 ? Infinity : place, 0, prompt);
}

function cancel(draft: Draft, id: string, stopsTurn: boolean): void {
  const waiting = draft.queue.find((prompt) => prompt.id === id);
  if (!waiting) return stopsTurn && turnOf(draft)?.prompt?.id === id ? stopTurn(draft) : undefined;
  if (waiting.delivery && !stopsTurn) return;
  draft.queue = draft.queue.filter((prompt) => prompt !== waiting);
  draft.outputs.push({ type: 'ended', promptId: id, isUnstarted: true });
  // Only an interrupt takes a prompt back from the CLI for certain.
  if (waiting.delivery) stopTurn(draft);
  if (draft.phase.name === 'suspended' && !draft.phase.turn && draft.queue.length === 0) resume(draft);
}

function interrupt(draft: Draft, keepQueued: boolean): void {
  const [next] = draft.queue;
  if (!keepQueued) dropQueue(draft);
  // To its caller, a prompt that only waits for the hold is the running turn.
  else if (next && !draft.isHeld && draft.phase.name === 'idle') cancel(draft, next.id, true);
  draft.refusal = undefined;
  resume(draft);
  stopTurn(draft);
}

function stopTurn(draft: Draft): void {
  changeTurn(draft, () => ({ isCancelled: true }));
  stop(draft, INTERRUPTED);
  if (draft.process?.isBusy && (draft.process.isInTurn || draft.process.hasHadTasks))
    interruptProcess(draft, 'awaited');
}
