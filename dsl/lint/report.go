package lint

import "github.com/fencegen/fencegen/dsl"

// Report is all that lint has to say about a policy. Each list is sorted by position.
type Report struct {
	// Findings fail the policy.
	Findings []Finding `json:"findings"`
	// Warnings fail it only where the caller asks to be strict.
	Warnings []Finding `json:"warnings,omitzero"`
}

// invalidPolicy is the rule under which the errors of an invalid policy are reported. No comment accepts them.
var invalidPolicy = rule{
	id:      "invalid-policy",
	purpose: "The policy has an error.",
	reason:  "No server can be generated from it, and no other rule was checked.",
	fix:     "Correct the error, and run lint again.",
}

// Invalid returns the errors of a policy as findings, so that whatever reads a report sees them.
func Invalid(invalid *dsl.Error) Report {
	report := Report{Warnings: []Finding{}}
	for _, problem := range invalid.Problems {
		report.Findings = append(report.Findings, Finding{
			Rule:    invalidPolicy.id,
			File:    problem.At.Filename,
			Line:    problem.At.Start.Line,
			Column:  problem.At.Start.Column,
			EndLine: problem.At.End.Line,
			Message: problem.Summary,
			Fix:     problem.Detail,
			Range:   problem.At,
		})
	}
	return report
}
