//go:build unix

package dsl

import (
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestWithToolchainsOnlyDirCanHoldARelativeProgram(t *testing.T) {
	p := &policy.Policy{Roots: []policy.Root{{Name: "start", Path: "/start"}, {Name: "work", Path: "/work"}}}
	for toolchains, want := range map[string]string{"": "start work", "node": "work"} {
		exec := &policy.Exec{Program: "./run", Dir: "work", Sandbox: &policy.Sandbox{Name: "dev"}, Toolchains: strings.Fields(toolchains)}
		tool := &policy.Tool{Name: "run", Exec: exec, Roots: []string{"start", "work"}}
		if got := strings.Join(ProgramRoots(p, tool, policy.Site{Dir: "/start"}), " "); got != want {
			t.Errorf("with the toolchains %q: got %q, want %q", toolchains, got, want)
		}
	}
}
