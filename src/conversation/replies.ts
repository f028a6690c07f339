import type { AssistantEvent, StreamEvent } from '../events/schemas/messages.js';
import type { MessageTree } from './message-tree.js';
import { ReplyWriter } from './reply-writer.js';

const UNNAMED = 'reply-';

/** Sends each frame to the response that its agent is writing, and takes back what the CLI takes back. */
export class Replies {
  /** By the id of the call that started the agent; the main agent has none. */
  readonly #writers = new Map<string | undefined, ReplyWriter>();
  readonly #byFrame = new Map<string, { writer: ReplyWriter; partIds: (string | undefined)[] }>();
  #unnamedCount = 0;

  constructor(private readonly tree: MessageTree) {}

  stream(frame: StreamEvent): void {
    const { event, api_message_id } = frame;
    const id = event.type === 'message_start' ? event.message.id : api_message_id;
    this.#writer(frame.parent_tool_use_id ?? undefined, id).stream(frame);
  }

  finish(frame: AssistantEvent): void {
    for (const uuid of frame.supersedes ?? []) {
      const replaced = this.#byFrame.get(uuid);
      replaced?.writer.drop(({ id }) => replaced.partIds.includes(id));
    }
    if (frame.error || frame.is_api_error_message) return;
    const writer = this.#writer(frame.parent_tool_use_id ?? undefined, frame.message.id);
    const partIds = frame.message.content.map((block) => writer.finish(block));
    if (frame.uuid) this.#byFrame.set(frame.uuid, { writer, partIds });
  }

  /** An attempt failed, and the next one does not see what it left half written. */
  dropUnfinished(): void {
    for (const writer of this.#writers.values()) writer.drop(({ isWhole }) => !isWhole);
  }

  /** An agent is done. Text that was cut short stays, but a call whose input never came does not. */
  end(parentId?: string): void {
    this.#writers.get(parentId)?.drop(({ type, isWhole }) => type === 'tool' && !isWhole);
    this.#writers.delete(parentId);
    if (!parentId) this.#byFrame.clear();
  }

  #writer(parentId: string | undefined, id: string | undefined): ReplyWriter {
    const current = this.#writers.get(parentId);
    if (current && (id === undefined ? current.isAnnounced || current.hasUnfinished : id === current.id))
      return current;
    // Deltas that came with no id belong to the message that is named next.
    if (current?.id.startsWith(UNNAMED) && current.hasUnfinished) return current;
    // A stream that stalls is asked for again, with no word that its deltas are void.
    current?.drop(({ isWhole }) => !isWhole);
    const writer = new ReplyWriter(id ?? `${UNNAMED}${++this.#unnamedCount}`, this.tree, parentId);
    this.#writers.set(parentId, writer);
    return writer;
  }
}
