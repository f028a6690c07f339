import { MASK, redact, tryParseJson } from '../../internal.js';
import type { Entry } from './format.js';

const SECRET_FIELD = /(api[_-]?key|token|secret|password|authorization|cookie)$/i;
/** As `env` or a `.env` file shows one. */
const SECRET_VARIABLE = /(?<=(?:_KEY|TOKEN|SECRET|PASSWORD)=["']?)[^\s"']{6,}/g;

const DELTA_FIELDS = { text_delta: 'text', thinking_delta: 'thinking', input_json_delta: 'partial_json' } as const;

/** Takes the credentials out of entries. */
export class Masker {
  constructor(private readonly secrets: readonly string[]) {}

  json(value: unknown): string {
    return JSON.stringify(value, (key, field: unknown) => {
      if (typeof field !== 'string') return field;
      return SECRET_FIELD.test(key) ? MASK : this.#text(field);
    });
  }

  /** A secret can be spread over deltas. A block that holds one moves, masked, into the last of its deltas. */
  deltas(entries: readonly Entry[]): void {
    const blocks = new Map<string, { field: string; deltas: Record<string, string>[] }>();
    for (const { event: frame } of entries) {
      if (frame?.type !== 'stream_event' || frame.event.type !== 'content_block_delta') continue;
      const { index, delta } = frame.event;
      const field = DELTA_FIELDS[delta.type as keyof typeof DELTA_FIELDS] as string | undefined;
      const place = [frame.parent_tool_use_id, frame.api_message_id, index, field].join();
      if (field && !blocks.has(place)) blocks.set(place, { field, deltas: [] });
      blocks.get(place)?.deltas.push(delta);
    }
    for (const { field, deltas } of blocks.values()) {
      const whole = deltas.map((delta) => delta[field]).join('');
      const masked = field === 'partial_json' ? this.#toolInput(whole) : this.#text(whole);
      if (masked !== whole) for (const delta of deltas) delta[field] = delta === deltas.at(-1) ? masked : '';
    }
  }

  #text(text: string): string {
    return redact(text, this.secrets).replace(SECRET_VARIABLE, MASK);
  }

  #toolInput(json: string): string {
    const input = tryParseJson(json);
    // It was cut short, so its fields cannot be told apart.
    if (input === undefined) return '';
    const masked = this.json(input);
    return masked === JSON.stringify(input) ? json : masked;
  }
}
