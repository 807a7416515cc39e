package dsl

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var testSchema = schema("tool args mode environment allow_exec expect reason", "")

// Verdict is what the guard makes of a call.
type Verdict string

// The verdicts that a test can expect.
const (
	Allowed Verdict = "allowed"
	Refused Verdict = "refused"
	Asks    Verdict = "asks"
)

// Test is a call, and the verdict that the policy's author expects.
type Test struct {
	Name, Tool, Mode string
	AllowExec        bool
	Args             policy.JSON
	Expect           Verdict
	// Reason, if set, must be that of the refusal.
	Reason policy.Reason
	At     hcl.Range
}

// testReasons leave out scope and approval, which depend on a caller that a test does not have.
var testReasons = []string{"mode", "exec", "limit", "argument", "path", "secret"}

// decodeTests keeps the tests whose environment, tool and mode this build has.
func (d *decoder) decodeTests() {
	toolsSound := !slices.ContainsFunc(d.declared, func(t declaredTool) bool { return !t.sound })
	for _, block := range d.blocks["test"] {
		b := d.open(block, "test."+block.Labels[0], testSchema)
		b.require("tool", "tool.read_file")
		b.require("expect", `"refused"`)
		test := Test{
			Name: b.label(), Tool: b.ref("tool", "tool"), Mode: cmp.Or(b.ref("mode", "mode"), d.policy.DefaultMode),
			AllowExec: b.flag("allow_exec", false), Args: cmp.Or(b.json("args"), "{}"), At: block.DefRange,
			Expect: []Verdict{Refused, Allowed, Asks}[b.choice("expect", string(Refused), string(Allowed), string(Asks))],
		}
		if test.Args[0] != '{' {
			b.invalid("args", `It must be an object, as in { path = "a.txt" }.`)
		}
		if test.Expect != Refused {
			b.forbid("Only a refusal has a reason.", "reason")
		} else if reason := policy.Reason(b.text("reason")); reason == policy.ReasonScope || reason == policy.ReasonApproval {
			b.invalid("reason", `A test has no token and no user to answer, so it is never refused for that. For approval, write expect = "asks".`)
		} else if b.has("reason") {
			test.Reason = policy.Reason(testReasons[b.choice("reason", testReasons...)])
		}
		if tool := d.policy.Tool(test.Tool); tool != nil && test.Reason != policy.ReasonArgument && b.sound() && toolsSound {
			b.checkArgumentNames(tool)
		}
		environment := cmp.Or(b.ref("environment", "environment"), d.build.Environment)
		if environment == d.build.Environment && d.policy.Tool(test.Tool) != nil && d.policy.Mode(test.Mode) != nil {
			d.build.Tests = append(d.build.Tests, test)
		}
	}
}

// checkArgumentNames finds a typo, for which any call is refused, and a test of something else would pass.
func (b *body) checkArgumentNames(tool *policy.Tool) {
	var names []string
	for _, param := range tool.Parameters() {
		names = append(names, param.Name)
	}
	if args := b.value("args"); !args.IsNull() {
		for name := range args.AsValueMap() {
			name = b.standIns.restore(name)
			if !slices.Contains(names, name) && !slices.Contains(tool.IgnoreArguments, name) {
				b.problems.add(b.at("args"), "Unknown parameter "+quoted(name), `%s To test that it is refused, add reason = "argument".`, Suggest(name, names))
			}
		}
	}
}

func (doc *document) checkTestsRun(builds []*Build) {
	runs := map[string]bool{}
	for _, build := range builds {
		for _, test := range build.Tests {
			runs[test.Name] = true
		}
	}
	for _, block := range slices.DeleteFunc(slices.Clone(doc.blocks["test"]), func(b *hcl.Block) bool { return runs[b.Labels[0]] }) {
		doc.problems.add(block.DefRange, "The test runs in no build", "No build has its environment, its tool and its mode together. Correct one of them.")
	}
}

// Run returns nil if a test of the build passes, and otherwise says what happened instead.
func (c *Config) Run(build *Build, test Test) error {
	got, err := c.Explain(build, policy.Nowhere, test)
	want := string(test.Expect)
	if test.Reason != "" {
		want += " (" + string(test.Reason) + ")"
	}
	switch {
	case err != nil:
		return err
	case got.Verdict == test.Expect && (test.Reason == "" || got.Refusal.Reason == test.Reason):
		return nil
	case got.Refusal != nil:
		return fmt.Errorf("expected %s, but got: %s", want, printable(got.Refusal.Error()))
	}
	return fmt.Errorf("expected %s, but got %s", want, got.Verdict)
}
