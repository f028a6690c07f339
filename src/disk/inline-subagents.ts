import { textOf } from '../events/text-of.js';
import { blocksOf, type TranscriptLine } from './transcript-line.js';

/** Older releases wrote a subagent's lines among the session's. Only their first line's text says which call they serve. */
export class InlineSubagents {
  /** The calls that have neither a subagent nor a result yet, each with the prompt that it gave. */
  readonly #prompts = new Map<string, string>();
  readonly #callByLine = new Map<string, string>();

  /** Takes note of a line of the session itself. */
  note(line: TranscriptLine): void {
    for (const { id, tool_use_id, input } of blocksOf(line)) {
      if (id && typeof input?.prompt === 'string') this.#prompts.set(id, input.prompt);
      if (tool_use_id) this.#prompts.delete(tool_use_id);
    }
  }

  /** The call that a subagent's line serves. There is none for one that the CLI started by itself. */
  callOf(line: TranscriptLine): string | undefined {
    const call = line.parentUuid ? this.#callByLine.get(line.parentUuid) : this.#claim(textOf(line.message?.content));
    if (call && line.uuid) this.#callByLine.set(line.uuid, call);
    return call;
  }

  #claim(text: string): string | undefined {
    const call = [...this.#prompts].find(([, prompt]) => prompt === text)?.[0];
    if (call) this.#prompts.delete(call);
    return call;
  }
}
