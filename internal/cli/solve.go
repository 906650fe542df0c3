package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/app"
	"github.com/fathom/fathom/internal/fault"
)

const verdictHelp = "Exit code 0 means success, 1 a verdict short of it, and 2 an error."

// runFlags are the flags of a command that starts a run.
type runFlags struct {
	scope                     *scopeFlags
	tests                     *agentv1.TestOptions
	limits                    *agentv1.Limits
	testTimeout, analyzerTime time.Duration
	delivery
}

func newRunFlags(cmd *cobra.Command) *runFlags {
	grants := &runnerv1.Grants{}
	f := &runFlags{scope: newScopeFlags(cmd), tests: &agentv1.TestOptions{Grants: grants}, limits: &agentv1.Limits{}}
	flags := cmd.Flags()
	flags.StringVar(&f.tests.Command, "test", "", "the shell `command` that runs the suite (default: from .fathom.yaml, or detected)")
	flags.StringArrayVar(&f.tests.Targets, "target", nil, "a `test` that must pass (repeatable)")
	flags.DurationVar(&f.testTimeout, "test-timeout", time.Hour, "the time limit of each test run")
	flags.BoolVar(&f.tests.AllowTestChanges, "allow-test-changes", false, "accept a patch that owes its pass to a change in existing tests")
	flags.StringVar(&grants.Sandbox, "sandbox", "", "the `kind` of sandbox: auto, bubblewrap, landlock or none")
	flags.BoolVar(&grants.Network, "network", false, "let the tests use the network")
	flags.BoolVar(&grants.SetupNetwork, "setup-network", false, "let the project's setup command use the network")
	flags.StringArrayVar(&grants.Env, "pass-env", nil, "let the tests see the variable of this `name` (repeatable)")
	flags.StringArrayVar(&grants.Files, "pass-file", nil, "let the tests see this ignored `path` of the checkout (repeatable)")
	return f
}

// addModelFlags adds the flags of a run in which a model writes the patch.
func (f *runFlags) addModelFlags(cmd *cobra.Command) {
	cmd.Flags().Int32Var(&f.limits.Attempts, "attempts", 0, "how many patches in a row may fail their tests (default 3)")
	cmd.Flags().Int32Var(&f.limits.Tokens, "max-tokens", 0, "stop once the model has used this many tokens (default 1000000)")
	cmd.Flags().DurationVar(&f.analyzerTime, "analyzer-time", 0, "the Analyzer's time for each question (default 3m0s)")
	f.addFlags(cmd)
}

// startRun resolves the scope, calls start and follows the run that it returns.
func (c *cli) startRun(ctx context.Context, f *runFlags, start func(*catalogv1.Scope) (*agentv1.Run, error)) error {
	f.tests.Timeout, f.limits.AnalyzerTime = durationpb.New(f.testTimeout), durationpb.New(f.analyzerTime)
	scope, err := c.scope(ctx, f.scope)
	if err != nil {
		return err
	}
	if err := c.prepare(ctx, &f.delivery, scope); err != nil {
		return err
	}
	run, err := start(scope)
	if err != nil {
		return err
	}
	return c.follow(ctx, run, &f.delivery)
}

func (c *cli) solve() *cobra.Command {
	cmd := &cobra.Command{
		Use: "solve TICKET", Short: "Turn a ticket into a tested patch", Args: arguments(1, 1),
		Long: "Turn a ticket into a patch whose tests Fathom has run. Your files change only with --apply.\n" + ticketHelp +
			"\nWithout a chat model it prints the investigation and attempts no patch.\n" + verdictHelp,
		Example: "  fathom solve ticket.md\n  fathom solve \"Totals ignore the discount\" --test \"pytest tests/billing\" --apply",
	}
	f := newRunFlags(cmd)
	f.addModelFlags(cmd)
	cmd.Flags().Int32Var(&f.limits.Rounds, "rounds", 0, "how often the Critic may answer (default 5)")
	cmd.RunE = c.using(func(ctx context.Context, args []string) error {
		description, err := readTicket(args[0])
		if err != nil {
			return err
		}
		ticket := &agentv1.Ticket{Description: description}
		return c.startRun(ctx, f, func(scope *catalogv1.Scope) (*agentv1.Run, error) {
			reply, err := c.app.Agent.Solve(ctx, &agentv1.SolveRequest{Scope: scope, Ticket: ticket, Tests: f.tests, Limits: f.limits})
			if fault.Code(err) == codes.FailedPrecondition {
				return nil, c.investigate(ctx, &agentv1.InvestigateRequest{Scope: scope, Ticket: ticket}, err)
			}
			return reply.GetRun(), err
		})
	}, app.Agent, app.Indexer)
	return cmd
}

// investigate prints what is known of a ticket that cannot be solved for want of a model or a sandbox.
func (c *cli) investigate(ctx context.Context, req *agentv1.InvestigateRequest, obstacle error) error {
	obstacle = fmt.Errorf("no patch was attempted: %w", obstacle)
	reply, err := c.app.Agent.Investigate(ctx, req)
	if err != nil {
		return obstacle
	}
	defer c.status.Notices(reply.GetInvestigation().GetNotices())
	return errors.Join(obstacle, c.print(reply, func() { c.out.Investigation(reply.GetInvestigation()) }))
}

func (c *cli) fix() *cobra.Command {
	cmd := &cobra.Command{
		Use: "fix", Short: "Make failing tests pass", Args: arguments(0, 0),
		Long:    "Run the tests, and have the model mend what fails. Your files change only with --apply.\n" + verdictHelp,
		Example: "  fathom fix\n  fathom fix --test \"go test ./billing/...\" --apply",
	}
	f := newRunFlags(cmd)
	f.addModelFlags(cmd)
	cmd.RunE = c.using(func(ctx context.Context, _ []string) error {
		return c.startRun(ctx, f, func(scope *catalogv1.Scope) (*agentv1.Run, error) {
			reply, err := c.app.Agent.Fix(ctx, &agentv1.FixRequest{Scope: scope, Tests: f.tests, Limits: f.limits})
			return reply.GetRun(), err
		})
	}, app.Agent, app.Indexer)
	return cmd
}

func (c *cli) verify() *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify PATCH", Short: "Judge a patch by running the tests",
		Long:    "Judge a patch by running the tests with and without it. It needs no model.\nPATCH is a file, or - for standard input.\n" + verdictHelp,
		Example: "  fathom verify fix.patch\n  git diff HEAD | fathom verify - --ref HEAD --test \"npm test\"",
	}
	f := newRunFlags(cmd)
	proof := cmd.Flags().String("proof", "", "in place of a patch, run the proof in this `file` again")
	for _, own := range []string{"test", "target", "allow-test-changes"} {
		cmd.MarkFlagsMutuallyExclusive("proof", own)
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *proof != "" {
			return arguments(0, 0)(cmd, args)
		}
		return arguments(1, 1)(cmd, args)
	}
	cmd.RunE = c.using(func(ctx context.Context, args []string) error {
		if *proof != "" {
			return c.replay(ctx, f, *proof)
		}
		patch, err := readInput(args[0], "patch", maxPatchBytes)
		if err != nil {
			return err
		}
		return c.startRun(ctx, f, func(scope *catalogv1.Scope) (*agentv1.Run, error) {
			reply, err := c.app.Agent.Verify(ctx, &agentv1.VerifyRequest{Scope: scope, Patch: patch, Tests: f.tests})
			return reply.GetRun(), err
		})
	}, app.Agent, app.Indexer)
	return cmd
}
