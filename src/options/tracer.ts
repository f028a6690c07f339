import type { ClaudeError } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';

/** What a {@link Tracer} is told about a run or a session as it opens. */
export interface TracedRun {
  /** What opened it. `ask` is a `query`. */
  readonly kind: 'query' | 'duplex' | 'resume' | 'session';
  /** The `model` option as it stands now. */
  model(): string | undefined;
  /** The `traceparent` option as it stands now. */
  traceparent(): string | undefined;
}

/** Follows one run or session. Its methods are called in the async context of the running turn's prompt. */
export interface RunTrace {
  /** Is given each event, also those that the run's own options leave out. */
  observe(event: ClaudeEvent): void;
  /** The W3C `traceparent` for the turn that is about to be sent. */
  traceparent(): string | undefined;
  /** Must call `start`, which starts a tool, a hook or a policy of the host, and give what it gives. */
  around<T>(toolUseId: string | undefined, start: () => T): T;
  /** The run is over, or the session closed. */
  end(error: ClaudeError | undefined): void;
}

/** The seam for a tracing library, which `withTracing` of `rxclaude/otel` fills. It must not throw. */
export type Tracer = (run: TracedRun) => RunTrace;

/** With no tracer, the `traceparent` option goes to the CLI as it is. */
export const untraced: Tracer = (run) => ({
  observe: () => {},
  traceparent: () => run.traceparent(),
  around: (_, start) => start(),
  end: () => {},
});

/** What the `traceparent` option gives in the present async context. */
export const traceparentOf = (given: string | (() => string | undefined) | undefined): string | undefined =>
  typeof given === 'function' ? given() : given;
