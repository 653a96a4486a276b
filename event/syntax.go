package event

import "receipts/internal/hexsum"

// IsDigest reports whether s is a SHA-256 digest in lower-case hex.
func IsDigest(s string) bool { return hexsum.Valid(s) }

// IsUsualTime reports whether s is surely a time: UTC, with a fraction or none, and
// not on a leap day. Anything else is left to the time package, which is slower.
func IsUsualTime(s string) bool {
	const whole = len("2006-01-02T15:04:05")
	if len(s) <= whole || s[4] != '-' || s[7] != '-' || s[10] != 'T' || s[13] != ':' || s[16] != ':' || s[len(s)-1] != 'Z' {
		return false
	}
	two := func(i int) uint {
		tens, units := uint(s[i]-'0'), uint(s[i+1]-'0')
		if units > 9 {
			return 100
		}
		return 10*tens + units
	}
	month := two(5) - 1
	if two(0) > 99 || two(2) > 99 || month > 11 || two(8)-1 >= uint(monthDays[month]) || two(11) > 23 || two(14) > 59 || two(17) > 59 {
		return false
	}
	fraction := s[whole : len(s)-1]
	for i := 1; i < len(fraction); i++ {
		if fraction[i]-'0' > 9 {
			return false
		}
	}
	return fraction == "" || fraction[0] == '.' && len(fraction) > 1
}

var monthDays = [12]uint8{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
