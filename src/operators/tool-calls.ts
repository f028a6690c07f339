import { defer, filter, map, mergeAll, type OperatorFunction } from 'rxjs';
import type { AnyEvent, ClaudeEvent } from '../events/claude-event.js';
import type { ToolCall } from '../events/result.js';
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
      const joiner = new ToolJoiner();
      return events$.pipe(
        map((event) => joiner.join(event as ClaudeEvent)),
        filter((calls) => calls.length > 0),
        mergeAll(),
      );
    });
}
