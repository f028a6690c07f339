// The go-ahead: the CLI waits at a hook callback before each prompt, each tool call and each request after tools.
import { isDeepStrictEqual } from 'node:util';
import type { CallHookInput } from '../connection/ran-input.js';
import { textOf } from '../events/text-of.js';
import { STRUCTURED_OUTPUT } from '../options/structured-output-tool.js';
import type { HookInput, HookOutput } from '../options/hooks.js';
import { forgetCall, forgetUnstarted, putOffCall, remove, setCallStatus } from './approvals.js';
import { changed, changeProcess, changeTurn, errorData, type Draft } from './draft.js';
import { join } from './frames.js';
import * as say from './notes.js';
import { interruptProcess, isInterrupting } from './process.js';
import { followShell } from './shell.js';
import { turnOf, type Gate, type State } from './state.js';
import { beginSuspending, noteStoppedSubagent } from './suspending.js';
import { takeNews } from './tasks.js';
import { newTurn, stop } from './turn.js';

/** The transcript is written in order, so the results of the latest calls vouch for those before them. */
const KEPT_CALLS = 100;
/** How many calls past `maxToolCalls` a model may ask for before its turn is ended. */
const MAX_REFUSED_CALLS = 20;

const TASK_NEWS = '<task-notification>';

const verdict = (permissionDecision: 'deny' | 'defer', permissionDecisionReason?: string): HookOutput =>
  ({ hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision, permissionDecisionReason } }) as HookOutput;

const context = ({ hook_event_name: hookEventName }: HookInput, additionalContext: string): HookOutput => ({
  hookSpecificOutput: { hookEventName, additionalContext },
});

function reply(draft: Draft, gate: Gate, response: HookOutput): void {
  changeProcess(draft, ({ gates }) => ({ gates: gates.filter(({ requestId }) => requestId !== gate.requestId) }));
  draft.outputs.push({ type: 'reply', requestId: gate.requestId, response });
}

export function onGate(draft: Draft, requestId: string, hook: HookInput): void {
  const gate = { requestId, hook };
  changeProcess(draft, ({ gates }) => ({ gates: [...gates, gate] }));
  const elsewhere = followShell(draft, hook);
  if (hook.hook_event_name === 'UserPromptSubmit') onPromptGate(draft, hook);
  // The CLI itself passes it on with the next request.
  if (hook.hook_event_name === 'PostToolBatch' && hook.agent_id) takeNews(draft, hook.agent_id);
  if (hook.hook_event_name !== 'PreToolUse') return;
  const { tool_use_id: id, tool_name: name, tool_input: input, agent_id: agentId } = hook;
  if (name === STRUCTURED_OUTPUT) return;
  const summary = say.summaryOf(name, input);
  if (!isRefused(draft, gate)) forgetUnstarted(draft, [id]);
  // After a crash the CLI takes up a deferred call again, also one that has run.
  if (turnOf(draft)?.calls.some((call) => call.id === id)) {
    return reply(draft, gate, verdict('deny', say.outcomeUnknown(summary)));
  }
  if (elsewhere) return reply(draft, gate, verdict('deny', elsewhere));
  addCall(draft, hook);
  // It is on record before it may run.
  changeTurn(draft, ({ calls }) => ({ calls: [...calls.slice(1 - KEPT_CALLS), { id, summary, agentId }] }));
}

/** The caller's hooks are asked beside the gate, so either can be the first to show a call. */
function addCall(draft: Draft, hook: HookInput<'PreToolUse'>): void {
  const { tool_use_id: id, tool_name: name, tool_input: input, agent_id: agentId, cwd } = hook;
  if (draft.process?.calls.some((call) => call.id === id)) return;
  changeProcess(draft, ({ calls }) => ({ calls: [...calls, { id, name, input, agentId, cwd, status: 'gated' }] }));
}

export function onInputChanged(draft: Draft, hook: CallHookInput, input: Record<string, unknown>): void {
  if (hook.tool_name === STRUCTURED_OUTPUT) return;
  if (hook.hook_event_name === 'PreToolUse') addCall(draft, hook);
  const call = draft.process?.calls.find(({ id }) => id === hook.tool_use_id);
  const isChanged = !!call?.isChanged || !isDeepStrictEqual(call?.input, input);
  changeProcess(draft, ({ calls }) => ({ calls: changed(calls, (each) => each === call, { input, isChanged }) }));
}

