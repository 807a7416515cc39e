package diff

import (
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// expectation is a test block without its name, so that a renamed test is the same test.
type expectation struct {
	tool, mode string
	caller     policy.JSON
	args       policy.JSON
	allowExec  bool
	verdict    dsl.Verdict
}

// expectationsOf returns a test under the name of its mode. A test in the default mode may have named
// no mode, and would then follow the default when that changes, so it is also returned with no mode.
func (s side) expectationsOf(test dsl.Test) []expectation {
	named := expectation{
		tool:      test.Tool,
		mode:      strings.ToLower(test.Mode),
		args:      test.Args,
		allowExec: test.AllowExec,
		verdict:   test.Expect,
	}
	if test.Caller != "" {
		// The mode follows from the caller, so it is no part of the test.
		named.mode = ""
		named.caller = canonicalJSON(test.Caller)
		return []expectation{named}
	}
	if test.Mode != s.DefaultMode {
		return []expectation{named}
	}
	unnamed := named
	unnamed.mode = ""
	return []expectation{named, unnamed}
}

// compareTests reports each call that a test expected to be refused, or to ask, where no test does now.
func (c *comparison) compareTests() {
	expectedNow := map[expectation]bool{}
	for _, test := range c.now.build.Tests {
		for _, e := range c.now.expectationsOf(test) {
			expectedNow[e] = true
			// To expect a refusal is stricter than to expect a question, so it replaces such a test.
			if e.verdict == dsl.Refused {
				e.verdict = dsl.Asks
				expectedNow[e] = true
			}
		}
	}
	isKept := func(test dsl.Test) bool {
		for _, e := range c.old.expectationsOf(test) {
			if expectedNow[e] {
				return true
			}
		}
		return false
	}
	for _, test := range c.old.build.Tests {
		if test.Expect == dsl.Allowed || isKept(test) {
			continue
		}
		tool := c.now.tools[test.Tool]
		mode := c.now.Mode(test.Mode)
		canBeCalled := mode != nil
		if test.Caller != "" {
			canBeCalled = c.now.HTTP != nil || c.old.HTTP == nil
		}
		if tool == nil || !canBeCalled {
			continue
		}
		called := test.Tool
		if tool.Resource != nil || tool.Prompt != nil {
			called = subjectOf(tool)
		}
		c.wider("test."+test.Name, "test %q no longer expects %q of its call to %s", test.Name, test.Expect, called).
			withExample(hint{tool: tool, mode: mode, token: test.Caller, args: test.Args})
	}
}
