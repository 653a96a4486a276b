package reachdelta

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"receipts/finding"
	"receipts/internal/yamlfile"
	"receipts/policy"
)

// A Repair is a policy that was cut down to fit a boundary.
type Repair struct {
	Path    string   `json:"path"`
	Changes []string `json:"changes"`
	Problem string   `json:"problem,omitempty"` // why there is no such policy to write

	YAML []byte `json:"-"` // nil unless it was proven inside the boundary
}

func (r *Repair) finding() finding.Finding {
	if r.YAML == nil {
		return finding.Undecided("repair", "not_repaired", "nothing was written: %s", r.Problem).At(r.Path, 0)
	}
	f := finding.Passed("repair", "written, and proven inside the boundary").At(r.Path, 0)
	f.Details = r.Changes
	return f
}

const maxRepairRounds = 100

// Repairer cuts policies down to a boundary.
type Repairer struct {
	Boundary *policy.Policy
	Options

	// Prepare makes of a loaded policy what the sandbox would enforce.
	Prepare func(*policy.Policy) *policy.Policy
}

// Repair drops grants from candidate, or turns write to read, until it is inside
// the boundary. Dropping one grant can uncover another, so the very bytes that
// would be written are loaded and compared again until nothing is left.
func (r *Repairer) Repair(candidate *policy.Policy, path string) *Repair {
	repair := &Repair{Path: path}
	if err := r.rounds(candidate, repair); err != nil {
		repair.Problem = err.Error()
	}
	return repair
}

func (r *Repairer) rounds(candidate *policy.Policy, repair *Repair) error {
	if candidate.Kind == policy.Simplified {
		return errors.New("only an OpenShell policy can be repaired, not the simplified model")
	}
	root := candidate.Root
	if err := yamlfile.CheckEditable(candidate.Path, 0, root); err != nil { // its comments are not kept, so its size does not count
		return err
	}
	for range maxRepairRounds {
		data, err := yamlfile.Encode(yamlfile.Defused(root), "", "")
		if err != nil {
			return err
		}
		current, err := policy.Load(repair.Path, data)
		if err != nil {
			return err
		}
		enforced := r.Prepare(current)
		inside := Contain(enforced, r.Boundary, r.Options)
		violations := inside.Violations
		if len(violations) == 0 { // a repair must not add to the candidate either
			violations = slices.DeleteFunc(Contain(enforced, candidate, Options{}).Violations, func(e *Entry) bool { return e.Domain != Network })
		}
		switch {
		case len(violations) == 0 && len(inside.Unknown) > 0:
			return fmt.Errorf("it cannot be proven inside the boundary: %s", inside.Unknown[0].Message)
		case len(violations) == 0:
			repair.YAML = data
			return nil
		}
		e := &editor{Repairer: r, policy: current, touched: map[*yaml.Node]bool{}}
		e.fix(violations)
		if e.changes == nil {
			return fmt.Errorf("no cut mends this: %s", violations[0].Summary)
		}
		repair.Changes, root = append(repair.Changes, e.changes...), current.Root
	}
	return fmt.Errorf("it was still outside the boundary after %d rounds", maxRepairRounds)
}

// An editor makes one round of cuts in a policy's own YAML tree.
type editor struct {
	*Repairer
	policy  *policy.Policy
	touched map[*yaml.Node]bool // cut in this round, so that what is known of them is stale
	changes []string
}

func (e *editor) did(format string, args ...any) {
	e.changes = addNew(e.changes, fmt.Sprintf(format, args...))
}

func (e *editor) fix(violations []*Entry) {
	e.dropStrangers(violations)
	for _, violation := range violations {
		for _, v := range violation.leaves() {
			switch v.Domain {
			case Network, Credential:
				e.fixGrant(v)
			case Filesystem:
				e.fixFiles(v)
			case Middleware:
				e.adopt("network_middlewares")
			default: // the process and Landlock are sections of the same name
				e.adopt(v.Domain)
			}
		}
	}
}

// adopt takes a section from the boundary, since its settings cannot be dropped.
func (e *editor) adopt(section string) {
	if value := yamlfile.Get(e.Boundary.Root, section); value != nil {
		yamlfile.Set(e.policy.Root, section, value)
	} else {
		yamlfile.Delete(e.policy.Root, section)
	}
	e.did("took %s from the boundary", section)
}

