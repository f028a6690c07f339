import { concatWith, defer, ignoreElements, of, tap, type OperatorFunction } from 'rxjs';
import { ClaudeError } from '../errors/claude-error.js';
import type { AnyEvent, ClaudeEvent } from '../events/claude-event.js';
import type { CompletedResult, Result } from '../events/result.js';
import type { OutputOf } from './output-of.js';
import { isTurnWork } from './readers/is-turn-work.js';
import { oneRunAtATime } from './readers/one-run.js';
import { TurnReader } from './readers/turn-reader.js';

function answerOrThrow(last: Result | undefined, { costUsd, sessionId, toolsRan }: TurnReader): CompletedResult {
  if (last?.status === 'completed') return { ...last, costUsd };
  if (last?.status === 'failed') throw last.error.with({ costUsd });
  const details = { costUsd, sessionId, toolsRan };
  throw last
    ? new ClaudeError('aborted', 'The turn was interrupted before it gave an answer.', details)
    : new ClaudeError('incomplete', 'The stream ended before the result of its last turn.', details);
}

/**
 * When the source completes, emits the last turn's answer, with the cost, tokens and tool calls of the whole run.
 * With no answer it errors: with that turn's error, with `aborted` if it was interrupted, or with `incomplete` if it
 * has no result. It errors on interleaved runs. The source's errors pass through.
 *
 * @example
 * const { text, costUsd } = await lastValueFrom(claude.query('Count the TODOs').pipe(result()));
 */
export function result<Event extends AnyEvent>(): OperatorFunction<Event, CompletedResult<OutputOf<Event>>> {
  return (events$) =>
    defer(() => {
      const reader = new TurnReader('run');
      let last: Result | undefined;
      const checkRun = oneRunAtATime('result');

      function read(event: ClaudeEvent): void {
        checkRun(event);
        last = reader.read(event) ?? (isTurnWork(event) ? undefined : last);
      }

      return events$.pipe(
        tap((event) => read(event as ClaudeEvent)),
        ignoreElements(),
        concatWith(defer(() => of(answerOrThrow(last, reader) as CompletedResult<OutputOf<Event>>))),
      );
    });
}
