package attest

import (
	"errors"
	"fmt"
	"strings"
)

// The reason codes of a Rejection.
const (
	SignatureMissing     = "signature_missing"
	BundleMalformed      = "bundle_malformed"
	OtherSigner          = "other_signer"
	SignatureInvalid     = "signature_invalid"
	LogEntryInvalid      = "log_entry_invalid"
	TimestampInvalid     = "timestamp_invalid"
	CertificateUntrusted = "certificate_untrusted"
	WrongStatement       = "wrong_statement"
	FileChanged          = "file_changed"
)

// A Rejection says why a signature does not vouch for a file.
type Rejection struct {
	Reason  string
	Message string
}

func (r *Rejection) Error() string { return r.Message }

func reject(reason, format string, args ...any) error {
	return &Rejection{reason, fmt.Sprintf(format, args...)}
}

// stages turns the step at which sigstore-go gave up into words for a person. It
// has no error types for them. A step that is not here is still a rejection.
var stages = []struct{ prefix, reason, message string }{
	{"failed to verify log inclusion", LogEntryInvalid,
		"no valid transparency log entry: it is missing or altered, or its log is not in the trusted root"},
	{"failed to verify timestamps", TimestampInvalid,
		"no valid timestamp: it is missing or altered, or its authority is not in the trusted root"},
	{"failed to verify leaf certificate", CertificateUntrusted,
		"the certificate does not come from the trusted root, or was not valid at the time of signing"},
	{"failed to verify signed certificate timestamp", CertificateUntrusted,
		"the certificate is in no certificate transparency log of the trusted root"},
	{"failed to fetch envelope statement", WrongStatement,
		"what was signed is not an in-toto statement"},
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	for _, stage := range stages {
		if strings.HasPrefix(err.Error(), stage.prefix) {
			return &Rejection{stage.reason, stage.message}
		}
	}
	return reject(SignatureInvalid, "the signature does not match what it claims to sign: the bundle was altered")
}

// cause returns the innermost of a chain of errors, without protobuf's prefix,
// whose spacing differs from one build to the next.
func cause(err error) string {
	// Each of protobuf's errors wraps one that says only "protobuf error".
	for inner := errors.Unwrap(err); inner != nil && inner.Error() != "protobuf error"; inner = errors.Unwrap(err) {
		err = inner
	}
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "proto:")), " "))
}
