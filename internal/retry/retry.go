// Package retry says which failures are worth another try, and when.
package retry

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/fathom/fathom/internal/fault"
)

// maxAsked bounds the wait that a server can ask for.
const maxAsked = 5 * time.Minute

// Worthwhile reports whether the call that gave err may succeed unchanged.
func Worthwhile(err error) bool { return fault.Code(err) == codes.Unavailable }

type delayed struct {
	error
	wait time.Duration
}

func (d *delayed) Unwrap() error { return d.error }

// After notes on err how long its server asked the caller to wait.
func After(err error, wait time.Duration) error { return &delayed{err, wait} }

// Asked returns the wait noted on err, or zero.
func Asked(err error) time.Duration {
	var d *delayed
	if errors.As(err, &d) {
		return d.wait
	}
	return 0
}

// FromHeader reads Retry-After-Ms or Retry-After, and returns zero without either.
func FromHeader(h http.Header) time.Duration {
	var seconds float64
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	} else if s, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil {
		seconds = s
	} else if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		seconds = time.Until(at).Seconds()
	}
	if seconds > 0 {
		return time.Duration(min(seconds, maxAsked.Seconds()) * float64(time.Second))
	}
	return 0
}

// Do calls fn up to tries times while its error is worth another try. It waits as long as the error asks, or else
// for first and then twice as long each time.
func Do(ctx context.Context, tries int, first time.Duration, fn func() error) error {
	for try := 1; ; try++ {
		err := fn()
		if try >= tries || !Worthwhile(err) {
			return err
		}
		wait := Asked(err)
		if wait == 0 {
			wait = first << (try - 1)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}
