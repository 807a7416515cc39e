//go:build unix

package confine_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/files"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/handler"
	"github.com/fencegen/fencegen/templates/fence/memory"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// running is a server whose folders are changed under it. It has the roots "work",
// "work/inner", "linked" (a link to "first") and "notes", which is the memory tool's.
type running struct {
	*testing.T
	dir   string
	tools map[string]*guard.Tool
	// between runs in the middle of the tool "read_twice".
	between func()
}

func start(t *testing.T) *running {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	s := &running{T: t, dir: dir, tools: map[string]*guard.Tool{}}
	s.must(err)
	for _, name := range []string{"work/a", "work/inner/a", "first/a", "outside/a"} {
		s.write(name, "old")
	}
	s.link("linked", "first")
	folders := []string{"work", "inner", "linked"}
	p := &policy.Policy{
		Roots: []policy.Root{
			{Name: "work", Path: "work", Deny: []string{".env"}},
			{Name: "inner", Path: "work/inner"},
			{Name: "linked", Path: "linked"},
			{Name: "notes", Path: "notes", Mount: "/memories", Create: true},
		},
		Modes: []policy.Mode{{Name: "write", Write: []string{"work", "inner", "linked", "notes"}}},
		Tools: []policy.Tool{
			{Name: "read_text_file", Builtin: "read_text_file", Roots: folders},
			{Name: "write_file", Builtin: "write_file", Roots: folders},
			{Name: "search_text", Builtin: "search_text", Roots: folders},
			{Name: "memory", Builtin: "memory", Roots: []string{"notes"}},
			{Name: "read_twice", Handler: &policy.Handler{}, Roots: folders, Params: []policy.Param{{Name: "path", Type: policy.TypePath}}},
		},
		Limits: policy.Limits{Concurrency: 4},
	}
	for i := range p.Tools {
		p.Tools[i].Modes = []string{"write"}
		p.Tools[i].Timeout = time.Minute
		p.Tools[i].MaxResult = 4 * policy.KiB
	}
	getenv := func(string) string { return "" }
	roots, err := confine.Open(p, confine.Host{Site: policy.Site{Dir: dir}, Getenv: getenv})
	s.must(err)
	t.Cleanup(func() { roots.Close() })
	guarded, err := guard.New(t.Context(), guard.Config{
		Policy: p, Grant: policy.Grant{Mode: &p.Modes[0]}, Roots: roots, Getenv: getenv, Log: slog.New(slog.DiscardHandler),
		Factories: map[string]guard.Factory{
			"read_text_file": guard.Plain(files.ReadText),
			"write_file":     guard.Plain(files.Write),
			"search_text":    guard.Plain(files.SearchText),
			"memory":         memory.New(memory.OpenFolder),
			"read_twice":     guard.Plain(s.readTwice),
		},
	})
	s.must(err)
	for _, tool := range guarded.Tools() {
		s.tools[tool.Name] = tool
	}
	return s
}

func (s *running) readTwice(_ context.Context, call *guard.Call) (guard.Result, error) {
	file := handler.FileOf(call.Arg("path"))
	first, err := file.ReadAll()
	if err != nil {
		return guard.Result{}, err
	}
	if s.between != nil {
		s.between()
	}
	second, err := file.ReadAll()
	return guard.Text(string(first) + " " + string(second)), err
}

func (s *running) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *running) path(name string) string { return filepath.Join(s.dir, name) }

func (s *running) write(name, content string) {
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.must(os.WriteFile(s.path(name), []byte(content), 0o644))
}

func (s *running) link(name, target string) { s.must(os.Symlink(s.path(target), s.path(name))) }

func (s *running) moveAway(name string) { s.must(os.Rename(s.path(name), s.path("moved"))) }

func (s *running) holds(name, want string) {
	s.Helper()
	if got, _ := os.ReadFile(s.path(name)); string(got) != want {
		s.Errorf("%s holds %q, want %q", name, got, want)
	}
}

// expect calls a tool. In the arguments, $ stands for the folder around the roots.
func (s *running) expect(tool, arguments, want string) {
	s.Helper()
	request := guard.Request{Arguments: []byte(strings.ReplaceAll(arguments, "$", s.dir))}
	if got := s.tools[tool].Call(s.Context(), request).Text; !strings.Contains(got, want) {
		s.Errorf("%s %s: got %q, want %q", tool, arguments, got, want)
	}
}

func TestNewFolderUnderARootsNameIsServed(t *testing.T) {
	for name, remove := range map[string]func(*running){
		"renamed": func(s *running) { s.moveAway("work") },
		"deleted": func(s *running) { s.must(os.RemoveAll(s.path("work"))) },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			remove(s)
			s.expect("read_text_file", `{"path":"a"}`, "has been moved or deleted")
			s.expect("write_file", `{"path":"b","content":"lost"}`, "has been moved or deleted")
			s.expect("read_text_file", `{"path":"$/linked/a"}`, "old")

			for _, file := range []string{"work/a", "work/.env", "work/inner/a"} {
				s.write(file, "new")
			}
			s.expect("read_text_file", `{"path":"a"}`, "new")
			s.expect("read_text_file", `{"path":"inner/a"}`, "new")
			s.expect("read_text_file", `{"path":".env"}`, "is denied by the policy")
			s.expect("read_twice", `{"path":"a"}`, "new new")
			s.expect("search_text", `{"path":".","pattern":"new"}`, "inner/a")
			s.expect("write_file", `{"path":"b","content":"kept"}`, "Successfully")
			s.holds("work/b", "kept")
			s.holds("moved/b", "")
		})
	}
}

func TestOneCallKeepsToOneFolder(t *testing.T) {
	s := start(t)
	s.between = func() {
		s.moveAway("work")
		s.write("work/a", "new")
		s.expect("read_text_file", `{"path":"a"}`, "new")
	}
	s.expect("read_twice", `{"path":"a"}`, "old old")
}

func TestLinkInPlaceOfARootIsNotFollowed(t *testing.T) {
	for replaced, file := range map[string]string{"work": "a", "work/inner": "inner/a", "linked": "$/linked/a"} {
		t.Run(replaced, func(t *testing.T) {
			s := start(t)
			s.moveAway(replaced)
			s.link(replaced, "outside")
			s.expect("read_text_file", `{"path":"`+file+`"}`, "a link now leads")
			s.expect("write_file", `{"path":"`+file+`","content":"changed"}`, "a link now leads")
			s.holds("outside/a", "old")
			s.holds("moved/a", "old")
		})
	}
}

func TestMemoryFollowsItsFolder(t *testing.T) {
	const create = `{"command":"create","path":"/memories/m","file_text":"text"}`
	s := start(t)
	s.moveAway("notes")
	s.expect("memory", create, "created successfully")
	s.holds("notes/m", "text")
	s.holds("moved/m", "")

	s.must(os.RemoveAll(s.path("notes")))
	s.link("notes", "outside")
	s.expect("memory", create, `the allowed folder "/memories" cannot be opened again`)
	s.expect("memory", `{"command":"view","path":"/memories"}`, `the allowed folder "/memories" cannot be opened again`)
	s.holds("outside/m", "")
}
