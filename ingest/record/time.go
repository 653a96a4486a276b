package record

import (
	"strconv"
	"strings"
	"time"

	"receipts/event"
)

// Time returns an RFC 3339 time in UTC with as many digits as it came with, or
// "" if s is no such time. It also takes a space for the T, and +0200 for +02:00.
func Time(s string) string {
	if len(s) <= len(time.DateTime) {
		return ""
	}
	if event.IsUsualTime(s) {
		return s
	}
	if date := len(time.DateOnly); s[date] == ' ' {
		s = s[:date] + "T" + s[date+1:]
	}
	if zone := len(s) - len("+0200"); s[zone] == '+' || s[zone] == '-' {
		s = s[:zone+3] + ":" + s[zone+3:]
	}
	t, err := time.Parse(time.RFC3339Nano, s)
	if err != nil {
		return ""
	}
	if s[len(s)-1] == 'Z' {
		return s
	}
	if local, ok := strings.CutSuffix(s, "+00:00"); ok {
		return local + "Z"
	}
	fraction := s[min(len(time.DateTime), len(s)-len("+00:00")) : len(s)-len("+00:00")]
	return t.UTC().Format("2006-01-02T15:04:05") + fraction + "Z"
}

// UnixTime returns the time that a count of seconds and the digits of its
// fraction stand for, or "" if they are no time.
func UnixTime(seconds, fraction string) string {
	const year10000 = 253402300800
	n, err := strconv.ParseUint(seconds, 10, 64)
	if err != nil || n >= year10000 || strings.Trim(fraction, "0123456789") != "" {
		return ""
	}
	b := time.Unix(int64(n), 0).UTC().AppendFormat(make([]byte, 0, 32), time.RFC3339)
	if fraction != "" {
		b = append(append(append(b[:len(b)-1], '.'), fraction...), 'Z')
	}
	return string(b)
}
