//go:build linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Each guard is broken in turn in a generated copy, and the row that stands for it must fail.
func TestTheGeneratedSuiteCanFail(t *testing.T) {
	dir := filepath.Join(scratch, "mutated")
	_, err := generate(example(t, "file-tools"), dir)
	must(t, err)
	run(t, dir, "go", "test", "./cmd/...")

	// One compilation serves all: the variable BREAK picks the guard that is off.
	mutations := []struct{ guard, file, old, broken, row string }{
		{"spelling", "policy/resolve.go", `misspelt(sent); problem != ""`, `misspelt(sent); problem != "" && !off`, "TestEscapes/"},
		{"containment", "policy/resolve.go", `if w.at.level > 1 {`, `if w.at.level > 1 && !off {`, "TestEscapes/"},
		{"links", "policy/resolve.go", `	if isRooted(target) {`, `	if off {
		return nil
	}
	if isRooted(target) {`, "TestEscapes/"},
		{"deny", "policy/spot.go", `s.denies(key),`, `unless(off, s.denies(key)),`, "TestPatterns/"},
		{"protect", "policy/spot.go", `s.protects(key),`, `unless(off, s.protects(key)),`, "TestPatterns/"},
		{"mode", "policy/grant.go", `{ return slices.Contains(g.Mode.Write, root) }`, `{ return slices.Contains(g.Mode.Write, root) || off }`, "TestModes/readonly/write_file"},
		{"exec flag", "policy/grant.go", `case !g.AllowExec && (`, `case !g.AllowExec && !off && (`, "TestModes/write/run_command"},
	}
	runtime := filepath.Join(dir, "internal/fence")
	plant(t, runtime, "policy/break.go", `package policy

import "os"

var broken = os.Getenv("BREAK")

func unless(off bool, b binding) binding {
	if off {
		return binding{}
	}
	return b
}
`)
	for _, m := range mutations {
		source := contentOf(t, runtime, m.file)
		if strings.Count(source, m.old) != 1 {
			t.Fatalf("%s: %s no longer holds %s once", m.guard, m.file, m.old)
		}
		plant(t, runtime, m.file, strings.Replace(source, m.old, strings.ReplaceAll(m.broken, "off", `(broken == "`+m.guard+`")`), 1))
	}
	suite := filepath.Join(dir, "suite")
	run(t, dir, "go", "test", "-c", "-o", suite, "./cmd/file-tools")
	run(t, dir, suite)
	for _, m := range mutations {
		command := exec.Command(suite)
		command.Env = append(command.Environ(), "BREAK="+m.guard)
		printed, err := command.CombinedOutput()
		if failed := strings.Count(string(printed), "--- FAIL: "+m.row); err == nil || failed == 0 {
			t.Errorf("with %s broken, no row of %s fails: %v\n%.2000s", m.guard, m.row, err, printed)
		} else {
			t.Logf("%s: %d rows fail", m.guard, failed)
		}
	}
}
