//go:build unix

package policy

import (
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
	"testing"
)

var stagedRoots = []string{"work", "vendor", "private", "docs"}

func stagedLayout(t *testing.T) *Layout {
	t.Helper()
	p := &Policy{Roots: []Root{
		{Name: "work", Path: "/work", Protect: []string{"vendor/", "Makefile", "*.d", "!*.d/"}, Deny: []string{"private", ".env"}},
		{Name: "vendor", Path: "/work/vendor"},
		{Name: "private", Path: "/work/private"},
		{Name: "docs", Path: "/work/docs"},
	}}
	layout, err := p.Layout(Nowhere)
	if err != nil {
		t.Fatal(err)
	}
	return layout
}

func grantToWrite(roots ...string) Grant {
	return Grant{Mode: &Mode{Name: "m", Write: roots, Exec: ExecOn}, AllowExec: true}
}

func stagedCommand(fallback Fallback, writes, scratch []string) Tool {
	exec := &Exec{Writes: writes, Scratch: scratch, Sandbox: &Sandbox{Fallback: fallback}}
	return Tool{Name: "t", Roots: stagedRoots, Modes: []string{"m"}, Exec: exec}
}

func stagedShell(scratch ...string) Tool {
	tool := stagedCommand(FallbackReadOnly, nil, scratch)
	tool.Builtin = ShellBuiltin
	tool.Exec.WritesGranted = true
	return tool
}

func TestWhatAStagedCommandChangesAndDiscards(t *testing.T) {
	layout := stagedLayout(t)
	work := []string{"work"}
	both := []string{"work", "docs"}
	unstaged := stagedCommand(FallbackRefuse, work, work)
	unstaged.Exec.Sandbox = nil
	startsInDenied := stagedCommand(FallbackRefuse, nil, work)
	startsInDenied.Exec.Dir = "private"
	for name, c := range map[string]struct {
		tool                     Tool
		write, changes, discards []string
		stub                     bool
	}{
		"scratch only":                  {tool: stagedCommand(FallbackRefuse, nil, work), write: work, discards: work},
		"scratch, written in this mode": {tool: stagedCommand(FallbackRefuse, work, work), write: work, changes: work},
		"scratch, not in this mode":     {tool: stagedCommand(FallbackRefuse, work, work), discards: work},
		"one of two is scratch":         {tool: stagedCommand(FallbackRefuse, both, work), write: []string{"docs"}, changes: []string{"docs"}, discards: work},
		"the other is not granted":      {tool: stagedCommand(FallbackRefuse, both, work), stub: true, discards: work},
		"scratch with no named sandbox": {tool: unstaged, stub: true},
		"outer patterns bind it":        {tool: stagedCommand(FallbackReadOnly, stagedRoots, nil), write: stagedRoots, changes: both},
		"but not after a fallback":      {tool: stagedCommand(FallbackBasic, stagedRoots, nil), write: stagedRoots, changes: stagedRoots},
		"shell":                         {tool: stagedShell(), write: work, changes: work},
		"shell with nothing to write":   {tool: stagedShell(), stub: true},
		"read-only shell":               {tool: stagedShell("work"), discards: work},
		"shell with denied scratch":     {tool: stagedShell("private"), stub: true, discards: []string{"private"}},
		"shell with protected scratch":  {tool: stagedShell("vendor"), discards: []string{"vendor"}},
		"scratch beside a denied dir":   {tool: startsInDenied, stub: true, discards: work},
	} {
		t.Run(name, func(t *testing.T) {
			grant := grantToWrite(c.write...)
			reach := layout.Reach(&c.tool, grant)
			for _, root := range stagedRoots {
				if got := reach.Changes(root); got != slices.Contains(c.changes, root) {
					t.Errorf("Changes(%s) is %t", root, got)
				}
				if got := c.tool.Discards(grant, root); got != slices.Contains(c.discards, root) {
					t.Errorf("Discards(%s) is %t", root, got)
				}
			}
			if got := reach.Refused(); (got != nil) != c.stub {
				t.Errorf("the refusal is %v", got)
			}
			for _, got := range []Annotations{reach.Effects(), c.tool.Effects(grant)} {
				if got.ReadOnly != (len(c.changes) == 0) || got.Destructive == got.ReadOnly || got.OpenWorld {
					t.Errorf("the effects are %+v", got)
				}
			}
		})
	}
}

