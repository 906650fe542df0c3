package telemetry

import (
	"context"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// StoreAttribute names the backend on the span of each call to one.
const StoreAttribute = "db.system.name"

// Store starts the span of one call to a backend: "postgresql", "s3", "milvus" or "neo4j". Work outside any trace gets
// none, so that housekeeping does not make a trace of each statement. Neither argument may hold users' text.
func Store(ctx context.Context, system, operation string) (_ context.Context, end func(error)) {
	if !trace.SpanFromContext(ctx).IsRecording() {
		return ctx, func(error) {}
	}
	ctx, span := otel.Tracer("fathom").Start(ctx, system+" "+operation, trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String(StoreAttribute, system), attribute.String("db.operation.name", operation)))
	return ctx, func(err error) {
		if err != nil {
			// A server's message may quote the query, and so the user's text.
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}

// Untraced returns a context whose calls are not sampled. It is for polling, which would bury a trace's real work.
func Untraced(ctx context.Context) context.Context {
	return trace.ContextWithSpanContext(ctx, trace.SpanContextFromContext(ctx).WithTraceFlags(0))
}
