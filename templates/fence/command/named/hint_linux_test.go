package named

import (
	"context"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// addTool adds a built-in that is never called. Unless it is live, its factory makes it a stub.
func (w *world) addTool(name, builtin string, live bool) *policy.Tool {
	tool := *w.rules
	tool.Name = name
	tool.Builtin = builtin
	tool.Exec = nil
	w.policy.Tools = append(w.policy.Tools, tool)
	w.rules = &w.policy.Tools[0]
	if w.others == nil {
		w.others = map[string]guard.Factory{}
	}
	w.others[name] = func(context.Context, guard.Setup) (guard.Handler, error) {
		if !live {
			return nil, &policy.Refusal{Reason: policy.ReasonExec, Cause: "it is off"}
		}
		return nil, nil
	}
	return &w.policy.Tools[len(w.policy.Tools)-1]
}

func TestGitIsPointedToTheLiveGitTools(t *testing.T) {
	need(t, "git")
	w := newWorld(t)
	w.policy.Roots[0].Protect = []string{".git/"}
	w.outside(w.work, "git init -q")
	w.addTool("unstage", "git_reset", false)
	w.addTool("status", "git_status", true)
	expect(t, w.shell("git add notes.txt"), "Error: ", "Leave that to the user.")

	w.addTool("stage", "git_add", true)
	w.addTool("commit", "git_commit", true)
	expect(t, w.shell("git add notes.txt"), "Error: ", "To change it, use stage or commit.")

	w.policy.Roots[0].Deny = []string{".git/"}
	expect(t, w.shell("git status"), "Error: ", "hides .git from the command. Use status, stage or commit.")
}

func TestAnOfflineShellIsPointedToAnOnlineOne(t *testing.T) {
	const (
		install = "echo npm error code EAI_AGAIN >&2; exit 1"
		advice  = "list the hosts that it needs"
	)
	w := newWorld(t)
	expect(t, w.shell(install), "Error: ", "a loopback of its own.\n")
	if !strings.Contains(w.log.String(), advice) {
		t.Errorf("with one shell, the log has no advice: %s", &w.log)
	}

	w.log.Reset()
	online := *w.exec
	online.Hosts = []string{"packages.example.com"}
	w.addTool("off", policy.ShellBuiltin, false).Exec = &online
	expect(t, w.shell(install), "Error: ", "a loopback of its own.\n")
	w.addTool("fetch", policy.ShellBuiltin, true).Exec = &online
	expect(t, w.shell(install), "Error: ", "needs the network, use fetch.")
	if strings.Contains(w.log.String(), advice) {
		t.Errorf("the log advises a network for the offline shell: %s", &w.log)
	}
}

func TestTheBasicSandboxNamesTheLiveToolsToo(t *testing.T) {
	need(t, "git")
	w := newEmptyWorld(t)
	w.outside(w.work, "git init -q && touch a")
	online := *w.exec
	online.Hosts = []string{"packages.example.com"}
	w.addTool("fetch", policy.ShellBuiltin, true).Exec = &online
	w.addTool("stage", "git_add", true)
	w.others["tool"] = command.New
	w.exec.Sandbox = nil
	w.makeReadOnly()
	expect(t, w.shell("git add a"), "Error: ", "To change it, use stage.")
	expect(t, w.shell("echo npm error code EAI_AGAIN >&2; exit 1"), "Error: ", "needs the network, use fetch.")
}
