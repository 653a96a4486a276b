package tighten

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"gopkg.in/yaml.v3"

	"receipts/internal/automata"
	"receipts/internal/yamlfile"
	"receipts/policy"
	"receipts/replay"
)

// This file writes the endpoints of a draft.

func (to *destination) endpoint() *yaml.Node {
	return yamlfile.Set(yamlfile.Set(yamlfile.Mapping(), "host", yamlfile.Quoted(to.host)), "port", yamlfile.Word(fmt.Sprint(to.port)))
}

func (to *destination) enforced(protocol string) *yaml.Node {
	e := yamlfile.Set(yamlfile.Set(to.endpoint(), "protocol", yamlfile.Word(protocol)), "enforcement", yamlfile.Word("enforce"))
	if slices.ContainsFunc(to.granted, func(r *replay.Request) bool { return policy.HasEncodedSlash(r.Shape) }) {
		yamlfile.Set(e, "allow_encoded_slash", yamlfile.Word("true"))
	}
	return e
}

// closed is an endpoint that takes connections and no request.
func (to *destination) closed() *yaml.Node {
	return yamlfile.Set(yamlfile.Set(to.enforced(policy.REST), "access", yamlfile.Word("read-only")), "deny_rules", yamlfile.List(yamlfile.Flow(lineFields("*", "/**"))))
}

// endpoints grants requests: a GraphQL, MCP or JSON-RPC endpoint for each path
// whose bodies the log shows, and a REST one for the rest.
func (to *destination) endpoints(requests []*replay.Request) (endpoints []*yaml.Node) {
	protocols := to.protocols()
	byPath := map[string][]*replay.Request{}
	for _, r := range requests {
		if protocols[r.Shape] != "" {
			byPath[r.Shape] = append(byPath[r.Shape], r)
		} else if r.Method != policy.WebSocketText { // to REST there is only the upgrade
			byPath[""] = append(byPath[""], r)
		}
	}
	for _, shape := range slices.Sorted(maps.Keys(byPath)) {
		if shape == "" {
			endpoints = append(endpoints, to.rest(byPath[""]))
		} else if grants := bodyGrants(byPath[shape], protocols[shape]); grants != nil {
			endpoints = append(endpoints, yamlfile.Set(yamlfile.Set(to.enforced(protocols[shape]), "path", yamlfile.Quoted(shape)), "rules", yamlfile.List(items(nil, grants)...)))
		}
	}
	if endpoints == nil {
		return []*yaml.Node{to.closed()}
	}
	return endpoints
}

// protocols gives the protocol of each path at which the log shows every body.
func (to *destination) protocols() map[string]string {
	protocols := map[string]string{}
	for _, r := range to.granted {
		if r.Protocol != "" && plain(r.Shape) {
			protocols[r.Shape] = r.Protocol
		}
	}
	for shape, protocol := range protocols {
		there := slices.DeleteFunc(slices.Clone(to.granted), func(r *replay.Request) bool { return r.Shape != shape })
		if !all(there, func(r *replay.Request) bool { return r.Protocol == protocol }) || bodyGrants(there, protocol) == nil {
			delete(protocols, shape)
		}
	}
	return protocols
}

func bodyGrants(requests []*replay.Request, protocol string) []grant {
	if protocol == policy.GraphQL {
		return operationGrants(requests, nil)
	}
	// MCP always allows its receive stream.
	return callGrants(slices.DeleteFunc(slices.Clone(requests), func(r *replay.Request) bool { return protocol == policy.MCP && r.Method == http.MethodGet }), nil, protocol)
}

func (to *destination) rest(requests []*replay.Request) *yaml.Node {
	patterns := map[string][]string{}
	contested := map[[2]string]bool{}
	for _, r := range to.refused {
		contested[[2]string{r.Method, r.Shape}] = true
	}
	for _, r := range requests {
		if !contested[[2]string{r.Method, r.Shape}] || r.More {
			patterns[r.Method] = append(patterns[r.Method], globOf(r, false))
			continue
		}
		for _, path := range r.Paths() { // some ids were refused, so only the others are granted
			patterns[r.Method] = append(patterns[r.Method], globLike(path, r.Slashes, func(int) bool { return false }))
		}
	}
	var grants []grant
	var denies []*yaml.Node
	for _, method := range slices.Sorted(maps.Keys(patterns)) {
		refused := to.refusedPaths(method)
		globs := generalise(patterns[method], to.limit, func(glob string) bool { return len(matching([]string{glob}, refused)) == 0 })
		for _, glob := range globs {
			grants = append(grants, grant{fields: lineFields(method, glob)})
		}
		for _, path := range matching(globs, refused) {
			denies = append(denies, yamlfile.Flow(lineFields(method, literal(path))))
		}
	}
	e := yamlfile.Set(to.enforced(policy.REST), "rules", yamlfile.List(items(nil, grants)...))
	if denies != nil {
		yamlfile.Set(e, "deny_rules", yamlfile.List(denies...))
	}
	return e
}

// refusedPaths returns the paths at which a method was refused and surely never granted.
func (to *destination) refusedPaths(method string) (paths []string) {
	granted := map[string][]*replay.Request{}
	for _, r := range to.granted {
		if to.refused != nil && (r.Method == method || r.Method == http.MethodHead && method == http.MethodGet) {
			granted[r.Shape] = append(granted[r.Shape], r)
		}
	}
	for _, r := range to.refused {
		for _, path := range r.Paths() {
			if r.Method == method && !hidden(path) && all(granted[r.Shape], func(g *replay.Request) bool { return !g.More && !slices.Contains(g.Paths(), path) }) {
				paths = append(paths, path)
			}
		}
	}
	return sortedSet(paths)
}

// matching returns the paths that some of globs match.
func matching(globs, paths []string) (found []string) {
	for i := 0; i < len(globs) && len(paths) > 0; i++ {
		if p, err := automata.Globset(globs[i]); err == nil {
			found = append(found, slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !p.Match(path) })...)
		}
	}
	return sortedSet(found)
}
