package money

import (
	"slices"
	"testing"
)

func TestPercentRoundsToTheNearestCent(t *testing.T) {
	if got := Cents(1050).Percent(15); got != 158 {
		t.Errorf("15%% of $10.50 = %v, want $1.58", got)
	}
}

func TestSplitEvenly(t *testing.T) {
	if got, want := Cents(900).Split(3), []Cents{300, 300, 300}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
