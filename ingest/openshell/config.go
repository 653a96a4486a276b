package openshell

import (
	"maps"
	"slices"
	"strings"

	"receipts/event"
	"receipts/ingest/mask"
)

// configMessage reads a CONFIG message. Its last two [k:v ...] groups, the
// message's own and the suffix, become named values.
func configMessage(s string, e *event.Event) {
	// Masked while whole, since a secret's position is lost once it is split.
	s = mask.Line(s)
	if _, key, ok := strings.Cut(s, " [key:"); ok && strings.HasPrefix(s, "Setting ") {
		key, _ = cutWord(key)
		e.Message = s
		e.Set("setting", strings.TrimSuffix(key, "]"))
		return
	}
	var groups []string
	for len(groups) < 2 && strings.HasSuffix(s, "]") {
		open := strings.LastIndexByte(s, '[')
		if open < 0 || open > 0 && s[open-1] != ' ' || keyLength(s[open+1:], ':') == 0 || strings.IndexByte(s[open:], ']') < len(s)-open-1 {
			break
		}
		groups, s = append(groups, s[open+1:len(s)-1]), trimRight(s[:open])
	}
	for i := len(groups) - 1; i >= 0; i-- { // the suffix has the last word
		pairs := pairsIn(groups[i])
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			if i == 0 || key != "prover_delta" { // a proposal's own text cannot vouch for it
				setConfig(key, pairs[key], e)
			}
		}
	}
	e.Message = s
	for _, sign := range [...]string{"chunk:", "chunk "} {
		if _, after, ok := strings.Cut(s, sign); ok {
			id, _ := cutWord(after)
			e.Set("chunk_id", strings.TrimSuffix(id, ":"))
			break
		}
	}
}

// pairsIn splits "a:1 b:two words". Values of a repeated key are joined, so that
// neither passes for the only one.
func pairsIn(s string) map[string]string {
	pairs := map[string]string{}
	for range maxFields {
		if s == "" {
			break
		}
		n := keyLength(s, ':')
		key, end := s[:n], n+1
		for end < len(s) && (s[end] != ' ' || !startsPair(s[end+1:])) {
			end++
		}
		value := trimRight(s[n+1 : end])
		if key = configName(key); pairs[key] != "" && pairs[key] != value {
			value = pairs[key] + " " + value
		}
		pairs[key], s = value, trimLeft(s[end:])
	}
	return pairs
}

// startsPair tells "key:value" from "error: words" and from a URL.
func startsPair(s string) bool {
	n := keyLength(s, ':')
	return n > 0 && !strings.HasPrefix(s[n:], ": ") && !strings.HasPrefix(s[n:], "://")
}

func configName(key string) string {
	switch key {
	case "hash":
		return PolicyHash
	case "version":
		return PolicyVersion
	case "old_config_revision":
		return "old_revision"
	case "new_config_revision":
		return "new_revision"
	}
	return key
}

func setConfig(key, value string, e *event.Event) {
	if key = configName(key); key == PolicyVersion {
		value = strings.TrimPrefix(value, "v")
	}
	setOther(key, value, e)
}

// settleConfig marks a policy load and flags a doubtful approval.
func settleConfig(e *event.Event) {
	switch e.Activity {
	case "loaded": // also said of provider environments, routes and middleware
		saysSo := strings.HasPrefix(e.Message, "Policy reloaded") || strings.HasPrefix(e.Message, "Policy loaded") ||
			strings.HasPrefix(e.Message, "Acknowledged ") && strings.Contains(e.Message, " policy revision")
		if saysSo || e.Fields.Get(PolicyHash) != "" || e.Message == "" && e.Fields.Get(PolicyVersion) != "" {
			e.Set(PolicyLoad, yes)
		}
	case "approved":
		auto := strings.Contains(strings.ToLower(e.Fields.Get("auto")), yes) ||
			strings.HasPrefix(e.Message, "auto-approved") || strings.Contains(e.Message, "[auto:true")
		if auto && !strings.EqualFold(e.Fields.Get("prover_delta"), "empty") {
			e.Flags = []string{FlagAutoApproval}
		}
	}
}
