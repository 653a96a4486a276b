package foreign

import (
	"cmp"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"receipts/event"
	"receipts/finding"
	logs "receipts/ingest/record"
	"receipts/ingest/toolcall"
	"receipts/internal/canon"
	"receipts/internal/jsontree"
	"receipts/report"
)

var acta = Format{
	Name: "acta", Title: "Acta signed receipts", Protection: Signed,
	Recognise: byShape(func(m shape) bool {
		const flatSignature = len(`""`) + 2*ed25519.SignatureSize
		signature := m["signature"]
		return signature.Kind() == '"' && len(signature) == flatSignature ||
			signature.Kind() == '{' && m.has("payload") && (m.mentions("signature", `"kid"`) || m.mentions("signature", `"sig"`)) ||
			m.mentions("payload", `"issuer_id"`) && m.mentions("payload", `"issued_at"`) ||
			m.has("payload", "kid", "issued_at")
	}),
	start:  func(s *scan) checker { return &actaChecker{s: s} },
	events: each(actaEvent),
}

type actaChecker struct {
	hashLinks
	broken bool   // a link did not match the receipt before it
	starts latest // receipts that start a chain, of which no link would show a copy
}

// An actaSignature is a receipt's signature, whichever shape it came in.
type actaSignature struct {
	algorithm, kid, hex string
	message             canon.Value
}

// actaMember finds a signed member: a flat receipt has some beside its payload.
func actaMember(v canon.Value, name string) canon.Value {
	if m := v.Get(name); m.Kind != canon.Absent {
		return m
	}
	return v.Get("payload", name)
}

func (c *actaChecker) scan(in io.Reader) (int, error) { return c.s.eachJSON(in, c.read) }

func (c *actaChecker) read(v canon.Value, r *record) {
	var sig actaSignature
	if signature := v.Get("signature"); signature.Kind == canon.String {
		sig = actaSignature{cmp.Or(v.Str("algorithm"), v.Str("alg"), "EdDSA"), v.Str("kid"), signature.Text, v.Without("signature")}
	} else {
		sig = readEnvelope(v, r)
	}
	readActaLink(v, r)
	r.hash = r.digest(canon.JCS, v)
	if !strings.EqualFold(sig.algorithm, "ed25519") && sig.algorithm != "EdDSA" {
		r.doubt(checkSignature, "unsupported_algorithm", "the signature is %.40q, and only Ed25519 is checked", sig.algorithm)
		return
	}
	if len(sig.hex) != 2*ed25519.SignatureSize || !event.IsDigest(sig.hex[:64]) || !event.IsDigest(sig.hex[64:]) {
		r.malformed("bad_value", "the signature is not 128 lower-case hex digits")
	} else if len(c.s.opts.Keys) > 0 {
		c.verify(v, sig, r)
	}
}

// embeddedKeys are the members in which a receipt may offer its own key.
var embeddedKeys = []string{"public_key", "verification_key", "verification_jwk"}

func readEnvelope(v canon.Value, r *record) actaSignature {
	payload, signature := r.member(v, "payload", canon.Object), r.member(v, "signature", canon.Object)
	sig := actaSignature{r.text(signature, "alg"), r.text(signature, "kid"), r.text(signature, "sig"), payload}
	r.only(v, "payload", "signature")
	r.only(signature.Without(embeddedKeys...), "alg", "kid", "sig")
	if payload.Get("signature").Kind != canon.Absent {
		r.malformed("bad_value", `the payload has a "signature" of its own`)
	}
	r.time(payload, "issued_at")
	if issuer := r.text(payload, "issuer_id"); issuer != sig.kid {
		r.malformed("bad_value", `"issuer_id" is %.80q, but the signature names the key %.80q`, issuer, sig.kid)
	}
	switch r.text(payload, "type") {
	case "protectmcp:decision":
		r.text(payload, "tool_name")
		r.oneOf(payload, "decision", "allow", "deny", "rate_limit", "require_approval")
	case "protectmcp:restraint":
		r.text(payload, "agent_id")
		r.text(payload, "agent_manifest_version")
		r.text(payload, "tool_name")
		r.oneOf(payload, "decision", "allow", "deny")
	case "protectmcp:lifecycle":
		r.text(payload, "lifecycle_event")
	}
	return sig
}

var otherAlgorithm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z][a-z0-9-]*:[0-9a-f]+$`) })

// unfollowed marks a record whose link is there but cannot be read.
type unfollowed struct{}

func readActaLink(v canon.Value, r *record) {
	link := actaMember(v, "previousReceiptHash")
	digits, prefixed := strings.CutPrefix(link.Str(), "sha256:")
	switch {
	case event.IsDigest(digits):
		r.prev = digits
	case !link.Set() && actaMember(v, "parent_receipt_hash").Set():
		r.more = unfollowed{}
		r.doubt(checkLinks, "not_checked", `the link is an early "parent_receipt_hash", which has no defined form`)
	case link.Kind == canon.Null:
		r.warn("null_link", `"previousReceiptHash" is null; a chain's first receipt should leave it out`)
	case link.Kind == canon.Absent:
	case !prefixed && otherAlgorithm().MatchString(link.Str()):
		r.more = unfollowed{}
		r.doubt(checkLinks, "unsupported_chain_hash_algorithm", "the link is by %.20s, and only sha256 is checked", link.Text[:strings.IndexByte(link.Text, ':')])
	default:
		r.more = unfollowed{}
		r.fail(checkLinks, "malformed_chain_link", `"previousReceiptHash" is not sha256: and 64 lower-case hex digits`)
	}
}

