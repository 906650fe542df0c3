package agent

import (
	"context"
	"errors"
	"strings"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/services/agent/internal/model"
)

// Diagnose checks what a run needs.
func (s *Service) Diagnose(ctx context.Context, _ *agentv1.DiagnoseRequest) (*agentv1.DiagnoseResponse, error) {
	_, catalogErr := s.opts.Catalog.ListRepositories(ctx, &catalogv1.ListRepositoriesRequest{PageSize: 1})
	box, sandboxErr := s.opts.Runner.DescribeSandbox(ctx, &runnerv1.DescribeSandboxRequest{})
	sandbox := strings.Join(append([]string{box.GetSandbox().GetName() + "."}, box.GetSandbox().GetGaps()...), " ")

	_, err := s.worker.Model()
	chat := check("model", s.opts.Model.Name+" is set; it was not called.", err)
	if errors.Is(err, model.ErrNone) {
		chat.State = agentv1.CheckState_CHECK_STATE_OFF
	}
	temporal := &agentv1.Check{Name: "temporal", State: agentv1.CheckState_CHECK_STATE_OFF, Detail: "Runs are driven directly."}
	if s.temporal != nil {
		temporal = check("temporal", s.opts.Temporal.Address+" answers.", s.temporal.Check(ctx))
	}
	return &agentv1.DiagnoseResponse{Checks: []*agentv1.Check{
		check("catalog", "It answers.", catalogErr), check("sandbox", sandbox, sandboxErr), chat, temporal,
	}}, nil
}

func check(name, found string, err error) *agentv1.Check {
	if err != nil {
		return &agentv1.Check{Name: name, State: agentv1.CheckState_CHECK_STATE_FAILED, Detail: err.Error()}
	}
	return &agentv1.Check{Name: name, State: agentv1.CheckState_CHECK_STATE_OK, Detail: found}
}
