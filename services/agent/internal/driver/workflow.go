package driver

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/internal/retry"
	"github.com/fathom/fathom/internal/text"
	"github.com/fathom/fathom/workflows"
)

// These names are in stored histories.
const (
	workflowName      = "fathom.run"
	finishActivity    = "finish"
	interruptActivity = "interrupt"
)

const (
	// heartbeatTimeout is how long a dead worker's step waits before another takes it.
	heartbeatTimeout = 15 * time.Second
	// stepTimeout is only a backstop: model calls and test runs have limits of their own.
	stepTimeout   = 7 * 24 * time.Hour
	maxCauseBytes = 16 << 10
)

func runWorkflow(ctx workflow.Context, in workflows.Input) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: stepTimeout,
		HeartbeatTimeout:    heartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: firstWait, BackoffCoefficient: 2, MaximumAttempts: tries},
	})
	err := workflows.Run(activities{ctx}, in)
	if err == nil {
		return nil
	}
	cause := err.Error()
	var failure *temporal.ApplicationError
	if errors.As(err, &failure) {
		cause = failure.Message()
	}
	// The run is marked also when an operator has cancelled its workflow.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	if markErr := workflow.ExecuteActivity(ctx, interruptActivity, in.Run, cause).Get(ctx, nil); markErr != nil {
		return markErr
	}
	return err
}

// activities runs each step as the activity that is named after its kind.
type activities struct{ ctx workflow.Context }

func (a activities) Do(step workflows.Step) (out workflows.Outcome, err error) {
	err = workflow.ExecuteActivity(a.ctx, string(step.Kind), step).Get(a.ctx, &out)
	return out, err
}

func (a activities) Finish(end workflows.Ending) error {
	return workflow.ExecuteActivity(a.ctx, finishActivity, end).Get(a.ctx, nil)
}

func register(r worker.Registry, w Worker) {
	r.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: workflowName})
	do := func(ctx context.Context, step workflows.Step) (workflows.Outcome, error) {
		defer heartbeat(ctx)()
		out, err := w.Do(ctx, step)
		return out, classify(ctx, err)
	}
	for _, kind := range workflows.Kinds() {
		r.RegisterActivityWithOptions(do, activity.RegisterOptions{Name: string(kind)})
	}
	r.RegisterActivityWithOptions(func(ctx context.Context, end workflows.Ending) error {
		return classify(ctx, w.Finish(ctx, end))
	}, activity.RegisterOptions{Name: finishActivity})
	r.RegisterActivityWithOptions(w.Interrupt, activity.RegisterOptions{Name: interruptActivity})
}

func heartbeat(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		ticker := time.NewTicker(heartbeatTimeout / 10)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return stop
}

// classify tells Temporal whether and when to try again. A step that a stopping worker cut short goes to another.
func classify(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return temporal.NewApplicationErrorWithOptions(text.Clip(err.Error(), maxCauseBytes), fault.Code(err).String(), temporal.ApplicationErrorOptions{
		NonRetryable:   !retry.Worthwhile(err) && ctx.Err() == nil,
		NextRetryDelay: retry.Asked(err),
	})
}
