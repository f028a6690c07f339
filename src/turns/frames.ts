// What the CLI's frames mean for the turn.
import { classifyTurnError, observeSigns, signsAfterTurn } from '../errors/classify-turn.js';
import type { CostEvent, Frame, UnknownEvent } from '../events/claude-event.js';
import type { AssistantEvent, UserEvent } from '../events/schemas/messages.js';
import type { ResultEvent } from '../events/schemas/result.js';
import { toolResultsIn } from '../events/tool-results.js';
import { STRUCTURED_OUTPUT } from '../options/structured-output-tool.js';
import { approvalFor, forgetCall, forgetUnstarted, remove } from './approvals.js';
import {
  awaitedTasks,
  book,
  bookHeldCost,
  changed,
  changeProcess,
  changeTurn,
  dataOf,
  emit,
  errorData,
  type Draft,
} from './draft.js';
import { mergeResults } from './merge-results.js';
import { summaryOf } from './notes.js';
import { isLeaving } from './process.js';
import { afterFrame } from './resume-state.js';
import { turnOf, type LiveCall, type QueuedPrompt, type Submitted } from './state.js';
import { beginSuspending } from './suspending.js';
import { onTaskFrame } from './tasks.js';
import { announce, failAttempt, failOutsideTurn, finish, idUsed, pause, refusePrompt } from './turn.js';

export function onFrame(draft: Draft, frame: Frame | UnknownEvent): void {
  if (frame.type === 'command_lifecycle') onLifecycle(draft, frame.command_uuid, frame.state);
  if (frame.type === 'assistant' && !frame.parent_tool_use_id) onMainMessage(draft, frame);
  if (frame.type === 'user') onToolResults(draft, frame);
  if (frame.type !== 'unknown') {
    draft.resume = afterFrame(draft.resume, frame);
    draft.signs = observeSigns(draft.signs, frame);
  }
  if (!draft.process?.error) emit(draft, frame);
  if (frame.type !== 'system') return;
  onTaskFrame(draft, frame);
  if (frame.subtype === 'session_writes_lost') onWritesLost(draft, frame);
  if (frame.subtype === 'informational' && frame.prevent_continuation && 'prompt_submit_outcome' in frame)
    onPromptBlocked(draft, frame.content);
  if (frame.subtype !== 'session_state_changed') return;
  const isBusy = frame.state !== 'idle';
  // The idle of the last turn can come after the next prompt was written.
  if (isBusy || draft.phase.name !== 'sent')
    changeProcess(draft, ({ isInTurn }) => ({ isBusy, isInTurn: isBusy && isInTurn }));
  // An empty set of tasks proves nothing, since the turn that reports them follows it. The idle after it does.
  if (!isBusy && awaitedTasks(draft).length === 0) endBackground(draft);
}

/** A hook's block of a steering prompt leaves the turn going, so no result tells of it. */
function onPromptBlocked(draft: Draft, why: string | undefined): void {
  const prompt = draft.phase.name === 'running' ? draft.phase.turn.joined.at(-1) : undefined;
  if (!prompt) return;
  const error = errorData('blocked', why ?? 'A hook blocked the prompt.');
  changeTurn(draft, ({ joined }) => ({ joined: joined.slice(0, -1) }));
  draft.outputs.push({ type: 'ended', promptId: prompt.id, error, isUnsent: true }, { type: 'error', error });
}

function onWritesLost(draft: Draft, frame: object): void {
  if (!(frame as { lost?: string[] }).lost?.includes('transcript')) return;
  const loss = errorData(
    'storage',
    'The disk was full, so the transcript lacks part of this conversation. Free some space, and start a new one.',
  );
  draft.resume = { ...draft.resume, loss };
  if (draft.closing && !draft.closing.error) draft.closing = { error: loss };
  else failOutsideTurn(draft, loss);
}

function onLifecycle(draft: Draft, uuid: string, state: string): void {
  const { phase } = draft;
  const waiting = draft.queue.find((prompt) => prompt.delivery && prompt.uuid === uuid);
  const isSentOne = 'uuid' in phase && phase.uuid === uuid && (state === 'queued' || state === 'started');
  if (waiting && !isSentOne) return onWaitingPrompt(draft, waiting, state);
  const wasInTurn = draft.process?.isInTurn;
  if (state === 'started') changeProcess(draft, () => ({ isBusy: true, isInTurn: true }));
  if ((phase.name !== 'sent' && phase.name !== 'running') || phase.uuid !== uuid || state === 'queued') return;
  if (state === 'started') {
    draft.phase = { name: 'running', turn: phase.turn, uuid };
    return announce(draft);
  }
  if (phase.name === 'sent' && phase.turn.isResuming && !phase.turn.isSubmitted && !wasInTurn) {
    // The CLI drops a prompt that its transcript already has.
    changeTurn(draft, () => ({ isSubmitted: true }));
    return pause(draft, 'starting');
  }
  if (draft.process?.error) return;
  if (phase.name === 'sent' && state === 'completed' && uuid === phase.turn.prompt?.uuid)
    return refusePrompt(draft, dataOf(idUsed(phase.turn.prompt.id)));
  failAttempt(draft, errorData('incomplete', 'Claude Code ended the turn with no result.'));
}

