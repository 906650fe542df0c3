package model

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/internal/fault"
)

// anthropic speaks the messages API. A typed answer is asked for as the call of one tool.
type anthropic struct {
	cfg      config.Model
	endpoint *endpoint
	// noForcing is set once the model has refused to be told which tool to call, as a thinking one does.
	noForcing atomic.Bool
}

func newAnthropic(cfg config.Model, e *endpoint) provider {
	e.header.Set("Anthropic-Version", "2023-06-01")
	if e.key != "" {
		e.header.Set("X-Api-Key", e.key)
	}
	return &anthropic{cfg: cfg, endpoint: e}
}

type anthropicReply struct {
	Content    []json.RawMessage
	StopReason string `json:"stop_reason"`
	Usage      struct {
		Input        int32 `json:"input_tokens"`
		CacheWritten int32 `json:"cache_creation_input_tokens"`
		CacheRead    int32 `json:"cache_read_input_tokens"`
		Output       int32 `json:"output_tokens"`
	}
}

func (a *anthropic) chat(ctx context.Context, req Request) (Reply, error) {
	body := a.body(req)
	forced := req.Answer != nil && !a.noForcing.Load()
	if forced {
		body["tool_choice"] = object{"type": "tool", "name": req.Answer.Name}
	}
	var reply anthropicReply
	err := a.endpoint.post(ctx, body, &reply)
	if forced && refusedOver(err, "tool_choice") {
		a.noForcing.Store(true)
		return a.chat(ctx, req)
	}
	if err != nil {
		return Reply{}, err
	}
	return reply.read(req.Answer != nil)
}

func (a *anthropic) body(req Request) object {
	type turn struct {
		Role    string `json:"role"`
		Content []any  `json:"content"`
	}
	body := object{"model": a.cfg.Name, "max_tokens": cmp.Or(a.cfg.OutputTokens, config.Default().Model.OutputTokens)}
	var turns []turn
	for _, m := range req.Messages {
		if m.GetRole() == System {
			body["system"] = m.GetText()
			continue
		}
		role := User
		if m.GetRole() == Assistant {
			role = Assistant
		}
		// The results of one turn's calls go into one message.
		if len(turns) == 0 || turns[len(turns)-1].Role != role {
			turns = append(turns, turn{Role: role})
		}
		last := &turns[len(turns)-1]
		last.Content = append(last.Content, blocks(m)...)
	}
	body["messages"] = turns

	functions := req.Tools
	if req.Answer != nil {
		functions = []Function{*req.Answer}
	}
	var tools []object
	for _, f := range functions {
		tools = append(tools, object{"name": f.Name, "description": f.Description, "input_schema": f.Schema})
	}
	if tools != nil {
		body["tools"] = tools
	}
	if req.NoCalls {
		body["tool_choice"] = object{"type": "none"}
	}
	return body
}

func blocks(m *agentv1.Message) []any {
	if m.GetRole() == ToolRole {
		return []any{object{"type": "tool_result", "tool_use_id": m.GetToolCallId(), "content": m.GetText()}}
	}
	var (
		list []any
		kept []json.RawMessage
	)
	if json.Unmarshal(m.GetProviderState(), &kept) == nil && len(kept) > 0 {
		for _, block := range kept {
			list = append(list, block)
		}
		return list
	}
	if strings.TrimSpace(m.GetText()) != "" {
		list = append(list, object{"type": "text", "text": m.GetText()})
	}
	for _, c := range m.GetToolCalls() {
		list = append(list, object{"type": "tool_use", "id": c.GetId(), "name": c.GetName(), "input": validArguments(c)})
	}
	return list
}

func (r *anthropicReply) read(typed bool) (Reply, error) {
	if r.Content == nil {
		return Reply{}, fault.Unavailable("the reply has no content")
	}
	message := &agentv1.Message{Role: Assistant}
	thought := false
	for _, raw := range r.Content {
		var block struct {
			Type, Text, ID, Name string
			Input                json.RawMessage
		}
		if err := json.Unmarshal(raw, &block); err != nil {
			return Reply{}, fault.Unavailable("the reply has a malformed block: %v", err)
		}
		switch block.Type {
		case "text":
			message.Text += block.Text
		case "tool_use":
			message.ToolCalls = append(message.ToolCalls, &agentv1.ToolCall{
				Id: block.ID, Name: block.Name, Arguments: strings.ToValidUTF8(string(block.Input), ""),
			})
		case "thinking", "redacted_thinking":
			thought = true
		}
	}
	var err error
	switch {
	case typed && len(message.GetToolCalls()) > 0:
		message.Text, message.ToolCalls = message.GetToolCalls()[0].GetArguments(), nil
	case thought && !typed:
		// Reasoning is signed, and goes back unchanged with the tools' results.
		message.ProviderState, err = json.Marshal(r.Content)
	}
	usage := &agentv1.Usage{InputTokens: r.Usage.Input + r.Usage.CacheWritten + r.Usage.CacheRead, OutputTokens: r.Usage.Output}
	return Reply{message, usage, r.StopReason == "max_tokens"}, err
}
