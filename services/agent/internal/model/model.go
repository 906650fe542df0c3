// Package model calls a chat model through an OpenAI-compatible API or Anthropic's.
// It makes one try: the driver owns retries, and reads from an error whether and when to try again.
package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/internal/retry"
	"github.com/fathom/fathom/internal/tokens"
)

// The roles of a message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	ToolRole  = "tool"
)

// Function is a named JSON schema: a tool's arguments, or the shape of a reply.
type Function struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// Request is one call. It sets Tools or Answer, not both.
type Request struct {
	Messages []*agentv1.Message
	Tools    []Function
	// NoCalls keeps the tools declared, since earlier turns name them, and asks for text.
	NoCalls bool
	// Answer asks for a reply whose text is JSON of this shape.
	Answer *Function
}

// Reply is the model's turn.
type Reply struct {
	Message *agentv1.Message
	Usage   *agentv1.Usage
	// Cut is a reply that the output limit ended.
	Cut bool
}

type provider interface {
	chat(ctx context.Context, req Request) (Reply, error)
}

// Client calls one model.
type Client struct {
	name, providerName string
	provider           provider
}

// ErrNone says that no model is set, and how to set one.
var ErrNone = fault.Precondition("no chat model is set: set FATHOM_MODEL to its name, with OPENAI_API_KEY or " +
	"ANTHROPIC_API_KEY, or with FATHOM_MODEL_URL for a server of your own")

// New returns the client that the settings describe, or ErrNone.
func New(cfg config.Model) (*Client, error) {
	if cfg.Name == "" {
		return nil, ErrNone
	}
	c := &Client{name: cfg.Name, providerName: strings.ToLower(cfg.Provider)}
	if c.providerName == "" {
		c.providerName = "openai"
		if cfg.URL == "" && strings.HasPrefix(cfg.Name, "claude") {
			c.providerName = "anthropic"
		}
	}
	var (
		defaultURL, path, keyVariable string
		open                          func(config.Model, *endpoint) provider
	)
	switch c.providerName {
	case "openai":
		defaultURL, path, keyVariable, open = "https://api.openai.com", "/chat/completions", "OPENAI_API_KEY", newOpenAI
	case "anthropic":
		defaultURL, path, keyVariable, open = "https://api.anthropic.com", "/messages", "ANTHROPIC_API_KEY", newAnthropic
	default:
		return nil, fault.Precondition("FATHOM_MODEL_PROVIDER is %q; it must be openai or anthropic", cfg.Provider)
	}
	key := strings.TrimSpace(cmp.Or(cfg.APIKey, os.Getenv(keyVariable)))
	if key == "" && cfg.URL == "" {
		return nil, fault.Precondition("the model %s needs %s, or FATHOM_MODEL_URL for a server of your own", cfg.Name, keyVariable)
	}
	u, err := url.Parse(cmp.Or(cfg.URL, defaultURL))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fault.Precondition("FATHOM_MODEL_URL must be an http or https URL, such as http://127.0.0.1:11434/v1")
	}
	// People give the host, the API's base or the whole route.
	base := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), path)
	if base == "" || c.providerName == "anthropic" && !strings.HasSuffix(base, "/v1") {
		base += "/v1"
	}
	u.Path = base + path
	c.provider = open(cfg, newEndpoint(u, key, keyVariable, cfg.Timeout))
	return c, nil
}

// Name is the model's name.
func (c *Client) Name() string { return c.name }

// Chat makes one call. Its span follows the GenAI conventions and holds no prompt or reply.
func (c *Client) Chat(ctx context.Context, req Request) (Reply, error) {
	ctx, span := otel.Tracer("fathom/agent").Start(ctx, "chat "+c.name, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "chat"),
		attribute.String("gen_ai.provider.name", c.providerName),
		attribute.String("gen_ai.request.model", c.name),
	))
	defer span.End()
	reply, err := c.provider.chat(ctx, req)
	if err != nil {
		// A provider's message may quote the prompt.
		span.SetStatus(codes.Error, fault.Code(err).String())
		return reply, retry.Foreign(fmt.Errorf("calling the model %s: %w", c.name, err))
	}
	reply.Usage.ModelCalls = 1
	if reply.Usage.GetInputTokens() <= 0 || reply.Usage.GetOutputTokens() < 0 {
		// Without a count, a token limit would never be reached.
		reply.Usage.InputTokens = int32(Size(req.Messages...))
		reply.Usage.OutputTokens = int32(Size(reply.Message))
		reply.Usage.Estimated = true
	}
	span.SetAttributes(
		attribute.Int("gen_ai.usage.input_tokens", int(reply.Usage.GetInputTokens())),
		attribute.Int("gen_ai.usage.output_tokens", int(reply.Usage.GetOutputTokens())),
	)
	return reply, nil
}

// Size estimates the tokens of messages.
func Size(messages ...*agentv1.Message) int {
	n := 0
	for _, m := range messages {
		n += tokens.Count(m.GetText())
		for _, call := range m.GetToolCalls() {
			n += tokens.Count(call.GetName() + call.GetArguments())
		}
	}
	return n
}
