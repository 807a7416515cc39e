package dsl

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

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
	Name string
	// Tool may also name one of [policy.Policy.OfferTools], as "resource.runbooks" or "prompt.triage" does.
	Tool string
	// Mode is the one in which the server is started. With a Caller and roles it is the one that the roles choose, or "" if they choose none.
	Mode string
	// Caller is an object with the claims of a remote caller's token. It is empty for a call on stdio.
	Caller    policy.JSON
	AllowExec bool
	Args      policy.JSON
	Expect    Verdict
	// Reason, if set, must be that of the refusal.
	Reason policy.Reason
	At     hcl.Range
}

// Run returns nil if a test of the build passes, and otherwise says what happened instead.
func (c *Config) Run(build *Build, test Test) error {
	got, err := c.Explain(build, policy.Nowhere, test)
	if err != nil {
		return err
	}
	reasonMatches := test.Reason == "" || got.Refusal != nil && got.Refusal.Reason == test.Reason
	if got.Verdict == test.Expect && reasonMatches {
		return nil
	}
	want := string(test.Expect)
	if test.Reason != "" {
		want += " (" + string(test.Reason) + ")"
	}
	if got.Refusal != nil {
		return fmt.Errorf("expected %s, but got: %s", want, printable(got.Refusal.Error()))
	}
	return fmt.Errorf("expected %s, but got %s", want, got.Verdict)
}
