package tighten

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/finding"
	"receipts/internal/parallel"
	"receipts/internal/yamlfile"
	"receipts/policy"
	"receipts/replay"
	"receipts/report"
)

// A destination is the traffic to one host and port.
type destination struct {
	host             string
	port             int
	granted, refused []*replay.Request
	limit            int // see patternLimit
}

// A drafter writes a first policy.
type drafter struct {
	*Proposal
	grantDenied bool
	rules       *yaml.Node
	keys        map[string]bool
	left        []*replay.Request // not granted
	unnamed     map[*replay.Senders]bool
}

// Draft proposes an enforcing policy that grants the allowed traffic. What was
// denied, or went through only in audit mode, is granted only with grantDenied.
func Draft(t *replay.Traffic, w replay.Window, grantDenied bool) (*Proposal, error) {
	d := drafter{Proposal: newProposal("draft", t.Evidence, w), grantDenied: grantDenied, rules: yamlfile.Mapping(), keys: map[string]bool{}, unnamed: map[*replay.Senders]bool{}}
	if t.Damage != nil || t.Requests == nil {
		return d.Proposal, nil
	}
	destinations := d.sort(t.Requests)
	for _, r := range slices.Concat(parallel.Map(destinations, (*destination).rules)...) {
		d.addRule(r)
	}
	root := yamlfile.Set(yamlfile.Set(yamlfile.Mapping(), "version", yamlfile.Word("1")), "network_policies", d.rules)
	data, err := yamlfile.Encode(root, draftComment, "")
	if err != nil {
		return nil, err
	}
	drafted, err := policy.Load("the draft", data)
	if err != nil {
		return nil, err
	}
	d.Denied = notes(d.left, d.leftOut)
	d.Kept = append(d.Kept, Note{What: "file access, and the process and Landlock settings", Why: "logs do not record their use: add these sections yourself"})
	if d.check(drafted, destinations) {
		d.YAML = data
	}
	return d.Proposal, nil
}

const draftComment = `# Drafted by receipts tighten from recorded traffic. Rare jobs may need more.
# Logs do not record file access: add filesystem_policy, landlock and process before use.`

// leftOut says why a request is not granted, or is empty if it is.
func (d *drafter) leftOut(r *replay.Request) string {
	switch why := refusal(r); {
	case why != "" && (!d.grantDenied || r.Guard != ""):
		return why
	case !plain(r.Host):
		return "its host is masked, or cannot be written in a policy"
	case portOf(r) == 0:
		return "the log does not give its port"
	case r.Method != "" && r.Method != policy.WebSocketText && (!plain(r.Method) || canonicalPath(r) == ""):
		return "the log does not give its method or path"
	case !r.AnyProcess && d.lacksName(r.Senders):
		return "the log does not name its binary, or not so that it can be written in a policy"
	}
	return ""
}

func (d *drafter) lacksName(senders *replay.Senders) bool {
	lacks, known := d.unnamed[senders]
	if !known {
		lacks = !all(senders.List, func(s replay.Sender) bool { return plain(s.Binary) })
		d.unnamed[senders] = lacks
	}
	return lacks
}

// portOf returns the one port that a request can have gone to, or 0.
func portOf(r *replay.Request) int {
	port := cmp.Or(r.Port, r.Senders.List[0].Port)
	if r.Port == 0 && !all(r.Senders.List, func(s replay.Sender) bool { return s.Port == port }) {
		return 0
	}
	return port
}

func (d *drafter) sort(requests []*replay.Request) []*destination {
	type place struct {
		host string
		port int
	}
	found, limit := map[place]*destination{}, patternLimit(requests)
	var to *destination
	var granted *replay.Flow // the latest: of its other requests, only a path can be wanting
	for i, r := range requests {
		if i == 0 || r.Flow != requests[i-1].Flow {
			at := place{r.Host, portOf(r)}
			if to = found[at]; to == nil {
				to = &destination{host: at.host, port: at.port, limit: limit}
				found[at] = to
			}
		}
		if r.Flow == granted && canonicalPath(r) != "" || d.leftOut(r) == "" {
			granted, to.granted = r.Flow, append(to.granted, r)
		} else if d.left = append(d.left, r); refusal(r) != "" {
			to.refused = append(to.refused, r)
		}
	}
	for _, to := range found {
		to.forgive()
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *destination) int { return cmp.Or(cmp.Compare(a.host, b.host), a.port-b.port) })
}

// forgive drops the refusals of what was also allowed, as it is after a reload.
func (to *destination) forgive() {
	if to.refused == nil {
		return
	}
	type what struct{ method, shape, body string }
	of := func(r *replay.Request) what { return what{r.Method, r.Shape, r.Operations + r.Calls + r.Tools} }
	granted := map[what][]*replay.Request{}
	for _, r := range to.granted {
		granted[of(r)] = append(granted[of(r)], r)
	}
	to.refused = slices.DeleteFunc(to.refused, func(r *replay.Request) bool {
		return !r.More && slices.ContainsFunc(granted[of(r)], func(g *replay.Request) bool {
			return subset(r.Paths(), g.Paths()) && (r.Senders == g.Senders || subset(r.Senders.Binaries, g.Senders.Binaries))
		})
	})
}

func subset(some, of []string) bool {
	return all(some, func(s string) bool { return slices.Contains(of, s) })
}

// A draftRule lets some binaries reach a destination.
type draftRule struct {
	to        *destination
	binaries  []string
	endpoints []*yaml.Node
	open      bool // they may send anything
}

