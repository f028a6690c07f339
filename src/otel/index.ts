/**
 * Runs as OpenTelemetry spans. It needs `@opentelemetry/api`.
 *
 * @module
 */
export { withTracing, type TracingOptions } from './with-tracing.js';
