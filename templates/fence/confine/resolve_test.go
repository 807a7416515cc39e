//go:build unix

package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestEscapesAreRefusedByEveryOperation(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/a=a", "work/plain/secret=x", "work/out->../outside", "work/abs->$/outside", "work/chain->out",
			"work/back->../work", "work/hidden->private", "work/named->plain")
		for _, sent := range []string{
			"../outside/secret", "$/outside/secret", "$/work/../outside/secret", "out/secret", "out/new", "abs/secret",
			"chain/secret", "back/a", "out/../work/a", "hidden/secret", "hidden/../a", "named/secret", ".ENV", "missing/../.env",
		} {
			w.refuses("read "+sent, func() error { _, err := w.read(sent); return err })
			w.refuses("write "+sent, func() error { return w.write(sent, "new") })
			w.refuses("remove "+sent, func() error { return w.remove(sent) })
			w.refuses("move from "+sent, func() error { return w.move(sent, "b") })
			w.refuses("move to "+sent, func() error { return w.move("a", sent) })
			w.refuses("copy from "+sent, func() error { return w.copy(sent, "b") })
			w.refuses("copy to "+sent, func() error { return w.copy("a", sent) })
		}
	})
}

func TestLinksThatStayInsideWork(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/a/b/c/x=x", "work/a/y=y", "work/deep->a/b/c", "work/abs->$/work/a", "work/か\u3099/z=z", "work/alias->config.yaml")
		for sent, want := range map[string]string{"deep/x": "x", "deep/../../y": "y", "abs/y": "y", "$/work/abs/b/../y": "y", "が/z": "z", "alias": "old"} {
			if got, err := w.read(sent); got != want || err != nil {
				w.Errorf("%s: got %q, %v", sent, got, err)
			}
		}
		w.refuses("write through a link to a protected file", func() error { return w.write("alias", "new") })
		w.must(w.remove("abs"))
		if state := w.snapshot(); state["work/a/y"] != "y" || state["work/abs"] != "" {
			w.Errorf("removing a link did not act on the link: %v", state)
		}
	})
}

func TestRefusalDoesNotTellWhetherAFileExists(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/link->private/secret")
		_, present := w.read("link")
		w.must(os.RemoveAll(filepath.Join(w.dir, "work/private")))
		_, gone := w.read("link")
		// The test's own folder is left out, since on macOS it is below /private.
		namesTarget := strings.Contains(strings.ReplaceAll(fmt.Sprint(gone), w.dir, ""), "private")
		if present == nil || gone == nil || present.Error() != gone.Error() || namesTarget {
			w.Errorf("with the file: %v\nwithout: %v", present, gone)
		}
	})
}

func TestFIFOIsRefusedAtOnce(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.must(syscall.Mkfifo(filepath.Join(w.dir, "work/pipe"), 0o600))
		w.refuses("read", func() error { _, err := w.read("pipe"); return err })
		w.refuses("write", func() error { return w.write("pipe", "x") })
		if _, err := w.reach.Folders()[0].child("pipe").Open(); err == nil {
			w.Error("a FIFO that appeared after the check was opened")
		}
	})
}

// The system is the oracle: a path that is not refused must read what the system
// reads, or fail as it fails, and what leads to a canary must be refused.
func TestResolutionAgreesWithTheSystem(t *testing.T) {
	for seed := range uint64(30) {
		bothPaths(t, func(w *world) { compareWithSystem(w, seed) })
	}
}

func FuzzResolution(f *testing.F) {
	f.Add(uint64(31)) // a link to "file/."
	f.Fuzz(func(t *testing.T, seed uint64) { bothPaths(t, func(w *world) { compareWithSystem(w, seed) }) })
}

func compareWithSystem(w *world, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	elements := strings.Fields("a a b b f f f l l m m .. .. . missing outside secret private .env work")
	path := func() string {
		text := []string{"", "", "", "$/work/"}[random.IntN(4)]
		for range 1 + random.IntN(4) {
			text += elements[random.IntN(len(elements))] + "/"
		}
		return strings.TrimSuffix(text, "/")
	}
	for _, folder := range []string{"work", "work/a", "work/b", "work/a/a", "work/a/b", "work/b/a"} {
		w.plant(folder+"/f="+folder, folder+"/l->"+path(), folder+"/m->"+[]string{"a", "..", "f", "m", "../a"}[random.IntN(5)])
	}
	if seed%2 == 1 {
		w.reach = w.serve(w.fast, "work/a", "work/b/a")
	}
	for range 200 {
		sent := strings.ReplaceAll(path(), "$", w.dir)
		absolute := sent
		if !filepath.IsAbs(sent) {
			absolute = w.dir + "/work/" + sent
		}
		want, wantErr := os.ReadFile(absolute)
		got, err := w.read(sent)
		if strings.HasPrefix(fmt.Sprint(err), "Refused") {
			continue
		}
		if pathErr, ok := errors.AsType[*fs.PathError](wantErr); ok {
			wantErr = pathErr.Err
		}
		if got == canary || got != string(want) || !errors.Is(err, wantErr) {
			w.Fatalf("seed %d, %s: got %q, %v; the system gives %q, %v", seed, sent, got, err, want, wantErr)
		}
	}
}

func TestPathsCrossIntoANestedRoot(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/out/.env="+canary, "work/out/link->.env", "work/a=text")
		w.reach = w.serve(w.fast, "work/out")
		w.must(w.write("out/new/file", "text"))
		w.must(w.move("a", "out/b"))
		w.must(w.copy("out/b", "out/../c"))
		if text, err := w.read("out/../out/new/file"); text != "text" {
			w.Errorf("got %q, %v", text, err)
		}
		w.refuses("a link to a denied file", func() error { _, err := w.read("out/link"); return err })
	})
}
