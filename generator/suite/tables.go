package suite

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Tables returns the content of a valid build's generated suite. Its size is linear in that of the policy.
func Tables(build *dsl.Build) cross.Tables {
	p := build.Policy
	tables := cross.Tables{
		Escapes:  slices.Clone(escapes),
		Writes:   slices.Clone(writes),
		Ordinary: slices.Clone(ordinary),
		Forms:    slices.Clone(forms),
		Starts:   starts(p),
		Callers:  callers(p),
		Offers:   offers(p),
		Deny:     patterns(p, func(root policy.Root) []string { return root.Deny }),
		Protect:  patterns(p, func(root policy.Root) []string { return root.Protect }),
	}
	for _, mode := range p.Modes {
		tables.Modes = append(tables.Modes, cross.Mode{Name: mode.Name, Default: mode.Name == p.DefaultMode, Writes: mode.Write})
	}
	for i := range p.Tools {
		tool := &p.Tools[i]
		tables.Calls = append(tables.Calls, calls(tool)...)
		tables.Targets = append(tables.Targets, targets(tool)...)
		tables.Arguments = append(tables.Arguments, arguments(tool)...)
	}
	for _, test := range build.Tests {
		if offer := p.OfferTool(test.Tool); offer != nil {
			tables.OfferTests = append(tables.OfferTests, offerTest(p, test, offer))
		} else if declared, ok := declaredTest(p, test); ok {
			tables.Tests = append(tables.Tests, declared)
		}
	}
	return tables
}

// patterns lists each pattern once, however many roots have it. They are sorted,
// so that patterns that two branches add are seldom on neighbouring lines.
func patterns(p *policy.Policy, list func(policy.Root) []string) []cross.Pattern {
	var found []cross.Pattern
	seen := map[string]bool{}
	for _, root := range p.Roots {
		for _, text := range list(root) {
			if seen[text] {
				continue
			}
			seen[text] = true
			parsed, _ := policy.ParsePattern(text) // the policy is valid
			example, _ := sample.Path(parsed)
			found = append(found, cross.Pattern{Text: text, Example: example})
		}
	}
	slices.SortFunc(found, func(a, b cross.Pattern) int { return strings.Compare(a.Text, b.Text) })
	return found
}

// plainTest returns a test block as it is written.
func plainTest(p *policy.Policy, test dsl.Test) cross.Test {
	declared := cross.Test{
		Name:      test.Name,
		Tool:      test.Tool,
		Mode:      test.Mode,
		AllowExec: test.AllowExec,
		Want:      cmp.Or(string(test.Reason), string(test.Expect)),
		Args:      string(test.Args),
	}
	if test.Caller != "" {
		var token policy.Token
		_ = json.Unmarshal([]byte(test.Caller), &token) // The caller of a valid test is an object.
		declared.Claims = string(test.Caller)
		// The roles only choose the files to set up. The test says what it expects.
		declared.Roles = p.RolesOf(token)
	}
	return declared
}

// declaredTest moves the host paths of a test block to where the suite has the roots. ok is
// false if a constraint would see the temporary folder's name, which may change the verdict.
func declaredTest(p *policy.Policy, test dsl.Test) (declared cross.Test, ok bool) {
	declared = plainTest(p, test)
	tool := p.Tool(test.Tool)
	parsed, refusal := tool.ParseArguments([]byte(test.Args))
	if refusal != nil {
		// The call is refused before any path is looked at.
		return declared, true
	}
	if len(tool.Actions()) > 0 {
		declared.Action = parsed.Fields[policy.ActionParam].Text
	}
	folder := parsed.Fields[folderParam(tool)]
	var gitFiles []*policy.Value
	if tool.Builtin == policy.GitAddBuiltin {
		gitFiles = parsed.Fields[policy.GitFilesParam].Items
	}
	for _, path := range slices.Concat(parsed.Paths, gitFiles) {
		sent := path.Text
		if isHostPath(p, sent) {
			if cross.IsConstrained(path.Param) || locksPathText(tool) || path.Defaulted {
				return cross.Test{}, false
			}
			sent = "<top>" + path.Text
			declared.Args = strings.ReplaceAll(declared.Args, string(sample.String(path.Text)), string(sample.String(sent)))
		}
		switch {
		case path == folder:
			declared.Folder = sent
		case slices.Contains(gitFiles, path) && !strings.HasPrefix(path.Text, "/"):
			declared.Paths = append(declared.Paths, policy.Join(declared.Folder, sent))
		default:
			declared.Paths = append(declared.Paths, sent)
		}
	}
	return declared, true
}

func isHostPath(p *policy.Policy, sent string) bool {
	isMountOf := func(root policy.Root) bool { return root.Mount != "" && strings.HasPrefix(sent+"/", root.Mount+"/") }
	return strings.HasPrefix(sent, "/") && !slices.ContainsFunc(p.Roots, isMountOf)
}
