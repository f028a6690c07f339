import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { beforeEach, onTestFinished } from 'vitest';

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
beforeEach(() => exporter.reset());

/** The spans that have ended, in that order. */
export const spans = (name = '') => exporter.getFinishedSpans().filter((span) => span.name.startsWith(name));

/** The names from the root down to each span, sorted. A parent that has not ended shows as `?`. */
export function paths() {
  const pathOf = (id: string): string => {
    const span = spans().find((each) => each.spanContext().spanId === id);
    const parent = span?.parentSpanContext?.spanId;
    return `${parent ? `${pathOf(parent)} > ` : ''}${span?.name.replace(/ claude-.*/, '') ?? '?'}`;
  };
  return spans()
    .map((span) => pathOf(span.spanContext().spanId))
    .toSorted();
}

/** Does some work in a span of the application's. */
export const inSpan = <T>(name: string, work: () => T) =>
  trace.getTracer('test').startActiveSpan(name, async (span) => {
    try {
      return await work();
    } finally {
      span.end();
    }
  });

/** An OTLP receiver on loopback, and the variables that make the CLI send it its spans. */
export async function cliReceiver() {
  const received: { name: string; traceId: string; parentSpanId?: string }[] = [];
  const server = createServer(async (request, response) => {
    const { resourceSpans = [] } = (await json(request)) as any;
    for (const { scopeSpans } of resourceSpans) for (const scope of scopeSpans) received.push(...scope.spans);
    response.end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const env = {
    CLAUDE_CODE_ENABLE_TELEMETRY: '1',
    CLAUDE_CODE_ENHANCED_TELEMETRY_BETA: '1',
    OTEL_TRACES_EXPORTER: 'otlp',
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
  };
  /** The trace and the parent of the CLI's span for each turn. */
  const turns = () =>
    received.filter(({ name }) => name === 'claude_code.interaction').map((span) => [span.traceId, span.parentSpanId]);
  return { env, turns };
}

export const turnIds = () =>
  spans('invoke_agent').map((span) => [span.spanContext().traceId, span.spanContext().spanId]);
