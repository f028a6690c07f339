import type { Message, MessagePart, PermissionRequest, ToolPart } from '../../operators/index.js';
import { hasResult, isProse, resultOf, textAdded, type Prose } from '../reply-changes.js';
import type { UIMessage, UIMessageChunk } from './ui-message.js';

/** What the client has of a call. */
type Call =
  { readonly stage: 'asked'; readonly approvalId: string } | { readonly stage: 'called' | 'decided' | 'done' };

interface Step {
  /** The response of the model that it holds. A step of approvals has none. */
  readonly messageId: string | undefined;
  readonly partIds: Set<string>;
}

// The CLI runs the call, so the AI SDK must neither run it nor know its schema.
const BY_CLI = { dynamic: true, providerExecuted: true } as const;

/** After a restart the model repeats an approved call under a new id, and the client's part for the old one needs an end. */
const REPEATED = 'This call was put off, and is made again below.';

const UNDECIDED: readonly ToolPart['status'][] = ['preparing', 'pending', 'awaiting_approval'];

const kindOf = ({ type }: Prose) => (type === 'text' ? 'text' : 'reasoning');

/** Tells the AI SDK what is new in a turn. Each response of the model is a step. */
export class ChunkWriter {
  #chunks: UIMessageChunk[] = [];
  #step: Step | undefined;
  #openProse: Prose | undefined;
  readonly #prose = new Map<string, Pick<Prose, 'text'>>();
  readonly #calls = new Map<string, Call>();
  readonly #promptIds = new Set<string>();

  /** `shown` is the message as the client has it, when the stream continues one. */
  constructor(shown?: UIMessage) {
    for (const { type, id, text = '', providerMetadata, toolCallId, state, approval } of shown?.parts ?? []) {
      const partId = providerMetadata?.rxclaude?.partId;
      if (partId) this.#prose.set(partId, { text: (this.#prose.get(partId)?.text ?? '') + text });
      if (type === 'steering-message' && id) this.#promptIds.add(id);
      if (!toolCallId) continue;
      if (state?.startsWith('output-')) this.#calls.set(toolCallId, { stage: 'done' });
      else if (!approval) this.#calls.set(toolCallId, { stage: 'called' });
      else if (approval.approved !== undefined) this.#calls.set(toolCallId, { stage: 'decided' });
      else this.#calls.set(toolCallId, { stage: 'asked', approvalId: approval.id });
    }
  }

