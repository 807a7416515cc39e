package generator

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// literalPrinter has a verb for the runtime's import path, and one for a list of policies.
const literalPrinter = `package main

import (
	"encoding/json"
	"os"
	"time"

	"%s/policy"
)

func main() {
	if err := json.NewEncoder(os.Stdout).Encode([]policy.Policy{%s}); err != nil {
		panic(err)
	}
}
`

// awkwardOffers has text that could end a Go string or a comment.
const awkwardOffers = `server "s" {}
variable "texts" { default = ["a\"b", "` + "`" + `\r\n\u202e */"] }
prompt "p" {
  description = "time.Hour"
  text        = "` + "`" + `\r\n//go:build ignore\n\ufeff${param.x}$${y}"
  param "x" { type = string }
}` + clockHandler

func TestACompiledLiteralIsThePolicyThatItWasWrittenFrom(t *testing.T) {
	t.Parallel()
	var want []policy.Policy
	var literals strings.Builder
	for _, source := range []string{offersPolicy, awkwardOffers, companyPolicy} {
		config := parsePolicy(t, source)
		want = append(want, *config.Builds[0].Policy)
		literals.WriteString(literalOf(config) + ",\n")
	}
	program := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(program, fmt.Appendf(nil, literalPrinter, runtimeHome, &literals), 0o600); err != nil {
		t.Fatal(err)
	}
	var problems strings.Builder
	run := exec.CommandContext(t.Context(), "go", "run", program)
	run.Stderr = &problems
	printed, err := run.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &problems)
	}
	var got []policy.Policy
	if err := json.Unmarshal(printed, &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// literalOf returns an expression whose value is the policy of the first build.
func literalOf(config *dsl.Config) string {
	return "func() policy.Policy {\n" + policyStatements(config.Builds[0].Policy, toolListsOf(config)) + "\n}()"
}
