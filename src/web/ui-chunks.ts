import type { Message, TextPart, ThinkingPart, ToolPart } from '../conversation/conversation.js';
import { growthBetween } from '../conversation/growing-text.js';

/** The chunks of the AI SDK's UI message stream that {@link toUIMessageStream} makes. */
export type UIMessageChunk =
  | { type: 'start' | 'start-step' | 'finish-step' | 'finish' | 'abort' }
  | { type: 'text-start' | 'text-end' | 'reasoning-start' | 'reasoning-end'; id: string }
  | { type: 'text-delta' | 'reasoning-delta'; id: string; delta: string }
  | { type: 'error'; errorText: string }
  | ({ toolCallId: string; dynamic: true; providerExecuted: true } & (
      | { type: 'tool-input-available'; toolName: string; input: unknown }
      | { type: 'tool-output-available'; output: string }
      | { type: 'tool-output-error'; errorText: string }
    ));

type Prose = TextPart | ThinkingPart;

const kindOf = ({ type }: Prose) => (type === 'text' ? 'text' : 'reasoning');

/** Tells the AI SDK what is new in the model's messages. Each message is a step, and nothing is ever taken back. */
export class ChunkWriter {
  #chunks: UIMessageChunk[] = [{ type: 'start' }];
  #stepId: string | undefined;
  #openProse: Prose | undefined;
  readonly #prose = new Map<string, Prose>();
  readonly #tools = new Map<string, 'called' | 'answered'>();

  write({ id, role, parts }: Message): void {
    if (role !== 'assistant') return;
    for (const part of parts) {
      if (part.type === 'tool') this.#writeTool(part, id);
      else if (part.type === 'text' || part.type === 'thinking') this.#writeProse(part, id);
    }
  }

  end(last: UIMessageChunk): void {
    this.#enterStep(undefined);
    this.#chunks.push(last);
  }

  /** The chunks written since the last call. */
  take(): UIMessageChunk[] {
    return this.#chunks.splice(0);
  }

  #writeProse(part: Prose, messageId: string): void {
    const before = this.#prose.get(part.id);
    const delta = before ? (growthBetween(before, part) ?? part.text.slice(before.text.length)) : part.text;
    this.#prose.set(part.id, part);
    if (delta === '') return;
    this.#enterStep(messageId);
    if (this.#openProse?.id !== part.id) {
      this.#closeProse();
      this.#openProse = part;
      this.#chunks.push({ type: `${kindOf(part)}-start`, id: part.id });
    }
    this.#chunks.push({ type: `${kindOf(part)}-delta`, id: part.id, delta });
  }

  #writeTool({ id, name, input, status, output }: ToolPart, messageId: string): void {
    if (status === 'preparing' || this.#tools.get(id) === 'answered') return;
    // The CLI runs the call, so the AI SDK must neither run it nor know its schema.
    const call = { toolCallId: id, dynamic: true, providerExecuted: true } as const;
    if (!this.#tools.has(id)) {
      this.#enterStep(messageId);
      this.#closeProse();
      this.#tools.set(id, 'called');
      this.#chunks.push({ type: 'tool-input-available', ...call, toolName: name, input });
    }
    if (output === undefined && status !== 'interrupted') return;
    this.#tools.set(id, 'answered');
    this.#chunks.push(
      status === 'completed'
        ? { type: 'tool-output-available', ...call, output: output ?? '' }
        : { type: 'tool-output-error', ...call, errorText: output ?? 'The call was interrupted.' },
    );
  }

  #enterStep(id: string | undefined): void {
    if (id === this.#stepId) return;
    this.#closeProse();
    if (this.#stepId !== undefined) this.#chunks.push({ type: 'finish-step' });
    if (id !== undefined) this.#chunks.push({ type: 'start-step' });
    this.#stepId = id;
  }

  #closeProse(): void {
    if (this.#openProse) this.#chunks.push({ type: `${kindOf(this.#openProse)}-end`, id: this.#openProse.id });
    this.#openProse = undefined;
  }
}
