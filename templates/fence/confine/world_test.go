//go:build unix

package confine

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const canary = "CANARY"

// world is a root, "work", beside a folder, "outside", that nothing may touch.
type world struct {
	*testing.T
	dir   string
	fast  bool
	reach *Reach
}

// bothPaths runs a test with the Linux fast path, and as on every other system.
func bothPaths(t *testing.T, test func(w *world)) {
	for name, fast := range map[string]bool{"fast": true, "portable": false} {
		t.Run(name, func(t *testing.T) {
			dir, err := filepath.EvalSymlinks(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			w := &world{T: t, dir: dir, fast: fast}
			w.plant("outside/secret="+canary, "work/.env="+canary, "work/private/secret="+canary, "work/config.yaml=old")
			w.reach = w.serve(fast)
			test(w)
		})
	}
}

// serve opens the root, and any more that are named by their paths.
func (w *world) serve(fast bool, more ...string) *Reach {
	p := &policy.Policy{Roots: []policy.Root{{
		Name: "work", Path: "work", MaxFileSize: policy.MiB,
		Deny:    []string{".env", "private/", "named/secret"},
		Protect: []string{"config.yaml", "conf/app.yaml"},
	}}}
	for _, path := range more {
		p.Roots = append(p.Roots, policy.Root{Name: path, Path: path})
	}
	roots, err := Open(p, Host{Site: policy.Site{Dir: w.dir}, Getenv: func(string) string { return "" }})
	w.must(err)
	w.Cleanup(func() { roots.Close() })
	for _, d := range roots.disks {
		if !fast && d.fast != nil {
			d.fast.close()
			d.fast = nil
		}
	}
	names := append([]string{"work"}, more...)
	return roots.Reach(&policy.Tool{Roots: names}, policy.Grant{Mode: &policy.Mode{Write: names}})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// plant makes files ("name=content") and links ("name->target", with $ for the world's folder).
func (w *world) plant(entries ...string) {
	w.Helper()
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, "->")
		name, content, _ := strings.Cut(name, "=")
		name = filepath.Join(w.dir, name)
		w.must(os.MkdirAll(filepath.Dir(name), 0o755))
		if isLink {
			w.must(os.Symlink(strings.ReplaceAll(target, "$", w.dir), name))
		} else {
			w.must(os.WriteFile(name, []byte(content), 0o644))
		}
	}
}

func (w *world) snapshot() map[string]string {
	state := map[string]string{}
	w.must(filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, err error) error {
		content, _ := os.Readlink(path)
		if entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		state[strings.TrimPrefix(path, w.dir+"/")] = content
		return err
	}))
	return state
}

// refuses requires that the operation is refused for its path, and changes nothing.
func (w *world) refuses(what string, operation func() error) {
	w.Helper()
	before := w.snapshot()
	if err := operation(); err == nil || !strings.HasPrefix(err.Error(), "Refused (path)") {
		w.Errorf("%s: got %v, want a refusal", what, err)
	}
	if !maps.Equal(before, w.snapshot()) {
		w.Errorf("%s changed files", what)
	}
}

func (w *world) with(sent string, access policy.Access, use func(Writable) error) error {
	p, refusal := w.reach.resolve(strings.ReplaceAll(sent, "$", w.dir), access)
	if refusal != nil {
		return refusal
	}
	return use(w.reach.Writable(p))
}

func (w *world) read(sent string) (text string, err error) {
	err = w.with(sent, policy.Read, func(f Writable) error {
		data, err := f.ReadAll()
		text = string(data)
		return err
	})
	return text, err
}

func (w *world) write(sent, text string) error {
	return w.with(sent, policy.Write, func(f Writable) error { return f.Write(w.Context(), []byte(text)) })
}

func (w *world) remove(sent string) error {
	return w.with(sent, policy.Relink, func(f Writable) error { return f.Remove(w.Context(), true) })
}

func (w *world) move(from, to string) error {
	return w.with(from, policy.Relink, func(f Writable) error {
		return w.with(to, policy.Relink, func(t Writable) error { return f.MoveTo(w.Context(), t) })
	})
}

func (w *world) copy(from, to string) error {
	return w.with(from, policy.Read, func(f Writable) error {
		return w.with(to, policy.Relink, func(t Writable) error { return f.CopyTo(w.Context(), t) })
	})
}
