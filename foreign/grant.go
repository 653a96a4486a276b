package foreign

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"slices"
	"time"

	"receipts/event"
	"receipts/finding"
	logs "receipts/ingest/record"
	"receipts/ingest/source"
	"receipts/internal/canon"
	"receipts/internal/jsontree"
)

const (
	grantType    = "agent-authority-harness-grant"
	longestGrant = 300 // seconds
)

var authorityGrants = Format{
	Name: "agent-authority-grant", Title: "agent-authority action grants", Protection: SharedSecret, unit: "grant",
	Recognise: func(head []byte) bool {
		body, _ := splitGrant(head[:min(len(head), 4096)])
		return bytes.Contains(body, []byte(grantType))
	},
	start:  func(s *scan) checker { return grantChecker{s} },
	events: func(*Options) func(*source.Input) error { return grantEvents },
}

// splitGrant decodes the body of a token as far as it can, and returns the text after its dot.
func splitGrant(token []byte) (body, mac []byte) {
	encoded, mac, _ := bytes.Cut(bytes.TrimSpace(token), []byte{'.'})
	body, _ = base64.RawURLEncoding.AppendDecode(nil, encoded) // read compares the lengths
	return body, mac
}

type grantChecker struct{ s *scan }

func (c grantChecker) scan(in io.Reader) (int, error) { return 0, c.s.eachLine(in, c.read) }

func (c grantChecker) read(p *canon.Parser, token []byte, r *record) {
	token = bytes.TrimSpace(token)
	body, mac := splitGrant(token)
	signed := token[:base64.RawURLEncoding.EncodedLen(len(body))]
	if len(mac) != base64.RawURLEncoding.EncodedLen(sha256.Size) || len(signed)+len(".")+len(mac) != len(token) {
		r.malformed("grant_payload_invalid", "the grant is not a body and a MAC in base64url, with a dot between")
		return
	}
	r.hash = sha256.Sum256(token)
	if secrets := c.s.opts.Secrets; len(secrets) > 0 && !slices.ContainsFunc(secrets, func(secret []byte) bool {
		sum := hmac.New(sha256.New, secret)
		sum.Write(signed)
		return hmac.Equal(mac, base64.RawURLEncoding.AppendEncode(nil, sum.Sum(nil)))
	}) {
		r.fail(checkSignature, "grant_signature_invalid", "the grant does not match its MAC: it was changed, or made with another secret%s", padding(secrets))
	}
	v, ok := r.object(p.Parse(body))
	if !ok {
		return
	}
	if version, _ := v.Get("v").Int(); version != 1 || v.Str("typ") != grantType {
		r.malformed("grant_type_invalid", "it is not a version 1 %s", grantType)
	}
	for _, name := range []string{"grant_id", "principal_id", "agent_id", "mission_id", "service", "action"} {
		r.text(v, name)
	}
	r.hexDigest(v, "request_hash", "")
	c.lifetime(r.count(v, "iat", 0), r.count(v, "exp", 0), r)
	if !r.failed(checkFormat) {
		c.bind(v, body, r)
	}
}

// padding ends a sentence about a secret that does not fit, if an editor may be the cause.
func padding(secrets [][]byte) string {
	if slices.ContainsFunc(secrets, func(secret []byte) bool { return bytes.HasSuffix(secret, []byte{'\r'}) }) {
		return "; the secret's file ends in CR alone, which counts as part of it"
	}
	if slices.ContainsFunc(secrets, func(secret []byte) bool { return len(bytes.TrimSpace(secret)) < len(secret) }) {
		return "; the spaces or blank lines around the secret in its file count as part of it"
	}
	return ""
}

func (c grantChecker) lifetime(issued, expires int, r *record) {
	stamp := func(seconds int) string { return time.Unix(int64(seconds), 0).UTC().Format(time.RFC3339) }
	switch at := c.s.opts.At; {
	case expires <= issued || expires-issued > longestGrant:
		r.fail(checkLifetime, "grant_lifetime_invalid", "the grant lasts %d seconds, and the tool issues them for 1 to %d", expires-issued, longestGrant)
	case at.IsZero():
		r.doubt(checkLifetime, "no_time", "the grant holds from %s until %s; say when it was used with --at", stamp(issued), stamp(expires))
	case at.Unix() < int64(issued):
		r.fail(checkLifetime, "grant_not_yet_valid", "the grant was not issued until %s", stamp(issued))
	case at.Unix() >= int64(expires):
		r.fail(checkLifetime, "grant_expired", "the grant expired at %s", stamp(expires))
	}
}

