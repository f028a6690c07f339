import type { ToolResultBlock } from '../events/schemas/content.js';
import { textOf } from '../events/text-of.js';
import type { ToolStatus } from './conversation.js';
import type { MessageTree } from './message-tree.js';

/** The CLI reports a stopped call as an error, in these words. */
const STOPPED = /^The user doesn't want to (proceed|take this action)|\[Request interrupted by user[^\]\n]*\]\s*$/;

/** Keeps the status of each tool call, and ends those that will never get a result. */
export class ToolTracker {
  /** Each call with no result yet, and the call that started its agent. */
  readonly #open = new Map<string, string | undefined>();
  /** The calls whose task is at work, by the task's id. A task can outlive its turn. */
  readonly #tasks = new Map<string, string>();

  constructor(private readonly tree: MessageTree) {}

  start(id: string, parentId: string | undefined): void {
    this.#open.set(id, parentId);
  }

  mark(id: string, status: ToolStatus): void {
    this.tree.editTool(id, (tool) => (tool.status === status ? tool : { ...tool, status }));
  }

  /** A result's list of denials also names calls that were withdrawn, which keep their status. */
  markDeniedIfFailed(id: string): void {
    this.tree.editTool(id, (tool) => (tool.status === 'failed' ? { ...tool, status: 'denied' } : tool));
  }

  finish(result: ToolResultBlock, isDenied: boolean): void {
    const output = textOf(result.content);
    this.#open.delete(result.tool_use_id);
    this.tree.editTool(result.tool_use_id, (tool) => {
      if (!result.is_error) return { ...tool, status: 'completed', output };
      if (tool.status === 'denied' || tool.status === 'interrupted') return { ...tool, output };
      return { ...tool, status: STOPPED.test(output) ? 'interrupted' : isDenied ? 'denied' : 'failed', output };
    });
  }

  startTask(taskId: string, callId: string): void {
    this.#tasks.set(taskId, callId);
  }

  /** Ends what the task left open, and gives the id of the call that started it. */
  endTask(taskId: string): string | undefined {
    const callId = this.#tasks.get(taskId);
    this.#tasks.delete(taskId);
    if (callId) this.#interrupt((parentId) => parentId === callId);
    return callId;
  }

  /** Ends the open calls, but for those of background tasks if these go on. */
  endTurn({ tasksGoOn }: { tasksGoOn: boolean }): void {
    if (!tasksGoOn) this.#tasks.clear();
    const atWork = new Set<string | undefined>(this.#tasks.values());
    this.#interrupt((parentId) => !atWork.has(parentId));
  }

  #interrupt(isOver: (parentId: string | undefined) => boolean): void {
    for (const [id, parentId] of this.#open) {
      if (!isOver(parentId)) continue;
      this.#open.delete(id);
      this.tree.editTool(id, (tool) => (tool.status === 'denied' ? tool : { ...tool, status: 'interrupted' }));
    }
  }
}
