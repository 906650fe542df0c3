package rpc

import (
	"context"
	"net/url"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/fathom/fathom/internal/auth"
	"github.com/fathom/fathom/internal/fault"
)

const (
	principalHeader   = "fathom-principal"
	maxPrincipalBytes = 1024
)

// admit puts the caller's principal into the context. A caller that names none is anonymous.
func admit(ctx context.Context) (context.Context, error) {
	p := auth.Anonymous()
	if values := metadata.ValueFromIncomingContext(ctx, principalHeader); len(values) > 0 {
		subject, err := url.PathUnescape(values[0])
		if err != nil || len(values) > 1 || subject == "" || len(subject) > maxPrincipalBytes {
			return nil, fault.New(codes.Unauthenticated,
				"the %s header must hold one percent-encoded name of at most %d bytes", principalHeader, maxPrincipalBytes)
		}
		p.Subject = subject
	}
	trace.SpanFromContext(ctx).SetAttributes(attribute.String("enduser.id", p.Subject))
	return auth.With(ctx, p), nil
}

// forward names the context's principal on an outgoing call. Fathom's own code never calls without one.
func forward(ctx context.Context, method string) (context.Context, error) {
	p, ok := auth.From(ctx)
	if !ok {
		return nil, fault.New(codes.Internal, "calling %s without a principal", method)
	}
	return metadata.AppendToOutgoingContext(ctx, principalHeader, url.PathEscape(p.Subject)), nil
}