func (c grantChecker) bind(v canon.Value, body []byte, r *record) {
	opts := &c.s.opts
	if opts.Mission != nil {
		opts.Mission.binds(v, r, "grant_")
	}
	if opts.Requests == nil {
		r.doubt(checkBinding, "no_request", "the grant is for one exact request; give it with --requests")
		return
	}
	request := opts.Requests.grantedBy(v, r)
	if opts.replays() && r.failed(checkBinding) {
		r.doubt(checkReplay, "not_checked", "the grant is not tied to the mission and a request, so it was not replayed")
	} else if opts.replays() { // the tool issues a grant without asking the mission
		e := grantEvent(jsontree.Parse(string(body)))
		e.Kind, e.Decision = event.Tool, event.Allow
		describeRequest(&e, jsontree.Parse(request))
		opts.replay(&e, request, r)
	}
}

// A grantIndex holds every request by the hash that a grant to one holder would give it.
type grantIndex struct {
	holder   [3]string // mission, principal and agent
	requests map[string]string
	actions  map[[2]string]bool // with their services
}

// indexFor returns the index for a grant's holder. The last is kept: a file seldom has several.
func (rs *Requests) indexFor(grant canon.Value) *grantIndex {
	holder := [3]string{grant.Str("mission_id"), grant.Str("principal_id"), grant.Str("agent_id")}
	if index := rs.granted.Load(); index != nil && index.holder == holder {
		return index
	}
	index := &grantIndex{holder, map[string]string{}, map[[2]string]bool{}}
	for _, text := range rs.byHash {
		request := tree(text)
		index.requests[hashOf(request, grant.Get("mission_id"), grant.Get("principal_id"), grant.Get("agent_id"))] = text
		index.actions[actionOf(request)] = true
	}
	rs.granted.Store(index)
	return index
}

func actionOf(v canon.Value) [2]string { return [2]string{v.Str("service"), v.Str("action")} }

// grantedBy returns the request that a grant is for, as JSON, or records that there is none.
func (rs *Requests) grantedBy(grant canon.Value, r *record) string {
	index := rs.indexFor(grant)
	request, found := index.requests[grant.Str("request_hash")]
	if !index.actions[actionOf(grant)] || found && actionOf(tree(request)) != actionOf(grant) {
		r.fail(checkBinding, "grant_action_mismatch", "the grant is for another service or action than the request")
	} else if !found {
		r.fail(checkBinding, "grant_request_mismatch", "the grant is for another request than any that was given")
	}
	return request
}

func (grantChecker) follow(r *record) { r.loose = true }

func (c grantChecker) finish() []finding.Finding {
	s := c.s
	mac := s.verdict(finding.Passed(checkSignature, "every MAC is by a trusted secret"))
	if !s.keyed() {
		mac = finding.Undecided(checkSignature, "no_key", "no MAC was checked: give the shared secret with --secret")
	}
	return []finding.Finding{
		mac, s.verdict(finding.Passed(checkLifetime, "each grant was in force at the time given; one used twice looks the same")),
		s.verdict(finding.Passed(checkBinding, "each grant is for one of the requests")), s.replayed(),
	}
}

// grantEvents leaves each token out, since whoever holds it can use it.
func grantEvents(in *source.Input) error {
	for line := range in.Lines() {
		body, _ := splitGrant(line.Bytes)
		in.Emit(grantEvent(jsontree.Parse(string(body))))
	}
	return nil
}

func grantEvent(v jsontree.Value) event.Event {
	e := authorityCall(v, "")
	e.Kind, e.Time, e.Call = "grant", logs.UnixTime(v.Str("iat"), ""), v.Str("grant_id")
	e.Session, e.Person, e.Agent = v.Str("mission_id"), v.Str("principal_id"), v.Str("agent_id")
	e.Set("expires", logs.UnixTime(v.Str("exp"), ""))
	return e
}
