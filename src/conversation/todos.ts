import { definedOnly } from '../events/defined-only.js';
import { isTool } from '../events/is-tool.js';
import type { UserEvent } from '../events/schemas/messages.js';
import type { Todo, ToolPart } from './conversation.js';

/** What the CLI's to-do tools report beside their text. */
interface Report {
  readonly success?: boolean;
  readonly task?: { readonly id: string };
  readonly tasks?: readonly { readonly id: string; readonly subject: string; readonly status: Todo['status'] }[];
}

/** The to-do list after a call has got its result. */
export function todosAfter(todos: readonly Todo[], part: ToolPart, frame: UserEvent): readonly Todo[] {
  const call = { name: part.name, input: part.input };
  const { success, task, tasks } = (frame.tool_use_result ?? {}) as Report;
  if (part.status !== 'completed' || success === false) return todos;
  if (call.name === 'TaskList' && tasks) return tasks.map(({ id, subject, status }) => ({ id, text: subject, status }));
  if (isTool(call, 'TaskCreate')) {
    // A subagent's result comes as text alone.
    const id = task?.id ?? /^Task #(\S+) created/.exec(part.output ?? '')?.[1];
    return id === undefined ? todos : [...todos, { id, text: call.input.subject, status: 'pending' }];
  }
  if (isTool(call, 'TaskUpdate')) {
    const { taskId, subject: text, status } = call.input;
    if (status === 'deleted') return todos.filter(({ id }) => id !== taskId);
    return todos.map((todo) => (todo.id === taskId ? { ...todo, ...definedOnly({ text, status }) } : todo));
  }
  // A subagent's TodoWrite is a list of its own.
  if (isTool(call, 'TodoWrite') && !frame.parent_tool_use_id && Array.isArray(call.input.todos)) {
    return call.input.todos.map(({ content, status }, index) => ({ id: String(index + 1), text: content, status }));
  }
  return todos;
}
