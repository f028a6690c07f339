import type { AssistantEvent, SystemEvent, TaskOutputEvent } from '../../index.js';
import { idOf } from './ids.js';
import { system } from './notices.js';

/** The task of a call that `toolUse` built. Its id follows from the call's. */
function taskOf(call: AssistantEvent) {
  const block = call.message.content.find((block) => block.type === 'tool_use');
  if (!block) throw new TypeError('A task belongs to a call: pass the event that build.toolUse made.');
  return { task_id: idOf('task', block.id), tool_use_id: block.id, block };
}

/** The CLI moves the work of a call to a background task: a command for `Bash`, and else a subagent. */
export function taskStarted(call: AssistantEvent): SystemEvent & { subtype: 'task_started' } {
  const { block, ...ids } = taskOf(call);
  const { description, command } = block.input;
  return system('task_started', {
    ...ids,
    task_type: block.name === 'Bash' ? 'local_bash' : 'local_agent',
    description: [description, command].find((text) => typeof text === 'string') ?? block.name,
    is_backgrounded: true,
  });
}

/** The task of a call ends. */
export function taskEnded(
  call: AssistantEvent,
  status: 'completed' | 'failed' | 'stopped' = 'completed',
  summary = '',
): SystemEvent & { subtype: 'task_notification' } {
  const { task_id, tool_use_id } = taskOf(call);
  return system('task_notification', { task_id, tool_use_id, status, summary });
}

/** What the command of a call has printed so far. */
export function taskOutput(call: AssistantEvent, output: string): TaskOutputEvent {
  const { task_id: taskId, tool_use_id: toolUseId } = taskOf(call);
  return { type: 'task_output', taskId, toolUseId, output };
}
