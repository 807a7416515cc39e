// Package lint finds what is valid in a policy but probably grants more, or
// means less, than its author thinks.
//
// Each rule is a row in rules.go or warnings.go, and names the function that checks it. Most of
// those look at one build, root or tool at a time (scope.go). To learn what a pattern matches they
// ask the guard's own resolver (probe.go). A lint:allow comment can accept a finding (allow.go).
// A cause that several tools share is reported once (cause.go).
package lint

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Finding is one place where a policy breaks a rule.
type Finding struct {
	Rule    string `json:"rule"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	EndLine int    `json:"end_line"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// Environments names those that have the finding, unless all do.
	Environments []string `json:"environments,omitempty"`
	// Tools names the tools concerned, for a rule that reports a cause once for all the tools that share it.
	Tools []string `json:"tools,omitempty"`
	// Range is the whole place, with the column at which it ends, for an editor.
	Range hcl.Range `json:"-"`
}

// Run returns the findings of [Check], without its warnings.
func Run(config *dsl.Config, site policy.Site) []Finding { return Check(config, site).Findings }

// Check returns the findings and warnings that no comment accepts. One that
// several builds or tools share is reported once. The site says where the policy's own
// files are: their names are relative to its Dir, and "~" is its Home.
func Check(config *dsl.Config, site policy.Site) Report {
	r := newReview(config, site)
	// Warnings come first, so that a comment which accepts one is known to be used.
	warnings := r.apply(warningRules)
	findings := r.apply(rules)
	return Report{Findings: findings, Warnings: warnings}
}
