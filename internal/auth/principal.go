// Package auth carries the principal: on whose behalf a request is made.
package auth

import (
	"context"
	"os"
	"os/user"
	"strconv"
)

// Principal is the caller that a request, and every request that it causes, acts for.
type Principal struct {
	Subject string
}

// Anonymous is the caller that named nobody.
func Anonymous() Principal { return Principal{Subject: "anonymous"} }

// LocalUser is the user who runs this process.
func LocalUser() Principal {
	if u, err := user.Current(); err == nil && u.Username != "" {
		return Principal{Subject: "user:" + u.Username}
	}
	return Principal{Subject: "user:" + strconv.Itoa(os.Getuid())}
}

type key struct{}

// With returns a context whose calls are made for p.
func With(ctx context.Context, p Principal) context.Context {
	return context.WithValue(ctx, key{}, p)
}

// From returns the context's principal. Inside a handler there always is one.
func From(ctx context.Context) (Principal, bool) {
	p, ok := ctx.Value(key{}).(Principal)
	return p, ok
}
