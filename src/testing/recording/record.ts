import { asyncScheduler, defer, tap, type MonoTypeOperatorFunction } from 'rxjs';
import { ClaudeError, type AnyEvent, type ClaudeEvent } from '../../index.js';
import { messageOf, secretsIn } from '../../internal.js';
import { HEADER, type Entry } from './format.js';
import { Masker } from './mask.js';

/** What {@link record} takes. */
export interface RecordOptions {
  /** More values to mask, such as those given in the `env` option. */
  readonly secrets?: readonly string[];
}

const isDelta = (event?: ClaudeEvent): boolean =>
  event?.type === 'stream_event' && event.event.type === 'content_block_delta';

const endsBlock = (event?: ClaudeEvent): boolean =>
  !event || event.type === 'result' || (event.type === 'assistant' && !event.parent_tool_use_id);

/**
 * Mirrors its source, and gives `write` each line of a recording that {@link replay} reads, newline included.
 * Credentials are masked, so the deltas of a block are written once the block is whole. Prompts and files stay as they are.
 *
 * @example
 * claude.query('Fix the test').pipe(record((line) => appendFileSync('fix.ndjson', line)), textDeltas());
 */
export function record<Event extends AnyEvent>(
  write: (line: string) => void,
  { secrets = [] }: RecordOptions = {},
): MonoTypeOperatorFunction<Event> {
  return (events$) =>
    defer(() => {
      const masker = new Masker([...secrets, ...secretsIn(process.env)]);
      const startedAt = asyncScheduler.now();
      const held: Entry[] = [];

      function add(fields: Omit<Entry, 'at'>): void {
        // A copy, for masking. It goes through JSON, since a schema's output can hold what cannot be cloned.
        const entry = JSON.parse(JSON.stringify({ at: asyncScheduler.now() - startedAt, ...fields })) as Entry;
        const isInBlock = held.length > 0 || isDelta(entry.event);
        held.push(entry);
        if (isInBlock && !endsBlock(entry.event)) return;
        masker.deltas(held);
        for (const each of held.splice(0)) write(`${masker.json(each)}\n`);
      }
      const asData = (error: unknown): Entry['error'] & {} =>
        (error instanceof ClaudeError ? error : new ClaudeError('crashed', messageOf(error))).toJSON();

      write(`${JSON.stringify(HEADER)}\n`);
      return events$.pipe(
        tap({
          next: (event) => add({ event: event as ClaudeEvent }),
          error: (error: unknown) => add({ error: asData(error) }),
          complete: () => add({ end: 'completed' }),
          unsubscribe: () => add({ end: 'unsubscribed' }),
        }),
      );
    });
}
