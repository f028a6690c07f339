import { defer, filter, map, type OperatorFunction } from 'rxjs';
import type { AnyEvent, ClaudeEvent } from '../../events/claude-event.js';
import { gapBetween, type ReplyPart } from '../../reply/reply-part.js';
import { ReplyReader } from '../../reply/reply-reader.js';
import { PerRun } from './per-run.js';

/** Emits what each event adds to the main agent's text or reasoning. */
export const deltasOf =
  (kind: 'text' | 'thinking'): OperatorFunction<AnyEvent, string> =>
  (events$) =>
    defer(() => {
      const readers = new PerRun(() => new ReplyReader({ keepsText: false }));
      let lastPart: ReplyPart | undefined;

      function addedBy(event: ClaudeEvent): string {
        let added = '';
        for (const change of readers.of(event).read(event)) {
          const { part } = change;
          if (change.type !== 'added' || part.kind !== kind || part.parentId) continue;
          added += (change.isNew ? gapBetween(lastPart, part) : '') + change.text;
          lastPart = part;
        }
        return added;
      }

      return events$.pipe(
        map((event) => addedBy(event as ClaudeEvent)),
        filter((text) => text !== ''),
      );
    });
