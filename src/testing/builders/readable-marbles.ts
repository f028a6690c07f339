import type { ObservableNotification } from 'rxjs';
import type { ClaudeEvent, Conversation, Result, ToolCall } from '../../index.js';
import { brief, describeEvent } from './describe-event.js';

/** Throws unless two values are deeply equal. It is what `TestScheduler` takes. */
export type AssertEqual = (actual: unknown, expected: unknown) => void;

interface Marble {
  readonly frame: number;
  readonly notification: ObservableNotification<unknown>;
}

const areMarbles = (value: unknown): value is Marble[] =>
  Array.isArray(value) && value.every((item: Partial<Marble> | undefined) => item?.notification);

function describeValue(value: unknown): string {
  if (typeof value !== 'object' || value === null) return brief(value);
  const known = value as ClaudeEvent | Conversation | Result | ToolCall;
  if ('type' in known) return describeEvent(known);
  if ('pendingPermissions' in known) return `Conversation ${known.status}, ${known.messages.length} messages`;
  if ('raw' in known) return `Result ${known.status} ${known.error?.code ?? brief(known.text)} $${known.costUsd}`;
  if ('isError' in known) return `${known.name} ${known.isError ? 'failed' : 'gave'} ${brief(known.output)}`;
  return brief(value);
}

function describeMarble({ frame, notification }: Marble): string {
  if (notification.kind === 'N') return `${frame} ms: ${describeValue(notification.value)}`;
  if (notification.kind === 'C') return `${frame} ms: complete`;
  const error: unknown = notification.error;
  const words =
    error instanceof Error ? `${'code' in error ? String(error.code) : error.name}: ${error.message}` : brief(error);
  return `${frame} ms: error ${words}`;
}

function holds(check: () => unknown): boolean {
  try {
    check();
    return true;
  } catch {
    return false;
  }
}

/** A value of the user's own can look like an event and lack its fields. It then gets a line that tells no more. */
function lineOf(marble: Marble): string {
  try {
    return describeMarble(marble);
  } catch {
    return `${marble.frame} ms: a value`;
  }
}

/**
 * Wraps the assertion of a `TestScheduler`, so that a failure shows a short line for each event. Where the lines are
 * alike, it shows the whole of the first value that differs. What passes and what fails is still up to the assertion.
 *
 * @example
 * new TestScheduler(readableMarbles((got, want) => expect(got).toEqual(want)));
 */
export const readableMarbles =
  (assertEqual: AssertEqual): AssertEqual =>
  (actual, expected) => {
    if (areMarbles(actual) && areMarbles(expected) && !holds(() => assertEqual(actual, expected))) {
      // A matcher has no words of its own, so one that matches takes the line of its match.
      const matches = (marble: Marble, index: number) => holds(() => assertEqual(actual[index], marble));
      const wanted = expected.map((marble, index) => (matches(marble, index) ? actual[index]! : marble));
      assertEqual(actual.map(lineOf), wanted.map(lineOf));
      for (const [index, marble] of expected.entries()) assertEqual(actual[index], marble);
    }
    assertEqual(actual, expected);
  };
