package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	"github.com/fathom/fathom/internal/app"
)

func (c *cli) doctor() *cobra.Command {
	return &cobra.Command{
		Use: "doctor [CHECK...]", Short: "Check what a run needs, and say how to mend what fails",
		Long: "Check the catalog, the sandbox, the model's settings and Temporal, or only the named ones.\nExit code 1 means that a check failed.",
		RunE: c.using(func(ctx context.Context, names []string) error {
			reply, err := c.app.Agent.Diagnose(ctx, &agentv1.DiagnoseRequest{})
			if err != nil {
				return err
			}
			var known []string
			for _, check := range reply.GetChecks() {
				known = append(known, check.GetName())
			}
			for _, name := range names {
				if !slices.Contains(known, name) {
					return fmt.Errorf("there is no check %q; the checks are %s", name, strings.Join(known, ", "))
				}
			}
			reply.Checks = slices.DeleteFunc(reply.Checks, func(check *agentv1.Check) bool {
				return len(names) > 0 && !slices.Contains(names, check.GetName())
			})
			if err := c.print(reply, func() { c.out.Checks(reply.GetChecks()) }); err != nil {
				return err
			}
			if slices.ContainsFunc(reply.GetChecks(), func(check *agentv1.Check) bool { return check.GetState() == agentv1.CheckState_CHECK_STATE_FAILED }) {
				return exitNotGood
			}
			return nil
		}, app.Agent),
	}
}
