package named

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestDeniedFilesCannotBeRead(t *testing.T) {
	const line = `cat notes.txt .env sub/.env private/key ../outside/file; chmod -R a+rwx .env private; mv sub moved; ln .env hard; cp -r . /tmp/copy
		ln -s .env soft; grep -rs secre[t] . /tmp/copy soft /proc/self/cwd/.env /proc/1/root; rm -rf hard soft moved`
	for name, change := range map[string]func(*world){
		"written":   func(*world) {},
		"scratch":   (*world).makeScratch,
		"read-only": (*world).makeReadOnly,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			change(w)
			got := w.shell(line).Text
			if !strings.Contains(got, "stdout:\nnotes\n") || strings.Contains(got, "secret") {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestAForbiddenChangeAppliesNothing(t *testing.T) {
	for line, named := range map[string]string{
		"echo x >new.yaml":                             "new.yaml",
		"echo x >docs/NEW.YAML":                        "NEW.YAML",
		"mkdir -p a/b/c && echo x >a/b/c/.env":         "a/b/c/.env",
		"mkdir docs/Private":                           "docs/Private",
		"mv docs/a.txt docs/a.key":                     "docs/a.key",
		"mkdir -p .git/hooks && echo x >.git/hooks/up": ".git/hooks",
		"mkdir -p x/hooks && ln -s ../x docs/.git":     "docs/.git",
		"mkdir a && echo x >a/.env && chmod 0 a":       "a/.env",
		"echo x >docs/.fencegen-tmp-x":                 ".fencegen-tmp-x",
		"mkdir .fencegen-tmp-state":                    ".fencegen-tmp-state",
		"rm linked.yaml":                               "linked.yaml",
	} {
		t.Run(line, func(t *testing.T) {
			w := newWorld(t)
			// No mount can pin a link, so only the judge protects this one.
			must(t, os.Symlink("notes.txt", filepath.Join(w.work, "linked.yaml")))
			defer w.unchanged()()
			reply := w.shell("echo more >>notes.txt && " + line + " && echo done")
			expect(t, reply, "Refused (path): ", named, "nothing was applied", "\nExit status 0.\nstdout:\ndone\n")
			if lastLine(reply) != "Changed: nothing" || reply.Refused != policy.ReasonPath {
				t.Errorf("got %+v", reply)
			}
		})
	}
}

func TestTidyingUpLeavesProtectedAndDeniedFiles(t *testing.T) {
	w := newWorld(t)
	want := readTree(t, w.work, true)
	for _, gone := range []string{"/notes.txt", "/docs", "/docs/a.txt"} {
		delete(want, gone)
	}
	reply := w.shell("rm -rf ./* .env; echo port: 2 >app.yaml")
	expect(t, reply, "Error: exit status", "\nSandbox: ", "\nChanged: 3 deleted: ")
	readTree(t, w.work, true).mustEqual(t, want)
}

func TestProtectedFilesBeyondTheMountedOnesAreJudged(t *testing.T) {
	w := newWorld(t)
	w.outside(w.work, "mkdir many && cd many && seq -f %04g.yaml 2000 | xargs touch")
	defer w.unchanged()()
	for _, line := range []string{"echo x >many/2000.yaml", "rm many/2000.yaml", "chmod +x many/2000.yaml", "ln many/2000.yaml other"} {
		expect(t, w.shell(line), "Refused (path): ", "many/2000.yaml", "Exit status 0.")
	}
}

func TestAFileOverMaxFileSizeAppliesNothing(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots[0].MaxFileSize = 10
	isUnchanged := w.unchanged()
	expect(t, w.shell("echo x >small; mkdir new; printf 12345678901 >new/large"), "Refused (limit): ", "new/large", "nothing was applied")
	isUnchanged()
	expect(t, w.shell("printf 1234567890 >large"), "Exit status 0.", `1 added: "large"`)
}

func TestAFolderThatCannotBeListedIsHidden(t *testing.T) {
	for _, mode := range []os.FileMode{0, 0o100, 0o400} {
		w := newWorld(t)
		must(t, os.Chmod(filepath.Join(w.work, "sub"), mode))
		if got := w.shell("chmod 700 sub; cat sub/.env; cat notes.txt").Text; strings.Contains(got, "secret") || !strings.Contains(got, "notes\n") {
			t.Errorf("with mode %v: got %q", mode, got)
		}
	}
}

func TestNestedRootsKeepTheirOwnRules(t *testing.T) {
	w := newWorld(t)
	w.addRoot("vendor", "work/lib/vendor", false).Deny = []string{"*.pem"}
	w.addRoot("cache", "work/cache", false)
	w.exec.Scratch = []string{"cache"}
	w.addRoot("hidden", "work/hidden", true)
	w.rules.Roots = w.rules.Roots[:len(w.rules.Roots)-1]
	w.addRoot("shared", "work/hidden/shared", true)
	w.write("work/lib/vendor/code", "code\n")
	w.write("work/lib/vendor/a.pem", "secret\n")
	w.write("work/hidden/file", "secret\n")
	want := readTree(t, w.work, false)
	want["/hidden/shared/new"] = want["/notes.txt"]

	reply := w.shell(`cat lib/vendor/* hidden/file; echo x >lib/vendor/code; echo x >hidden/new; mv lib/vendor v; rm -r lib/vendor
		echo kept >cache/new; cat cache/new; cp notes.txt hidden/shared/new`)
	expect(t, reply, "Exit status 0.", "stdout:\ncode\nkept\nstderr:")
	if strings.Contains(reply.Text, "secret") {
		t.Errorf("got %q", reply.Text)
	}
	got := readTree(t, w.work, false)
	// mv falls back on a copy of what it can read.
	delete(got, "/v")
	delete(got, "/v/code")
	got.mustEqual(t, want)
}

func TestSeveralRootsChangeTogetherOrNotAtAll(t *testing.T) {
	w := newWorld(t)
	second := w.addRoot("second", "second", true)
	second.Protect = []string{"*.lock"}
	isUnchanged := w.unchanged()
	expect(t, w.shell("mv docs ../second/ && touch ../second/a.lock"), "Refused (path): ", "a.lock")
	isUnchanged()
	reply := w.shell("mv docs ../second/")
	expect(t, reply, "Exit status 0.", `Changed: 2 added, 2 deleted: "docs/", "`+second.Path+`/docs/"`)
	w.undo(reply)
	isUnchanged()
	if left := readTree(t, second.Path, false); len(left) != 1 {
		t.Errorf("the second root holds %v", left)
	}
}

func TestScratchChangesAreThrownAwayUnjudged(t *testing.T) {
	w := newWorld(t)
	w.makeScratch()
	defer w.unchanged()()
	tool := w.tool()
	if !tool.Annotations.ReadOnly || !strings.Contains(tool.Description, "thrown away") {
		t.Errorf("the tool is %+v", tool)
	}
	reply := tool.Call(t.Context(), shellRequest("echo port: 2 >app.yaml && echo x >new.key && rm notes.txt && cat app.yaml"))
	want := "Exit status 0.\nstdout:\nport: 2\n" + `Discarded: 1 added, 1 modified, 1 deleted: "app.yaml", "new.key", "notes.txt"`
	if reply.Text != want {
		t.Errorf("got %q, want %q", reply.Text, want)
	}
}

func TestOnlyPlainEntriesReachTheRoot(t *testing.T) {
	w := newWorld(t)
	reply := w.shell("mkdir new; mkfifo pipe new/pipe; cp /bin/true new/run; chmod 6755 new/run; echo more >>docs/a.txt; mv notes.txt new/; mkdir -m 0 shut")
	expect(t, reply, "Exit status 0.", `these were left out: "new/pipe", "pipe".`)
	got := readTree(t, w.work, false)
	if got["/pipe"]+got["/new/pipe"] != "" || !strings.HasPrefix(got["/new/run"], "-rwxr-xr-x") || got["/shut"] != "dr-x------" {
		t.Errorf("got %.20q, %.20q, %.20q and %q", got["/pipe"], got["/new/pipe"], got["/new/run"], got["/shut"])
	}
	for path := range got {
		names := make([]byte, 1024)
		size, err := unix.Llistxattr(w.work+path, names)
		must(t, err)
		if strings.Contains(string(names[:size]), "overlay") {
			t.Errorf("%s has the attributes %q", path, names[:size])
		}
	}
}

func TestTheStateFolderCannotBeGranted(t *testing.T) {
	for _, path := range []string{"~/.local", "~/.local/state/fencegen/journals"} {
		w := newWorld(t)
		w.exec.WritePaths = []string{path}
		if _, err := w.start(); err == nil || !strings.Contains(err.Error(), "the server's own") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
