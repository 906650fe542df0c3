// Package rpc builds the gRPC servers and connections that every hop uses, in one process or between many:
// tracing, the principal, request validation and error kinds are the same on all of them.
package rpc

import (
	"context"
	"crypto/tls"
	"log/slog"
	"runtime/debug"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc/filters"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/fathom/fathom/client"
	"github.com/fathom/fathom/internal/fault"
)

const (
	pingInterval, pingTimeout = 10 * time.Second, 20 * time.Second
	// connectionAge is when a caller is told to connect anew, and so finds the replicas that have been added since.
	connectionAge = 5 * time.Minute
)

// NewServer returns a server with Fathom's interceptors. It takes plain text if secure is nil.
func NewServer(secure *tls.Config) *grpc.Server {
	transport := insecure.NewCredentials()
	if secure != nil {
		transport = credentials.NewTLS(secure)
	}
	return grpc.NewServer(
		grpc.Creds(transport),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingInterval, Timeout: pingTimeout, MaxConnectionAge: connectionAge}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2, PermitWithoutStream: true}),
		grpc.MaxRecvMsgSize(client.MaxMessageBytes),
		grpc.WaitForHandlers(true),
		grpc.StatsHandler(otelgrpc.NewServerHandler(otelgrpc.WithFilter(filters.Not(filters.HealthCheck())))),
		grpc.UnaryInterceptor(serveUnary),
		grpc.StreamInterceptor(serveStream),
	)
}

func serveUnary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
	err = serve(ctx, info.FullMethod, func(ctx context.Context) (err error) {
		if err := Validate(req.(proto.Message)); err != nil {
			return err
		}
		reply, err = handler(ctx, req)
		return err
	})
	return reply, err
}

func serveStream(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	return serve(stream.Context(), info.FullMethod, func(ctx context.Context) error {
		return handler(srv, &serverStream{stream, ctx})
	})
}

// serve is the one place where a handler's errors and panics become gRPC codes.
func serve(ctx context.Context, method string, handle func(context.Context) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			slog.ErrorContext(ctx, "handler panicked", "method", method, "panic", p, "stack", string(debug.Stack()))
			err = fault.New(codes.Internal, "%s failed on a fault in Fathom: %v", method, p)
		}
		if err = fault.ToStatus(err); err != nil && ctx.Err() == nil {
			// A backend that is down for this replica is down for the next, and repeats would multiply with each hop.
			_ = grpc.SetTrailer(ctx, metadata.Pairs(pushbackTrailer, "-1")) // Without it the call is only repeated.
		}
	}()
	admitted, err := admit(ctx)
	if err != nil {
		return err
	}
	if err = handle(admitted); (fault.Code(err) == codes.Internal || fault.Code(err) == codes.Unavailable) && ctx.Err() == nil {
		slog.InfoContext(ctx, "request failed", "method", method, "error", err)
	}
	return err
}

type serverStream struct {
	grpc.ServerStream
	ctx context.Context //nolint:containedctx // grpc.ServerStream hands its context out through a method.
}

func (s *serverStream) Context() context.Context { return s.ctx }

func (s *serverStream) RecvMsg(m any) error {
	if err := s.ServerStream.RecvMsg(m); err != nil {
		return err
	}
	return Validate(m.(proto.Message))
}
