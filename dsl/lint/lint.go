// Package lint finds what is valid in a policy but probably grants more, or
// means less, than its author thinks.
package lint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/diff"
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
}

// Run returns the findings of [Check], without its warnings.
func Run(config *dsl.Config, site policy.Site) []Finding { return Check(config, site).Findings }

// Check returns the findings and warnings that no comment accepts. One that
// several builds share is reported once. The site says where the policy's own
// files are: their names are relative to its Dir, and "~" is its Home.
func Check(config *dsl.Config, site policy.Site) Report {
	r := &review{config: config, site: site, covers: diff.PatternProver()}
	r.readSources(ruleIDs())
	for _, resolved := range config.Builds {
		r.builds = append(r.builds, newBuild(r, resolved))
	}
	// Warnings come first, so that a comment which accepts one is known to be used.
	warnings := r.apply(warningRules)
	return Report{Findings: r.apply(rules), Warnings: warnings}
}

// apply returns what the rules find, sorted by position.
func (r *review) apply(rules []rule) []Finding {
	r.seen = map[findingKey]*Finding{}
	for i := range rules {
		r.rule = &rules[i]
		r.rule.check(r)
	}
	findings := make([]Finding, 0, len(r.seen))
	for _, finding := range r.seen {
		if len(finding.Environments) == len(r.builds) {
			finding.Environments = nil
		}
		findings = append(findings, *finding)
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message))
	})
	return findings
}

// review is one run over a policy.
type review struct {
	config *dsl.Config
	site   policy.Site
	builds []*build
	syntax
	// covers reports whether one list of patterns is proved to match all that another does.
	covers func(list, other []string) bool
	// exceptionsChecked counts up to mostExceptions.
	exceptionsChecked int
	// rule is the one being checked.
	rule *rule
	seen map[findingKey]*Finding
}

type findingKey struct {
	rule, message string
	at            hcl.Range
}

// report records a finding of the current rule. It returns nil if a comment accepts it.
func (r *review) report(at hcl.Range, format string, args ...any) *Finding {
	if r.accept(r.rule.id, at) {
		return nil
	}
	key := findingKey{r.rule.id, fmt.Sprintf(format, args...), at}
	if r.seen[key] == nil {
		r.seen[key] = &Finding{
			Rule: key.rule, Message: key.message, Fix: r.rule.fix,
			File: at.Filename, Line: at.Start.Line, Column: at.Start.Column, EndLine: at.End.Line,
		}
	}
	return r.seen[key]
}
