//go:build unix

package policy

import (
	"strings"
	"testing"
)

func TestStateFolder(t *testing.T) {
	for _, c := range []struct{ home, variable, want string }{
		{home: "/home/ann", want: "/home/ann/.local/state/fencegen"},
		{home: "/home/ann", variable: "/var/state/", want: "/var/state/fencegen"},
		{home: "/home/ann", variable: "relative", want: "/home/ann/.local/state/fencegen"},
		{variable: "/var/state", want: "/var/state/fencegen"},
		{variable: "relative"},
		{},
	} {
		environment := map[string]string{StateEnv: c.variable, "LOCALAPPDATA": "/only/on/windows"}
		got := StateFolder(Site{Home: c.home, Dir: "/work"}, func(name string) string { return environment[name] })
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestOnlyHistoryAndNamedSandboxesUseState(t *testing.T) {
	for name, c := range map[string]struct {
		policy Policy
		want   bool
	}{
		"neither":       {policy: Policy{Roots: []Root{{}}, Tools: []Tool{{Builtin: ShellBuiltin}}}},
		"history":       {policy: Policy{Roots: []Root{{}, {History: &History{}}}}, want: true},
		"named sandbox": {policy: Policy{Tools: []Tool{stagedShell()}}, want: true},
	} {
		if got := c.policy.UsesState(); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestOnlyAnUndoNeedsAModeThatWrites(t *testing.T) {
	for builtin, isLive := range map[string]bool{ListChangesBuiltin: true, UndoChangeBuiltin: false} {
		tool := Tool{Builtin: builtin, Roots: []string{"work"}, Modes: []string{"m"}}
		if refusal := tool.Refused(grantToWrite()); (refusal == nil) != isLive {
			t.Errorf("%s, with no root to write: the refusal is %v", builtin, refusal)
		}
		if effects := tool.Effects(grantToWrite("work")); effects.ReadOnly != isLive {
			t.Errorf("%s, with a root to write: the effects are %+v", builtin, effects)
		}
	}
}

func TestADeleteIsCalledFinalUnlessEachWrittenRootHasHistory(t *testing.T) {
	p := &Policy{Roots: []Root{{Name: "kept", History: &History{}}, {Name: "plain"}}}
	tool := &Tool{Builtin: "delete_file", Roots: []string{"kept", "plain"}}
	for written, want := range map[string]string{"kept": "can be undone", "plain": "no way to undo", "kept plain": "no way to undo"} {
		if got := p.Summary(tool, Grant{Mode: &Mode{Write: strings.Fields(written)}}); !strings.Contains(got, want) {
			t.Errorf("writing %s: got %q, want %q", written, got, want)
		}
	}
}
