import { defer, retry, tap, timer, type MonoTypeOperatorFunction, type Observable } from 'rxjs';
import { roundUsd } from '../budget/usd.js';
import { createBackoff, type BackoffOptions } from '../errors/backoff.js';
import { ClaudeError } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import { showsToolUse } from './readers/tool-joiner.js';

/** How {@link retryWithBackoff} tries again. */
export interface RetryWithBackoffOptions extends BackoffOptions {
  /** Start afresh even after a tool has run, which may run it twice. Default `false`. */
  readonly repeatTools?: boolean;
}

const NOT_REPEATED =
  'It was not retried, because a tool has run and starting afresh could run it again. ' +
  'Use the `retry` option, which continues the conversation, or set `repeatTools: true`.';

/** The source may hold anything, since this operator can also stand after one that maps the events. */
const isFrame = (value: unknown): value is ClaudeEvent =>
  Array.isArray((value as { message?: { content?: unknown } } | null | undefined)?.message?.content);

/**
 * Subscribes again after a `retryable` {@link ClaudeError}, waiting longer each time and at least its `retryAfterMs`.
 * That runs the prompt afresh, so once a tool has run the error passes through instead. So does any other error.
 *
 * @example
 * claude.query('Summarize the log', { tools: [] }).pipe(retryWithBackoff({ count: 5 }), result());
 */
export function retryWithBackoff<T>(options: RetryWithBackoffOptions = {}): MonoTypeOperatorFunction<T> {
  const { repeatTools = false, ...backoffOptions } = options;
  const backoff = createBackoff(backoffOptions);
  return (source$) =>
    defer(() => {
      let toolsRan = false;
      let earlierUsd = 0;

      function delay(cause: unknown, attempt: number): Observable<unknown> {
        if (!(cause instanceof ClaudeError)) throw cause;
        const costUsd = roundUsd(earlierUsd + (cause.costUsd ?? 0));
        const error = earlierUsd > 0 ? cause.with({ costUsd }) : cause;
        const waitMs = backoff(error, attempt);
        if (waitMs === undefined) throw error;
        if ((toolsRan || error.toolsRan) && !repeatTools) {
          throw error.with({ message: `${error.message} ${NOT_REPEATED}`, toolsRan: true });
        }
        earlierUsd = costUsd;
        return timer(waitMs);
      }

      return source$.pipe(
        tap((value) => (toolsRan ||= isFrame(value) && showsToolUse(value))),
        retry({ delay }),
      );
    });
}
