package authority

import (
	"testing"
	"time"

	"receipts/authority/action"
	"receipts/event"
)

func FuzzCheck(f *testing.F) {
	f.Add(`{"tool":"pay","amount":"1e2","scale":2.5,"evidence":{"n":[1,"a/../b",null]},"fields":{"arg.to":"[\"~/a\",\"//h\"]"}}`)
	f.Add(`{"url":"HTTP://a:b@[::1%25x]:80\\c/%2e./?q#f","file":"C:\\a\\..\\%2e","cwd":"~b","parents":["a"]}`)
	f.Add(`{"hook_event_name":"PreToolUse","tool_name":"Grep","tool_input":{"path":"..","glob":"**/[a]*"}}`)
	set := load(f, `grants: [{id: a, extends: builtin, max_depth: 1, targets: ["~/?*", "http://*"], revoked: 2000-01-01,
		limits: [{currency: USD, per_run: 5}, {per_action: 2}], conditions: [{require: {evidence.n: {at_most: 1, not: "a*"}}}]}]`)
	f.Fuzz(func(t *testing.T, text string) {
		e, err := ParseHook([]byte(text))
		if request, notRequest := action.ParseRequest([]byte(text)); notRequest == nil {
			e, err = request.Event()
		}
		if e.Time = ""; err != nil {
			return
		}
		if d, err := set.Check(e, time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), nil); err == nil && d.Decision != event.Deny {
			t.Errorf("a revoked grant gives %s", d.Decision)
		}
	})
}
