// Creates an OpenTelemetry span for each statement, under the span of its caller. Import this file once, at start-up.
import { tracingChannel } from 'node:diagnostics_channel';
import { SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';

const tracer = trace.getTracer('presto-stream-client');
const spans = new WeakMap();

tracingChannel('presto-stream-client:statement').subscribe({
  start(statement) {
    const attributes = { 'db.system.name': 'trino', 'db.query.text': statement.query };
    spans.set(statement, tracer.startSpan('query', { kind: SpanKind.CLIENT, attributes }));
  },
  asyncEnd(statement) {
    const span = spans.get(statement);
    span?.setAttribute('db.query.id', statement.queryId);
    // An engine's message can quote a value, so only the code is recorded.
    if (statement.error) span?.setStatus({ code: SpanStatusCode.ERROR, message: statement.error.code });
    span?.end();
  },
});
