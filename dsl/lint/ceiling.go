package lint

// This file holds a policy to its ceilings. The other files named ceiling_*.go have one attribute each, or what those share.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/diff"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// ValidateCeiling returns a [*dsl.Error] if the ceiling enforces a rule that does not exist.
func ValidateCeiling(ceiling *dsl.Ceiling) error { return ceiling.CheckEnforce(ruleIDs()) }

// CheckUnder is [Check], and also holds every build to each of the ceilings. What is over one is a finding
// whose rule starts with "ceiling-", and no comment accepts it. The error is that of [ValidateCeiling].
func CheckUnder(config *dsl.Config, site policy.Site, ceilings ...*dsl.Ceiling) (Report, error) {
	for _, ceiling := range ceilings {
		if err := ValidateCeiling(ceiling); err != nil {
			return Report{}, err
		}
	}
	report := Check(config, site)
	if len(ceilings) == 0 {
		return report, nil
	}
	strict := newReview(config, site)
	strict.allows = &allowSet{}
	report = enforce(report, strict, ceilings)

	prover := diff.NewCeilingProver()
	for _, ceiling := range ceilings {
		c := &ceilingReview{Ceiling: ceiling, prover: prover, worded: map[string]wording{}, entryProblems: map[entryKey]string{}}
		report.Findings = append(report.Findings, strict.apply(c.rules())...)
	}
	slices.SortFunc(report.Findings, compareFindings)
	// A ceiling that is given twice has each finding twice.
	report.Findings = slices.CompactFunc(report.Findings, func(a, b Finding) bool { return compareFindings(a, b) == 0 })
	return report, nil
}

// The rules under which what is over a ceiling is reported. No comment can name them.
var (
	ceilingDeny = rule{
		id:      "ceiling-deny",
		purpose: "A policy leaves open what its ceiling denies.",
		reason:  "No tool may read, write or list what the ceiling's deny matches.",
		fix:     "Add the ceiling's patterns to the end of the root's deny.",
	}
	ceilingProtect = rule{
		id:      "ceiling-protect",
		purpose: "A policy lets tools change what its ceiling protects.",
		reason:  "No tool may create, change, move or delete what the ceiling's protect matches.",
		fix:     "Add the ceiling's patterns to the end of the root's protect.",
	}
	ceilingSandbox = rule{
		id:      "ceiling-sandbox",
		purpose: "A command runs where its ceiling cannot bind it.",
		reason:  "Nothing binds a command with no sandbox, and no pattern binds one in a root that it writes in the basic sandbox.",
		fix:     "Remove sandbox = false, and run a command that writes in a named sandbox.",
	}
	ceilingRootsUnder = rule{
		id:      "ceiling-roots-under",
		purpose: "A policy grants a folder outside those of its ceiling.",
		reason:  "Each root, and each entry of read_paths and write_paths, must be in the ceiling's roots_under wherever the server starts.",
		fix:     `Name a path in one of the ceiling's folders, starting as that does with "/" or "~/".`,
	}
	ceilingHosts = rule{
		id:      "ceiling-hosts",
		purpose: "A command or an upstream can reach a host that its ceiling does not list.",
		reason:  "A host can be sent all that a command reads, and all that a call gives to an upstream.",
		fix:     "Use only the ceiling's hosts and ports, or ask its owner to add this one.",
	}
	ceilingEnforce = rule{
		id:      "ceiling-enforce",
		purpose: "A rule that the ceiling enforces has a finding or a warning.",
		reason:  "Only the ceiling's owner can make an exception to such a rule, so a lint:allow comment does not count.",
		fix:     "Mend the finding of the rule that the message names.",
	}

	ceilingRules = []rule{ceilingDeny, ceilingProtect, ceilingSandbox, ceilingRootsUnder, ceilingHosts, ceilingEnforce}
)

func isCeilingRule(id string) bool {
	return slices.ContainsFunc(ceilingRules, func(r rule) bool { return r.id == id })
}

// ceilingReview is one ceiling while a policy is held to it.
type ceilingReview struct {
	*dsl.Ceiling
	prover *diff.CeilingProver
	// worded has the first wording of each cause. Other builds repeat it, although their own example might differ.
	worded map[string]wording
	// entryProblems has the answers of describeEntry, since the commands of a sandbox share its paths.
	entryProblems map[entryKey]string
}

func (c *ceilingReview) rules() []rule {
	return []rule{
		ceilingDeny.checkedBy(eachRoot(c.checkDeny)),
		ceilingDeny.checkedBy(eachCommand(c.checkDeniedPaths)),
		ceilingProtect.checkedBy(eachRoot(c.checkProtect)),
		ceilingProtect.checkedBy(eachCommand(c.checkProtectedPaths)),
		ceilingSandbox.checkedBy(eachCommand(c.checkNoSandbox)),
		ceilingSandbox.checkedBy(eachBasicCommand(c.checkUnstaged)),
		ceilingRootsUnder.checkedBy(eachRoot(c.checkRootFolder)),
		ceilingRootsUnder.checkedBy(eachCommand(c.checkGrantedFolders)),
		ceilingRootsUnder.checkedBy(eachBuild(c.checkReplaceableFolders)),
		ceilingHosts.checkedBy(eachCommand(c.checkNetwork)),
		ceilingHosts.checkedBy(eachToolIf((*liveTool).isRemote, c.checkEndpoint)),
	}
}

func (r rule) checkedBy(check func(*review)) rule {
	r.check = check
	return r
}

// cite names attributes of a ceiling and where they are written, as in: the ceiling's deny (ceiling.hcl:2).
func cite(ceiling *dsl.Ceiling, attributes ...string) string {
	var cited []string
	for _, attribute := range attributes {
		at := ceiling.Range(attribute)
		cited = append(cited, fmt.Sprintf("%s (%s:%d)", attribute, at.Filename, at.Start.Line))
	}
	return "the ceiling's " + strings.Join(cited, ", ")
}

// enforce replaces what the report has of each enforced rule with all that the rule finds in a review with no comments.
func enforce(report Report, strict *review, ceilings []*dsl.Ceiling) Report {
	enforcedBy := map[string]*dsl.Ceiling{}
	for _, ceiling := range slices.Backward(ceilings) {
		for _, id := range ceiling.Enforce {
			enforcedBy[id] = ceiling
		}
	}
	enforced := slices.DeleteFunc(slices.Concat(rules, warningRules), func(r rule) bool { return enforcedBy[r.id] == nil })
	for i, r := range enforced {
		if r.checkEnforced != nil {
			enforced[i].check = r.checkEnforced
		}
	}
	found := strict.apply(enforced)
	for _, finding := range report.Findings {
		// The review with no comments cannot see what is wrong with a comment.
		isAboutComment := finding.Rule == invalidAllow || finding.Rule == unusedAllow
		if isAboutComment && enforcedBy[finding.Rule] != nil {
			found = append(found, finding)
		}
	}

	isEnforced := func(finding Finding) bool { return enforcedBy[finding.Rule] != nil }
	report.Findings = slices.DeleteFunc(report.Findings, isEnforced)
	report.Warnings = slices.DeleteFunc(report.Warnings, isEnforced)
	for _, finding := range found {
		finding.Message = fmt.Sprintf("%s Rule %s is in %s, so no comment accepts this.", finding.Message, finding.Rule, cite(enforcedBy[finding.Rule], "enforce"))
		finding.Rule = ceilingEnforce.id
		report.Findings = append(report.Findings, finding)
	}
	return report
}
