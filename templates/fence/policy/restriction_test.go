package policy

import (
	"slices"
	"testing"
)

func TestAnOuterPatternRestrictsANestedRoot(t *testing.T) {
	all := []string{"work", "vendor", "private", "out"}
	p := &Policy{Roots: []Root{
		{Name: "work", Path: "/work", Protect: []string{"third_party/"}, Deny: []string{"private"}},
		{Name: "vendor", Path: "/work/third_party/vendor"},
		{Name: "private", Path: "/work/private"},
		{Name: "out", Path: "/work/out"},
	}}
	layout, err := p.Layout(Nowhere)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := layout.Restriction("vendor", "").String(), `root "work" protects it with "third_party/"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := layout.Restriction("private", "").String(), `root "work" denies it with "private"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for name, c := range map[string]struct {
		tool           Tool
		write, changes []string
		stub           bool
	}{
		"file tool":                  {tool: Tool{Builtin: "write_file"}, write: all, changes: []string{"work", "out"}},
		"file tool, restricted only": {tool: Tool{Builtin: "write_file"}, write: []string{"vendor", "private"}},
		"command":                    {tool: Tool{Exec: &Exec{Dir: "vendor", Writes: []string{"vendor"}}}, write: all},
		"command, free root":         {tool: Tool{Exec: &Exec{Writes: []string{"out"}}}, write: all, changes: []string{"out"}},
		"command, outer root too":    {tool: Tool{Exec: &Exec{Writes: all}}, write: all, changes: all},
		"command, no sandbox":        {tool: Tool{Exec: &Exec{Writes: []string{"vendor"}, Unsandboxed: true}}, write: all, changes: []string{"vendor"}},
		"command, denied start":      {tool: Tool{Exec: &Exec{Dir: "private"}}, stub: true},
		"shell":                      {tool: Tool{Builtin: "run_command"}, write: []string{"vendor", "out"}, changes: []string{"out"}},
		"shell, restricted only":     {tool: Tool{Builtin: "run_command"}, write: []string{"vendor"}, stub: true},
	} {
		t.Run(name, func(t *testing.T) {
			c.tool.Roots = all
			c.tool.Modes = []string{"write"}
			reach := layout.Reach(&c.tool, Grant{Mode: &Mode{Name: "write", Write: c.write, Exec: ExecOn}, AllowExec: true})
			for _, root := range all {
				if got := reach.Changes(root); got != slices.Contains(c.changes, root) {
					t.Errorf("Changes(%s) is %v", root, got)
				}
			}
			if got := reach.Annotations(); got.ReadOnly != (len(c.changes) == 0) || got.Destructive == got.ReadOnly {
				t.Errorf("the annotations are %+v", got)
			}
			if got := reach.Refused(); (got != nil) != c.stub {
				t.Errorf("the refusal is %v", got)
			}
		})
	}
}
