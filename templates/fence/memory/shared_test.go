package memory_test

import (
	"context"
	"log/slog"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/memory"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// sweepCounter counts the sweeps of a per_user root, each of which starts by asking for the users.
type sweepCounter struct {
	memory.Store
	sweeps *atomic.Int32
}

func (s sweepCounter) Users(ctx context.Context) ([]string, error) {
	s.sweeps.Add(1)
	return s.Store.Users(ctx)
}

// startByRole starts a server with two tools on the root, for readers, writers and admins. The readers' mode comes first.
func (w *world) startByRole(root policy.Root) (as func(group string, tool int) client) {
	p, open := w.policyOf(root)
	p.Modes = append(p.Modes, policy.Mode{Name: "admin", Write: []string{"memories"}})
	p.Tools[0].Modes = []string{"readonly", "write", "admin"}
	p.Tools = append(p.Tools, p.Tools[0])
	p.Tools[1].Name = "notes"
	for _, mode := range p.Modes {
		p.Roles = append(p.Roles, policy.Role{Name: mode.Name, Claim: "group", AnyOf: []string{mode.Name}, Mode: mode.Name})
	}
	site := policy.Site{Home: w.dir}
	roots, err := confine.Open(p, confine.Host{Site: site, Getenv: w.environment()})
	w.must(err)
	w.Cleanup(func() { roots.Close() })
	g, err := guard.New(w.Context(), guard.Config{
		Policy:    p,
		Grant:     policy.Grant{Mode: p.Mode("readonly")},
		ByRole:    true,
		Roots:     roots,
		Site:      site,
		Getenv:    w.environment(),
		Factories: map[string]guard.Factory{"memory": memory.New(w.watch(open)), "notes": memory.New(w.watch(open))},
		Log:       slog.New(slog.NewTextHandler(&w.log, nil)),
	})
	w.must(err)
	return func(group string, tool int) client {
		caller := guard.Caller{Remote: true, Issuer: testIssuer, Subject: "ann", Token: policy.Token{"group": []byte(strconv.Quote(group))}}
		tools, refusal := g.ToolsFor(caller)
		if refusal != nil {
			w.Fatal(refusal)
		}
		return client{world: w, guard: g, tool: tools[tool], caller: caller}
	}
}

func TestEachModeKeepsItsRightsOnASharedStore(t *testing.T) {
	onStores(t, func(w *world) {
		old := w.start("write", policy.Root{})
		old.do(create("/memories/expired", ""))
		w.age()
		as := w.startByRole(policy.Root{ExpireAfter: policy.Day})
		as("write", 0).do(create(note, "end"))
		as("admin", 1).do(insert(note, 0, "top"))
		as("readonly", 1).expect(remove(note), "Refused (mode)…")
		as("readonly", 0).expect(view(note), content+"\n     1\ttop\n     2\tend")
		old.expectNames("note.md")
	})
}

func TestARootHasOneStoreAndOneSweep(t *testing.T) {
	w := newWorld(t, "sqlite")
	var opened, sweeps atomic.Int32
	w.opened = func(store memory.Store, _ guard.Setup) memory.Store {
		opened.Add(1)
		return sweepCounter{Store: store, sweeps: &sweeps}
	}
	as := w.startByRole(policy.Root{PerUser: true, ExpireAfter: policy.Day})
	as("write", 0).do(create(note, ""))
	as("admin", 1).do(remove(note))
	if opened.Load() != 1 || sweeps.Load() != 1 {
		t.Errorf("%d stores were opened, and %d sweeps started", opened.Load(), sweeps.Load())
	}
}

func (c client) expectReady(want bool) {
	c.Helper()
	failures := c.guard.NotReady(c.Context())
	if want && len(failures) > 0 || !want && failures["memory"] == nil {
		c.Errorf("ready should be %t, and the failures are %v", want, failures)
	}
}

func TestReadinessFollowsTheStore(t *testing.T) {
	onStores(t, func(w *world) {
		if w.kind == "folder" && runtime.GOOS == "windows" {
			w.Skip("Windows does not let a folder be removed while it is served")
		}
		c := w.start("readonly", policy.Root{})
		c.expectReady(true)
		switch w.kind {
		case "folder":
			w.must(os.RemoveAll(w.dir))
		case "s3":
			w.s3.put("format", "plain text")
		default:
			w.exec(`DROP TABLE memory_schema`)
		}
		c.expectReady(false)
	})
}
