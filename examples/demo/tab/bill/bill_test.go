package bill

import (
	"testing"

	"example.com/tab/money"
)

func TestSharesIncludeTheTip(t *testing.T) {
	b := Bill{Items: []money.Cents{1200, 800}, TipPercent: 10}
	if got := b.Shares([]string{"first", "second"})["second"]; got != 1100 {
		t.Errorf("the second diner owes %v, want $11.00", got)
	}
}
