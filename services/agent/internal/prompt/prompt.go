// Package prompt writes each role's request from a run's record, within a token budget, and reads the replies.
package prompt

import (
	"embed"
	"strings"
	"sync"
	"text/template"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	"github.com/fathom/fathom/internal/text"
	"github.com/fathom/fathom/internal/tokens"
	"github.com/fathom/fathom/services/agent/internal/model"
)

//go:embed templates
var files embed.FS

const maxListedTests = 20

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"fence":  text.Fence,
		"number": func(i int) int { return i + 1 },
		"some": func(tests []*agentv1.TestChange) []*agentv1.TestChange {
			return tests[:min(len(tests), maxListedTests)]
		},
		"outcome": func(o agentv1.Outcome) string {
			if o == agentv1.Outcome_OUTCOME_UNSPECIFIED {
				return "absent"
			}
			return strings.ToLower(strings.TrimPrefix(o.String(), "OUTCOME_"))
		},
	}).ParseFS(files, "templates/*.tmpl"))
})

// render panics on a broken template: they are part of the binary, and the tests render them all.
func render(name string, data any) string {
	var b strings.Builder
	if err := templates().ExecuteTemplate(&b, name, data); err != nil {
		panic(err)
	}
	return b.String()
}

// Budget is the tokens of one request. What must stay in a request has a fixed share of it, and exchanges get the rest.
type Budget int

func (b Budget) profile() int  { return int(b) / 12 }
func (b Budget) ticket() int   { return int(b) / 6 }
func (b Budget) findings() int { return int(b) / 6 }
func (b Budget) diff() int     { return int(b) / 10 }

// Context is the share of the packed code and documentation.
func (b Budget) Context() int { return int(b) * 3 / 10 }

// ToolOutput is the share of one tool's result.
func (b Budget) ToolOutput() int { return int(b) / 8 }

// Case is what every role is told.
type Case struct {
	Profile string
	// Ticket is the ticket's text, or with Fix what the failing tests printed.
	Ticket string
	Fix    bool
	Budget Budget
	// Record is the run's steps so far.
	Record Record
}

func (c Case) clipped() Case {
	c.Profile = tokens.Clip(c.Profile, c.Budget.profile())
	c.Ticket = tokens.Clip(c.Ticket, c.Budget.ticket())
	return c
}

func (c Case) context() string {
	return tokens.Clip(c.Record.Briefing().GetContext(), c.Budget.Context())
}

// opening is a role's system message and first user message.
func opening(role string, data any) []*agentv1.Message {
	return []*agentv1.Message{
		{Role: model.System, Text: render(role+".system", data)},
		{Role: model.User, Text: render(role+".user", data)},
	}
}

const maxExchanges = 5

// fit appends the latest exchanges for which there is room. The very latest always goes in, clipped if need be.
func fit(messages []*agentv1.Message, exchanges [][]*agentv1.Message, room int) []*agentv1.Message {
	room -= model.Size(messages...)
	first := len(exchanges)
	for first > 0 && len(exchanges)-first < maxExchanges {
		size := model.Size(exchanges[first-1]...)
		if size > room && first < len(exchanges) {
			break
		}
		if size > room {
			squeeze(exchanges[first-1], room)
		}
		room -= size
		first--
	}
	for _, e := range exchanges[first:] {
		messages = append(messages, e...)
	}
	return messages
}

// minMessageTokens keeps a message readable under a budget that is too small to be met.
const minMessageTokens = 100

func squeeze(exchange []*agentv1.Message, room int) {
	share := max(room/len(exchange), minMessageTokens)
	for _, m := range exchange {
		m.Text = tokens.Clip(m.GetText(), share)
	}
}
