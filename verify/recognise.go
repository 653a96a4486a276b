package verify

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"receipts/attest"
	"receipts/attest/pack"
	"receipts/finding"
	"receipts/internal/text"
)

// The names of our own kinds of evidence, in File.Kind.
const (
	chainName  = "chain"
	proofName  = "proof"
	reportName = "report"
	packName   = "pack"
	plainName  = "file"
)

func (k kind) isForeign() bool {
	return !slices.Contains([]string{chainName, proofName, reportName, plainName}, k.name)
}

// errUnrecognised marks a file that is no kind of evidence.
var errUnrecognised = errors.New("not a receipt chain or other evidence that can be verified, and no signature is beside it; if it is a log, 'receipts ingest' makes a chain of it")

// examine checks one file as what it turns out to be. A pack gives several Files.
func (in *input) examine(r io.Reader, opts Options, named bool) ([]*File, error) {
	head, err := in.peek(r)
	if err != nil {
		return nil, err
	}
	// Someone else's archive with a signature of its own is just a signed file.
	if archive, ours := pack.Sniff(head); ours || archive && named && !in.voucher.ofFile() {
		return checkArchive(in, opts)
	}
	if named && !in.voucher.present && strings.HasSuffix(in.path, attest.Suffix) {
		return nil, errors.New("is a signature; name the file that it signs, and give this as --bundle if it is not beside it")
	}
	k, ok := in.recognise(head, named, opts)
	if !ok {
		return nil, errUnrecognised
	}
	file, err := in.check(k, opts)
	return []*File{file}, err
}

// peek returns the start of r, and leaves in ready to read all of it.
func (in *input) peek(r io.Reader) ([]byte, error) {
	head, err := io.ReadAll(io.LimitReader(r, headSize))
	in.Reader = io.MultiReader(bytes.NewReader(head), r)
	if f, ok := r.(*os.File); ok {
		if _, err := f.Seek(0, io.SeekStart); err == nil { // not a pipe
			in.Reader = f
		}
	}
	in.voucher.refuseEnvelope(head)
	return head, err
}

// byContent returns the kind that a file's start shows, and that start as text.
func byContent(head []byte) (k kind, content string, ok bool) {
	decoded, _ := text.Decode(head) // what cannot be decoded is no kind
	for _, k := range kinds() {
		if k.recognise(decoded) {
			return k, "", true
		}
	}
	return kind{}, strings.TrimSpace(string(decoded)), false
}

func (in *input) recognise(head []byte, named bool, opts Options) (kind, bool) {
	k, content, ok := byContent(head)
	switch v := in.voucher; {
	case ok:
		return k, true
	case v.signedAs(attest.Chain), named && len(opts.Expect) > 0, wreck(in.path, content) && !v.holds():
		return chainKind, true
	case v.present:
		return plainKind, true
	case named && content == "":
		return chainKind, true
	}
	if k, ok := foreignByHint(in.path, content, named, opts); ok {
		return k, true
	}
	return plainKind, named && opts.Given()
}

// wreck reports whether a file beyond recognition should have been a chain.
func wreck(path, content string) bool {
	return posesAs(path) == chainName && !startsWithObject(content)
}

// startsWithObject tells a JSON Lines log from the wreck of a chain.
func startsWithObject(content string) bool {
	first, _, whole := strings.Cut(content, "\n")
	return strings.HasPrefix(first, "{") && (jsontext.Value(first).IsValid() || !whole && len(first) > headSize/2)
}

// check runs a kind's own checks, and those of the file's signature.
func (in *input) check(k kind, opts Options) (file *File, err error) {
	if k.isForeign() {
		file, err = checkForeignSigned(k, in, opts)
	} else {
		file, err = k.check(in, opts)
	}
	if err != nil {
		return nil, err
	}
	file.Path, file.Kind = in.path, k.name
	if file.refuseStandIn(); file.authentic() {
		file.Signer = in.voucher.signer()
	}
	return file, nil
}

func (file *File) authentic() bool {
	return slices.ContainsFunc(file.Findings, func(f finding.Finding) bool { return f.Check == authenticity && f.Status == finding.Pass })
}

// hasSchema recognises a JSON object by the start of its "schema" member.
func hasSchema(prefix string) func([]byte) bool {
	return func(head []byte) bool {
		d := jsontext.NewDecoder(bytes.NewBuffer(head), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		if start, err := d.ReadToken(); err != nil || start.Kind() != '{' {
			return false
		}
		for {
			name, err := d.ReadToken()
			if err != nil || name.Kind() != '"' {
				return false
			}
			isSchema := name.String() == "schema"
			if value, err := d.ReadValue(); err != nil || isSchema {
				return bytes.HasPrefix(value, []byte(`"`+prefix))
			}
		}
	}
}
