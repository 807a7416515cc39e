package diff

import (
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// kindsPolicy has a tool of each kind, and a store. Its tools and roots are found by name.
const kindsPolicy = `server "s" {}
root "work" { path = "/work" }
root "docs" { path = "/docs" }
root "notes" { mount = "/memories"; store "sqlite" { path = "/n.db" } }
mode "readonly" {}
mode "write" { write = [root.work, root.docs, root.notes]; exec = "on" }
tool "read_file" { roots = [root.work] }
tool "memory" { roots = [root.notes] }
tool "list" { description = "d"; roots = [root.work]; exec { argv = ["ls"] } }
tool "mail" { description = "d"; roots = [root.work]; handler {}; annotations { read_only = true } }
`

const futureKind = "future"

// An edit changes the model in a way that the language has no words for.
type edit func(*policy.Policy)

func unchanged(*policy.Policy) {}

func addUnknownTool(p *policy.Policy) {
	p.Tools = append(p.Tools, policy.Tool{Name: "new", Kind: futureKind, Roots: []string{"work"}, Modes: []string{"readonly"}})
}

func makeToolUnknown(name string) edit {
	return func(p *policy.Policy) { p.Tool(name).Kind = futureKind }
}

func makeStoreUnknown(p *policy.Policy) { p.Root("notes").Store.Kind = futureKind }

// modelFixtures are the fixtures that cannot be written as a policy. Each applies one edit to both sides, and another to the new one.
func modelFixtures(t *testing.T) []fixture {
	cases := []struct {
		name, forwards, backwards string
		both, after               edit
	}{
		{name: "a tool of an unknown kind is added", forwards: "wider", backwards: "narrower", both: unchanged, after: addUnknownTool},
		// The guard refuses a tool of an unknown kind, so only the way back has an example.
		{name: "a file tool becomes unknown", forwards: "wider", backwards: "wider+", both: unchanged, after: makeToolUnknown("read_file")},
		{name: "the memory tool becomes unknown", forwards: "wider", backwards: "wider+", both: unchanged, after: makeToolUnknown("memory")},
		{name: "a command becomes unknown", forwards: "wider", backwards: "wider+", both: unchanged, after: makeToolUnknown("list")},
		{name: "a handler becomes unknown", forwards: "wider", backwards: "wider+", both: unchanged, after: makeToolUnknown("mail")},
		{name: "a store becomes unknown", forwards: "wider", backwards: "wider", both: unchanged, after: makeStoreUnknown},
		{
			name: "one unknown kind of tool becomes another", forwards: "wider", backwards: "wider",
			both:  addUnknownTool,
			after: func(p *policy.Policy) { p.Tool("new").Kind = "other" },
		},
		{
			name: "an unknown tool gets a setting that narrows a known one", forwards: "wider", backwards: "wider",
			both:  addUnknownTool,
			after: func(p *policy.Policy) { p.Tool("new").Approval = true },
		},
		{
			name: "the root of an unknown tool swaps names with another", forwards: "wider", backwards: "wider",
			both: func(p *policy.Policy) {
				p.Tools = nil
				addUnknownTool(p)
			},
			after: func(p *policy.Policy) {
				p.Root("work").Path = "/docs"
				p.Root("docs").Path = "/work"
			},
		},
		{
			name: "the mode of an unknown tool becomes the default", forwards: "wider", backwards: "narrower",
			both: func(p *policy.Policy) {
				p.Modes = []policy.Mode{{Name: "readonly"}, {Name: "other"}}
				p.Tools = []policy.Tool{{Name: "new", Kind: futureKind, Modes: []string{"other"}}}
			},
			after: func(p *policy.Policy) { p.DefaultMode = "other" },
		},
		{
			name: "one unknown kind of store becomes another", forwards: "wider", backwards: "wider",
			both:  makeStoreUnknown,
			after: func(p *policy.Policy) { p.Root("notes").Store.Kind = "other" },
		},
		{
			name: "an unknown store gets a setting that narrows a known one", forwards: "wider", backwards: "wider",
			both:  makeStoreUnknown,
			after: func(p *policy.Policy) { p.Root("notes").PerUser = true },
		},
		{
			name: "a command writes what the mode grants", forwards: "wider", backwards: "wider",
			both:  func(p *policy.Policy) { p.Tool("list").Exec.Writes = []string{"work"} },
			after: func(p *policy.Policy) { p.Tool("list").Exec.WritesGranted = true },
		},
	}
	var all []fixture
	for _, c := range cases {
		before, after := versions(t, kindsPolicy)
		c.both(before.Builds[0].Policy)
		c.both(after.Builds[0].Policy)
		c.after(after.Builds[0].Policy)
		all = append(all, fixture{name: c.name, forwards: c.forwards, backwards: c.backwards, before: before, after: after})
	}
	return all
}

func TestAnUnknownKindIsNamedAsSuch(t *testing.T) {
	for want, change := range map[string]edit{
		"tool new is new: a tool of an unknown kind":                                         addUnknownTool,
		"tool read_file was a built-in that only reads; it is now a tool of an unknown kind": makeToolUnknown("read_file"),
		`root notes moves from SQLite at "/n.db" to a store of an unknown kind`:              makeStoreUnknown,
	} {
		before, after := versions(t, kindsPolicy)
		change(after.Builds[0].Policy)
		if got := render(t, Compare(before, after), "text"); !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}
