import { trace, type TracerProvider } from '@opentelemetry/api';
import { defer, lastValueFrom, tap } from 'rxjs';
import { ClaudeError, result, type Claude, type QuerySource, type Tracer } from '../index.js';
import { RunSpans } from './run-spans.js';

/** What {@link withTracing} takes. */
export interface TracingOptions {
  /** Default: the global one. */
  readonly tracerProvider?: TracerProvider | undefined;
  /** Also records prompts, answers, the input and output of tools, and the messages of errors. Default `false`. */
  readonly captureContent?: boolean | undefined;
}

const isClient = (source: QuerySource): source is Claude => 'with' in source && 'session' in source;

/** Only what starts a run comes from the copy, since a copy closes and reports no more than its own runs. */
function tracedClient(claude: Claude, tracer: Tracer): Partial<Claude> {
  const copy = claude.with({ tracer });
  return {
    query: (prompt, options) => copy.query(prompt, options),
    ask: (prompt, options) => copy.ask(prompt, options),
    duplex: (prompts$, options) => copy.duplex(prompts$, options),
    resume: (id, options) => copy.resume(id, options),
    session: (options) => copy.session(options),
    with: (options) => copy.with(options),
  };
}

/** A run on another machine is followed by its events. */
function tracedSource(source: QuerySource, tracer: Tracer): QuerySource {
  const query: QuerySource['query'] = (prompt, options = {}) =>
    defer(() => {
      const { model, traceparent: given } = options;
      const run = tracer({
        kind: 'query',
        model: () => model,
        traceparent: () => (typeof given === 'function' ? given() : given),
      });
      return defer(() => source.query(prompt, { ...options, traceparent: run.traceparent() })).pipe(
        tap({
          next: (event) => run.observe(event),
          error: (error: unknown) =>
            run.end(error instanceof ClaudeError ? error : new ClaudeError('crashed', String(error))),
          complete: () => run.end(undefined),
          unsubscribe: () => run.end(undefined),
        }),
      );
    });
  return { query, ask: (prompt, options) => lastValueFrom(query(prompt, options).pipe(result())) };
}

/**
 * The same client or fleet, whose turns are spans under the caller's active span. Each has a span for every request to
 * the model and every tool call, by OpenTelemetry's GenAI conventions. Closing either closes both.
 *
 * @example
 * const claude = withTracing(createClaude());
 */
export function withTracing<Source extends QuerySource>(source: Source, options: TracingOptions = {}): Source {
  const { tracerProvider = trace.getTracerProvider(), captureContent = false } = options;
  const recorder = { tracer: tracerProvider.getTracer('rxclaude'), captureContent };
  const tracer: Tracer = (run) => new RunSpans(recorder, run);
  return { ...source, ...(isClient(source) ? tracedClient(source, tracer) : tracedSource(source, tracer)) };
}
