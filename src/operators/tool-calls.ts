import { defer, filter, map, mergeAll, type Observable, type OperatorFunction } from 'rxjs';
import type { AnyEvent, ClaudeEvent } from '../events/claude-event.js';
import type { ToolCall } from '../events/result.js';
import { PerRun } from './readers/per-run.js';
import { ToolJoiner } from './readers/tool-joiner.js';

/**
 * Emits each tool call when its result comes, joined to that result. A subagent's calls have a `parentId`.
 *
 * @example
 * events$.pipe(toolCalls()).subscribe(({ name, isError }) => console.log(name, isError ? 'failed' : 'ran'));
 */
export function toolCalls(): OperatorFunction<AnyEvent, ToolCall> {
  return (events$) =>
    defer(() => {
      const joiners = new PerRun(() => new ToolJoiner());
      return (events$ as Observable<ClaudeEvent>).pipe(
        map((event) => joiners.of(event).join(event)),
        filter((calls) => calls.length > 0),
        mergeAll(),
      );
    });
}
