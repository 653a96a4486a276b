package foreign

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"errors"
	"slices"
	"strings"
	"time"

	"receipts/event"
	"receipts/finding"
	"receipts/internal/canon"
)

type hash = [sha256.Size]byte

// A record is the little that the ordered pass needs of one receipt.
type record struct {
	line   int
	faults []finding.Finding
	notes  []note

	seq  int
	prev string // the hex hash that it links to; empty if none
	hash hash   // what the next record's link must be
	run  run

	// whole, if set, covers what hash leaves out of the record.
	whole *hash
	// loose says that hash does not stand for the records before this one.
	loose bool

	body []byte // the bytes last hashed or signed; its memory is reused
	more any    // whatever else the format keeps
}

// A run is what all the records of a file must agree on.
type run struct{ id, issuer, policy, commit string }

// A note is something to tell the reader that is no fault.
type note struct {
	warning         bool // it is against the format's advice, so --strict fails on it
	reason, message string
}

func (r *record) fail(check, reason, format string, args ...any) {
	r.faults = append(r.faults, finding.Failed(check, reason, format, args...))
}

func (r *record) doubt(check, reason, format string, args ...any) {
	r.faults = append(r.faults, finding.Undecided(check, reason, format, args...))
}

func (r *record) warn(reason, message string) { r.notes = append(r.notes, note{true, reason, message}) }
func (r *record) remark(message string)       { r.notes = append(r.notes, note{message: message}) }

// failed reports whether r has failed a check.
func (r *record) failed(check string) bool {
	return slices.ContainsFunc(r.faults, func(f finding.Finding) bool { return f.Check == check && f.Status == finding.Fail })
}

// has reports whether r has a fault with this reason.
func (r *record) has(reason string) bool {
	return slices.ContainsFunc(r.faults, func(f finding.Finding) bool { return f.Reasons[0] == reason })
}

// malformed records the first thing that makes r no receipt.
func (r *record) malformed(reason, format string, args ...any) {
	if !r.failed(checkFormat) {
		r.fail(checkFormat, reason, format, args...)
	}
}

// unreadable records why a record's JSON cannot be read or written canonically.
func (r *record) unreadable(err error) {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, canon.ErrUTF8), isSyntax && syntax.Err.Error() == canon.ErrUTF8.Error(): // the decoder does not export its own
		r.malformed("bad_utf8", "the receipt is not valid UTF-8")
	case isSyntax && errors.Is(err, canon.ErrDuplicate):
		r.malformed("duplicate_key", "the key %.80q appears twice", syntax.JSONPointer.LastToken())
	case isSyntax:
		r.malformed("bad_json", "the receipt is not valid JSON: %v", syntax.Err)
	default:
		r.malformed("bad_json", "the receipt cannot be read: %v", err)
	}
}

// object takes what a parser made of a record, and reports whether it is a JSON object.
func (r *record) object(v canon.Value, err error) (canon.Value, bool) {
	if err != nil {
		r.unreadable(err)
	} else if v.Kind != canon.Object {
		r.malformed("bad_json", "the receipt is not a JSON object")
	}
	return v, v.Kind == canon.Object
}

// write adds v, less the members in omit, to r.body in a canonical form.
func (r *record) write(form canon.Form, v canon.Value, omit ...string) {
	var err error
	if r.body, err = form.Append(r.body, v, omit...); err != nil {
		r.unreadable(err)
	}
}

// digest sets r.body to v in a canonical form, and returns its hash.
func (r *record) digest(form canon.Form, v canon.Value, omit ...string) hash {
	r.body = r.body[:0]
	r.write(form, v, omit...)
	return sha256.Sum256(r.body)
}

// holdsOwn checks the hash that a record gives for itself. Links are then followed
// by the given one, so that an edit is reported once.
func (r *record) holdsOwn(given string, computed hash) {
	_, _ = hex.Decode(r.hash[:], []byte(given)) // hexDigest has checked it
	if r.hash != computed {
		r.fail(checkLinks, "receipt_edited", "the receipt is edited: it does not match its own hash")
	}
}

// The methods below return a required member of v, or record that r is malformed.

func (r *record) member(v canon.Value, name string, kind canon.Kind) canon.Value {
	switch m := v.Get(name); m.Kind {
	case kind:
		return m
	case canon.Absent:
		r.malformed("bad_value", "%q is missing", name)
	default:
		r.malformed("wrong_type", "%q has a value of the wrong type", name)
	}
	return canon.Value{}
}

func (r *record) text(v canon.Value, name string) string {
	s := r.member(v, name, canon.String).Text
	if s == "" {
		r.malformed("bad_value", "%q is empty", name)
	}
	return s
}

func (r *record) oneOf(v canon.Value, name string, allowed ...string) string {
	s := r.text(v, name)
	if !slices.Contains(allowed, s) {
		r.malformed("bad_value", "%q is %.60q, not %s", name, s, strings.Join(allowed, " or "))
	}
	return s
}

func (r *record) count(v canon.Value, name string, least int) int {
	const most = 1 << 53 // past it, a JavaScript writer no longer tells numbers apart
	n, ok := r.member(v, name, canon.Number).Int()
	if !ok || n < least || int64(n) > most {
		r.malformed("bad_value", "%q is not a whole number from %d", name, least)
	}
	return n
}

func (r *record) time(v canon.Value, name string) time.Time {
	t, err := time.Parse(time.RFC3339Nano, r.text(v, name))
	if err != nil {
		r.malformed("bad_value", "%q is not an RFC 3339 time with a zone", name)
	}
	return t
}

// hexDigest returns the digits of a SHA-256 that is written after prefix.
func (r *record) hexDigest(v canon.Value, name, prefix string) string {
	digits, ok := strings.CutPrefix(r.text(v, name), prefix)
	if !ok || !event.IsDigest(digits) {
		r.malformed("bad_value", "%q is not %s64 hex digits", name, prefix)
		return ""
	}
	return digits
}

// only refuses members of v that nothing would vouch for.
func (r *record) only(v canon.Value, names ...string) {
	for _, m := range v.Items {
		if !slices.Contains(names, m.Name) {
			r.malformed("unknown_key", "the key %.80q is not part of the format", m.Name)
		}
	}
}
