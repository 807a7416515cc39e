package named

import (
	"os"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/command/stage"
)

// setAttribute is the start of a line that gives a file an extended attribute.
const setAttribute = `python3 -c 'import os, sys; os.setxattr(sys.argv[1], "user.note", b"x")' `

// diffOf returns the part of a question that follows the summary.
func diffOf(a asked) string {
	return strings.SplitN(a.question.Text, "\n\n", 3)[2]
}

func TestTheDiffLeavesOutNoPartOfAChange(t *testing.T) {
	need(t, "python3")
	for name, tt := range map[string]struct{ prepare, line, want string }{
		"mode of a new folder": {line: "mkdir -m 777 open", want: `Add "open", a folder, mode drwxrwxrwx`},
		"mode of a folder":     {line: "chmod 1777 docs", want: `Modify "docs", mode drwxr-xr-x to dtrwxrwxrwx`},
		"time":                 {line: "touch notes.txt", want: `Touch "notes.txt"`},
		"lost setuid bit":      {prepare: "chmod u+s notes.txt", line: "touch notes.txt", want: `Modify "notes.txt", mode urw-r--r-- to -rw-r--r--`},
		"attribute":            {line: setAttribute + "notes.txt", want: `Modify "notes.txt", with other extended attributes`},
		"attribute of a new file": {
			line: "touch new; " + setAttribute + "new",
			want: `Add "new", mode -rw-r--r--, with the extended attributes ["user.note"]`,
		},
		"attribute of a new folder": {
			line: "mkdir new; " + setAttribute + "new",
			want: `Add "new", a folder, mode drwxr-xr-x, with the extended attributes ["user.note"]`,
		},
		"hard link": {
			prepare: "touch a",
			line:    "ln a b",
			want:    `Touch "a", one of 2 hard links` + "\n" + `Add "b", mode -rw-r--r--, one of 2 hard links`,
		},
		"target of a link": {prepare: "ln -s a link; touch -hd @0 link", line: "ln -sf b link; touch -hd @0 link", want: `Modify "link", a link to "b"`},
		"type":             {line: "rm -r docs; ln -s a docs", want: `Delete "docs", a folder, and the 1 in it` + "\n" + `Add "docs", a link to "a"`},
		"binary to text": {
			prepare: `printf '\0' >a`,
			line:    "echo x >a",
			want:    `Modify "a", which was not text` + "\n  @@ -0,0 +1 @@\n  +x",
		},
		"large file": {
			line: "yes | head -c 4194305 >a",
			want: `Add "a", mode -rw-r--r--, 4194305 bytes NOT SHOWN: it is binary, unreadable or too large`,
		},
		"bytes that do not print": {
			line: `printf 'a\377\342\200\256\tb\n' >"$(printf 'a\nb')"`,
			want: `Add "a\nb", mode -rw-r--r--` + "\n  @@ -0,0 +1 @@\n  +a\\xff\\u202e\tb",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.outside(w.work, tt.prepare)
			if got := diffOf(w.ask(tt.line)); got != tt.want+"\n" {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestALongDiffIsNotBuiltWhole(t *testing.T) {
	w := newWorld(t)
	layer := stage.Layer{Dir: t.TempDir()}
	must(t, stage.Prepare(layer.Dir))
	w.outside(layer.Dir, "cd upper; mkdir a; seq 9999 | tee a/1 a/2 >b")
	w.tool()
	var err error
	layer.Scan, err = w.roots.Reach(w.rules, w.grant()).Folders()[0].Scan(t.Context(), nil)
	must(t, err)
	changes, err := layer.Read(t.Context())
	must(t, err)
	const room = 1000
	diff, err := changes.Diff(t.Context(), strings.Clone, room)
	must(t, err)
	if len(diff) <= room || len(diff) > room+10 {
		t.Errorf("the diff has %d bytes", len(diff))
	}
}

func TestAsRootTheDiffShowsANewOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		unavailable(t, "this test needs root")
	}
	w := newWorld(t)
	must(t, os.Chown(w.work+"/notes.txt", 1, 2))
	got := diffOf(w.ask("cp --preserve=timestamps notes.txt new; mv -f new notes.txt"))
	if want := `Modify "notes.txt", owner 1:2 to 0:0` + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheDiffHasEveryWrittenRootAndNoScratch(t *testing.T) {
	w := newWorld(t)
	second := w.addRoot("second", "second", true)
	w.addRoot("cache", "cache", false)
	w.exec.Scratch = []string{"cache"}
	a := w.ask("touch a ../second/b ../cache/c")
	if want := `Add "a", mode -rw-r--r--` + "\n" + `Add "` + second.Path + `/b", mode -rw-r--r--` + "\n"; diffOf(a) != want {
		t.Errorf("got %q, want %q", diffOf(a), want)
	}
	expect(t, a.answer(true), "Exit status 0.", "\nDiscarded: 1 added", "\nChanged: 2 added")
	expect(t, w.shell("touch ../cache/c"), "Exit status 0.", "\nChanged: nothing")
	// Each root's part would fit by itself.
	expect(t, w.shell("seq 6000 | tee a >../second/b"), "Refused (approval): the changes are too long")
}
