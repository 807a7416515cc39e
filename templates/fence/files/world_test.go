package files

import (
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// disk maps paths to content. A path that ends in "/" is a folder, and content that starts with "->" a link.
type disk map[string]string

func (d disk) create(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, content := range d {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			must(t, os.Symlink(target, path))
		} else if strings.HasSuffix(name, "/") {
			must(t, os.MkdirAll(path, 0o755))
		} else {
			must(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return dir
}

// snapshot is the reverse of create. It names only the folders that are empty.
func snapshot(t testing.TB, dir string) disk {
	t.Helper()
	d := disk{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		must(t, err)
		path := filepath.Join(dir, name)
		if target, err := os.Readlink(path); err == nil {
			d[name] = "->" + filepath.ToSlash(target)
		} else if !entry.IsDir() {
			content, err := os.ReadFile(path)
			must(t, err)
			d[name] = string(content)
		} else if inside, _ := os.ReadDir(path); len(inside) == 0 && name != "." {
			d[name+"/"] = ""
		}
		return nil
	}))
	return d
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// server is every file tool behind a real guard.
type server struct {
	t      testing.TB
	tools  map[string]*guard.Tool
	caller guard.Caller
}

const roomy = 64 * policy.KiB

func serve(t testing.TB, dir string, maxResult policy.Size) server {
	t.Helper()
	return serveRoots(t, confine.Host{}, maxResult, guarded(dir))
}

func guarded(dir string) policy.Root {
	return policy.Root{Name: "work", Path: dir, Deny: []string{".env", "secret/"}, Protect: []string{"*.lock"}, Ignore: []string{"node_modules/"}}
}

// serveRoots lets the tools write the root named "work".
func serveRoots(t testing.TB, host confine.Host, maxResult policy.Size, roots ...policy.Root) server {
	t.Helper()
	return serveSecrets(t, host, maxResult, nil, roots...)
}

func serveSecrets(t testing.TB, host confine.Host, maxResult policy.Size, secrets *secret.Set, roots ...policy.Root) server {
	t.Helper()
	return serverOf(t, newGuard(t, host, maxResult, secrets, nil, roots), guard.Caller{})
}

// newGuard serves by role if there are roles.
func newGuard(t testing.TB, host confine.Host, maxResult policy.Size, secrets *secret.Set, roles []policy.Role, roots []policy.Root) *guard.Guard {
	t.Helper()
	handlers := map[string]guard.Handler{
		"ReadText": ReadText, "ReadMedia": ReadMedia, "ReadMultiple": ReadMultiple, "Write": Write, "Edit": Edit,
		"CreateDirectory": CreateDirectory, "List": List, "ListWithSizes": ListWithSizes, "Tree": Tree, "Move": Move,
		"SearchFiles": SearchFiles, "Info": Info, "ListAllowed": ListAllowed, "Inspect": Inspect, "Delete": Delete,
		"Copy": Copy, "Append": Append, "SearchText": SearchText,
	}
	p := &policy.Policy{Roots: roots, Roles: roles, Modes: []policy.Mode{{Name: "write", Write: []string{"work"}}}, Limits: policy.Limits{Concurrency: 8}}
	factories := map[string]guard.Factory{}
	for _, builtin := range policy.Builtins() {
		if name, ours := strings.CutPrefix(builtin.Handler, "files."); ours {
			tool := policy.Tool{Name: builtin.Name, Builtin: builtin.Name, Modes: []string{"write"}, Timeout: time.Minute, MaxResult: maxResult}
			for _, root := range roots {
				tool.Roots = append(tool.Roots, root.Name)
			}
			p.Tools = append(p.Tools, tool)
			factories[builtin.Name] = guard.Plain(handlers[name])
		}
	}
	host.Getenv = func(string) string { return "" }
	opened, err := confine.Open(p, host)
	must(t, err)
	t.Cleanup(func() { opened.Close() })
	g, err := guard.New(t.Context(), guard.Config{
		Policy: p, Grant: policy.Grant{Mode: &p.Modes[0]}, Roots: opened, Factories: factories,
		Getenv: host.Getenv, Log: slog.New(slog.DiscardHandler), Secrets: secrets, ByRole: len(roles) > 0,
	})
	must(t, err)
	return g
}

func serverOf(t testing.TB, g *guard.Guard, caller guard.Caller) server {
	t.Helper()
	listed, refusal := g.ToolsFor(caller)
	if refusal != nil {
		t.Fatal(refusal)
	}
	s := server{t: t, tools: map[string]*guard.Tool{}, caller: caller}
	for _, tool := range listed {
		s.tools[tool.Name] = tool
	}
	return s
}

// result makes a call that is written as the tool's name, a space and the members of its arguments.
func (s server) result(call string) guard.Result {
	name, members, _ := strings.Cut(call, " ")
	return s.tools[name].Call(s.t.Context(), guard.Request{Arguments: []byte("{" + members + "}"), Caller: s.caller})
}

func (s server) call(call string) string { return s.result(call).Text }

// like compares a reply with one in which "…" stands for any text.
func like(t testing.TB, got, want string) {
	t.Helper()
	parts := strings.Split(want, "…")
	rest, ok := strings.CutPrefix(got, parts[0])
	for _, part := range parts[1:] {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		ok = ok && found
	}
	if !ok || rest != "" && !strings.HasSuffix(want, "…") {
		t.Errorf("got:\n%.2000q\nwant:\n%q", got, want)
	}
}
