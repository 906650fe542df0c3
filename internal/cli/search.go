package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/internal/app"
	"github.com/fathom/fathom/internal/text"
)

// answer is the reply to a query.
type answer interface {
	proto.Message
	GetSnapshots() []*catalogv1.Snapshot
	GetNotices() []*catalogv1.Notice
}

// query makes cmd resolve its scope, ask, and print the answer with what it was read from and what it lacks.
func query[T answer](c *cli, cmd *cobra.Command, ask func(context.Context, *catalogv1.Scope, []string) (T, error), forPeople func(T)) *cobra.Command {
	flags := newScopeFlags(cmd)
	cmd.RunE = c.using(func(ctx context.Context, args []string) error {
		scope, err := c.scope(ctx, flags)
		if err != nil {
			return err
		}
		reply, err := ask(ctx, scope, args)
		if err != nil {
			return err
		}
		defer c.status.Notices(reply.GetNotices())
		return c.print(reply, func() {
			before := c.out.Written()
			forPeople(reply)
			c.status.ReadFrom(reply.GetSnapshots(), c.out.Written() > before)
			if paged, ok := any(reply).(interface{ GetNextPageToken() string }); ok {
				c.status.More(paged.GetNextPageToken())
			}
		})
	}, app.Indexer)
	return cmd
}

// collection is the value of --kind.
type collection struct{ value *catalogv1.Collection }

func (k collection) Type() string   { return "kind" }
func (k collection) String() string { return "" }

func (k collection) Set(s string) error {
	*k.value = catalogv1.Collection(catalogv1.Collection_value["COLLECTION_"+strings.ToUpper(s)])
	if *k.value == catalogv1.Collection_COLLECTION_UNSPECIFIED {
		return errors.New("it must be code or docs")
	}
	return nil
}

func filterFlags(cmd *cobra.Command) *retrievalv1.Filter {
	f := &retrievalv1.Filter{}
	cmd.Flags().StringVar(&f.Path, "path", "", "only this file, folder or `glob`, from the repository's root")
	cmd.Flags().StringVar(&f.Language, "lang", "", "only this `language`")
	cmd.Flags().Var(collection{&f.Collection}, "kind", "only code or only docs")
	return f
}

func (c *cli) search() *cobra.Command {
	cmd := &cobra.Command{
		Use: "search QUERY", Short: "Search code and documentation", Args: arguments(1, many),
		Example: "  fathom search parseAuthToken\n  fathom search \"where sessions expire\" --lang python --limit 5",
	}
	req := &retrievalv1.SearchRequest{Filter: filterFlags(cmd)}
	cmd.Flags().Int32Var(&req.Limit, "limit", 10, "how many hits")
	return query(c, cmd, func(ctx context.Context, scope *catalogv1.Scope, args []string) (*retrievalv1.SearchResponse, error) {
		req.Scope, req.Query = scope, text.Valid(strings.Join(args, " "))
		return c.app.Retrieval.Search(ctx, req)
	}, c.out.Hits)
}

func (c *cli) grep() *cobra.Command {
	cmd := &cobra.Command{
		Use: "grep PATTERN", Short: "Find the lines that match a regular expression or exact text", Args: arguments(1, 1),
		Example: "  fathom grep 'func \\w+Handler'\n  fathom grep -F 'items[0]' --path src",
	}
	req := &retrievalv1.GrepRequest{Filter: filterFlags(cmd)}
	cmd.Flags().BoolVarP(&req.Literal, "fixed-strings", "F", false, "the pattern is plain text, not RE2")
	cmd.Flags().BoolVarP(&req.IgnoreCase, "ignore-case", "i", false, "ignore case")
	cmd.Flags().Int32Var(&req.PageSize, "limit", 1000, "how many lines")
	cmd.Flags().StringVar(&req.PageToken, "page-token", "", "go on from an earlier page's `token`")
	return query(c, cmd, func(ctx context.Context, scope *catalogv1.Scope, args []string) (*retrievalv1.GrepResponse, error) {
		req.Scope, req.Pattern = scope, text.Valid(args[0])
		return c.app.Retrieval.Grep(ctx, req)
	}, c.out.Matches)
}

func (c *cli) locate() *cobra.Command {
	cmd := &cobra.Command{
		Use: "locate TICKET", Short: "Rank the files and functions that a ticket is likely to change", Args: arguments(1, 1),
		Long: "Rank the files and functions that a ticket is likely to change, with reasons. It needs no model.\n" + ticketHelp,
	}
	req := &retrievalv1.LocateRequest{}
	cmd.Flags().Int32Var(&req.Limit, "limit", 10, "how many files, and how many functions")
	return query(c, cmd, func(ctx context.Context, scope *catalogv1.Scope, args []string) (_ *retrievalv1.LocateResponse, err error) {
		if req.Ticket, err = readTicket(args[0]); err != nil {
			return nil, err
		}
		req.Scope = scope
		return c.app.Retrieval.Locate(ctx, req)
	}, c.out.Located)
}

func (c *cli) context() *cobra.Command {
	cmd := &cobra.Command{
		Use: "context QUERY...", Short: "Pack code and documentation for a prompt", Args: arguments(1, many),
		Long: "Pack diverse code and documentation for the queries into a token budget, each snippet with its relations.",
	}
	req := &retrievalv1.PackContextRequest{Filter: filterFlags(cmd)}
	cmd.Flags().Int32Var(&req.TokenBudget, "tokens", 6000, "the budget")
	cmd.Flags().Int32Var(&req.K, "limit", 8, "how many snippets")
	req.Lambda = cmd.Flags().Float64("lambda", 0.5, "from 0, diversity alone, to 1, relevance alone")
	return query(c, cmd, func(ctx context.Context, scope *catalogv1.Scope, args []string) (*retrievalv1.PackContextResponse, error) {
		req.Scope, req.Queries = scope, args
		return c.app.Retrieval.PackContext(ctx, req)
	}, func(reply *retrievalv1.PackContextResponse) { c.out.Printf("%s", reply.GetText()) })
}