function onPromptGate(draft: Draft, { session_id }: HookInput): void {
  const { phase, process } = draft;
  draft.resume = { ...draft.resume, sessionId: session_id ?? draft.resume.sessionId, mayExist: true };
  changeProcess(draft, () => ({ isBusy: true, isInTurn: true }));
  if (phase.name !== 'starting' && phase.name !== 'sent') return;
  const { turn } = phase;
  if (isInterrupting(draft) || turn.isSubmitted) return;
  if (!process?.hasHadTasks) {
    const error = errorData('protocol', 'Claude Code began a turn without saying which prompt it is for.');
    changeProcess(draft, () => ({ error }));
    return interruptProcess(draft, 'all');
  }
  if (turn.isAnnounced || !turn.prompt) return;
  // A turn of the CLI's own has slipped in ahead, so the prompt waits for it.
  draft.queue = [{ ...turn.prompt, delivery: phase.name === 'sent' ? 'queued' : undefined }, ...draft.queue];
  draft.phase = { name: 'running', turn: newTurn(draft) };
}

export function onGateCleared(draft: Draft, id: string, cleared: HookOutput): void {
  changeProcess(draft, ({ gates }) => ({
    gates: changed(gates, ({ requestId }) => requestId === id, { cleared }),
  }));
}

/** Whether an interrupt is meant for this agent. One that comes ahead of a retry spares the subagents. */
export const isRefused = (state: State, { hook }: Gate): boolean =>
  state.process?.stage === 'exiting' || (isInterrupting(state) && !(state.process?.stops === 'none' && hook.agent_id));

const isOutput = ({ tool_name }: { tool_name: string }): boolean => tool_name === STRUCTURED_OUTPUT;

/** Whether a suspension stops at this gate. A structured output is the answer, and is let through. */
function leadsToWork({ hook }: Gate): boolean {
  if (hook.hook_event_name === 'PreToolUse') return !isOutput(hook);
  if (hook.hook_event_name === 'PostToolBatch') return !hook.tool_calls.every(isOutput);
  return hook.hook_event_name === 'UserPromptSubmit';
}

/** The request that a steering prompt joins has had its go-ahead, and would leave without the prompt. */
const isJoining = (state: State, { hook }: Gate): boolean =>
  hook.hook_event_name === 'UserPromptSubmit' &&
  !!turnOf(state)?.isSubmitted &&
  state.queue.some(({ when, delivery }) => when && delivery === 'queued') &&
  !hook.prompt.startsWith(TASK_NEWS);

/**
 * After a deferred call the CLI prompts itself. Nothing can join that request, so the turn is taken up afresh,
 * unless that would end a task.
 */
const passesSteering = ({ phase, queue, process }: State, { hook }: Gate): boolean =>
  hook.hook_event_name === 'UserPromptSubmit' &&
  process?.tasks.length === 0 &&
  phase.name === 'running' &&
  phase.uuid === undefined &&
  !!phase.turn.isResuming &&
  queue.some(({ when, delivery }) => when && !delivery);

/** Answers each gate whose answer is known by now. */
export function answerGates(draft: Draft): void {
  for (const gate of draft.process?.gates ?? []) {
    if (isRefused(draft, gate)) {
      // Until the CLI has taken the interrupt, even a refusal would let it go on to its next step.
      if (draft.process?.stage === 'settling') refuse(draft, gate);
    } else if (!leadsToWork(gate) || isJoining(draft, gate)) {
      if (gate.cleared) reply(draft, gate, withNews(draft, gate.hook, gate.cleared));
    } else if (turnOf(draft) && draft.isHeld && draft.phase.name !== 'checking') {
      if (draft.drain) beginSuspending(draft, 'suspended');
      else if (passesSteering(draft, gate)) beginSuspending(draft, 'waiting');
      if (draft.phase.name === 'suspending') putOff(draft, gate);
      else if (gate.cleared && (draft.phase.name !== 'stopping' || gate.hook.agent_id)) allow(draft, gate);
    }
  }
}

/** Sends a subagent back to work with the news of its commands, unless its budget is spent. */
function withNews(draft: Draft, { hook_event_name, agent_id }: HookInput, answer: HookOutput): HookOutput {
  const news = hook_event_name === 'SubagentStop' && agent_id ? takeNews(draft, agent_id) : [];
  return news.length > 0 && answer.continue !== false ? { decision: 'block', reason: news.join('\n') } : answer;
}

function refuse(draft: Draft, gate: Gate): void {
  const { hook } = gate;
  if (hook.hook_event_name === 'UserPromptSubmit')
    return reply(draft, gate, { decision: 'block', reason: say.STOPPED });
  const denial = hook.hook_event_name === 'PreToolUse' && verdict('deny', say.STOPPED);
  reply(draft, gate, { continue: false, stopReason: say.STOPPED, ...denial });
}

