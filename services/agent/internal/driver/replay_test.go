package driver

import (
	"testing"

	"github.com/fathom/fathom/internal/testenv/history"
)

func TestRecordedHistoriesReplay(t *testing.T) {
	history.Replay(t, "run-*.json", workflowName, runWorkflow)
}