func (c *actaChecker) verify(v canon.Value, sig actaSignature, r *record) {
	keys := slices.DeleteFunc(slices.Clone(c.s.opts.Keys), func(k Key) bool { return k.ID != "" && sig.kid != "" && k.ID != sig.kid })
	if len(keys) == 0 {
		r.doubt(checkSignature, "key_not_found", "no key that was given is called %.80q", sig.kid)
		return
	}
	r.body = r.body[:0]
	r.write(canon.JCS, sig.message)
	signature, _ := hex.DecodeString(sig.hex)                                   // read has checked it
	issued, _ := time.Parse(time.RFC3339Nano, actaMember(v, "issued_at").Str()) // zero if a flat receipt has none
	key := r.signedBy(keys, signature, issued)
	if key == nil {
		return
	}
	for _, name := range embeddedKeys {
		for _, offered := range []canon.Value{v.Get(name), v.Get("payload", name), v.Get("signature", name)} {
			if offered.Set() && !key.Equal(embeddedKey(offered)) {
				r.fail(checkSignature, "embedded_key_mismatch", "the receipt's own %q is not the trusted key", name)
			}
		}
	}
}

func (c *actaChecker) follow(r *record) {
	s, first := c.s, c.count == 0
	if r.prev == "" && c.starts.again(string(r.hash[:])) {
		r.fail(checkLinks, "receipt_repeated", "the receipt is repeated")
	}
	linked := r.prev == c.last || r.more != nil
	switch {
	case first && s.opts.Previous != "" && r.more == nil:
		if linked = true; r.prev != s.opts.Previous {
			r.fail(checkLinks, "chain_break", "the first receipt does not link to the one that was named as coming before it")
		}
	case first && r.prev != "":
		linked = true
		r.warn("head_cut", "the first receipt links to one that is not here; name it with --previous")
		s.closing = new(finding.Undecided(checkCompleteness, "head_cut", "the start is missing: the first receipt links to one that is not here").AsAdvice())
	case !first && r.prev == "" && r.more == nil:
		linked = true
		r.warn("chain_restarted", "a new chain starts, so receipts lost just before it would go unseen")
	}
	if first || r.prev == "" && r.more == nil {
		s.Chains++
	}
	r.loose = !first && r.prev == ""
	c.broken = c.broken || !linked
	c.take(r, linked)
}

func (c *actaChecker) finish() []finding.Finding {
	links := c.verdict(finding.Passed(checkLinks, "%s; within a chain, each receipt holds the hash of the one before", report.Count(c.s.Chains, "chain")))
	if c.broken && links.Status == finding.Fail && !slices.Contains(links.Reasons, "chain_break") {
		links.Reasons = append(links.Reasons, "chain_break") // the draft's own name for it
	}
	return []finding.Finding{links, c.s.signature()}
}

// LastActaHash returns what a link to the last receipt of a file must be, for Options.Previous.
func LastActaHash(r io.Reader) (string, error) {
	var last canon.Value
	err := eachValue(r, func(v canon.Value) error {
		last = v
		return nil
	})
	if err == nil && !last.Get("signature").Set() {
		err = errors.New("does not end in an Acta receipt")
	}
	if err != nil {
		return "", err
	}
	return canon.JCS.Digest(last)
}

var actaDecisions = map[string]string{"allow": event.Allow, "deny": event.Deny, "rate_limit": event.Deny, "require_approval": event.Review}

func actaEvent(v jsontree.Value) event.Event {
	get := func(names ...string) string {
		return cmp.Or(v.First(names...).Text(), v.Get("payload").First(names...).Text())
	}
	e := event.Event{
		Kind: event.Other, Time: logs.Time(get("issued_at")), Decision: actaDecisions[get("decision")],
		Session: get("session_id"), Agent: get("agent_id"), Tool: get("tool_name", "tool"), Call: get("request_id"),
		Activity: strings.ToLower(get("lifecycle_event")), Rule: get("policy_id"), Reason: get("reason", "reason_code"),
	}
	if e.Tool != "" {
		e.Kind = event.Tool
	} else if e.Activity != "" {
		e.Kind = event.Lifecycle
	}
	e.Set(toolcall.System, "acta")
	e.Set(toolcall.Verdict, get("decision"))
	e.Set("type", get("type"))
	e.Set("issuer_id", get("issuer_id", "issuer", "kid"))
	e.Set("policy_digest", get("policy_digest"))
	return e
}