function putOff(draft: Draft, gate: Gate): void {
  const { phase } = draft;
  const { hook } = gate;
  if (phase.name !== 'suspending') return;
  if (hook.agent_id) noteStoppedSubagent(draft, hook.agent_id);
  if (hook.hook_event_name === 'PreToolUse') {
    // The CLI itself takes up a deferred call, with no request. It keeps only one, and runs it ahead of any other.
    // No prompt can join the request that follows it.
    const isAlone =
      phase.putOff.length === 0 &&
      draft.approvals.every(({ isTold }) => isTold) &&
      !draft.queue.some(({ when }) => when);
    const defers = isAlone && !hook.agent_id;
    putOffCall(draft, hook.tool_use_id);
    return reply(draft, gate, defers ? verdict('defer') : verdict('deny', say.PUT_OFF));
  }
  if (hook.hook_event_name === 'PostToolBatch' && !hook.agent_id && phase.putOff.length === 0)
    changeTurn(draft, ({ steps }) => ({ steps: steps + 1 }));
  // A blocked prompt is dropped and is sent again later. News of a task would be lost, so that stays in the history.
  const isDropped = hook.hook_event_name === 'UserPromptSubmit' && !hook.prompt.startsWith(TASK_NEWS);
  reply(
    draft,
    gate,
    isDropped ? { decision: 'block', reason: say.PUT_OFF } : { continue: false, stopReason: 'Paused.' },
  );
}

function allow(draft: Draft, gate: Gate): void {
  const { hook } = gate;
  if (hook.hook_event_name === 'PreToolUse') return allowCall(draft, gate, hook);
  if (hook.hook_event_name === 'UserPromptSubmit') return allowPrompt(draft, gate);
  if (hook.agent_id) return reply(draft, gate, {});
  allowStep(draft, gate);
}

function allowPrompt(draft: Draft, gate: Gate): void {
  const earlier = turnOf(draft)?.isResuming ? draft.approvals.filter(({ live }) => !live) : [];
  const unstarted = turnOf(draft)!.unstarted.map(({ summary }) => say.callNotRun(summary));
  const { phase } = draft;
  const steering = draft.queue.find(({ uuid }) => 'uuid' in phase && phase.uuid === uuid);
  const goOn = steering && turnOf(draft)?.isResuming ? [textOf(say.RESUME.content)] : [];
  const notes = [...goOn, ...draft.notes, ...earlier.map(say.approvalNote), ...unstarted];
  if (steering) join(draft, steering);
  const denied = earlier.filter(({ answer }) => answer?.decision.behavior === 'deny');
  draft.approvals = changed(draft.approvals, (each) => denied.includes(each), { isTold: true });
  if (draft.notes.length > 0) draft.notes = [];
  changeTurn(draft, () => ({ isSubmitted: true, isResuming: false, unstarted: [] }));
  reply(draft, gate, notes.length > 0 ? context(gate.hook, notes.join('\n\n')) : {});
}

function allowCall(draft: Draft, gate: Gate, hook: HookInput<'PreToolUse'>): void {
  const { maxToolCalls = Infinity, kind } = draft.rules;
  const turn = turnOf(draft)!;
  if (turn.toolsRun < maxToolCalls) {
    changeTurn(draft, () => ({ toolsRun: turn.toolsRun + 1 }));
    setCallStatus(draft, hook.tool_use_id, 'running');
    const holdsUpAnswer =
      kind !== 'session' && hook.tool_name !== 'Agent' && hook.tool_input.run_in_background === true;
    const told = holdsUpAnswer ? context(hook, say.WAITS_FOR_COMMANDS) : {};
    return reply(draft, gate, gate.cleared?.hookSpecificOutput ? gate.cleared : told);
  }
  changeTurn(draft, () => ({ toolsRefused: turn.toolsRefused + 1 }));
  forgetCall(draft, hook.tool_use_id);
  if (turn.toolsRefused < MAX_REFUSED_CALLS)
    return reply(draft, gate, verdict('deny', say.toolLimitReached(maxToolCalls)));
  stop(draft, errorData('max_turns', `The model kept asking for tools past maxToolCalls (${maxToolCalls}).`));
}

/** Steering prompts are written only here, so until their last moment they can be taken back, or stored. */
function allowStep(draft: Draft, gate: Gate): void {
  const { maxTurns = Infinity } = draft.rules;
  const { steps, hasPaused } = turnOf(draft)!;
  // The CLI counts afresh for each prompt, and a turn that was suspended or retried has had several.
  if (hasPaused ? steps + 1 >= maxTurns : steps > maxTurns)
    return stop(draft, errorData('max_turns', `The turn has made its ${maxTurns} requests.`));
  for (const prompt of draft.queue) {
    if (prompt.when !== 'next-step' || prompt.delivery) continue;
    draft.queue = changed(draft.queue, (each) => each === prompt, { delivery: 'written' });
    draft.outputs.push({ type: 'send', uuid: prompt.uuid, message: prompt.message, joins: true });
  }
  if (draft.queue.some(({ when, delivery }) => when === 'next-step' && delivery === 'written')) return;
  for (const approval of draft.approvals) if (approval.isTold) remove(draft, approval);
  changeTurn(draft, () => ({ steps: steps + 1 }));
  reply(draft, gate, {});
}
