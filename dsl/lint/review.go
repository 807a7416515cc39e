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

// review is one run of lint over a policy.
type review struct {
	config *dsl.Config
	site   policy.Site
	builds []*build
	allows *allowSet
	// covers reports whether one list of patterns is proved to match all that another does.
	covers func(list, other []string) bool
	// exceptionsChecked counts up to maxExceptionsChecked.
	exceptionsChecked int
	// ownTexts has the strings that the policy's own files write. It is nil until [review.isImported] needs it.
	ownTexts map[string]bool
	// rule is the one being checked.
	rule *rule
	// shares are those that the rule has found so far.
	shares []share
	// findings holds what the current list of rules has found so far.
	findings map[findingKey]*Finding
}

// findingKey is the same for a finding that several builds share.
type findingKey struct {
	rule, message string
	at            hcl.Range
}

func newReview(config *dsl.Config, site policy.Site) *review {
	r := &review{
		config: config,
		site:   site,
		allows: newAllowSet(config),
		covers: diff.PatternProver(),
	}
	for _, resolved := range config.Builds {
		r.builds = append(r.builds, newBuild(r, resolved))
	}
	return r
}

// apply returns what the rules find, sorted by position.
func (r *review) apply(rules []rule) []Finding {
	r.findings = map[findingKey]*Finding{}
	for i := range rules {
		r.rule = &rules[i]
		r.rule.check(r)
		r.reportGroups()
	}
	findings := make([]Finding, 0, len(r.findings))
	for _, finding := range r.findings {
		if len(finding.Environments) == len(r.builds) {
			finding.Environments = nil
		}
		findings = append(findings, *finding)
	}
	slices.SortFunc(findings, compareFindings)
	return findings
}

func compareFindings(a, b Finding) int {
	return cmp.Or(
		cmp.Compare(a.File, b.File),
		cmp.Compare(a.Line, b.Line),
		cmp.Compare(a.Column, b.Column),
		cmp.Compare(a.Rule, b.Rule),
		cmp.Compare(a.Message, b.Message),
	)
}

// report records a finding of the current rule that holds in every build, unless a comment accepts it.
func (r *review) report(at hcl.Range, format string, args ...any) {
	r.reportWorded(at, wording{message: fmt.Sprintf(format, args...)})
}

// reportWorded is [review.report] for a finding that may have a fix of its own.
func (r *review) reportWorded(at hcl.Range, text wording) {
	if !r.allows.accept(r.rule.id, at) {
		r.record(at, text)
	}
}

// record returns the finding of the current rule with this place and message, and adds it if it is new.
func (r *review) record(at hcl.Range, text wording) *Finding {
	key := findingKey{rule: r.rule.id, message: text.message, at: at}
	if r.findings[key] == nil {
		r.findings[key] = &Finding{
			Rule:    key.rule,
			File:    at.Filename,
			Line:    at.Start.Line,
			Column:  at.Start.Column,
			EndLine: at.End.Line,
			Range:   at,
			Message: key.message,
			Fix:     cmp.Or(text.fix, r.rule.fix),
		}
	}
	return r.findings[key]
}
