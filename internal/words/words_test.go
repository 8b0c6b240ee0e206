package words

import "testing"

func TestDollars(t *testing.T) {
	for usd, want := range map[float64]string{0: "$0.00", 0.004: "<$0.01", -0.004: "$0.00", 0.999: "$1.00", 8200: "$8,200.00", -1234.567: "-$1,234.57"} {
		if got := Dollars(usd); got != want {
			t.Errorf("%v is %s, want %s", usd, got, want)
		}
	}
}
