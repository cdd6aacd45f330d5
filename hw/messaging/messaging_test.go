package messaging_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/hw/messaging"
)

func TestStripesCoverAMessageInProportionToTheRates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.Int64Range(0, 1<<44).Draw(t, "size")
		rates := rapid.SliceOfN(rapid.Int64Range(1, 1.2e6), 1, 32).Draw(t, "rates")
		var total, covered int64
		for _, rate := range rates {
			total += rate
		}
		for i, rate := range rates {
			stripe := messaging.Stripe(size, i, len(rates), func(rail int) int64 { return rates[rail] })
			if exact := float64(size) * float64(rate) / float64(total); math.Abs(float64(stripe)-exact) > 1.01 {
				t.Fatalf("stripe %d has %d bytes, want %f", i, stripe, exact)
			}
			covered += stripe
		}
		if covered != size {
			t.Fatalf("the stripes cover %d bytes", covered)
		}
	})
}
