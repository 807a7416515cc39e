package dsl

import (
	"errors"
	"strings"
	"testing"
)

func TestACeilingInsideAPolicyIsToldWhereItBelongs(t *testing.T) {
	for _, block := range []string{"ceiling { hosts = [] }", `ceiling "acme" {}`} {
		_, err := Parse([]Source{{Name: "policy.hcl", Data: []byte("server \"s\" {}\n" + block)}})
		invalid, ok := errors.AsType[*Error](err)
		if !ok || len(invalid.Problems) != 1 {
			t.Errorf("%s: got %v", block, err)
			continue
		}
		problem := invalid.Problems[0]
		if problem.At.Start.Line != 2 || problem.Summary != "Ceiling inside a policy" || !strings.Contains(problem.Detail, "lint --ceiling") {
			t.Errorf("%s: got %v", block, err)
		}
	}
}
