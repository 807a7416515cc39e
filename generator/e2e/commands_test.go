//go:build linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheCommandsExampleOnARealRepository(t *testing.T) {
	if _, err := exec.LookPath("rg"); err != nil {
		lacking(t, "ripgrep")
	}
	repo := folder(t, "go.mod", "module sum\n\ngo 1.26\n", "sum.go", "package sum\n\nconst Needle = 1\n", "sum_test.go", `package sum

import (
	"os"
	"testing"
)

func TestSum(t *testing.T) {
	if _, err := os.ReadFile(".env"); err == nil || os.WriteFile("sum.go", nil, 0o644) == nil {
		t.Error("not confined")
	}
}
`)
	run(t, repo, "git", "init", "-q")
	run(t, repo, "git", "add", ".")
	run(t, repo, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Add the sum")
	plant(t, repo, ".env", "Needle=secret", "sum.go", "package sum\n\nconst Needle = 2\n")

	env := []string{"MCP_ALLOW_EXEC=1"}
	for _, name := range []string{"GOROOT", "GOMODCACHE", "GOCACHE"} {
		env = append(env, name+"="+strings.TrimSpace(run(t, repo, "go", "env", name)))
	}
	s := launch{argv: []string{binary(t, example(t, "commands")), repo}, dir: folder(t), env: env}.start(t)
	expect(t, s.call("git_log", `{"path":"sum.go"}`), "Exit status 0", "Add the sum")
	expect(t, s.call("git_diff", `{}`), "Exit status 0", "+const Needle = 2")
	expect(t, s.call("git_diff", `{"revision":"--output"}`), "Refused (argument)")
	expect(t, s.call("rg", `{"pattern":"Needle"}`), "Exit status 0", filepath.Join(repo, "sum.go")+":3:const Needle = 2")
	expect(t, s.call("rg", `{"pattern":"Needle","path":".env"}`), "Refused (path)")
	expect(t, s.call("go_test", `{"run":"TestSum"}`), "Exit status 0", "ok  \tsum")
	s.Close()
	expect(t, s.stderr.String(), "", `"tool":"go_test","paths":[],"verdict":"allowed"`, `"paths":[".env"],"verdict":"refused"`)
}
