import { isPutOff } from '../events/note-mark.js';
import type { PermissionSettledEvent } from '../events/permissions.js';
import type { ToolResultBlock, ToolUseBlock } from '../events/schemas/content.js';
import type { UserEvent } from '../events/schemas/messages.js';
import type { ConversationTask, ToolPart } from './conversation.js';
import type { MessageTree } from './message-tree.js';
import { asked, finished, settled, started, withStatus } from './tool-states.js';

type Edit = (tool: ToolPart) => ToolPart;

const keyOf = ({ name, input }: Pick<ToolPart, 'name' | 'input'>): string => JSON.stringify([name, input]);

/** Keeps the part of each tool call up to date, and ends those that will never get a result. */
export class ToolTracker {
  /** Each call with no result yet, and the call that started its agent. */
  readonly #open = new Map<string, string | undefined>();
  /** What became of a call before its frame came, as when a subagent's request overtakes it. */
  readonly #early = new Map<string, Edit[]>();
  /** The call that each request of this turn was about, by the request's id. */
  readonly #askedAbout = new Map<string, string>();
  /** The calls that a suspension kept from running, by their tool and input. A repeat takes such a call's place. */
  readonly #putOff = new Map<string, string>();
  /** The repeat of each such call, since a request that is still pending names the earlier one. */
  readonly #repeats = new Map<string, string>();

  constructor(private readonly tree: MessageTree) {}

  /** The input of a call is whole. */
  start({ id, name, input }: ToolUseBlock, parentId: string | undefined): void {
    this.#open.set(id, parentId);
    this.tree.editTool(id, (tool) => ({
      ...tool,
      input: tool.decision ? tool.input : input,
      status: tool.status === 'preparing' ? 'pending' : tool.status,
    }));
    for (const edit of this.#early.get(id) ?? []) this.tree.editTool(id, edit);
    this.#early.delete(id);
    if (this.#putOff.size > 0) this.#replaceEarlier(keyOf({ name, input }), id);
  }

  #replaceEarlier(key: string, id: string): void {
    const earlierId = this.#putOff.get(key);
    const earlier = earlierId !== id && this.tree.editTool(earlierId ?? '', (tool) => tool);
    if (!earlier || earlier.status === 'denied') return;
    this.#putOff.delete(key);
    this.#open.delete(earlier.id);
    this.#repeats.set(earlier.id, id);
    this.tree.editPart(earlier.id, () => undefined);
    const { decision, input } = earlier;
    if (decision?.outcome === 'allowed') this.edit(id, (tool) => ({ ...tool, input, decision, status: 'running' }));
    else if (earlier.status === 'awaiting_approval') this.edit(id, asked);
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
    const wasOpen = this.#open.has(id);
    if (!wasOpen) this.#open.set(id, undefined);
    // A request for a call that is over comes from before a restart.
    const earlier = wasOpen ? undefined : this.tree.editTool(id, (tool) => tool);
    if (earlier) this.#putOff.set(keyOf(earlier), id);
    this.edit(id, asked);
  }

  settle(event: PermissionSettledEvent): void {
    const id = event.toolUseId ?? this.#askedAbout.get(event.id);
    if (id !== undefined) this.edit(this.#repeats.get(id) ?? id, (tool) => settled(tool, event));
  }

  finish(result: ToolResultBlock, frame: UserEvent, task: ConversationTask | undefined): ToolPart | undefined {
    const id = result.tool_use_id;
    if (isPutOff(result)) {
      const tool = this.tree.editTool(id, (each) =>
        each.status === 'pending' ? withStatus(each, 'interrupted') : each,
      );
      if (tool) this.#putOff.set(keyOf(tool), id);
      return undefined;
    }
    this.#open.delete(id);
    return this.tree.editTool(id, (tool) => finished(tool, result, frame, task));
  }

  /** Ends the open calls of the agents that are over. */
  interrupt(isOver: (parentId: string | undefined) => boolean): void {
    for (const [id, parentId] of this.#open) {
      if (!isOver(parentId)) continue;
      this.#open.delete(id);
      this.tree.editTool(id, (tool) => (tool.status === 'denied' ? tool : withStatus(tool, 'interrupted')));
    }
  }

  /** A call in a later turn is no repeat, however like it is. */
  forgetPutOff(): void {
    this.#putOff.clear();
    this.#repeats.clear();
  }

  /** Forgets what was kept for the calls that are over. */
  endTurn(): void {
    for (const [requestId, id] of this.#askedAbout) if (!this.#open.has(id)) this.#askedAbout.delete(requestId);
    for (const id of this.#early.keys()) if (!this.#open.has(id)) this.#early.delete(id);
  }
}