  /** The protocol can clear only its latest step. What still stands of that step is then written again. */
  takeBack(partIds: readonly string[]): void {
    const step = this.#step;
    for (const toolCallId of partIds) {
      if (this.#calls.get(toolCallId)?.stage !== 'decided' || step?.partIds.has(toolCallId)) continue;
      this.#calls.set(toolCallId, { stage: 'done' });
      this.#chunks.push({ type: 'tool-output-available', ...BY_CLI, toolCallId, output: REPEATED });
    }
    if (!step || !partIds.some((id) => step.partIds.has(id))) return;
    for (const id of step.partIds) {
      this.#prose.delete(id);
      this.#calls.delete(id);
    }
    step.partIds.clear();
    this.#openProse = undefined;
    this.#chunks.push({ type: 'reset-step' });
  }

  write({ id, role, parts }: Message): void {
    if (role === 'user') this.#writePrompt(id, parts);
    if (role !== 'assistant') return;
    for (const part of parts) {
      if (isProse(part)) this.#writeProse(part, id);
      else if (part.type === 'tool') this.#writeTool(part, id);
    }
  }

  /** `useChat` sends its answers once no call in the last step is open, so requests get a step of their own. */
  ask(requests: readonly PermissionRequest[]): void {
    for (const { id: approvalId, toolUseId: toolCallId, toolName, input } of requests) {
      const call = this.#calls.get(toolCallId);
      if (call && call.stage !== 'called') continue;
      if (!call) this.#announce({ id: toolCallId, name: toolName, input }, undefined);
      this.#calls.set(toolCallId, { stage: 'asked', approvalId });
      this.#chunks.push({ type: 'tool-approval-request', toolCallId, approvalId });
    }
  }

  end(): void {
    this.#closeProse();
    if (this.#step) this.#chunks.push({ type: 'finish-step' });
    this.#step = undefined;
  }

  /** The chunks written since the last call. */
  take(): UIMessageChunk[] {
    return this.#chunks.splice(0);
  }

  /** The client has the prompt that began the turn, and learns here of one that joined it. */
  #writePrompt(id: string, parts: readonly MessagePart[]): void {
    const isFirst = this.#prose.size + this.#calls.size === 0;
    if (this.#promptIds.has(id)) return;
    this.#promptIds.add(id);
    if (isFirst) return;
    this.end();
    const texts = parts.flatMap((part) => (part.type === 'text' ? { type: part.type, text: part.text } : []));
    this.#chunks.push({ type: 'steering-message', id, parts: texts });
  }

  #writeProse(part: Prose, messageId: string): void {
    const { id } = part;
    const delta = textAdded(this.#prose.get(id), part);
    this.#prose.set(id, part);
    if (!delta) return;
    this.#addToStep(id, messageId);
    if (this.#openProse?.id !== id) {
      this.#closeProse();
      this.#openProse = part;
      this.#chunks.push({ type: `${kindOf(part)}-start`, id, providerMetadata: { rxclaude: { partId: id } } });
    }
    this.#chunks.push({ type: `${kindOf(part)}-delta`, id, delta });
  }

  #writeTool(part: ToolPart, messageId: string): void {
    if (!UNDECIDED.includes(part.status) && !this.#calls.has(part.id)) this.#announce(part, messageId);
    this.#update(part);
  }

  #announce({ id, name, input }: Pick<ToolPart, 'id' | 'name' | 'input'>, messageId: string | undefined): void {
    this.#addToStep(id, messageId);
    this.#closeProse();
    this.#calls.set(id, { stage: 'called' });
    this.#chunks.push({ type: 'tool-input-available', ...BY_CLI, toolCallId: id, toolName: name, input });
  }

  /** Brings a call that the client has up to date. It has those of a subagent's calls that needed approval. */
  #update(part: ToolPart): void {
    for (const { parts } of part.messages ?? []) {
      for (const inner of parts) if (inner.type === 'tool') this.#update(inner);
    }
    const { id: toolCallId, status } = part;
    const call = this.#calls.get(toolCallId);
    if (!call || call.stage === 'done' || UNDECIDED.includes(status)) return;
    const isRefused = status === 'denied' || (call.stage === 'asked' && part.decision?.outcome === 'withdrawn');
    // The protocol has no denial without an approval, so that of a rule gets one.
    const isAutomatic = call.stage === 'called' && isRefused;
    const approvalId = call.stage === 'asked' ? call.approvalId : toolCallId;
    if (isAutomatic) this.#chunks.push({ type: 'tool-approval-request', toolCallId, approvalId, isAutomatic });
    if (isAutomatic || call.stage === 'asked') {
      this.#chunks.push({ type: 'tool-approval-response', approvalId, approved: !isRefused });
      this.#calls.set(toolCallId, { stage: 'decided' });
    }
    if (!isRefused && !hasResult(part)) return;
    this.#calls.set(toolCallId, { stage: 'done' });
    if (isRefused) this.#chunks.push({ type: 'tool-output-denied', toolCallId });
    else if (status === 'failed' || status === 'interrupted') {
      this.#chunks.push({ type: 'tool-output-error', ...BY_CLI, toolCallId, errorText: resultOf(part) });
    } else this.#chunks.push({ type: 'tool-output-available', ...BY_CLI, toolCallId, output: resultOf(part) });
  }

  #addToStep(partId: string, messageId: string | undefined): void {
    if (!this.#step || this.#step.messageId !== messageId) {
      this.end();
      this.#step = { messageId, partIds: new Set() };
      this.#chunks.push({ type: 'start-step' });
    }
    this.#step.partIds.add(partId);
  }

  #closeProse(): void {
    if (this.#openProse) this.#chunks.push({ type: `${kindOf(this.#openProse)}-end`, id: this.#openProse.id });
    this.#openProse = undefined;
  }
}