// dropStrangers drops the binaries that may reach none of their rule's endpoints.
func (e *editor) dropStrangers(violations []*Entry) {
	type grant struct {
		endpoint *yaml.Node
		binary   string
	}
	barred := map[grant]bool{}
	for _, v := range violations {
		for _, binary := range v.Binaries {
			if v.cause == byConnection && e.wholly(v) {
				barred[grant{v.Endpoint.Node, binary}] = true
			}
		}
	}
	for _, r := range e.policy.Rules {
		strangers := slices.DeleteFunc(policy.Texts(r.Binaries), func(binary string) bool {
			return slices.ContainsFunc(r.Endpoints, func(o *policy.Endpoint) bool { return !barred[grant{o.Node, binary}] })
		})
		if len(strangers) > 0 && len(strangers) < len(r.Binaries) && len(r.Endpoints) > 0 {
			e.dropBinaries(r, strangers)
		}
	}
}

func (e *editor) wholly(v *Entry) bool { return len(v.Ports) == len(v.Endpoint.Ports) }

func (e *editor) dropBinaries(r *policy.Rule, binaries []string) {
	list := yamlfile.Get(r.Node, "binaries")
	list.Content = slices.DeleteFunc(list.Content, func(item *yaml.Node) bool {
		if path := yamlfile.Get(item, "path"); path != nil {
			item = path
		}
		return slices.Contains(binaries, item.Value)
	})
	e.touched[r.Node] = true
	e.did("dropped %s from rule %s", strings.Join(binaries, ", "), r.Key)
}

func (e *editor) fixGrant(v *Entry) {
	endpoint, rule := v.Endpoint, v.Endpoint.Rule
	if rule.Provider || e.touched[rule.Node] || e.touched[endpoint.Node] {
		return
	}
	own := policy.Texts(rule.Binaries)
	guilty := slices.DeleteFunc(slices.Clone(own), func(b string) bool { return !slices.Contains(v.Binaries, b) })
	some := len(guilty) > 0 && len(guilty) < len(own) && yamlfile.Get(rule.Node, "binaries") != nil
	rules := yamlfile.Get(endpoint.Node, "rules")
	switch {
	case some:
		e.split(rule, endpoint, guilty)
	case v.cause == byConnection && !e.wholly(v):
		ports := yamlfile.Get(endpoint.Node, "ports")
		ports.Content = slices.DeleteFunc(ports.Content, func(n *yaml.Node) bool {
			return slices.ContainsFunc(v.Ports, func(port int) bool { return n.Value == fmt.Sprint(port) })
		})
		e.touched[endpoint.Node] = true
		e.did("dropped %s from rule %s", policy.Address(endpoint.Host.Text, v.Ports), rule.Key)
	case v.cause == byConnection || v.Matcher == nil || v.Matcher.Node == endpoint.Node:
		e.dropEndpoint(endpoint)
	case v.Matcher.Preset && v.Matcher.Node.Value != "read-only":
		v.Matcher.Node.Value, e.touched[endpoint.Node] = "read-only", true
		e.did("made %s read-only in rule %s", endpoint, rule.Key)
	case v.Matcher.Preset || len(rules.Content) == 1 && rules.Content[0] == v.Matcher.Node:
		e.dropEndpoint(endpoint)
	default:
		yamlfile.Remove(rules, v.Matcher.Node)
		e.did("dropped %s on %s from rule %s", v.Matcher, endpoint, rule.Key)
	}
}

// split gives some of a rule's binaries their own copy of it, so that the next
// round can cut an endpoint for them alone.
func (e *editor) split(rule *policy.Rule, endpoint *policy.Endpoint, binaries []string) {
	rules := yamlfile.Get(e.policy.Root, "network_policies")
	key := rule.Key
	for i := 2; yamlfile.Get(rules, key) != nil; i++ {
		key = fmt.Sprintf("%s_%d", rule.Key, i)
	}
	twin := yamlfile.Defused(rule.Node)
	yamlfile.Delete(twin, "name")
	list := yamlfile.Get(twin, "binaries")
	list.Content = nil
	for _, binary := range binaries {
		list.Content = append(list.Content, yamlfile.Set(yamlfile.Mapping(), "path", yamlfile.Quoted(binary)))
	}
	yamlfile.Set(rules, key, twin)
	changes := e.changes
	e.dropBinaries(rule, binaries)
	e.changes = changes
	e.did("moved %s from rule %s to %s, to cut %s for it alone", strings.Join(binaries, ", "), rule.Key, key, endpoint)
}

func (e *editor) dropEndpoint(endpoint *policy.Endpoint) {
	list := yamlfile.Get(endpoint.Rule.Node, "endpoints")
	if yamlfile.Remove(list, endpoint.Node); len(list.Content) == 0 {
		yamlfile.Delete(yamlfile.Get(e.policy.Root, "network_policies"), endpoint.Rule.Key)
	}
	e.touched[endpoint.Node] = true
	e.did("dropped %s from rule %s", endpoint, endpoint.Rule.Key)
}
