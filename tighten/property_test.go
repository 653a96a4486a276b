package tighten

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"receipts/event"
	"receipts/ingest"
	"receipts/policy"
	"receipts/replay"
)

type object = map[string]any

// A generator makes small policies and requests from a few words, so that they often meet.
type generator struct{ *rand.Rand }

func pick[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

const secret = "ghp_Zx81kQp0LmN7vB3tYw9RsD2fGh5JcA6eUi4O" // which ingest masks

var (
	someBinaries = []string{"/bin/a", "/bin/b", "/opt/c"}
	someHosts    = []string{"a.example.com", "b.example.com"}
	somePaths    = []string{"/", "/a", "/a/1", "/a/2", "/a/3", "/a/b", "/a/1/b", "/a/2/b", "/b/1", "/a/" + secret, "/mcp"}
	someQueries  = []string{"", "", "?q=a", "?q=b", "?q=a&q=b"}
	someMethods  = []string{"GET", "HEAD", "POST", "DELETE"}
	someTools    = []string{"read", "remove", "write"}
)

func (g generator) some(most int, one func() any) (items []any) {
	for range 1 + g.IntN(most) {
		items = append(items, one())
	}
	return items
}

func (g generator) matcher() any {
	m := object{"method": pick(g, "GET", "GET", "POST", "*"), "path": pick(g, "/**", "/a/**", "/a/*", "/a/1", "/a/1/**", "/a/*/b", "/**/b", "/a/g*")}
	if g.IntN(5) == 0 {
		m["query"] = object{"q": pick(g, "a", "b", "*")}
	}
	return m
}

func (g generator) endpoint() any {
	e := object{"host": pick(g, "a.example.com", "a.example.com", "b.example.com", "*.example.com"), "ports": pick(g, []int{443}, []int{443, 80})}
	matcher := g.matcher
	switch g.IntN(8) {
	case 0:
		return e
	case 1:
		e["protocol"], e["enforcement"], e["path"] = "mcp", "enforce", "/mcp"
		matcher = func() any { return object{"method": "tools/call", "tool": pick(g, "re*", "read", "*")} }
	case 2:
		e["protocol"], e["path"] = "rest", "/a/**" // in audit mode
	default:
		e["protocol"], e["enforcement"] = "rest", "enforce"
	}
	if e["protocol"] == "rest" && g.IntN(3) == 0 {
		e["access"] = pick(g, "read-only", "read-write", "full")
	} else {
		e["rules"] = g.some(3, func() any { return object{"allow": matcher()} })
	}
	if g.IntN(4) == 0 {
		e["deny_rules"] = []any{matcher()}
	}
	return e
}

func (g generator) policy(t *testing.T) Subject {
	rules := object{}
	for i := range 1 + g.IntN(4) {
		binaries := g.some(2, func() any { return object{"path": pick(g, "/bin/a", "/bin/b", "/opt/c", "/bin/*")} })
		rules[fmt.Sprint("r", i)] = object{"binaries": binaries, "endpoints": g.some(2, g.endpoint)}
	}
	data, err := json.Marshal(object{"version": 1, "network_policies": rules}, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	return Subject{Data: data, Written: load(t, data)}
}

func (g generator) request() policy.Request {
	r := policy.Request{Binary: pick(g, someBinaries...), Host: pick(g, someHosts...), Port: pick(g, 443, 443, 443, 80)}
	for g.IntN(3) == 0 {
		r.Ancestors = append(r.Ancestors, pick(g, someBinaries...))
	}
	r.Method, r.Path = pick(g, someMethods...), pick(g, somePaths...)+pick(g, someQueries...)
	if strings.HasPrefix(r.Path, "/mcp") {
		r.Method, r.JSONRPC = "POST", policy.Calls{{Method: policy.ToolsCall, Params: policy.Params{Name: pick(g, someTools...)}}}
	}
	if g.IntN(10) == 0 {
		r.IP = "10.1.2.3"
	}
	return r
}

func connection(r policy.Request) policy.Request {
	return policy.Request{Binary: r.Binary, Ancestors: r.Ancestors, Host: r.Host, Port: r.Port, IP: r.IP}
}

// record runs requests under a policy. It returns a log that, like a real one,
// lacks queries, the binaries of requests and perhaps ancestors, and what each of
// its events really was.
func (g generator) record(p *policy.Policy, n int) (log []byte, truth []policy.Request) {
	traced := g.IntN(2) == 0
	for range n {
		r := g.request()
		r.IP = ""
		c := connection(r)
		e := event.Event{Kind: event.Net, Decision: string(p.Decide(&c).Decision), Binary: r.Binary, Host: r.Host, Port: r.Port, Engine: "opa"}
		if traced {
			e.Ancestors, e.Fields = r.Ancestors, event.FieldsOf(map[string]string{"form": "json"})
		}
		if log, truth = append(e.AppendJSON(log), '\n'), append(truth, c); e.Decision == event.Deny {
			continue
		}
		path, _, _ := strings.Cut(r.Path, "?")
		e = event.Event{Kind: event.HTTP, Decision: string(p.Decide(&r).Decision), Host: r.Host, Port: r.Port, Method: r.Method, Path: path, Engine: "l7"}
		if r.JSONRPC != nil && g.IntN(4) > 0 {
			e.Engine, e.Fields = "l7-mcp", event.FieldsOf(map[string]string{"rpc_methods": policy.ToolsCall, "tools": r.JSONRPC[0].Params.Name})
		}
		log, truth = append(e.AppendJSON(log), '\n'), append(truth, r)
	}
	return log, truth
}

func load(t *testing.T, data []byte) *policy.Policy {
	t.Helper()
	p, err := policy.Load("policy.yaml", data)
	if err != nil {
		t.Fatalf("%v\n%s", err, data)
	}
	return p
}

func read(t *testing.T, log []byte, from string, policies ...*policy.Policy) *replay.Traffic {
	t.Helper()
	traffic, err := replay.Read([]ingest.Source{ingest.Reader("run", bytes.NewReader(log))}, replay.Options{From: from, Policies: policies})
	if err != nil {
		t.Fatal(err)
	}
	return traffic
}

func eachSeed(t *testing.T, check func(g generator, s Subject, log []byte, truth []policy.Request) error) {
	seeds, _ := strconv.Atoi(os.Getenv("RECEIPTS_SEEDS"))
	for seed := range uint64(cmp.Or(seeds, 50)) {
		g := generator{rand.New(rand.NewPCG(seed, 9))}
		s := g.policy(t)
		log, truth := g.record(s.Written, 2+g.IntN(20))
		if err := check(g, s, log, truth); err != nil {
			t.Fatalf("seed %d: %v\npolicy: %s\nlog:\n%s", seed, err, s.Data, log)
		}
	}
}

// Both proofs are checked here by the evaluator alone, on what really happened.
func TestProposalsAddNothingAndPassTheTraffic(t *testing.T) {
	var cuts, refused int
	eachSeed(t, func(g generator, s Subject, log []byte, truth []policy.Request) error {
		p, err := Policy(s, read(t, log, "event", s.Enforced()), replay.Window{})
		if err != nil || p.YAML == nil {
			return fmt.Errorf("no proposal: %w %v", err, p.Findings())
		}
		tighter := load(t, p.YAML)
		for _, r := range truth {
			if old, now := s.Written.Decide(&r).Decision, tighter.Decide(&r).Decision; old.Reaches() && now != old && now != policy.Allow {
				return fmt.Errorf("%+v was %s, and is %s under\n%s", r, old, now, p.YAML)
			}
		}
		for range 1500 {
			r := g.request()
			for _, r := range []policy.Request{r, connection(r)} {
				if tighter.Decide(&r).Decision.Reaches() && !s.Written.Decide(&r).Decision.Reaches() {
					return fmt.Errorf("%+v is added by\n%s", r, p.YAML)
				}
			}
		}
		for _, u := range p.Unused {
			if u.Applied {
				cuts++
			} else if strings.Contains(u.Recommendation, "reach would be added") {
				refused++
			}
		}
		return nil
	})
	if cuts < 100 || refused < 3 {
		t.Errorf("%d cuts were made and %d refused for adding reach: too few to show anything", cuts, refused)
	}
}

func TestReplayNeverGuesses(t *testing.T) {
	var sure, unsure int
	eachSeed(t, func(g generator, _ Subject, log []byte, truth []policy.Request) error {
		candidate := g.policy(t)
		for _, trial := range replay.NewJudge(candidate.Written).Try(read(t, log, "event", candidate.Written).Requests) {
			c, _ := trial.Verdict()
			if c == nil {
				unsure++
				continue
			}
			for _, r := range trial.Requests {
				for _, receipt := range r.Receipts() {
					actual := truth[receipt.Seq-1]
					if sure++; c.Answers[0].Decision.Reaches() != candidate.Written.Decide(&actual).Decision.Reaches() {
						return fmt.Errorf("%+v is taken for %s under %s", actual, c.Answers[0].Decision, candidate.Data)
					}
				}
			}
		}
		return nil
	})
	if unsure == 0 || sure < 3*unsure {
		t.Errorf("%d answers and %d unknown", sure, unsure)
	}
}

func TestDraftsGrantTheAllowedAndNotTheDenied(t *testing.T) {
	eachSeed(t, func(_ generator, s Subject, log []byte, truth []policy.Request) error {
		p, err := Draft(read(t, log, "event"), replay.Window{}, false)
		if err != nil || p.YAML == nil {
			return fmt.Errorf("no draft: %w %v", err, p.Findings())
		}
		draft, findings := load(t, p.YAML), p.Findings()
		// The log shows neither queries nor who sent a request, so it may not tell two apart.
		alike := func(r policy.Request) bool {
			return slices.ContainsFunc(truth, func(o policy.Request) bool {
				return s.Written.Decide(&o).Decision == policy.Allow && o.Host == r.Host && o.Port == r.Port && o.Method == r.Method &&
					strings.Split(o.Path, "?")[0] == strings.Split(r.Path, "?")[0] && (r.Method != "" || o.Binary == r.Binary)
			})
		}
		for _, r := range truth {
			was := s.Written.Decide(&r).Decision
			alone := r
			alone.Ancestors = nil
			if was == policy.Allow && draft.Decide(&alone).Decision != policy.Allow && findings[0].Reasons == nil {
				return fmt.Errorf("%+v is not allowed by\n%s", r, p.YAML)
			}
			if was != policy.Allow && draft.Decide(&alone).Decision.Reaches() && !alike(r) && findings[1].Reasons == nil {
				return fmt.Errorf("%+v is granted by\n%s", r, p.YAML)
			}
		}
		return nil
	})
}
