import type { ClaudeEvent } from '../events/claude-event.js';
import type { UserEvent } from '../events/schemas/messages.js';
import type { SystemEvent } from '../events/schemas/system.js';
import type { ReplyChange } from '../reply/reply-part.js';
import { ReplyReader } from '../reply/reply-reader.js';
import type { ConversationTask, Todo, ToolPart } from './conversation.js';
import { MessageList } from './message-list.js';
import { MessageTree } from './message-tree.js';
import { noticeMessage, userMessage } from './plain-messages.js';
import { ReplyWriter } from './reply-writer.js';
import { isRunning, taskAfter, taskLeftBy, withTask } from './tasks.js';
import { todosAfter } from './todos.js';
import { afterTask, started, withStatus } from './tool-states.js';
import { ToolTracker } from './tool-tracker.js';

/** A result's list of denials also names calls that were withdrawn, which keep their status. */
const deniedIfFailed = (tool: ToolPart): ToolPart => (tool.status === 'failed' ? withStatus(tool, 'denied') : tool);

/** What each event does to the messages of a conversation, and to the tasks and todos that its calls make. */
export class MessageWriter {
  tasks: readonly ConversationTask[] = [];
  todos: readonly Todo[] = [];
  readonly #tree = new MessageTree();
  readonly #reader = new ReplyReader();
  readonly #replies = new ReplyWriter(this.#tree);
  readonly #tools = new ToolTracker(this.#tree);
  /** The calls whose result only says that their task goes on. */
  readonly #launches = new Set<string>();

  get list(): MessageList {
    return this.#tree.list;
  }

  apply(event: ClaudeEvent): void {
    if (event.type === 'prompt' && !event.joined) this.#tools.forgetPutOff();
    this.#write(this.#reader.read(event));
    switch (event.type) {
      case 'user':
        return this.#onUser(event);
      case 'system':
        return this.#onSystem(event);
      case 'prompt':
        // A transcript has no results, so there a prompt is the first sign that the turn before is over.
        if (!event.joined) this.endTurn();
        return this.#tree.add(userMessage(event));
      case 'retry':
        return this.endTurn();
      case 'permission_request':
        return this.#tools.ask(event.id, event.toolUseId);
      case 'permission_settled':
        return this.#tools.settle(event);
      case 'tool_progress':
        return this.#tools.markStarted(event.tool_use_id ?? event.parent_tool_use_id ?? '');
      case 'task_output':
        return this.#showOutput(event.toolUseId, event.output);
      case 'result':
        return event.permission_denials?.forEach(({ tool_use_id }) => this.#tree.editTool(tool_use_id, deniedIfFailed));
      case 'conversation_reset':
        this.endTurn();
        this.rewind(undefined, [], 0);
    }
  }

  /** Ends the open calls, but for those of the subagents that go on. */
  endTurn(): void {
    this.#write(this.#reader.end());
    const atWork = new Set(this.tasks.filter(isRunning).map(({ toolUseId }) => toolUseId));
    this.#tools.interrupt((parentId) => parentId === undefined || !atWork.has(parentId));
    this.#tools.endTurn();
  }

  stopTasks(isStopped: (task: ConversationTask) => boolean): void {
    for (const task of this.tasks)
      if (isRunning(task) && isStopped(task)) this.#setTask({ ...task, status: 'stopped' });
  }

  /** Drops a prompt and all after it, or with no id everything. A task that still runs stays, so it can be stopped. */
  rewind(promptId: string | undefined, todos: readonly Todo[], taskCount: number): void {
    if (promptId === undefined) this.#tree.list = new MessageList();
    else this.#tree.cutFrom(promptId);
    this.todos = todos;
    this.tasks = this.tasks.filter((task, index) => index < taskCount || isRunning(task));
  }

  #write(changes: readonly ReplyChange[]): void {
    for (const change of changes) {
      const { parentId, isFirst } = change.part;
      if (parentId && isFirst && change.type === 'done') this.#tools.markStarted(parentId);
      this.#replies.write(change);
      if (change.type === 'done' && change.call) this.#tools.start(change.call, parentId);
    }
  }

  /** Text in such a frame is the CLI's own. What the user said comes as a `prompt`. */
  #onUser(frame: UserEvent): void {
    const { content } = frame.message;
    if (typeof content === 'string') return;
    for (const block of content) {
      if (block.type !== 'tool_result') continue;
      const call = this.#tree.editTool(block.tool_use_id, (tool) => tool);
      const task = call && !block.is_error ? taskLeftBy(this.tasks, call, block, frame) : undefined;
      if (task) this.#launches.add(block.tool_use_id);
      if (task && !this.tasks.includes(task)) this.tasks = withTask(this.tasks, task);
      const finished = this.#tools.finish(block, frame, task);
      if (finished) this.todos = todosAfter(this.todos, finished, frame);
    }
  }

  #onSystem(frame: SystemEvent): void {
    const notice = noticeMessage(frame, frame.uuid ?? `notice-${this.list.length}`);
    if (notice) this.#tree.add(notice);
    if (frame.subtype === 'permission_denied')
      this.#tools.edit(frame.tool_use_id, (tool) => withStatus(tool, 'denied'));
    const task = taskAfter(this.tasks, frame);
    if (task) this.#setTask(task);
  }

  #setTask(task: ConversationTask): void {
    this.tasks = withTask(this.tasks, task);
    if (task.toolUseId === undefined) return;
    this.#tree.editTool(task.toolUseId, (tool) => afterTask(tool, task));
    if (!isRunning(task)) this.#tools.interrupt((parentId) => parentId === task.toolUseId);
  }

  /** Output is polled, so it can come just after the result, which then has all of it. */
  #showOutput(id: string, liveOutput: string): void {
    this.#tree.editTool(id, (tool) => {
      const isInResult = tool.output !== undefined && !this.#launches.has(id);
      return isInResult || tool.liveOutput === liveOutput ? tool : { ...started(tool), liveOutput };
    });
  }
}
