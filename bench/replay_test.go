package bench

import (
	"bufio"
	"fmt"
	"path/filepath"
	"testing"
)

// servicePolicy grants the hosts of logLines, and as much again that they never use.
func servicePolicy(w *bufio.Writer) {
	_, _ = w.WriteString("version: 1\nnetwork_policies:\n")
	for n := range 400 {
		_, _ = fmt.Fprintf(w, "  service_%d:\n    binaries: [{path: /usr/**}, {path: /opt/agent/bin/*}, {path: /bin/wget}]\n    endpoints:\n", n)
		for _, name := range []string{"api", "cdn", "packages"} {
			_, _ = fmt.Fprintf(w, "      - {host: %s.service%d.example.com, port: 443, protocol: rest, enforcement: enforce, access: full, deny_rules: [{method: '*', path: /admin/**}]}\n", name, n)
		}
	}
}

// agentLog writes n lines of one agent at work: a few hosts and routes, and ever new ids.
func agentLog(n int) func(*bufio.Writer) {
	return func(w *bufio.Writer) {
		for i := range n {
			host := fmt.Sprintf("api.service%d.example.com:443", i/4%10)
			_, _ = fmt.Fprintf(w, "2026-08-03T09:%02d:%02d.%03dZ OCSF ", i/60000%60, i/1000%60, i%1000)
			if i%4 == 0 {
				_, _ = fmt.Fprintf(w, "NET:OPEN [INFO] ALLOWED /usr/bin/curl(%d) -> %s [policy:service engine:opa]\n", i%60000, host)
				continue
			}
			_, _ = fmt.Fprintf(w, "HTTP:%s [INFO] ALLOWED %[1]s http://%s/v1/%s/%d [policy:service engine:l7]\n",
				[]string{"GET", "GET", "POST"}[i%3], host, []string{"repos", "issues", "users", "projects", "files", "teams", "builds"}[i%7], i)
		}
	}
}

// BenchmarkReplay runs on a log with few distinct requests, and on one in which
// about a fifth are distinct even without their ids.
func BenchmarkReplay(b *testing.B) {
	n := scaled(1_000_000)
	for _, c := range []struct {
		name  string
		log   func(*bufio.Writer)
		draft []string
	}{
		{"10 hosts", agentLog(n), nil},
		{"600 hosts", textLog(n), []string{"--grant-denied"}}, // its denials are random, so a draft would have to name every id
	} {
		b.Run(c.name, func(b *testing.B) {
			chain, policy := ingested(b, generate(b, "sandbox.log", c.log)), generate(b, "policy.yaml", servicePolicy)
			out := filepath.Join(b.TempDir(), "out.yaml")
			row := func(name string, j job) {
				ours, baseline := sideBySide(b, j, receipts(b, "verify", chain))
				record(b, fmt.Sprintf("%s, %d receipts to %s", name, n, c.name), ours, "`verify`", baseline, 3)
			}
			row("`policy replay`", receipts(b, "policy", "replay", chain, "--policy", policy))
			row("`tighten --policy`", receipts(b, "tighten", chain, "--policy", policy, "--out", out))
			row("`tighten`, drafting", receipts(b, append([]string{"tighten", chain, "--out", out}, c.draft...)...))
		})
	}
}

func BenchmarkTightenGrants(b *testing.B) {
	n := scaled(1_000_000)
	chain := toolChain(b, n, 500)
	grants := generate(b, "grants.yaml", func(w *bufio.Writer) {
		_, _ = w.WriteString("version: 1\ngrants:\n  - {id: coder, principal: dev, holder: claude-code, operations: ['*'], targets: ['*', 'crm.*'], limits: [{per_action: 1000}]}\n")
	})
	ours, baseline := sideBySide(b, receipts(b, "tighten", chain, "--grants", grants), receipts(b, "verify", chain))
	record(b, fmt.Sprintf("`tighten --grants`, %d tool calls", n), ours, "`verify`", baseline, 3)
}
