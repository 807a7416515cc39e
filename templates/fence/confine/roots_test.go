//go:build unix

package confine

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestOpen(t *testing.T) {
	listed := policy.Root{Name: "work", Path: "~/real", Env: policy.RootsEnv}
	for name, tt := range map[string]struct {
		root      policy.Root
		env       string
		arguments []string
		want      string
	}{
		"home":            {root: listed, want: "serves real"},
		"list":            {root: listed, env: "real:my docs/Prüfung:x/~old:", want: "serves real,my docs/Prüfung,x/~old"},
		"arguments":       {root: listed, arguments: []string{"link"}, want: "serves real"},
		"one missing":     {root: listed, env: "gone:real", want: "gone does not exist serves real"},
		"one is a file":   {root: listed, env: "real/a:x", want: "real/a cannot be opened: not a directory serves x,"},
		"all missing":     {root: listed, env: "gone", want: "no root exists"},
		"same folder":     {root: listed, env: "real:link", want: "same folder"},
		"both sources":    {root: listed, env: "real", arguments: []string{"real"}, want: "one of the two"},
		"create":          {root: policy.Root{Path: "new/root", Create: true}, want: "serves new/root"},
		"list not taken":  {root: policy.Root{Path: "real"}, env: "real", want: "unset it"},
		"folder no taker": {root: policy.Root{Path: "real"}, arguments: []string{"real"}, want: "only if the policy"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, _, _ := RealPath(t.TempDir())
			w := &world{T: t, dir: dir}
			w.plant("real/a=", "link->real", "my docs/Prüfung/a=", "x/~old/a=")
			var got string
			roots, err := Open(&policy.Policy{Roots: []policy.Root{tt.root}}, Host{
				Site:    policy.Site{Home: dir, Dir: dir},
				Getenv:  func(name string) string { return map[string]string{policy.RootsEnv: tt.env}[name] },
				Folders: tt.arguments,
				Warn:    func(text string) { got += text + " " },
			})
			if err != nil {
				got += fmt.Sprint(err)
			} else {
				defer roots.Close()
				got += "serves "
				for _, place := range roots.Places() {
					got += strings.TrimPrefix(place.Dir, dir+"/") + ","
				}
			}
			if !strings.Contains(got, tt.want) {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestBothSpellingsOfALinkedRootWork(t *testing.T) {
	w := &world{T: t}
	w.dir, _, _ = RealPath(t.TempDir())
	w.plant("real/a=a", "work->real")
	w.reach = w.serve(true)
	for _, sent := range []string{"$/work/a", "$/real/a"} {
		if got, err := w.read(sent); got != "a" {
			t.Errorf("%s: %v", sent, err)
		}
	}
	w.refuses("remove the root's link", func() error { return w.remove("$/work") })
}

func TestAMissingRootNeedsNoOneToWarn(t *testing.T) {
	p := &policy.Policy{Roots: []policy.Root{{Name: "here", Path: "here", Create: true}, {Name: "gone", Path: "gone"}}}
	roots, err := Open(p, Host{Site: policy.Site{Dir: t.TempDir()}, Getenv: func(string) string { return "" }})
	if err != nil {
		t.Fatal(err)
	}
	defer roots.Close()
	if served := roots.Places(); len(served) != 1 {
		t.Errorf("serves %v", served)
	}
}

func TestARootInAStoreHasNoDisk(t *testing.T) {
	store := &policy.Store{Kind: policy.StorePostgres, PostgresDSNEnv: "DSN"}
	p := &policy.Policy{Roots: []policy.Root{{Name: "notes", Mount: "/memories", Store: store}}}
	roots, err := Open(p, Host{Getenv: func(string) string { return "" }})
	if err != nil {
		t.Fatal(err)
	}
	defer roots.Close()
	refusal := roots.currentDisk(&roots.Places()[0]).unavailable
	if refusal == nil || !strings.Contains(refusal.Cause, "in a database") {
		t.Errorf("got %v, want a refusal that names the database", refusal)
	}
}

func TestAStoreOfAnUnknownKindStopsTheStart(t *testing.T) {
	for name, store := range map[string]*policy.Store{
		"a new kind":                    {Kind: "bucket"},
		"a new kind with a SQLite path": {Kind: "bucket", SQLitePath: "memories.db"},
		"no kind and no settings":       {},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			p := &policy.Policy{Roots: []policy.Root{
				{Name: "work", Path: "work", Create: true},
				{Name: "notes", Mount: "/memories", Store: store},
			}}
			_, err := Open(p, Host{Site: policy.Site{Dir: dir}, Getenv: func(string) string { return "" }})
			const want = `root "notes" has a store of a kind that this server does not know`
			if err == nil || err.Error() != want {
				t.Errorf("got %v, want %s", err, want)
			}
			if made, _ := os.ReadDir(dir); len(made) > 0 {
				t.Errorf("the failed start made %v", made)
			}
		})
	}
}

// The resolver knows that "d" is a folder in one place. That says nothing about "d" in the other.
func TestALinkIntoAnotherPlaceIsResolvedThere(t *testing.T) {
	w := &world{T: t}
	w.dir, _, _ = RealPath(t.TempDir())
	w.plant("work/d/link->$/other/d/file", "other/d->real", "other/real/file=content")
	w.reach = w.serve(true, "other")
	if got, err := w.read("d/link"); got != "content" {
		t.Errorf("got %q, %v", got, err)
	}
}
