import type { Message, ToolPart } from '../../operators/index.js';
import { hasResult, isProse, resultOf, textAdded, type Prose } from '../reply-changes.js';
import type { AgUiEvent, AgUiMessage } from './ag-ui-event.js';

const resultIdOf = (callId: string) => `${callId}-result`;

/** A part as the client has it, after the events that were written for it. */
function messagesOf(part: Prose | ToolPart): (AgUiMessage & Record<string, unknown>)[] {
  const { id } = part;
  if (isProse(part)) return [{ id, role: part.type === 'text' ? 'assistant' : 'reasoning', content: part.text }];
  const call = { id, type: 'function', function: { name: part.name, arguments: JSON.stringify(part.input) } };
  const result = { id: resultIdOf(id), role: 'tool', toolCallId: id, content: resultOf(part) };
  return [{ id, role: 'assistant', toolCalls: [call] }, ...(hasResult(part) ? [result] : [])];
}

/** Tells an AG-UI client what is new in the model's messages. Each part is a message of its own, under the part's id. */
export class EventWriter {
  #events: AgUiEvent[] = [];
  #openProse: Prose | undefined;
  readonly #written = new Map<string, Prose | ToolPart>();

  /** Only a snapshot removes a message, and a snapshot must list the `earlier` ones too. */
  takeBack(partIds: readonly string[], earlier: readonly AgUiMessage[] | undefined): void {
    const gone = partIds.flatMap((id) => this.#written.get(id) ?? []);
    if (gone.length === 0) return;
    this.closeProse();
    for (const { id } of gone) this.#written.delete(id);
    if (!earlier) {
      this.#events.push({ type: 'CUSTOM', name: 'taken_back', value: gone.flatMap(messagesOf).map(({ id }) => id) });
      return;
    }
    // A client keeps reasoning that a snapshot leaves out, so that is emptied.
    const emptied = gone.flatMap((part) => (part.type === 'thinking' ? { ...part, text: '' } : []));
    const messages = [...earlier, ...[...this.#written.values(), ...emptied].flatMap(messagesOf)];
    this.#events.push({ type: 'MESSAGES_SNAPSHOT', messages });
  }

  write({ role, parts }: Message): void {
    if (role !== 'assistant') return;
    for (const part of parts) {
      if (isProse(part)) this.#writeProse(part);
      else if (part.type === 'tool') this.#writeTool(part);
    }
  }

  closeProse(): void {
    if (!this.#openProse) return;
    const { type, id: messageId } = this.#openProse;
    this.#openProse = undefined;
    if (type === 'text') this.#events.push({ type: 'TEXT_MESSAGE_END', messageId });
    else this.#events.push({ type: 'REASONING_MESSAGE_END', messageId }, { type: 'REASONING_END', messageId });
  }

  /** The events written since the last call. */
  take(): AgUiEvent[] {
    return this.#events.splice(0);
  }

  #writeProse(part: Prose): void {
    const { type, id: messageId } = part;
    const delta = textAdded(this.#written.get(messageId) as Prose | undefined, part);
    if (part.text) this.#written.set(messageId, part);
    if (!delta) return;
    if (this.#openProse?.id !== messageId) {
      this.closeProse();
      this.#openProse = part;
      if (type === 'text') this.#events.push({ type: 'TEXT_MESSAGE_START', messageId, role: 'assistant' });
      else {
        this.#events.push({ type: 'REASONING_START', messageId });
        this.#events.push({ type: 'REASONING_MESSAGE_START', messageId, role: 'reasoning' });
      }
    }
    this.#events.push({
      type: type === 'text' ? 'TEXT_MESSAGE_CONTENT' : 'REASONING_MESSAGE_CONTENT',
      messageId,
      delta,
    });
  }

  #writeTool(part: ToolPart): void {
    if (part.status === 'preparing') return;
    const { id: toolCallId } = part;
    const before = this.#written.get(toolCallId) as ToolPart | undefined;
    this.#written.set(toolCallId, part);
    if (!before) {
      this.closeProse();
      this.#events.push(
        { type: 'TOOL_CALL_START', toolCallId, toolCallName: part.name, parentMessageId: toolCallId },
        { type: 'TOOL_CALL_ARGS', toolCallId, delta: JSON.stringify(part.input) },
        { type: 'TOOL_CALL_END', toolCallId },
      );
    }
    if (!hasResult(part) || (before && hasResult(before))) return;
    const messageId = resultIdOf(toolCallId);
    this.#events.push({ type: 'TOOL_CALL_RESULT', messageId, toolCallId, content: resultOf(part), role: 'tool' });
  }
}
