package driver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/opentelemetry"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/workflows"
)

const connectTimeout = 5 * time.Second

// Temporal drives runs as workflows.
type Temporal struct {
	address string
	client  client.Client
	worker  Worker
}

// NewTemporal returns a driver that connects on first use.
func NewTemporal(cfg config.Temporal, w Worker) (*Temporal, error) {
	tracing, err := opentelemetry.NewTracingInterceptor(opentelemetry.TracerOptions{})
	if err != nil {
		return nil, err
	}
	c, err := client.NewLazyClient(client.Options{
		HostPort: cfg.Address, Namespace: cfg.Namespace,
		Logger:       log.NewStructuredLogger(slog.Default()),
		Interceptors: []interceptor.ClientInterceptor{tracing},
	})
	if err != nil {
		return nil, fmt.Errorf("connecting to Temporal at %s: %w", cfg.Address, err)
	}
	return &Temporal{cfg.Address, c, w}, nil
}

// Check fails promptly when the server cannot be reached.
func (t *Temporal) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if _, err := t.client.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
		return fault.Unavailable("Temporal at %s does not answer (start it, or unset FATHOM_TEMPORAL_ADDRESS): %v", t.address, err)
	}
	return nil
}

// Work takes workflows and steps from a task queue until stop is called.
func (t *Temporal) Work(ctx context.Context, queue string) (stop func(), err error) {
	if err := t.Check(ctx); err != nil {
		return nil, err
	}
	w := worker.New(t.client, queue, worker.Options{MaxHeartbeatThrottleInterval: heartbeatTimeout / 5})
	register(w, t.worker)
	if err := w.Start(); err != nil {
		return nil, fault.Precondition("starting a worker on Temporal at %s: %v", t.address, err)
	}
	return w.Stop, nil
}

func workflowID(run string) string { return "fathom-run-" + run }

// Start starts a run's workflow on a queue, or joins the one that is open. With replace, an open one is ended first,
// since nothing may be working on its queue any more. wait returns when the workflow has closed.
func (t *Temporal) Start(ctx context.Context, queue string, in workflows.Input, replace bool) (wait func(context.Context) error, err error) {
	conflict := enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	if replace {
		conflict = enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
	}
	execution, err := t.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: workflowID(in.Run), TaskQueue: queue, WorkflowIDConflictPolicy: conflict,
	}, workflowName, in)
	if err != nil {
		return nil, fault.Unavailable("starting the workflow on Temporal at %s: %v", t.address, err)
	}
	return func(ctx context.Context) error { return t.await(ctx, execution) }, nil
}

// await outlasts an outage of Temporal, since the workflow does too.
func (t *Temporal) await(ctx context.Context, execution client.WorkflowRun) error {
	for {
		err := execution.Get(ctx, nil)
		var (
			down *serviceerror.Unavailable
			slow *serviceerror.DeadlineExceeded
		)
		if ctx.Err() != nil || !errors.As(err, &down) && !errors.As(err, &slow) && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(firstWait):
		}
	}
}

// End closes a run's workflow, if one is open.
func (t *Temporal) End(ctx context.Context, run string) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var gone *serviceerror.NotFound
	if err := t.client.TerminateWorkflow(ctx, workflowID(run), "", "the run was cancelled"); !errors.As(err, &gone) {
		return err
	}
	return nil
}

// Close ends the connection.
func (t *Temporal) Close() { t.client.Close() }
