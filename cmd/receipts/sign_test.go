package main

import (
	"cmp"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	common "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"receipts/internal/fakesigstore"
	"receipts/internal/testenv"
)

// newkey NAME... writes key pairs with no password, which are quick to open.
func scriptNewKey(ts *testscript.TestScript, neg bool, args []string) {
	needs(ts, !neg && len(args) > 0, "newkey NAME...")
	for _, name := range args {
		private, public, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), nil)
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(name+".key"), private, 0o600))
		ts.Check(os.WriteFile(ts.MkAbs(name+".pub"), public, 0o644))
	}
}

// payload BUNDLE FILE writes the statement that a bundle signs.
func scriptPayload(ts *testscript.TestScript, neg bool, args []string) {
	needs(ts, !neg && len(args) == 2, "payload BUNDLE FILE")
	var b struct {
		Envelope struct {
			Payload []byte `json:"payload"`
		} `json:"dsseEnvelope"`
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &b))
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), b.Envelope.Payload, 0o644))
}

// unwrap BUNDLE FILE writes the bytes that an envelope's signature is on, and
// beside them that signature as one on bare bytes.
func scriptUnwrap(ts *testscript.TestScript, neg bool, args []string) {
	needs(ts, !neg && len(args) == 2, "unwrap BUNDLE FILE")
	b, err := bundle.LoadJSONFromPath(ts.MkAbs(args[0]))
	ts.Check(err)
	e := b.GetDsseEnvelope()
	signed := fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(e.GetPayloadType()), e.GetPayloadType(), len(e.GetPayload()), e.GetPayload())
	sum := sha256.Sum256(signed)
	b.Content = &protobundle.Bundle_MessageSignature{MessageSignature: &common.MessageSignature{
		MessageDigest: &common.HashOutput{Algorithm: common.HashAlgorithm_SHA2_256, Digest: sum[:]},
		Signature:     e.GetSignatures()[0].GetSig(),
	}}
	file, err := b.MarshalJSON()
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), signed, 0o644))
	ts.Check(os.WriteFile(ts.MkAbs(args[1]+".sigstore.json"), file, 0o644))
}

// sigstore starts a Sigstore on loopback. It writes root.json, rekor1.json,
// rekor2.json and token, and sets $SIGSTORE, $RUNNER_TOKEN, $IDENTITY and $ISSUER.
func scriptSigstore(ts *testscript.TestScript, neg bool, args []string) {
	needs(ts, !neg && len(args) == 0, "sigstore")
	server := fakesigstore.New()
	ts.Defer(server.Close)
	for name, content := range map[string][]byte{
		"root.json": server.TrustedRoot(), "token": []byte(fakesigstore.Token + "\r\n"),
		"rekor1.json": server.SigningConfig(1), "rekor2.json": server.SigningConfig(2),
	} {
		ts.Check(os.WriteFile(ts.MkAbs(name), content, 0o644))
	}
	ts.Setenv("SIGSTORE", server.URL)
	ts.Setenv("RUNNER_TOKEN", fakesigstore.RunnerToken)
	ts.Setenv("IDENTITY", fakesigstore.Identity)
	ts.Setenv("ISSUER", fakesigstore.Issuer)
}

// Each of sigstore-conformance's cases goes through the command, which must
// accept it or give a FAIL, as its name says.
func TestSigstoreConformance(t *testing.T) {
	t.Parallel()
	corpus := testenv.Corpus(t, "sigstore")
	bundles, err := filepath.Glob(filepath.Join(corpus, "bundle-verify", "*", "bundle.sigstore.json"))
	if err != nil || len(bundles) == 0 {
		t.Fatal("no cases", err)
	}
	for _, file := range bundles {
		dir := filepath.Dir(file)
		own := func(name string) string {
			if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
				return ""
			}
			return filepath.Join(dir, name)
		}
		signer := []string{"--certificate-identity-regexp", `^https://github\.com/sigstore-conformance/.*@refs/heads/main$`,
			"--certificate-oidc-issuer", "https://token.actions.githubusercontent.com"}
		if key := own("key.pub"); key != "" {
			signer = []string{"--key", key}
		}
		cmd := exec.Command("receipts", append([]string{"verify", cmp.Or(own("artifact"), filepath.Join(dir, "..", "a.txt")), "--bundle", file,
			"--trusted-root", cmp.Or(own("trusted_root.json"), filepath.Join(corpus, "public-good-trusted-root.json"))}, signer...)...)
		want := exitOK
		if strings.HasSuffix(dir, "_fail") {
			want = exitFail
		}
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
			t.Errorf("%s: exit code %d, want %d\n%s", filepath.Base(dir), cmd.ProcessState.ExitCode(), want, out)
		}
	}
}

// sigstore-go links an HTTP client whatever is done with it, so the imports of
// the whole binary show nothing. Those of our own packages do; sockets.txtar
// watches the system calls.
func TestOnlyKeylessImportsTheNetwork(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("go", "list", "-deps", "-f", `{{if and .Module .Module.Main}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	network := []string{"net/http", "crypto/tls", "google.golang.org/grpc", "github.com/sigstore/sigstore-go/pkg/tuf", "receipts/attest/keyless"}
	var got []string
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		for _, imported := range network {
			if slices.Contains(fields[1:], imported) && (imported != "net/http" || !onlyNamesMethods(t, fields[0])) {
				got = append(got, fields[0]+" imports "+imported)
			}
		}
	}
	if want := []string{"receipts/attest/keyless imports net/http", "receipts/cmd/receipts imports receipts/attest/keyless"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// onlyNamesMethods reports whether all that a package takes from net/http is
// constants such as MethodGet.
func onlyNamesMethods(t *testing.T, pkg string) bool {
	paths, _ := filepath.Glob(filepath.Join("../..", strings.TrimPrefix(pkg, "receipts/"), "*.go"))
	use := regexp.MustCompile(`\bhttp\.[A-Z]\w*`)
	var uses []string
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") {
			uses = append(uses, use.FindAllString(string(testenv.Read(t, path)), -1)...)
		}
	}
	return uses != nil && !slices.ContainsFunc(uses, func(s string) bool { return !strings.HasPrefix(s, "http.Method") })
}
