package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"receipts/chain"
)

// Flags of these types are checked while they are parsed, so a wrong value stops
// a command before it writes anything.

// A choice takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }

// Type lists the words, unless that would push all of the help to the right.
func (c choice) Type() string {
	if words := strings.Join(c.allowed, "|"); len(words) <= 40 {
		return words
	}
	return "NAME"
}

func (c choice) Set(s string) error {
	if !slices.Contains(c.allowed, s) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = s
	return nil
}

// A timeFlag takes an RFC 3339 time, or a date or time without a zone as UTC.
type timeFlag struct{ value *time.Time }

func (t timeFlag) Type() string { return "TIME" }

func (t timeFlag) String() string {
	if t.value.IsZero() {
		return ""
	}
	return t.value.Format(time.RFC3339Nano)
}

func (t timeFlag) Set(s string) error {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", time.DateOnly} {
		if parsed, err := time.Parse(layout, s); err == nil {
			*t.value = parsed.UTC()
			return nil
		}
	}
	return errors.New("write a time as 2026-08-03T09:15:00Z or 2026-08-03")
}

// A headsFlag takes a chain's head, and may be repeated.
type headsFlag struct{ value *[]chain.Head }

func (h headsFlag) Type() string   { return "SIZE:ROOT" }
func (h headsFlag) String() string { return strings.Trim(fmt.Sprint(*h.value), "[]") }

func (h headsFlag) Set(s string) error {
	head, err := chain.ParseHead(s)
	*h.value = append(*h.value, head)
	return err
}
