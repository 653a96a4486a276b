package openshell

import (
	"encoding/json/jsontext"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

const (
	lowerCase = "abcdefghijklmnopqrstuvwxyz"
	base62    = lowerCase + "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

func draw(r *rand.Rand, alphabet string, least, most int) string {
	b := make([]byte, least+r.IntN(most-least+1))
	for i := range b {
		b[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(b)
}

// Secrets that only their position gives away.
func password(r *rand.Rand) string {
	return draw(r, lowerCase, 1, 1) + draw(r, base62+"!*+-._~%^", 0, 20) + draw(r, base62, 1, 1)
}

func phrase(r *rand.Rand) string {
	return password(r) + draw(r, " ;|&<>()[]{}=:,#é", 1, 4) + password(r)
}

// Secrets that their look gives away.
func token(r *rand.Rand) string {
	switch r.IntN(5) {
	case 0:
		return "ghp_" + draw(r, base62, 36, 36)
	case 1:
		return "AKIA" + draw(r, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16, 16)
	case 2:
		return "eyJ" + draw(r, base62, 20, 30) + "." + draw(r, base62+"-_", 20, 60) + "." + draw(r, base62+"-_", 43, 43)
	case 3:
		return draw(r, "0123456789abcdef", 32, 32)
	}
	return draw(r, base62, 32, 64)
}

// Texts in which § is a secret.
var (
	commands = map[string]func(*rand.Rand) string{
		"tool --password § --next":                                       password,
		"tool --token=§":                                                 password,
		"tool --api-key '§' --next":                                      phrase,
		`tool --secret="§" --next`:                                       phrase,
		"mysql -p§ shop":                                                 password,
		"sshpass -p '§' ssh host":                                        phrase,
		"curl -u ann:§ http://a.example/":                                password,
		`curl -H "Authorization: Bearer §" a.example`:                    phrase,
		"curl -H 'Cookie: a=§; b=§' a.example":                           password,
		`curl -d '{"password":"§"}' a.example`:                           phrase,
		"sh -c 'DB_PASSWORD=§ run | tee log'":                            password,
		"psql postgres://ann:§@db/shop":                                  password,
		"echo § next":                                                    token,
		"echo '-----BEGIN PRIVATE KEY----- § -----END PRIVATE KEY-----'": password,
	}
	paths = map[string]func(*rand.Rand) string{
		"/a?key=§&page=§":     password,
		"/a?§":                password,
		"/hooks/§/send":       token,
		"/services/T01/B02/§": token,
		"/api/webhooks/1/§":   token,
		"/bot12:§/getMe":      func(r *rand.Rand) string { return draw(r, base62, 3, 35) },
		"/a;jsessionid=§":     password,
		"/files/report-§.pdf": token,
	}
)

// Lines in which ¶ is such a text, and ⁋ the same inside a JSON string.
var (
	commandLines = []string{
		"PROC:LAUNCH [INFO] sh(1) [cmd:¶]",
		"NET:OPEN [MED] DENIED /bin/sh(1) -> a.example:443 [policy:- engine:opa] [reason:not allowed (cmdline: ¶ ). Hint]",
		"CONFIG:FAILED [MED] could not run [error:¶ failed]",
		"CONNECT dst_host=a.example cmdline=¶ action=deny",
		stamp + " WARN openshell_sandbox: running ¶",
		`{"class_uid":1007,"process":{"name":"sh","pid":1,"cmd_line":"⁋"}}`,
		stamp + ` OCSF-JSON {"class_uid":4001,"message":"ran ⁋","actor":{"process":{"cmd_line":"⁋"}}}`,
		`{"decision":"allow","command":"⁋"}`,
		`{"log":"PROC:LAUNCH [INFO] sh(1) [cmd:⁋]\n","stream":"stderr"}`,
	}
	pathLines = []string{
		"HTTP:GET [MED] DENIED GET http://a.example:443¶ [policy:a engine:l7] [reason:L7_REQUEST deny GET a.example:443¶ reason=GET ¶ not permitted]",
		"HTTP:GET [INFO] ALLOWED GET http://a.example¶ [policy:a eng",
		"CONFIG:PROPOSED [INFO] proposal chunk:c1 on a.example:443 GET ¶ by /bin/x",
		"FORWARD dst_host=a.example method=GET path=¶ action=allow",
		`{"class_uid":4002,"message":"FORWARD denied GET a.example:80⁋","action_id":2,"http_request":{"url":{"hostname":"a.example","path":"⁋"}}}`,
	}
	wholeLines = map[string]func(*rand.Rand) string{
		"NET:REFUSE [MED] DENIED §.example.org [reason:no rule for §.example.org]":                          token,
		"NET:OPEN [INFO] ALLOWED /tmp/§/run(1) -> a.example:443":                                            token,
		"HTTP:GET [INFO] ALLOWED GET http://ann:§@a.example/":                                               password,
		"CONFIG:UPDATED [INFO] Setting changed [key:k old:§ new:§]":                                         phrase,
		`L7_REQUEST dst_host=a.example l7_query_params={"q": ["§"]} l7_decision=allow`:                      password,
		`FINDING:CREATE [MED] "found" [type:t ran:a\u{20}--token\u{20}§ n:1]`:                               password,
		`FINDING:CREATE [MED] "found" [type:t api_key:§]`:                                                   password,
		`{"class_uid":5019,"message":"Setting added [key:k value:§]","unmapped":{"key":"k","value":"§"}}`:   phrase,
		`{"class_uid":4002,"http_request":{"url":{"query_string":"a=§"}},"unmapped":{"client_secret":"§"}}`: password,
		`{"class_uid":4002,"http_request":{"http_headers":[{"name":"Authorization","value":"§"}]}}`:         phrase,
		"\x1b[32m INFO\x1b[0m gateway: login \x1b[3mpassword\x1b[0m\x1b[2m=\x1b[0m§":                        password,
	}
)

// quote escapes s for JSON, and some of its characters more than they need.
func quote(r *rand.Rand, s string) string {
	var b strings.Builder
	for _, c := range s {
		if r != nil && r.IntN(4) == 0 {
			fmt.Fprintf(&b, `\u%04x`, c)
			continue
		}
		quoted, _ := jsontext.AppendQuote(nil, string(c))
		b.Write(quoted[1 : len(quoted)-1])
	}
	return b.String()
}

func sameEvidence(t *testing.T, a, b string) bool {
	t.Helper()
	eventsA, statsA := run(t, a)
	eventsB, statsB := run(t, b)
	if statsA == statsB && reflect.DeepEqual(eventsA, eventsB) {
		return true
	}
	t.Errorf("a secret shows:\n%s\n%s\n%s\n%s", a, b, Format.Mask(a), Format.Mask(b))
	for _, e := range append(eventsA, eventsB...) {
		t.Logf("%s", e.AppendJSON(nil))
	}
	return false
}

// Two logs that differ only in a secret give the same events and digests, so
// nothing in a chain can confirm a guess at one.
func TestSecretsLeaveNoTrace(t *testing.T) {
	check := func(line, text string, secret func(*rand.Rand) string) {
		r := rand.New(rand.NewPCG(1, uint64(len(line)+len(text))))
		fill := func() string {
			s := secret(r)
			inJSON := strings.ReplaceAll(quote(nil, text), "§", quote(r, s))
			return strings.NewReplacer("¶", strings.ReplaceAll(text, "§", s), "⁋", inJSON).Replace(line)
		}
		for n := 0; n < 25 && sameEvidence(t, fill(), fill()); {
			n++
		}
	}
	for text, secret := range commands {
		for _, line := range commandLines {
			check(line, text, secret)
		}
	}
	for text, secret := range paths {
		for _, line := range pathLines {
			check(line, text, secret)
		}
	}
	for line, secret := range wholeLines {
		check("¶", line, secret)
	}
}

// A reason is cut at a fixed length: inside the secret, or after it at a place
// that depends on how long it is.
func TestSecretsInTruncatedReasons(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, path := range []string{"/hooks/§/send", "/a?key=§"} {
		for limit := len("L7_REQUEST deny GET a.example:443") + strings.Index(path, "§") + 1; limit < 150; limit++ {
			fill := func() string {
				target := strings.Replace(path, "§", token(r), 1)
				reason := "L7_REQUEST deny GET a.example:443" + target + " reason=GET " + target + " not permitted by policy" + strings.Repeat(" at all", 9)
				return "HTTP:GET [MED] DENIED GET http://a.example:443" + target + " [reason:" + reason[:limit] + "...]"
			}
			if !sameEvidence(t, fill(), fill()) {
				break
			}
		}
	}
}