// rules returns a rule for each set of binaries that sent requests to a
// destination, and one for those that only connected.
func (to *destination) rules() (rules []draftRule) {
	// A crew is some binaries, and the requests that any of them may have sent.
	type crew struct {
		binaries []string
		requests []*replay.Request
	}
	crews, bySenders, covered := map[string]*crew{}, map[*replay.Senders]*crew{}, map[string]bool{}
	var connected []string
	connects := false
	for _, r := range to.granted {
		if r.Method == "" {
			connected, connects = append(connected, binariesOf(r)...), true
			continue
		}
		c := bySenders[r.Senders]
		if c == nil {
			binaries := binariesOf(r)
			key := strings.Join(binaries, "\n")
			c = cmp.Or(crews[key], &crew{binaries: binaries})
			crews[key], bySenders[r.Senders] = c, c
			for _, binary := range binaries {
				covered[binary] = true
			}
		}
		c.requests = append(c.requests, r)
	}
	for _, key := range slices.Sorted(maps.Keys(crews)) {
		rules = append(rules, draftRule{to: to, binaries: crews[key].binaries, endpoints: to.endpoints(crews[key].requests)})
	}
	connected = slices.DeleteFunc(sortedSet(connected), func(binary string) bool { return covered[binary] })
	switch {
	case !connects || len(connected) == 0 && len(crews) > 0:
	case len(crews) == 0 && slices.ContainsFunc(to.refused, func(r *replay.Request) bool { return r.Method != "" }):
		// A connection alone would grant the very requests that were refused on it.
		rules = append(rules, draftRule{to: to, binaries: connected, endpoints: []*yaml.Node{to.closed()}})
	default:
		rules = append(rules, draftRule{to: to, binaries: connected, endpoints: []*yaml.Node{to.endpoint()}, open: true})
	}
	return rules
}

func binariesOf(r *replay.Request) []string {
	return slices.DeleteFunc(slices.Clone(r.Senders.Binaries), func(binary string) bool { return !plain(binary) })
}

func (d *drafter) addRule(rule draftRule) {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, fmt.Sprintf("allow_%s_%d", rule.to.host, rule.to.port))
	key := name
	for i := 2; d.keys[key]; i++ {
		key = fmt.Sprintf("%s_%d", name, i)
	}
	d.keys[key] = true
	paths := yamlfile.List()
	for _, binary := range rule.binaries {
		paths.Content = append(paths.Content, yamlfile.Set(yamlfile.Mapping(), "path", yamlfile.Quoted(binary)))
	}
	if len(rule.binaries) == 0 {
		d.Kept = append(d.Kept, Note{What: "the binaries of " + key, Why: "binary identity was off and the log names none; with it on, this rule grants nothing"})
	}
	if rule.open {
		d.Kept = append(d.Kept, Note{What: "anything may be sent to " + policy.Address(rule.to.host, []int{rule.to.port}), Why: "connections were logged, but no request"})
	}
	d.rules.Content = append(d.rules.Content, yamlfile.Word(key), yamlfile.Set(yamlfile.Set(yamlfile.Set(yamlfile.Mapping(), "name", yamlfile.Word(key)), "binaries", paths), "endpoints", yamlfile.List(rule.endpoints...)))
}

// check replays the traffic against the draft, and reports whether it may be written.
func (d *drafter) check(drafted *policy.Policy, destinations []*destination) bool {
	if problems := drafted.Rejections(); problems != nil {
		d.findings = append(d.findings, finding.Undecided("traffic_passes", "not_proven", "OpenShell would not load the draft: %s", problems[0].Message))
		return false
	}
	var granted, refused, missed, leaked []*replay.Request
	for _, to := range destinations {
		granted, refused = append(granted, to.granted...), append(refused, to.refused...)
	}
	judge := replay.NewJudge(drafted)
	for _, trial := range judge.Try(granted) {
		if c, _ := trial.Verdict(); c == nil || c.Answers[0].Decision != policy.Allow {
			missed = append(missed, trial.Requests...)
		}
	}
	missed = append(missed, slices.DeleteFunc(slices.Clone(d.left), func(r *replay.Request) bool { return refusal(r) != "" })...)
	for _, trial := range judge.Try(refused) {
		for _, r := range trial.Requests {
			// A deny names only the paths that were kept.
			if slices.ContainsFunc(trial.Cases, func(c replay.Case) bool {
				return !c.Supposed && (c.Answers[0].Decision.Reaches() || r.More && c.Answers[0].Reason == policy.DenyRule && c.Answers[0].Matcher.Method != "*")
			}) {
				leaked = append(leaked, r)
			}
		}
	}
	d.findings = append(d.findings,
		unless(missed, finding.Passed("traffic_passes", "the draft allows all of the %s that it was drafted from", report.Count(total(granted), "event")),
			"traffic_not_granted", "the draft cannot be shown to allow %s that went through"),
		unless(leaked, finding.Passed("denied_traffic", "the draft grants nothing that was only ever denied, unless asked to"),
			"denied_traffic_overlaps", "the draft may allow %s that was denied, since the log does not tell it from traffic that was allowed"))
	return true
}

// unless returns pass, or UNKNOWN if there are requests that speak against it.
func unless(against []*replay.Request, pass finding.Finding, reason, format string) finding.Finding {
	if against == nil {
		return pass
	}
	f := finding.Undecided(pass.Check, reason, format, report.Count(total(against), "event"))
	groups := replay.Gather(against, func(*replay.Request) string { return reason })
	for _, g := range groups[:min(len(groups), few)] {
		f.Details = append(f.Details, g.Summary)
	}
	return f
}
