package openshell

import (
	"strings"
	"time"

	"receipts/event"
)

// MaxSkew is how far apart the times of one event's two forms may be. Each form
// reads the clock for itself, usually within a millisecond or two.
const MaxSkew = 500 * time.Millisecond

// IsJSON reports whether e came from an OCSF JSON record. Of two twins that is
// the one to keep, since only it shows an audit-mode violation.
func IsJSON(e *event.Event) bool { return e.Fields.Get(Form) == "json" }

// Twin reports whether a and b are one event, once as text and once as JSON. The
// caller must pair each event with at most one other: a repeated request is a
// twin of both printings.
func Twin(a, b *event.Event) bool { return alike(a, b) && near(a.Time, b.Time) }

func near(a, b string) bool {
	ta, errA := time.Parse(time.RFC3339Nano, a)
	tb, errB := time.Parse(time.RFC3339Nano, b)
	return errA != nil || errB != nil || ta.Sub(tb).Abs() <= MaxSkew
}

// alike reports whether one is JSON and says all that the other, in text, does.
func alike(text, json *event.Event) bool {
	if IsJSON(text) {
		text, json = json, text
	}
	if text.Kind != json.Kind || IsJSON(text) || !IsJSON(json) {
		return false
	}
	shows := func(inText, inJSON string) bool { return inText == "" || inText == inJSON }
	same := (text.Decision == json.Decision || text.Decision == event.Allow && json.Decision == event.Audit) &&
		(json.Activity == "" || text.Activity == json.Activity) &&
		text.Host == json.Host && text.Method == json.Method && text.Path == json.Path &&
		(text.Port == 0 || text.Port == json.Port) && (text.PID == 0 || text.PID == json.PID) &&
		shows(text.Binary, json.Binary) && shows(text.Rule, json.Rule) && shows(text.Engine, json.Engine) && shows(text.Tool, json.Tool) &&
		len(text.Flags) <= len(json.Flags)
	for _, name := range [...]string{PolicyHash, PolicyVersion, "type", "class", "exit"} {
		same = same && shows(text.Fields.Get(name), json.Fields.Get(name))
	}
	if text.Host != "" || text.Message == "" || text.Kind == event.API {
		return same
	}
	// Text cuts a long message short, and adds values after an EVENT's.
	return same && (strings.HasPrefix(json.Message, strings.TrimSuffix(text.Message, "...")) || strings.HasPrefix(text.Message, json.Message+" ["))
}
