// Package money does arithmetic in whole cents.
package money

import "fmt"

// Cents is an amount of money that is not negative.
type Cents int64

func (c Cents) String() string { return fmt.Sprintf("$%d.%02d", c/100, c%100) }

// Percent returns p percent of c, to the nearest cent.
func (c Cents) Percent(p int) Cents { return (c*Cents(p) + 50) / 100 }

// Split divides c into n shares.
func (c Cents) Split(n int) []Cents {
	shares := make([]Cents, n)
	for i := range shares {
		shares[i] = c / Cents(n)
	}
	return shares
}
