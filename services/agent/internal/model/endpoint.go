package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/internal/retry"
	"github.com/fathom/fathom/internal/text"
)

const (
	maxReplyBytes = 16 << 20
	maxErrorBytes = 600
)

// endpoint posts JSON to a provider and turns its failures into errors with a kind.
type endpoint struct {
	url              *url.URL
	key, keyVariable string
	header           http.Header
	client           *http.Client
}

func newEndpoint(u *url.URL, key, keyVariable string, timeout time.Duration) *endpoint {
	return &endpoint{
		url: u, key: key, keyVariable: keyVariable,
		header: http.Header{"Content-Type": {"application/json"}},
		// A redirect would take the key and the source code to a host that the user did not name.
		client: &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
}

// refusal is a provider's answer that the request itself is at fault.
type refusal struct{ message string }

func (r *refusal) Error() string { return r.message }

// refusedOver reports whether err is a refusal that mentions one of the words.
func refusedOver(err error, words ...string) bool {
	var r *refusal
	return errors.As(err, &r) && mentions(r.message, words...)
}

func mentions(s string, words ...string) bool {
	s = strings.ToLower(s)
	return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(s, w) })
}

func (e *endpoint) post(ctx context.Context, request, reply any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = e.header.Clone()
	resp, err := e.client.Do(req)
	if err != nil {
		return e.unreachable(ctx, err)
	}
	defer resp.Body.Close() //nolint:errcheck // All that matters has been read.
	if body, err = io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes)); err != nil {
		return e.unreachable(ctx, err)
	}
	if resp.StatusCode != http.StatusOK {
		return e.failure(resp, body)
	}
	var envelope struct{ Error any }
	if json.Unmarshal(body, &envelope) != nil || envelope.Error != nil || json.Unmarshal(body, reply) != nil {
		return fault.Unavailable("%s answered with something other than a completion: %s", e.url.Host, e.quote(body))
	}
	return nil
}

func (e *endpoint) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// The URL in a url.Error may hold a key.
	var urlErr *url.Error
	if errors.As(err, &urlErr) {
		err = urlErr.Err
	}
	return fault.Unavailable("%s did not answer: %v", e.url.Host, err)
}

func (e *endpoint) failure(resp *http.Response, body []byte) error {
	said := fmt.Sprintf("%s answered %d: %s", e.url.Host, resp.StatusCode, e.quote(body))
	switch code := resp.StatusCode; {
	case mentions(string(body), "insufficient_quota", "credit balance"), code == http.StatusPaymentRequired:
		return fault.Precondition("%s; the account's quota is used up", said)
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fault.Precondition("%s; check %s", said, e.keyVariable)
	case code == http.StatusRequestTimeout, code == http.StatusConflict, code == http.StatusTooManyRequests, code >= 500:
		return retry.After(fault.Unavailable("%s", said), retry.FromHeader(resp.Header))
	case mentions(said, "context length", "context size", "context window", "too long"), code == http.StatusRequestEntityTooLarge:
		return fault.Precondition("%w; lower FATHOM_MODEL_CONTEXT_TOKENS or FATHOM_MODEL_OUTPUT_TOKENS", &refusal{said})
	case code == http.StatusBadRequest, code == http.StatusUnprocessableEntity:
		return fault.Precondition("%w", &refusal{said})
	}
	return fault.Precondition("%s; check FATHOM_MODEL and FATHOM_MODEL_URL", said)
}

// quote gives a provider's own words, short and without the key, which some providers echo.
func (e *endpoint) quote(body []byte) string {
	var known struct{ Error struct{ Message string } }
	said := string(body)
	if json.Unmarshal(body, &known) == nil && known.Error.Message != "" {
		said = known.Error.Message
	}
	if e.key != "" {
		said = strings.ReplaceAll(said, e.key, "[key]")
	}
	return text.Head(strings.Join(strings.Fields(text.Valid(said)), " "), maxErrorBytes)
}
