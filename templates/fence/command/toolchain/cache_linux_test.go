package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	fillCache = `mkdir -p "$XDG_CACHE_HOME" && echo built >"$XDG_CACHE_HOME/a" && echo filled`
	readCache = `cat "$XDG_CACHE_HOME/a" 2>/dev/null || echo empty`
)

func TestACacheLastsAndIsPrivate(t *testing.T) {
	inEachSandbox(t, "python", func(t *testing.T, w *world) {
		w.installPyenv()
		expectOutput(t, w.shell(fillCache), "filled")
		tool := w.start()[0]
		expectOutput(t, w.call(tool, guard.Caller{}, readCache), "built")

		caches := w.path(".cache/fencegen/toolchains")
		for folder := w.cacheOf(tool, guard.Caller{}); folder != filepath.Dir(caches); folder = filepath.Dir(folder) {
			info, err := os.Stat(folder)
			must(t, err)
			if info.Mode().Perm() != 0o700 {
				t.Fatalf("%s has the mode %v", folder, info.Mode())
			}
		}
		must(t, os.RemoveAll(caches))
		expectOutput(t, w.call(tool, guard.Caller{}, readCache+";"+fillCache), "empty\nfilled")
	})
}

func TestACacheIsSharedWithNobodyElse(t *testing.T) {
	for name, tt := range map[string]struct {
		first, second guard.Caller
		change        func(*world)
	}{
		"another build":   {change: func(w *world) { w.policy.Build = "other" }},
		"another sandbox": {change: func(w *world) { w.exec.Sandbox.Name = "other" }},
		"another mode":    {change: func(w *world) { w.policy.Modes[0].Name = "other" }},
		"another project": {change: func(w *world) {
			w.write("other/keep", "")
			w.policy.Roots[0].Path = w.path("other")
		}},
		"another subject": {first: remote, second: guard.Caller{Remote: true, Issuer: remote.Issuer, Subject: "bob"}},
		"a shared token":  {second: guard.Caller{Remote: true}},
	} {
		t.Run(name, func(t *testing.T) {
			inEachSandbox(t, "python", func(t *testing.T, w *world) {
				w.installPyenv()
				tool := w.start()[0]
				expectOutput(t, w.call(tool, tt.first, fillCache), "filled")
				theirs := w.cacheOf(tool, tt.first) + "/xdg/a"
				if tt.change != nil {
					tt.change(w)
				}
				line := readCache + "; { cat " + theirs + " || (echo x >" + theirs + ") || echo refused; } 2>/dev/null"
				expectOutput(t, w.call(w.start()[0], tt.second, line), "empty\nrefused")
			})
		})
	}
}

func TestOnlyAModeThatWritesNothingReadsAnothersGoModules(t *testing.T) {
	const (
		download = `d="$GOPATH/pkg/mod/cache/download"; mkdir -p "$d" && echo module >"$d/a" && echo "$d"`
		proxy    = `d=$(echo "$GOPROXY" | sed 's|^file://||; s|,.*||'); `
	)
	writing := policy.Mode{Name: "write", Write: []string{"work"}, Exec: policy.ExecOn}
	reading := policy.Mode{Name: "other", Exec: policy.ExecOn}
	alsoWriting := policy.Mode{Name: "other", Write: []string{"work"}, Exec: policy.ExecOn}
	for name, tt := range map[string]struct {
		first, second policy.Mode
		caller        guard.Caller
		// then is run in the first mode, after the download.
		then, want string
	}{
		"from a writing mode":  {first: writing, second: reading, want: "module\nread-only"},
		"from a reading mode":  {first: reading, second: writing, want: "none\nread-only"},
		"between writing ones": {first: writing, second: alsoWriting, want: "none\nread-only"},
		"from another caller":  {first: writing, second: reading, caller: remote, want: "none\nread-only"},
		"through a link":       {first: writing, second: reading, then: `; rm -r "$d"; ln -s ~/private "$d"`, want: "none\nread-only"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "go")
			w.installFakeGo("sdk/go", "")
			w.write("private/a", secret)
			w.exec.Scratch = []string{"work"}
			w.policy.Modes = []policy.Mode{tt.first, tt.second}
			expectParts(t, w.shell(download+tt.then), "Exit status 0.")
			w.policy.Modes = []policy.Mode{tt.second, tt.first}
			line := proxy + `exec 2>/dev/null; cat "$d/a" || echo none; (echo x >>"$d/a") || echo read-only`
			expectOutput(t, w.call(w.start()[0], tt.caller, line), tt.want)
		})
	}
}

func TestACommandCannotChangeItsSettings(t *testing.T) {
	inEachSandbox(t, "java", func(t *testing.T, w *world) {
		w.installSdkman()
		const line = `(echo x >"${JAVA_TOOL_OPTIONS##*-Dmaven.conf=}/settings.xml") 2>/dev/null; mvn settings.xml`
		expectOutput(t, w.shell(line), "<settings/>")
	})
}

func TestNoCacheIsKeptInARoot(t *testing.T) {
	inEachSandbox(t, "python", func(t *testing.T, w *world) {
		w.installPyenv()
		w.env["XDG_CACHE_HOME"] = w.path("work/cache")
		expectOutput(t, w.shell("python3 && "+fillCache), "3.9.1\nfilled")
		expectOutput(t, w.shell(readCache), "empty")
		expectParts(t, w.log.String(), "no cache that lasts", "Set XDG_CACHE_HOME")
		if names := namesIn(w.work); len(names) > 0 {
			t.Errorf("the root has %q", names)
		}
	})
}

func TestNoOtherGrantMayHoldTheCaches(t *testing.T) {
	w := newWorld(t, "python")
	w.exec.ReadPaths = []string{"~/.cache"}
	_, err := w.newGuard()
	if err == nil {
		t.Fatal("the server starts")
	}
	expectParts(t, err.Error(), "holds the server's own file")
}

func TestDescribingCreatesNothing(t *testing.T) {
	w := newWorld(t, "go", "java", "python")
	w.installPyenv()
	w.installSdkman()
	w.env["PATH"] = filepath.Dir(need(t, "go")) + ":" + w.env["PATH"]
	must(t, os.Mkdir(w.path("tmp"), 0o755))
	t.Setenv("TMPDIR", w.path("tmp"))
	list := func() (paths []string) {
		must(t, filepath.WalkDir(w.home, func(path string, _ fs.DirEntry, err error) error {
			paths = append(paths, path)
			return err
		}))
		return paths
	}
	before := list()
	w.describing = true
	w.start()
	if after := list(); !slices.Equal(after, before) || w.log.Len() > 0 {
		t.Errorf("there are %d entries in place of %d, and the log is %q", len(after), len(before), &w.log)
	}
}
