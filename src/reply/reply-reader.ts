import type { ClaudeEvent } from '../events/claude-event.js';
import type { AssistantEvent, StreamEvent } from '../events/schemas/messages.js';
import { isModelOutput } from './frames.js';
import { ModelResponse } from './model-response.js';
import { Paragraphs } from './paragraphs.js';
import type { ReplyChange } from './reply-part.js';

const UNNAMED = 'reply-';

/** Whether a turn's text starts afresh after this event. A transcript has no results, so there only a prompt tells. */
export const separatesTurns = (event: ClaudeEvent): boolean =>
  event.type === 'result' || (event.type === 'prompt' && !event.joined);

/** Reads the frames of one run as changes to what the model has written: text added, text taken back, block done. */
export class ReplyReader {
  /** The latest response of each agent, by the id of the call that started it. The main agent has none. */
  readonly #latest = new Map<string | undefined, ModelResponse>();
  /** The responses of this turn by the `uuid` of each of their frames, since a later frame can replace one. */
  readonly #byFrame = new Map<string, ModelResponse>();
  readonly #paragraphs = new Paragraphs();
  #hasCompacted = false;
  #unnamedCount = 0;
  #changes: ReplyChange[] = [];

  /** Whoever needs only what is `added` can spare the memory for the text so far, and must then ignore all else. */
  constructor(private readonly options = { keepsText: true }) {}

  read(event: ClaudeEvent): readonly ReplyChange[] {
    this.#changes = [];
    if (event.type === 'stream_event') this.#stream(event);
    else if (event.type === 'assistant') this.#finish(event);
    else this.#observe(event);
    return this.#changes;
  }

  /** Ends the main agent's response where no event does, as when a run fails. */
  end(): readonly ReplyChange[] {
    this.#changes = [];
    this.#endAgent(undefined);
    return this.#changes;
  }

  #observe(event: ClaudeEvent): void {
    this.#paragraphs.observe(event);
    if (separatesTurns(event)) this.#hasCompacted = false;
    else if (event.type === 'system' && event.subtype === 'compact_boundary') this.#hasCompacted = true;
    // The next attempt does not see what the failed one left half written.
    if (event.type === 'retry') this.#latest.get(undefined)?.drop(({ isWhole }) => !isWhole);
    if (event.type === 'retry' || event.type === 'suspended' || separatesTurns(event)) this.#endAgent(undefined);
    else if (event.type === 'system' && event.subtype === 'task_notification' && event.tool_use_id) {
      this.#endAgent(event.tool_use_id);
    }
  }

  #stream(frame: StreamEvent): void {
    const { event, api_message_id } = frame;
    const id = event.type === 'message_start' ? event.message.id : api_message_id;
    this.#responseOf(frame.parent_tool_use_id ?? undefined, id).stream(frame);
  }

  #finish(frame: AssistantEvent): void {
    for (const uuid of frame.supersedes ?? []) this.#byFrame.get(uuid)?.drop((block) => block.uuid === uuid);
    if (!isModelOutput(frame)) return;
    // After a compaction the CLI sends the output of earlier slash commands again.
    if (this.#hasCompacted && 'local_command_source' in frame) return;
    const response = this.#responseOf(frame.parent_tool_use_id ?? undefined, frame.message.id);
    for (const block of frame.message.content) response.finish(block, frame);
    if (frame.uuid) this.#byFrame.set(frame.uuid, response);
  }

  /** Text that was cut short stays, but a call whose input never came does not. */
  #endAgent(parentId: string | undefined): void {
    this.#latest.get(parentId)?.drop(({ part, isWhole }) => part.kind === 'tool' && !isWhole);
    this.#latest.delete(parentId);
    if (!parentId) this.#byFrame.clear();
  }

  #responseOf(parentId: string | undefined, id: string | undefined): ModelResponse {
    const latest = this.#latest.get(parentId);
    if (latest && belongsTo(latest, id)) return latest;
    // A stream that stalls is asked for again, with no word that its deltas are void.
    latest?.drop(({ isWhole }) => !isWhole);
    const paragraphs = parentId ? undefined : this.#paragraphs;
    const messageId = id ?? `${UNNAMED}${++this.#unnamedCount}`;
    const place = { messageId, parentId, isContinuation: paragraphs?.isContinuing ?? false };
    const response = new ModelResponse(
      place,
      paragraphs,
      (change) => this.#changes.push(change),
      this.options.keepsText,
    );
    this.#latest.set(parentId, response);
    return response;
  }
}

/** Deltas that come with no id belong to the open response, or else to the one that is named next. */
function belongsTo(response: ModelResponse, id: string | undefined): boolean {
  const { messageId } = response.place;
  if (id === undefined) return response.isAnnounced || response.hasUnfinished;
  return id === messageId || (messageId.startsWith(UNNAMED) && response.hasUnfinished);
}