func TestAShellWithHostsIsNotReadOnlyEvenInScratch(t *testing.T) {
	tool := stagedShell("work")
	tool.Exec.Hosts = []string{"example.com"}
	if got, want := tool.Effects(grantToWrite()), (Annotations{Destructive: true, OpenWorld: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAPathToWriteInScratchGetsTheSameVerdictAndNoRightToWrite(t *testing.T) {
	layout := stagedLayout(t)
	tool := stagedCommand(FallbackRefuse, []string{"work"}, []string{"work"})
	tool.Params = []Param{{Name: "path", Type: TypePath, Access: Write}}
	links := map[string]string{
		"/work/to-makefile":  "Makefile",
		"/work/sub/Makefile": "../a",
		"/work/docs/link":    "../a",
		"/work/link.d":       "sub",
	}
	disk := func(p Path) (Found, error) {
		if target, isLink := links[p.Absolute()]; isLink {
			return Found{Type: fs.ModeSymlink, Target: target}, nil
		}
		if strings.HasPrefix(p.Relative(), "new") {
			return Found{}, fs.ErrNotExist
		}
		return Found{Type: fs.ModeDir}, nil
	}
	admit := func(grant Grant, sent string) (*Call, *Refusal) {
		reach := layout.Reach(&tool, grant)
		args, _ := json.Marshal(map[string]string{"path": sent})
		return reach.Admit(args, func(sent string, access Access) (Path, *Refusal) { return reach.Resolve(sent, access, disk) })
	}
	for sent, want := range map[string]Reason{
		"a":            "",
		"sub/b":        "",
		"new":          "",
		"folder.d":     "",
		"new.d":        ReasonPath,
		"link.d":       ReasonPath,
		".env":         ReasonPath,
		"Makefile":     ReasonPath,
		"to-makefile":  ReasonPath,
		"sub/Makefile": ReasonPath,
		"../a":         ReasonPath,
		"docs/a":       ReasonMode,
		"docs/link":    ReasonMode,
	} {
		for _, grant := range []Grant{grantToWrite(), grantToWrite("work")} {
			call, refusal := admit(grant, sent)
			var got Reason
			if refusal != nil {
				got = refusal.Reason
			}
			if got != want {
				t.Errorf("%s, writing %q: got %v, want %q", sent, grant.Mode.Write, refusal, want)
			}
			if refusal != nil {
				continue
			}
			if writable := call.Resolved[call.Paths[0]].Check(Write) == nil; writable != grant.Writes("work") {
				t.Errorf("%s, writing %q: a handle's right to write is %t", sent, grant.Mode.Write, writable)
			}
		}
	}
}

func TestAShellsSummaryFollowsItsExecBlock(t *testing.T) {
	with := func(edit func(*Tool)) Tool {
		tool := stagedShell("work", "docs")
		edit(&tool)
		return tool
	}
	plain := FindBuiltin(ShellBuiltin).Description
	all := grantToWrite(stagedRoots...)
	for name, c := range map[string]struct {
		tool      Tool
		grant     Grant
		want, not string
	}{
		"no exec block": {tool: with(func(t *Tool) { t.Exec = nil }), grant: all, want: plain, not: "applied"},
		"basic sandbox": {tool: with(func(t *Tool) { t.Exec.Sandbox = nil }), grant: all, want: plain, not: "applied"},
		"own text":      {tool: with(func(t *Tool) { t.Description = "Mine." }), grant: all, want: "Mine.", not: "shell"},
		"network":       {tool: with(func(t *Tool) { t.Exec.Network = true }), grant: all, want: "the machine's network", not: "no network"},
		"hosts":         {tool: with(func(t *Tool) { t.Exec.Hosts = []string{"a.example"} }), grant: all, want: "only to a.example.", not: "no network"},
		"staged":        {tool: stagedShell("work"), grant: all, want: "applied when it exits", not: "thrown away"},
		"scratch":       {tool: stagedShell("work"), grant: grantToWrite(), want: "thrown away", not: "overwrite"},
		"some of each":  {tool: stagedShell("work"), grant: grantToWrite("docs"), want: "only reads are thrown away", not: "all its changes"},
	} {
		got := c.tool.SummaryUnder(c.grant)
		if !strings.Contains(got, c.want) || strings.Contains(got, c.not) {
			t.Errorf("%s: got %q", name, got)
		}
		if c.grant == all && c.tool.Summary() != got {
			t.Errorf("%s: the summary for any mode is %q", name, c.tool.Summary())
		}
	}
}
