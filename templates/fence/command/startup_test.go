package command

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestStubs(t *testing.T) {
	for cause, change := range map[string]func(*world){
		`"no-such-program", which is not installed`: func(w *world) { w.declare("no-such-program") },
		`"local", which is not installed`: func(w *world) {
			w.env["PATH"] = "outside"
			w.write("outside/local", "#!/bin/sh\n")
			w.declare("local")
		},
		`"script" from root "work"`: func(w *world) { w.declare(w.write("work/script", "#!/bin/sh\n")) },
		`"link" from root "work"`: func(w *world) {
			must(t, os.Symlink("/bin/sh", filepath.Join(w.work, "link")))
			w.declare("work/link")
		},
		"from its own write_paths": func(w *world) { w.declare("outside/file").WritePaths = []string{"outside"} },
		"the variable CACHE":       func(w *world) { w.declare("true").ReadPaths = []string{"$CACHE/"} },
		`writing root "inner"`: func(w *world) {
			w.policy.Roots = append(w.policy.Roots, policy.Root{Name: "inner", Path: "work/sub"})
		},
		`starts in root "gone"`: func(w *world) {
			w.policy.Roots = append(w.policy.Roots, policy.Root{Name: "gone", Path: "gone"})
			w.rules.Roots = []string{"gone"}
			w.declare("true").Dir = "gone"
		},
		`system files inside root "system"`: func(w *world) {
			w.policy.Roots = append(w.policy.Roots, policy.Root{Name: "system", Path: "/usr", Deny: []string{"*.key"}})
		},
	} {
		w := newWorld(t)
		change(w)
		expect(t, w.call(), "Refused (exec): tool ", cause)
	}
}

func TestGrantsThatStopTheServer(t *testing.T) {
	for path, want := range map[string]string{
		"work": "overlaps root", "work/sub": "overlaps root", "work/new": "overlaps root", ".": "overlaps root",
		"$TOP/work/": "overlaps root", "to-work": "overlaps root", "work/to-outside": "overlaps root",
		"~/logs": "the server's own file", "~/logs/audit": "the server's own file",
	} {
		w := newWorld(t)
		w.env["TOP"] = w.top
		w.policy.Audit = &policy.Audit{Path: w.write("home/logs/audit", "")}
		must(t, os.Symlink("work", filepath.Join(w.top, "to-work")))
		must(t, os.Symlink("../outside", filepath.Join(w.work, "to-outside")))
		for _, exec := range []policy.Exec{{Program: "true", ReadPaths: []string{path}}, {Program: "true", WritePaths: []string{path}}} {
			*w.declare("") = exec
			if _, err := w.start(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: got %v, want %s", exec, err, want)
			}
		}
	}
}

func TestDeclaredPaths(t *testing.T) {
	w := newWorld(t)
	w.env["OUT"] = filepath.Join(w.top, "outside")
	exec := w.declare("sh", "-c", "cp ../outside/file ../home/cache/new && cat ../home/cache/new && rm ../outside/file")
	exec.ReadPaths = []string{"${OUT}", "~/absent"}
	exec.WritePaths = []string{"~/cache"}
	expect(t, w.call(), "Error: exit status 1.\nstdout:\nsecret\n", "Permission denied")
	if log := w.log.String(); !strings.Contains(log, "home/absent") || !strings.Contains(log, "to read_paths or write_paths") || strings.Contains(log, "secret") {
		t.Errorf("the log is %s", log)
	}
}

func TestSystemFoldersAreCarved(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"usr/bin/sh", "usr/src/app/.env", "usr/src/linux/a", "usr/log/audit", "usr/log/audit.1", "usr/log/other"} {
		w.write(name, "")
	}
	in := func(name string) string { return filepath.Join(w.top, "usr", name) }
	must(t, os.Symlink("src/app", in("link")))
	setup := guard.Setup{Roots: []policy.Place{{Root: &policy.Root{}, Dir: in("src/app")}}}
	got, err := excludeRootsAndPrivateFiles(setup, []string{in("")}, []string{in("log/audit")})
	must(t, err)
	if diff := cmp.Diff([]string{in("bin"), in("log/other"), in("src/linux")}, got); diff != "" {
		t.Error(diff)
	}
}

func TestEnvironment(t *testing.T) {
	t.Setenv("SERVER_TOKEN", "secret")
	for _, unsandboxed := range []bool{false, true} {
		w := newWorld(t)
		w.env = map[string]string{"PATH": "/usr/bin:.:/bin", "SERVER_TOKEN": "secret", "PASSED": "a b"}
		exec := w.declare("env")
		exec.Env = []string{"HOME=/set", "SET=x=y"}
		exec.PassEnv = []string{"PASSED", "UNSET"}
		exec.Unsandboxed = unsandboxed
		got := slices.Sorted(strings.Lines(strings.TrimPrefix(w.call().Text, "Exit status 0.\nstdout:\n")))
		if len(got) != 5 || strings.Join(got[:4], "") != "HOME=/set\nPASSED=a b\nPATH=/usr/bin:/bin\nSET=x=y\n" || !strings.HasPrefix(got[4], "TMPDIR=") {
			t.Errorf("got %q", got)
		}
	}
}

func TestDeclared(t *testing.T) {
	w := newWorld(t)
	exec := w.declare(w.write("bin/show", "#!/bin/sh\nprintf '[%s]' \"$@\" \"$PWD\"; exit 1\n"), "")
	exec.Dir = ""
	exec.OKExit = []int{1}
	w.rules.Params = []policy.Param{{Name: "text"}, {Name: "file", Type: policy.TypePath}}
	exec.Args = append(exec.Args, policy.Arg{Words: []policy.Word{{{Param: "text"}}, {{Param: "file"}}}})
	got := w.tool().Call(t.Context(), guard.Request{Arguments: []byte(`{"text":"$(id) *\n;","file":"notes.txt"}`)})
	expect(t, got, "Exit status 1.\nstdout:\n[][$(id) *\n;]["+w.work+"/notes.txt][", "fence-command-")

	w = newWorld(t)
	w.declare("true").OKExit = []int{1}
	expect(t, w.call(), "Error: exit status 0.")
}

func TestInterpreterNeedsAGrant(t *testing.T) {
	w := newWorld(t)
	exec := w.declare(w.write("bin/script", "#!"+w.write("lang/run", "#!/bin/sh\necho ran\n")+"\n"))
	expect(t, w.call(), "Error: the command could not start: permission denied")
	if !strings.Contains(w.log.String(), "interpreter") {
		t.Errorf("the log is %s", &w.log)
	}
	exec.ReadPaths = []string{"lang"}
	expect(t, w.call(), "Exit status 0.", "ran")
}
