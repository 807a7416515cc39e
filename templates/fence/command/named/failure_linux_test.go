package named

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/command/namespace/inside"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// deepTree is a line that makes a path longer than Linux can name.
const deepTree = `perl -e 'for (1..30) { mkdir "d" x 200; chdir "d" x 200 }'`

// children returns the ids of the test's own child processes.
func children(t *testing.T) []int {
	t.Helper()
	lists, err := filepath.Glob("/proc/self/task/*/children")
	must(t, err)
	if len(lists) == 0 {
		unavailable(t, "this kernel does not list a process's children")
	}
	var found []int
	for _, list := range lists {
		text, _ := os.ReadFile(list) // a thread that has ended has no children
		for field := range strings.FieldsSeq(string(text)) {
			pid, err := strconv.Atoi(field)
			must(t, err)
			found = append(found, pid)
		}
	}
	return found
}

func TestASandboxThatDiesAppliesNothingAndKeepsTheOutput(t *testing.T) {
	w := newWorld(t)
	defer w.unchanged()()
	reply := w.newPause().call(t.Context(), "echo partial | tee notes.txt", func() {
		for _, pid := range children(t) {
			name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // an earlier one may be gone
			if string(name) == inside.Name+"\x00" {
				_ = unix.Kill(pid, unix.SIGKILL)
			}
		}
	})
	expect(t, reply, "Refused (exec): the command's sandbox failed", "nothing was applied", "\nstdout:\npartial\nChanged: nothing")
}

func TestAFailureOfTheServerEndsWithTheLastLineAndShowsNoHostPath(t *testing.T) {
	need(t, "perl")
	for name, tt := range map[string]struct{ broken, line, want string }{
		"no stash":     {broken: "stashes", want: "Error: the command could not start"},
		"no journal":   {broken: "journals", want: "Error: nothing was applied: the journal"},
		"long command": {line: strings.Repeat(" ", 200_000), want: "Error: the command is longer"},
		"long path":    {line: deepTree, want: "Error: nothing was applied: file name too long"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.policy.Roots[0].Mount = "/project"
			tool := w.tool()
			if tt.broken != "" {
				w.outside(w.stateFolder(), fmt.Sprintf("rm -r %[1]s; touch %[1]s", tt.broken))
			}
			defer w.unchanged()()
			reply := tool.Call(t.Context(), shellRequest("touch new; "+tt.line))
			expect(t, reply, tt.want)
			if lastLine(reply) != "Changed: nothing" || strings.Contains(reply.Text, w.top) {
				t.Errorf("got %q", reply.Text)
			}
		})
	}
}

func TestCallsLeaveNothingBehind(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots[0].History = nil
	w.exec.Hosts = []string{"listed.test"}
	tool := w.tool()
	tool.Call(t.Context(), shellRequest("touch new"))
	inUse := func() int {
		descriptors, err := os.ReadDir("/proc/self/fd")
		must(t, err)
		stashes, err := os.ReadDir(filepath.Join(w.stateFolder(), "stashes"))
		must(t, err)
		return len(descriptors) + len(stashes) + len(children(t)) + runtime.NumGoroutine()
	}
	// The collector would close a descriptor that was forgotten.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	before := inUse()
	const rounds = 10
	for i := range rounds {
		// These calls are stopped at different steps.
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(3*i)*time.Millisecond)
		tool.Call(ctx, shellRequest("echo x >>notes.txt"))
		cancel()
		tool.Call(t.Context(), shellRequest("touch a.key"))
		tool.Call(t.Context(), shellRequest("echo x >>new"))
	}
	for deadline := time.Now().Add(10 * time.Second); inUse() > before; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d descriptors, stashes, processes and goroutines are left", inUse()-before)
		}
	}
}

func TestAPathTooLongToNameIsHiddenAndStopsNoCommand(t *testing.T) {
	need(t, "perl")
	w := newWorld(t)
	w.outside(w.work, `perl -e 'for (1..30) { mkdir "d" x 200; chdir "d" x 200; open F, ">", "k" x 200 . ".key"; print F "secret" }'`)
	reply := w.shell(`find . -name '*.key' -execdir cat {} ';' 2>/dev/null; touch new`)
	expect(t, reply, "Exit status 0.\nChanged: 1 added")
}

func TestAPathOutsideIsNamedAlsoWithAListOfHosts(t *testing.T) {
	for count := range 4 {
		w := newWorld(t)
		w.exec.Hosts = []string{"listed.test"}
		for i := range count {
			w.exec.ReadPaths = append(w.exec.ReadPaths, w.write(fmt.Sprint("granted/", i), ""))
		}
		expect(t, w.shell("cat /var/lib/none"), "Error: exit status 1.", "\nSandbox: ", "outside them")
	}
}

func TestChangesThatNeedApprovalNeverFallBack(t *testing.T) {
	w := newWorld(t)
	w.tool()
	w.env[policy.StateEnv] = filepath.Join(w.work, "state")
	w.exec.Sandbox.Fallback = policy.FallbackBasic
	w.rules.ApprovesChanges = true
	defer w.unchanged()()
	expect(t, w.startAnyway().Call(t.Context(), shellRequest("touch new")), "Refused (exec): tool cannot run")
}