/** News of a prompt that the CLI has, and that is still in the queue. */
function onWaitingPrompt(draft: Draft, prompt: QueuedPrompt, state: string): void {
  const set = (delivery: QueuedPrompt['delivery']): void => {
    draft.queue = changed(draft.queue, (each) => each === prompt, { delivery });
  };
  if (state === 'queued') return set('queued');
  if (state === 'started' && draft.process?.isInTurn && turnOf(draft)) return join(draft, prompt);
  if (state === 'started') {
    changeProcess(draft, () => ({ isBusy: true, isInTurn: true }));
    return set('started');
  }
  if (state === 'completed' && prompt.delivery === 'written') {
    // The transcript already has it.
    draft.queue = draft.queue.filter((each) => each !== prompt);
    draft.outputs.push({ type: 'ended', promptId: prompt.id });
    return;
  }
  // It was taken back by a stop. This process would drop it as one that it has seen.
  if (draft.rules.hasTranscript) {
    set(undefined);
    return changeProcess(draft, () => ({ isRetired: true }));
  }
  // No other process has the history, so the prompt gets another id instead.
  const uuid =
    Math.floor(draft.chance * 2 ** 32)
      .toString(16)
      .padStart(8, '0') + prompt.uuid.slice(8);
  draft.queue = changed(draft.queue, (each) => each === prompt, { delivery: undefined, uuid });
}

export function join(draft: Draft, prompt: QueuedPrompt): void {
  const { id, uuid, message } = prompt;
  const joined: Submitted = { id, uuid, message };
  draft.queue = draft.queue.filter((each) => each !== prompt);
  changeTurn(draft, (turn) => ({ joined: [...turn.joined, joined] }));
  if (!prompt.isAnnounced) emit(draft, { type: 'prompt', id, content: message.content, joined: true, at: draft.at });
}

type AuditedCall = Omit<LiveCall, 'input'> & { readonly input: LiveCall['input'] | undefined };

/** Reports a call that nobody was asked about. */
export function audit(draft: Draft, { id, name, input, isChanged }: AuditedCall, outcome: 'allowed' | 'denied'): void {
  // A rule that came with its approval can let a repeated call through unasked.
  const earlier = approvalFor(draft, name, input);
  if (earlier) remove(draft, earlier);
  if (earlier?.answer) return;
  const settled = {
    id,
    outcome,
    by: 'rule',
    at: draft.at,
    toolName: name,
    toolUseId: id,
    ...(input && { input }),
  } as const;
  const event = { type: 'permission_settled', ...settled } as const;
  // The run's own stream needs it only to show the input that ran.
  if (isChanged) emit(draft, event);
  else draft.outputs.push({ type: 'audit', event });
}

/** Only the calls of the latest message count, since the model repeats those of a response that the CLI has abandoned. */
function onMainMessage(draft: Draft, { message: { id: messageId, content } }: AssistantEvent): void {
  changeTurn(draft, ({ calls, unstarted }) => {
    const written = content
      .filter((block) => block.type === 'tool_use')
      // A gate can overtake the frame of its call.
      .filter(({ id, name }) => name !== STRUCTURED_OUTPUT && !calls.some((call) => call.id === id))
      .filter(({ id }) => !draft.process?.calls.some((call) => call.id === id))
      .map(({ id, name, input }) => ({ id, summary: summaryOf(name, input), messageId }));
    return { unstarted: [...unstarted.filter((call) => call.messageId === messageId), ...written] };
  });
}

function onToolResults(draft: Draft, frame: UserEvent): void {
  const ids = toolResultsIn(frame).map(({ tool_use_id }) => tool_use_id);
  const isCutShort = draft.phase.name === 'suspending' && draft.process && isLeaving(draft.process);
  if (!isCutShort) forgetUnstarted(draft, ids);
  const done = draft.process?.calls.filter(({ id }) => ids.includes(id)) ?? [];
  if (done.length === 0) return;
  changeProcess(draft, ({ calls }) => ({ calls: calls.filter((call) => !done.includes(call)) }));
  for (const call of done) {
    // Nobody denied a call that was cut short at its gate, and its approval must last until it is repeated.
    if (call.status === 'gated' && !isCutShort) audit(draft, call, 'denied');
    if (call.status !== 'running') continue;
    const meta = frame.tool_result_meta?.find(({ id }) => id === call.id);
    const wasRefused = !!meta?.non_execution_kind && draft.phase.name !== 'stopping';
    // The input goes unreported only where the very first hook was installed after the turn began.
    const isUnreported = !!meta?.input_changed && !meta.non_execution_kind && call.isChanged === undefined;
    audit(draft, isUnreported ? { ...call, input: undefined } : call, wasRefused ? 'denied' : 'allowed');
  }
}

