package command

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestShell(t *testing.T) {
	w := newWorld(t)
	for line, want := range map[string]string{
		"cat notes.txt; echo oh >&2":                         "Exit status 0.\nstdout:\nnotes\nstderr:\noh\n",
		"echo 'echo hi' >s && chmod +x s && mv s sub; sub/s": "Exit status 0.\nstdout:\nhi\n",
		"cat; echo x >/dev/null":                             "Exit status 0.",
		"echo no; exit 3":                                    "Error: exit status 3.\nstdout:\nno\n",
		"kill -9 $$":                                         "Error: the command was ended (signal: killed).",
		`printf '日本\377'`:                                    "Exit status 0.\nstdout:\n日本?",
		"cat ../outside/file":                                "Error: exit status 1.\nstderr:\ncat: ../outside/file: Permission denied",
		"echo x >../outside/new":                             "Error: exit status",
		"echo \x00":                                          `Refused (argument): "command" must not hold a NUL`,
		"echo " + strings.Repeat("long", int(policy.MiB)):    "Error: the command is longer",
	} {
		expect(t, w.shell(line), want)
	}
}

func TestShellReadsWhatItMayNotWrite(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots = append(w.policy.Roots, policy.Root{Name: "docs", Path: "outside"})
	w.rules.Roots = []string{"docs", "work"}
	expect(t, w.shell("pwd; cat ../outside/file; rm ../outside/file"), "Error: ", w.work+"\nsecret\n", "Permission denied")
}

func TestPrivateFolderIsRemoved(t *testing.T) {
	w := newWorld(t)
	got := w.shell(`cd; mkdir -p a/b && touch a/b/c "$TMPDIR/d" && ln -s "$OLDPWD" a/link && chmod 0 a/b && chmod 500 a . && pwd`)
	expect(t, got, "Exit status 0.", "fence-command-")
	if _, err := os.Lstat(strings.Split(got.Text, "\n")[2]); !os.IsNotExist(err) {
		t.Errorf("the folder is still there: %v", err)
	}
	if info, err := os.Stat(filepath.Join(w.work, "sub")); err != nil || info.Mode().Perm() == 0o700 {
		t.Errorf("the link was followed: %v", err)
	}
}

func TestOutputKeepsBothEnds(t *testing.T) {
	w := newWorld(t)
	for line, parts := range map[string][]string{
		"seq 500000; echo oh >&2":                     {"stdout:\n1\n2\n", "[Cut: the middle of 3388895 bytes", "\n500000\nstderr:\noh\n"},
		"seq 9000; seq 7000 >&2":                      {"stdout:\n1\n", "\n9000\nstderr:\n1\n", "\n7000\n"},
		"echo ok; yes 日本語 | head -n 9000 >&2; exit 0": {"stdout:\nok\nstderr:\n日本語\n", "[Cut"},
	} {
		got := w.shell(line)
		expect(t, got, "Exit status 0.", parts...)
		if limit := int(w.rules.MaxResult); len(got.Text) > limit || len(got.Text) < limit-20 || !utf8.ValidString(got.Text) {
			t.Errorf("%s: %d bytes", line, len(got.Text))
		}
	}
}

func TestMountHidesTheHostFolder(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots[0].Mount = "/project"
	got := w.shell(`yes "$PWD/a" | head -n 20000; cat "$PWD/missing"`)
	expect(t, got, "Error: ", "stdout:\n/project/a\n", "cat: /project/missing", "the middle of 220000 bytes")
}

func TestRenamerIgnoresHowTextIsSplit(t *testing.T) {
	roots := []policy.Place{{Dir: "/srv/a", Root: &policy.Root{Mount: "/one"}}, {Dir: "/srv/a.b", Root: &policy.Root{Mount: "/two"}}}
	const text, want = "/srv/a/x /srv/ab /srv/a.b/y: /srv/a", "/one/x /srv/ab /two/y: /one"
	for split := range len(text) {
		kept := excerpt{limit: 100}
		r := newRenamer(&kept, roots)
		for _, part := range []string{text[:split], text[split:]} {
			_, err := r.Write([]byte(part))
			must(t, err)
		}
		r.flush()
		if kept.text(100) != want {
			t.Errorf("split at %d: %q", split, kept.text(100))
		}
	}
}
