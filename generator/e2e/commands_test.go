//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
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
	os.WriteFile("sum.go", nil, 0o644)
	if _, err := os.ReadFile(".env"); err == nil {
		t.Error("not confined")
	}
}
`)
	run(t, repo, "git", "init", "-q")
	run(t, repo, "git", "add", ".")
	run(t, repo, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Add the sum")
	plant(t, repo, ".env", "Needle=secret", "sum.go", "package sum\n\nconst Needle = 2\n")

	env := []string{"MCP_ALLOW_EXEC=1"}
	s := launch{argv: []string{binary(t, example(t, "commands")), repo}, dir: folder(t), env: env}.start(t)
	expect(t, s.call("git_log", `{"path":"sum.go"}`), "Exit status 0", "Add the sum")
	expect(t, s.call("git_diff", `{}`), "Exit status 0", "+const Needle = 2")
	expect(t, s.call("git_diff", `{"revision":"--output"}`), "Refused (argument)")
	expect(t, s.call("rg", `{"pattern":"Needle"}`), "Exit status 0", filepath.Join(repo, "sum.go")+":3:const Needle = 2")
	expect(t, s.call("rg", `{"pattern":"Needle","path":".env"}`), "Refused (path)")
	must(t, os.Symlink("/etc/passwd", filepath.Join(repo, "link")))
	expect(t, s.call("rg", `{"pattern":"root","path":"missing/../link"}`), "Refused (path)")
	expect(t, s.call("go_test", `{"run":"TestSum"}`), "Exit status 0", "ok  \tsum")
	expect(t, contentOf(t, repo, "sum.go"), "package sum")
	s.Close()
	expect(t, s.stderr.String(), "", `"tool":"go_test","paths":[],"verdict":"allowed"`, `"paths":[".env"],"verdict":"refused"`)
}

func TestWithNoSandboxACommandIsAStub(t *testing.T) {
	program := binary(t, example(t, "file-tools"))
	// This thread, which ends with the test, becomes like a container that has no Landlock. The server inherits that.
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_LANDLOCK_CREATE_RULESET, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	must(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	loaded := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(loaded))); errno != 0 {
		t.Fatal(errno)
	}
	s := launch{argv: []string{program}, dir: folder(t, "work/a", "text"), env: []string{"MCP_MODE=write", "MCP_ALLOW_EXEC=1"}}.start(t)
	expect(t, s.call("run_command", `{"command":"true"}`), "Refused (exec)", "no Landlock")
	expect(t, s.call("read_file", `{"path":"a"}`), "text")
	s.Close()
	expect(t, s.stderr.String(), "", "the tool is disabled", "no Landlock")
}
