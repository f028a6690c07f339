import { definedOnly } from '../events/defined-only.js';
import type { ToolResultBlock } from '../events/schemas/content.js';
import type { UserEvent } from '../events/schemas/messages.js';
import type { SystemEvent } from '../events/schemas/system.js';
import { textOf } from '../events/text-of.js';
import type { ConversationTask, ToolPart } from './conversation.js';

type Tasks = readonly ConversationTask[];

const KINDS: Readonly<Record<string, string>> = { local_bash: 'command', local_agent: 'subagent' };

export const isRunning = ({ status }: ConversationTask): boolean => status === 'running';

/** The list with this task added, or in place of the one that has its id. */
export function withTask(tasks: Tasks, task: ConversationTask): Tasks {
  const index = tasks.findLastIndex(({ id }) => id === task.id);
  return index < 0 ? [...tasks, task] : tasks.with(index, task);
}

/** A task as it stands after a frame that starts or ends it. A subagent that is continued starts again. */
export function taskAfter(tasks: Tasks, frame: SystemEvent): ConversationTask | undefined {
  if (frame.subtype !== 'task_started' && frame.subtype !== 'task_notification') return undefined;
  const known = tasks.findLast(({ id }) => id === frame.task_id);
  if (frame.subtype === 'task_notification') {
    const status = frame.status === 'completed' ? 'completed' : frame.status === 'failed' ? 'failed' : 'stopped';
    return known && { ...known, status };
  }
  // An ambient task is the CLI's own housekeeping.
  if (frame.ambient) return undefined;
  const { task_id: id, task_type: type = 'local_agent', description } = frame;
  const call = definedOnly({ toolUseId: known?.toolUseId ?? frame.tool_use_id });
  return { id, kind: KINDS[type] ?? type, description, status: 'running', ...call };
}

interface Launch {
  readonly backgroundTaskId?: string;
  readonly status?: string;
  readonly agentId?: string;
}

/** A subagent's results have no details, so there only the text names a command's task. */
function launchIn({ name, input }: ToolPart, { content }: ToolResultBlock): Launch {
  if (name !== 'Bash' || !input.run_in_background) return {};
  return definedOnly({ backgroundTaskId: /^Command running in background with ID: (\w+)/.exec(textOf(content))?.[1] });
}

/** The task that goes on with a call's work after its result. A transcript tells of a task in that result alone. */
export function taskLeftBy(
  tasks: Tasks,
  call: ToolPart,
  result: ToolResultBlock,
  frame: UserEvent,
): ConversationTask | undefined {
  const { backgroundTaskId: commandId, status, agentId } = (frame.tool_use_result ?? launchIn(call, result)) as Launch;
  const id = commandId ?? (status === 'async_launched' ? agentId : undefined);
  if (id === undefined) return tasks.findLast((task) => task.toolUseId === call.id && isRunning(task));
  const description = [call.input.description, call.input.command].find((text) => typeof text === 'string') ?? '';
  const kind = commandId ? 'command' : 'subagent';
  return tasks.findLast((task) => task.id === id) ?? { id, kind, description, status: 'running', toolUseId: call.id };
}
