// The commands and subagents that the CLI runs beside the main agent.
import { startsFork } from '../connection/request-signs.js';
import type { SystemEvent } from '../events/schemas/system.js';
import { awaitedTasks, changeProcess, changeTurn, emit, type Draft } from './draft.js';
import { stopTask } from './process.js';
import type { Gate, Process, State, Task } from './state.js';

function tasksAfter({ tasks, calls }: Process, frame: SystemEvent): readonly Task[] {
  const known = (id: string): Task | undefined => tasks.find((task) => task.id === id);
  if (frame.subtype === 'task_notification')
    return tasks.filter(({ id, isBackground }) => isBackground || id !== frame.task_id);
  if (frame.subtype === 'background_tasks_changed') {
    // An ambient task, such as a watcher, is no part of any turn's work.
    const live = frame.tasks.filter((task) => !(task as { ambient?: boolean }).ambient);
    const inBackground = live.map(({ task_id: id, task_type, description }) => ({
      // Whose choice it was shows in `task_started`, which follows.
      ...(known(id) ?? { id, description, isCommand: task_type === 'local_bash', isByChoice: true }),
      isBackground: true,
    }));
    return [
      ...tasks.filter(({ id, isBackground }) => !isBackground && !live.some((task) => task.task_id === id)),
      ...inBackground,
    ];
  }
  if (frame.subtype !== 'task_started' || frame.ambient) return tasks;
  const { task_id: id, tool_use_id: toolUseId, task_type, description } = frame;
  const call = calls.find((each) => each.id === toolUseId);
  const isByChoice = call?.name !== 'Bash' || call.input.run_in_background === true;
  const task = { id, description, isCommand: task_type === 'local_bash', isBackground: false, ...known(id) };
  return [...tasks.filter((each) => each.id !== id), { ...task, toolUseId, agentId: call?.agentId, isByChoice }];
}

export function onTaskFrame(draft: Draft, frame: SystemEvent): void {
  if (startsFork(frame))
    changeTurn(draft, ({ prompt, steps, calls }) =>
      prompt?.message.isLiteral === false && steps + calls.length === 0 ? { isForked: true } : {},
    );
  if (frame.subtype === 'task_notification') keepNews(draft, frame.task_id, frame.summary);
  const tasks = draft.process && tasksAfter(draft.process, frame);
  if (!tasks || tasks === draft.process?.tasks) return;
  const isUnknown = frame.subtype === 'task_notification' && tasks.length === draft.process?.tasks.length;
  for (const task of draft.rules.kind === 'session' ? (draft.process?.tasks ?? []) : []) {
    if (!task.isBackground || tasks.some(({ id }) => id === task.id)) continue;
    if (task.isCommand && task.toolUseId) draft.outputs.push({ type: 'readOutput', task });
    // The CLI says only a moment later that it is at work on the turn that reports this.
    if (draft.process?.stage === 'ready') changeProcess(draft, () => ({ isBusy: true }));
  }
  const mayBeginTurn = isUnknown || tasks.some(({ isBackground }) => isBackground);
  changeProcess(draft, ({ hasHadTasks }) => ({ tasks, hasHadTasks: hasHadTasks || mayBeginTurn }));
  if (awaitedTasks(draft).length > 0) changeTurn(draft, () => ({ hasHadTasks: true }));
  if (frame.subtype !== 'task_notification') return;
  // The subagent's own result now vouches for its calls.
  changeTurn(draft, ({ calls }) => ({ calls: calls.filter(({ agentId }) => agentId !== frame.task_id) }));
}

/** The CLI ends the commands of a subagent in the foreground when that stops, and wakes one in the background. */
function commandsOfForeground(state: State, agentId: string | undefined): Task[] {
  const tasks = awaitedTasks(state);
  if (tasks.some(({ id }) => id === agentId)) return [];
  return tasks.filter((task) => task.isCommand && task.agentId === agentId);
}

/** The commands that a subagent is held for as it stops. */
export const commandsHolding = (state: State, { hook }: Gate): Task[] =>
  hook.hook_event_name === 'SubagentStop' ? commandsOfForeground(state, hook.agent_id) : [];

function keepNews(draft: Draft, taskId: string, summary = 'A background command has ended.'): void {
  const task = draft.process?.tasks.find(({ id }) => id === taskId);
  const agentId = task?.agentId;
  if (agentId && !task.isStopping && commandsOfForeground(draft, agentId).includes(task))
    changeProcess(draft, ({ news }) => ({ news: [...news, { agentId, summary }] }));
}

/** Gives what a subagent has not heard of its commands, and forgets it. */
export function takeNews(draft: Draft, agentId: string): string[] {
  const own = draft.process?.news.filter((each) => each.agentId === agentId) ?? [];
  changeProcess(draft, ({ news }) => ({ news: news.filter((each) => !own.includes(each)) }));
  return own.map(({ summary }) => summary);
}

/** The commands whose wait `taskWaitMs` bounds: those that alone hold up the turn, or a subagent. */
export function commandsWaitedFor(state: State): Task[] {
  const all = state.phase.name === 'background' ? awaitedTasks(state).filter(({ isStopping }) => !isStopping) : [];
  if (all.length > 0 && all.every(({ isCommand }) => isCommand)) return all;
  return (state.process?.gates ?? [])
    .flatMap((gate) => commandsHolding(state, gate))
    .filter(({ isStopping }) => !isStopping);
}

export function onTaskWaitOver(draft: Draft): void {
  for (const { id, description, isByChoice } of commandsWaitedFor(draft)) {
    changeTurn(draft, ({ stoppedTasks }) => ({
      stoppedTasks: [...stoppedTasks, { id, description, wasMoved: !isByChoice }],
    }));
    stopTask(draft, id);
  }
}

/** Tells subscribers of the tasks that ended with their process, since the CLI could not. */
export function reportLostTasks(draft: Draft, tasks: readonly Task[]): void {
  const session_id = draft.resume.sessionId;
  for (const { id: task_id, toolUseId: tool_use_id } of tasks) {
    emit(draft, { type: 'system', subtype: 'task_notification', task_id, tool_use_id, status: 'stopped', session_id });
  }
  if (tasks.length > 0) emit(draft, { type: 'system', subtype: 'background_tasks_changed', tasks: [], session_id });
}
