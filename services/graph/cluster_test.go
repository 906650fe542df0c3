//go:build integration

package graph_test

import (
	"testing"

	"github.com/fathom/fathom/internal/testenv/stack"
)

func TestIntegrationClusterShape(t *testing.T) {
	stack.Again(t, TestCases, TestPagesCoverSeveralRepositoriesInOrder, TestAHugeAnswerIsCutAndSaysSo,
		TestAnIncrementalGraphEqualsAFreshOne, TestDescribePutsARareTypeBeforeACommonHelper)
}