export function onResult(draft: Draft, given: ResultEvent, cost: CostEvent): void {
  const verdict = classifyTurnError(draft.signs, given, { now: draft.at, cliRetries: draft.rules.cliRetries });
  const { phase } = draft;
  const turn = turnOf(draft);
  draft.signs = signsAfterTurn(draft.signs);
  draft.resume = {
    ...afterFrame(draft.resume, given),
    ...(given.num_turns && { isStored: true, cutAt: undefined }),
  };
  changeProcess(draft, () => ({ isInTurn: false }));

  // A resumed CLI first reports the tasks that its predecessor lost, with a result that answers no prompt.
  const isSentOne = phase.name === 'sent' && (given.user_message_uuids?.includes(phase.uuid) ?? given.is_error);
  const isOurs = isSentOne || ['running', 'background', 'stopping'].includes(phase.name);
  // The turn that reports a stopped task is refused, and its result says nothing about this one.
  const isAfterStop = phase.name === 'stopping' && (turn?.lastCost !== undefined || given.origin !== undefined);
  if (!turn || !isOurs || (isAfterStop && !given.num_turns) || draft.process?.error) {
    if (cost.deltaUsd > 0) book(draft, cost);
    if (phase.name !== 'suspending' || !given.num_turns) return;
    // The CLI lists the calls that were put off as denied.
    const permission_denials = given.permission_denials?.filter(
      ({ tool_use_id }) => !phase.putOff.includes(tool_use_id),
    );
    const earlier = mergeResults(phase.turn.result ?? phase.turn.earlier, { ...given, permission_denials });
    return changeTurn(draft, () => ({ result: undefined, earlier }));
  }
  bookHeldCost(draft);
  // A steering prompt that a hook has blocked takes nothing from the answer so far.
  const isTurnedAway = verdict?.code === 'blocked' && !given.num_turns && !given.origin;
  const standing = isTurnedAway && turn.result?.is_error === false ? turn.result : undefined;
  const result = standing ?? mergeResults(turn.result ?? turn.earlier, given);
  changeTurn(draft, () => ({ result, lastCost: cost }));
  if (draft.phase.name === 'stopping') {
    // An answer that was whole before the stop took hold stands.
    draft.phase = { ...draft.phase, isAnswered: !verdict && !turn.hasHadTasks };
  } else if (given.stop_reason === 'tool_deferred' && draft.rules.hasTranscript) {
    const deferred = (given as { deferred_tool_use?: { id?: string } }).deferred_tool_use;
    forgetCall(draft, deferred?.id ?? '');
    changeTurn(draft, ({ toolsRun }) => ({ toolsRun: Math.max(toolsRun - 1, 0) }));
    changeProcess(draft, ({ calls }) => ({ calls: calls.filter(({ id }) => id !== deferred?.id) }));
    beginSuspending(draft, 'suspended');
  } else if (verdict && !standing) {
    failAttempt(draft, dataOf(verdict));
  } else if (turn.hasHadTasks) {
    bookHeldCost(draft);
    // With no task left, this is most likely the last answer, and only the CLI's word that it is idle is missing.
    const isReported = awaitedTasks(draft).length > 0;
    draft.phase = { name: 'background', turn: turnOf(draft)!, isReported };
    if (isReported) emit(draft, { type: 'background' });
  } else {
    draft.phase = { name: 'checking', turn: turnOf(draft)!, result };
  }
}

/** All the work of a turn that had tasks is over. */
export function endBackground(draft: Draft): void {
  const { phase } = draft;
  if (phase.name !== 'background') return;
  if (!phase.turn.result) {
    // A subagent woke and was stopped, and the main agent had nothing to say.
    if (!phase.turn.prompt) draft.phase = { name: 'idle' };
    return;
  }
  const unfinished = phase.turn.stoppedTasks.find(({ wasMoved }) => wasMoved);
  if (!unfinished) {
    draft.phase = { name: 'checking', turn: phase.turn, result: phase.turn.result };
    return;
  }
  const message = `A command was still running after taskWaitMs, and was stopped: ${unfinished.description}. Raise taskWaitMs.`;
  finish(draft, errorData('incomplete', message));
}
