// Package observation checks that the saved evidence of an agent run agrees with
// itself and with what the run claims. It gives eleven separate findings and no
// overall verdict. It reads no clock and authenticates nothing.
//
// docs/observe.md states the rules; each finding is one function here.
package observation

import (
	"errors"
	"io"

	"receipts/finding"
)

// checks names the findings, in the order they are given.
var checks = []string{
	"schema", "identity", "lifecycle", "accounting", "budget", "admission", "durability",
	"restoration", "support_assessment", "current_runtime_evidence", claimStrength,
}

// A Result is the eleven findings on one bundle. Either Observations or
// Rejection is set.
type Result struct {
	Findings     []finding.Finding
	Observations *Observations
	Rejection    *Rejection
}

// Check examines the bundle file at path, which it may not read to its end. The
// policy may be nil. An error means that reading failed.
func Check(path string, bundle io.Reader, policy *Policy) (Result, error) {
	frame, records, err := readBundle(bundle)
	if why, ok := errors.AsType[*Rejection](err); ok {
		return rejected(path, why), nil
	} else if err != nil {
		return Result{}, err
	}
	x := index(frame, records, policy)
	verdicts := map[string]*verdict{}
	add := func(v *verdict) *verdict {
		verdicts[v.check] = v
		return v
	}
	add(newVerdict("schema", "closed_bounded_schema_valid"))
	add(identity(x))
	add(lifecycle(x))
	add(budget(x, add(accounting(x))))
	add(admission(x))
	add(restoration(x, add(durability(x))))
	add(supportAssessment(x))
	add(currentRuntime(x))
	add(claims(x, verdicts))

	result := Result{Observations: x.observations()}
	for _, check := range checks {
		result.Findings = append(result.Findings, verdicts[check].finding(x))
	}
	return result, nil
}

// rejected is the Result when the bundle or policy at path cannot be read as one.
func rejected(path string, why *Rejection) Result {
	const skipped = "schema_rejected_not_evaluated"
	why.Path = path
	findings := []finding.Finding{finding.Failed(checks[0], why.Code, "%v", why).At(path, why.Line)}
	for _, check := range checks[1:] {
		findings = append(findings, finding.Finding{Check: check, Status: finding.NotApplicable, Reasons: []string{skipped}, Message: meanings[skipped]})
	}
	return Result{Findings: findings, Rejection: why}
}
