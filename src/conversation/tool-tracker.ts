import type { PermissionSettledEvent } from '../events/permissions.js';
import type { ToolResultBlock, ToolUseBlock } from '../events/schemas/content.js';
import type { UserEvent } from '../events/schemas/messages.js';
import type { ConversationTask, ToolPart } from './conversation.js';
import type { MessageTree } from './message-tree.js';
import { asked, finished, settled, started, withStatus } from './tool-states.js';

type Edit = (tool: ToolPart) => ToolPart;

/** Keeps the part of each tool call up to date, and ends those that will never get a result. */
export class ToolTracker {
  /** Each call with no result yet, and the call that started its agent. */
  readonly #open = new Map<string, string | undefined>();
  /** What became of a call before its frame came, as when a subagent's request overtakes it. */
  readonly #early = new Map<string, Edit[]>();
  /** The call that each request of this turn was about, by the request's id. */
  readonly #askedAbout = new Map<string, string>();

  constructor(private readonly tree: MessageTree) {}

  /** The input of a call is whole. */
  start({ id, input }: ToolUseBlock, parentId: string | undefined): void {
    this.#open.set(id, parentId);
    this.tree.editTool(id, (tool) => ({
      ...tool,
      input: tool.decision ? tool.input : input,
      status: tool.status === 'preparing' ? 'pending' : tool.status,
    }));
    for (const edit of this.#early.get(id) ?? []) this.tree.editTool(id, edit);
    this.#early.delete(id);
  }

  edit(id: string, edit: Edit): void {
    if (!this.tree.editTool(id, edit)) this.#early.set(id, [...(this.#early.get(id) ?? []), edit]);
  }

  /** Something shows that the call is at work. */
  markStarted(id: string): void {
    if (this.#open.has(id)) this.tree.editTool(id, started);
  }

  ask(requestId: string, id: string): void {
    this.#askedAbout.set(requestId, id);
    if (!this.#open.has(id)) this.#open.set(id, undefined);
    this.edit(id, asked);
  }

  settle(event: PermissionSettledEvent): void {
    const askedId = this.#askedAbout.get(event.id);
    const { toolUseId: id = askedId } = event;
    // After a suspension the model repeats an approved call under a new id, and that part takes the earlier one's place.
    if (askedId !== undefined && askedId !== id) {
      this.#open.delete(askedId);
      this.tree.editPart(askedId, () => undefined);
    }
    if (id !== undefined) this.edit(id, (tool) => settled(tool, event));
  }

  finish(result: ToolResultBlock, frame: UserEvent, task: ConversationTask | undefined): ToolPart | undefined {
    this.#open.delete(result.tool_use_id);
    return this.tree.editTool(result.tool_use_id, (tool) => finished(tool, result, frame, task));
  }

  /** Ends the open calls of the agents that are over. */
  interrupt(isOver: (parentId: string | undefined) => boolean): void {
    for (const [id, parentId] of this.#open) {
      if (!isOver(parentId)) continue;
      this.#open.delete(id);
      this.tree.editTool(id, (tool) => (tool.status === 'denied' ? tool : withStatus(tool, 'interrupted')));
    }
  }

  /** Forgets what was kept for the calls that are over. */
  endTurn(): void {
    for (const [requestId, id] of this.#askedAbout) if (!this.#open.has(id)) this.#askedAbout.delete(requestId);
    for (const id of this.#early.keys()) if (!this.#open.has(id)) this.#early.delete(id);
  }
}
