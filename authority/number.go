package authority

import "math/big"

// Limits and totals are exact. Nearly all are small whole numbers, which these
// spare the cost of big.Rat's own methods.

// small returns n if it is whole, not negative, and safe to add to another such.
func small(n *big.Rat) (value uint, ok bool) {
	words := n.Num().Bits()
	if len(words) == 0 {
		return 0, true
	}
	return uint(words[0]), len(words) == 1 && int(words[0]) > 0 && n.Num().Sign() > 0 && n.IsInt()
}

// Exceeds reports whether a is greater than b.
func Exceeds(a, b *big.Rat) bool { return !fits(a, zero, b) }

// fits reports whether a and b together are at most limit.
func fits(a, b, limit *big.Rat) bool {
	x, okA := small(a)
	y, okB := small(b)
	if most, ok := small(limit); ok && okA && okB {
		return x+y <= most
	}
	return new(big.Rat).Add(a, b).Cmp(limit) <= 0
}

// AddTo adds n to sum.
func AddTo(sum, n *big.Rat) {
	x, okSum := small(sum)
	if y, ok := small(n); ok && okSum {
		sum.Num().SetUint64(uint64(x + y))
	} else {
		sum.Add(sum, n)
	}
}
