// Package bill works out who pays what.
package bill

import "example.com/tab/money"

// Bill is what a table has ordered.
type Bill struct {
	Items      []money.Cents
	TipPercent int
}

// Total is the items with the tip.
func (b Bill) Total() money.Cents {
	var sum money.Cents
	for _, price := range b.Items {
		sum += price
	}
	return sum + sum.Percent(b.TipPercent)
}

// Shares says what each diner pays.
func (b Bill) Shares(diners []string) map[string]money.Cents {
	owed := make(map[string]money.Cents, len(diners))
	for i, share := range b.Total().Split(len(diners)) {
		owed[diners[i]] = share
	}
	return owed
}
