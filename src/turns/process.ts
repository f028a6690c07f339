// The life of a process: from its place in the queue for a slot, through interrupts, to its exit.
import { changed, changeProcess, isAwaited, type Draft } from './draft.js';
import type { Process, State } from './state.js';

export function wantProcess(draft: Draft): void {
  if (draft.process) return;
  const nothingYet = { isBusy: false, isInTurn: false, hasHadTasks: false, tasks: [], calls: [], gates: [], news: [] };
  draft.process = { number: ++draft.processCount, stage: 'queued', interrupts: 0, ...nothingYet };
}

export const isInterrupting = ({ process }: State): boolean =>
  process?.stage === 'interrupting' || process?.stage === 'settling';

/** Whether it is on its way out. */
export const isLeaving = (process: Process): boolean => process.stops === 'all' || process.stage === 'exiting';

/** Whether an interrupted process has come to rest. Subagents that are spared keep it busy. */
export const isQuiet = (process: Process): boolean => (process.stops === 'none' ? !process.isInTurn : !process.isBusy);

const BREADTH = ['none', 'awaited', 'all'] as const;

/** Withholds the go-ahead, and has the CLI stop the main agent and some tasks. Stopping `all` also ends the process. */
export function interruptProcess(draft: Draft, stops: (typeof BREADTH)[number]): void {
  const { process } = draft;
  if (process?.stage === 'ready') {
    changeProcess(draft, ({ interrupts }) => ({ stage: 'interrupting', stops, interrupts: interrupts + 1 }));
  } else if (process?.stops && BREADTH.indexOf(stops) > BREADTH.indexOf(process.stops)) {
    changeProcess(draft, () => ({ stops }));
  }
}

export function killProcess(draft: Draft): void {
  changeProcess(draft, () => ({ stage: 'exiting' }));
  draft.outputs.push({ type: 'kill' });
}

function closeProcess(draft: Draft): void {
  changeProcess(draft, () => ({ stage: 'exiting' }));
  draft.outputs.push({ type: 'close' });
}

/** Closing stdin opens every gate, so a process that may have work left is interrupted first. */
export function endProcess(draft: Draft): void {
  const { process } = draft;
  if (process?.stage === 'queued') draft.process = undefined;
  else if (process?.stage === 'starting') killProcess(draft);
  else if (process?.stage === 'ready' && !process.isBusy && !process.hasHadTasks) closeProcess(draft);
  else interruptProcess(draft, 'all');
}

/** The interrupt is over and its cost is booked. */
export function onInterruptDone(draft: Draft): void {
  const { process } = draft;
  if (process?.stage !== 'settling' || !isQuiet(process)) return;
  if (process.stops === 'all') return closeProcess(draft);
  const { stops: _, ...rested } = process;
  draft.process = { ...rested, stage: 'ready' };
}

/** Stops the tasks that an interrupt is meant to end, also one that starts after it. */
export function stopTasks(draft: Draft): void {
  const { process } = draft;
  if (!process || !isInterrupting(draft) || process.stops === 'none') return;
  for (const task of process.tasks) {
    if (!task.isBackground || task.isStopping || (process.stops !== 'all' && !isAwaited(draft, task))) continue;
    // A subagent that only waits for its tasks is none itself, and their end would wake it.
    if (task.agentId && !process.tasks.some(({ id }) => id === task.agentId)) stopTask(draft, task.agentId);
    stopTask(draft, task.id);
  }
}

export function stopTask(draft: Draft, taskId: string): void {
  changeProcess(draft, ({ tasks }) => ({ tasks: changed(tasks, ({ id }) => id === taskId, { isStopping: true }) }));
  draft.outputs.push({ type: 'stopTask', taskId });
}

/** Whether the process has nothing to do, and nobody needs it now. */
export function isResting({ process, phase, queue, controls }: State): boolean {
  if (process?.stage !== 'ready' || process.isBusy || controls.length > 0) return false;
  return phase.name === 'suspended' || phase.name === 'backingOff' || (phase.name === 'idle' && queue.length === 0);
}

/** Whether every agent waits for an approval, so that the process can end with no work lost. */
export function onlyAwaitsPerson({ process, phase, approvals, elicitations, controls, rules }: State): boolean {
  if (process?.stage !== 'ready' || (phase.name !== 'running' && phase.name !== 'background')) return false;
  const asking = new Set(approvals.flatMap(({ live, answer, request }) => (live && !answer ? [request.agentId] : [])));
  if (asking.size === 0 || !rules.hasTranscript || elicitations.length + controls.length > 0) return false;
  const subagentCalls = process.tasks.map(({ toolUseId }) => toolUseId);
  const waitsForSubagent = process.tasks.some(({ isBackground }) => !isBackground);
  return (
    (asking.has(undefined) || waitsForSubagent || !process.isInTurn) &&
    process.tasks.every(({ id }) => asking.has(id)) &&
    process.calls.every(({ id, status }) => status === 'asked' || subagentCalls.includes(id))
  );
}
