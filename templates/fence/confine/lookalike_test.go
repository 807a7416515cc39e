//go:build unix

package confine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// serveRoot puts the world's folder under other patterns, for read_multiple_files.
func (w *world) serveRoot(deny, protect []string) {
	p := &policy.Policy{Roots: []policy.Root{{Name: "work", Path: "work", Deny: deny, Protect: protect}}}
	roots, err := Open(p, Host{Site: policy.Site{Dir: w.dir}, Getenv: func(string) string { return "" }})
	w.must(err)
	w.Cleanup(func() { roots.Close() })
	for _, d := range roots.disks {
		if !w.fast && d.fast != nil {
			d.fast.close()
			d.fast = nil
		}
	}
	names := []string{"work"}
	w.reach = roots.Reach(&policy.Tool{Builtin: "read_multiple_files", Roots: names}, policy.Grant{Mode: &policy.Mode{Write: names}})
}

func TestALookAlikeIsUsed(t *testing.T) {
	bothPaths(t, func(w *world) {
		for sent, onDisk := range map[string]string{
			"Ann's notes":   "Ann’s notes",
			"Bob’s":         "Bob's",
			`"draft"`:       "“draft”",
			"10 km":         "10\u00A0km",
			"at 9 PM":       "at 9\u202FPM",
			"plan - final":  "plan – final",
			"to\u2011do":    "to-do",
			"\u2764":        "\u2764\uFE0F",
			"caf\u00E9's":   "cafe\u0301’s",
			"one\u00A0more": "one\u3000more",
		} {
			w.plant("work/" + onDisk + "/todo.txt=" + onDisk)
			if got, err := w.read(sent + "/todo.txt"); got != onDisk {
				w.Errorf("%q: got %q, %v", sent, got, err)
			}
			w.must(w.write(sent+"/new.txt", "new"))
			state := w.snapshot()
			if _, twin := state["work/"+sent]; twin || state["work/"+onDisk+"/new.txt"] != "new" {
				w.Errorf("a write to %q did not go to %q", sent, onDisk)
			}
		}
	})
}

func TestOnlyASingleLookAlikeIsUsed(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/a’=right", "work/a‘=left", "work/b'=exact", "work/b’=curly", "work/c\u202Fd=narrow", "work/c\u3000d=wide", "work/sub/a=")
		for sent, want := range map[string]string{"b'": "exact", "b’": "curly", "c d": "narrow"} {
			if got, err := w.read(sent); got != want {
				w.Errorf("%q: got %q, %v", sent, got, err)
			}
		}
		for _, sent := range []string{"a'", "sub/.\u200B./b'", "\u200B/b'"} {
			if got, err := w.read(sent); !errors.Is(err, fs.ErrNotExist) {
				w.Errorf("%q: got %q, %v", sent, got, err)
			}
		}
	})
}

func TestALookAlikeIsBoundByItsRealName(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/Ann’s/a="+canary, "work/plain/a=a", "work/plain/x\u202Fy=x", "work/to->plain",
			"work/denied\u202Flink->plain", "work/kept\u202Flink->plain/a", "work/Bob’s=kept")
		w.serveRoot([]string{"Ann’s", "denied\u202Flink", "to/x\u202Fy"}, []string{"Bob’s", "kept\u202Flink"})
		for _, sent := range []string{"Ann's/a", "denied link/a", "to/x y"} {
			w.refuses("read "+sent, func() error { _, err := w.read(sent); return err })
		}
		for _, sent := range []string{"Ann's/new", "Bob's", "kept link"} {
			w.refuses("write "+sent, func() error { return w.write(sent, "new") })
		}
	})
}

func TestALookAlikeDoesNotTellWhetherADeniedFileExists(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/pay slip=" + canary)
		w.serveRoot([]string{"pay slip"}, nil)
		_, present := w.read("pay\u202Fslip")
		w.must(os.Remove(filepath.Join(w.dir, "work/pay slip")))
		if _, absent := w.read("pay\u202Fslip"); present == nil || fmt.Sprint(absent) != present.Error() {
			w.Errorf("with the file: %v\nwithout: %v", present, absent)
		}
	})
}

func TestOneCallSearchesAFolderForLookAlikesOnce(t *testing.T) {
	bothPaths(t, func(w *world) {
		const entries, paths = 2000, 100
		var missing []string
		for i := range entries {
			w.plant(fmt.Sprintf("work/%d=", i))
		}
		for i := range paths {
			missing = append(missing, fmt.Sprintf("new %d", i))
		}
		w.serveRoot(nil, nil)
		arguments, err := json.Marshal(map[string][]string{"paths": missing})
		w.must(err)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, refusal := w.reach.Admit(arguments, w.Context().Err); refusal != nil {
			w.Fatal(refusal)
		}
		runtime.ReadMemStats(&after)
		// Each reading of the folder allocates at least a string header for each name.
		const stringHeader = 16
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > entries*paths*stringHeader/2 {
			w.Errorf("%d bytes were allocated", allocated)
		}
	})
}

func TestALongChainOfLinksEndsWithTheCall(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/0=text")
		for i := range 30 {
			w.plant(fmt.Sprintf("work/%d->%d", i+1, i))
		}
		w.serveRoot(nil, nil)
		asked := 0
		_, refusal := w.reach.Admit([]byte(`{"paths":["30"]}`), func() error {
			asked++
			if asked > 10 {
				return context.DeadlineExceeded
			}
			return nil
		})
		if refusal == nil || refusal.Reason != policy.ReasonLimit {
			w.Errorf("got %v", refusal)
		}
	})
}

func TestALookAlikeOfADeniedNameTellsNothingUnderFolderExceptions(t *testing.T) {
	for name, test := range map[string]struct {
		deny []string
		sent string
	}{
		"the folder above is freed by an exception": {deny: []string{".*", "!.config/", "**/.config/cloud"}, sent: ".config/cloud\u200b"},
		"the name is allowed only for a folder":     {deny: []string{"*", "!*/", "!*.md", "cloud"}, sent: ".config/cloud\u200b/a.md"},
		"the plain name is denied only for a file":  {deny: []string{"key", "!*/"}, sent: ".config/key\u200b"},
	} {
		t.Run(name, func(t *testing.T) {
			bothPaths(t, func(w *world) {
				w.plant("work/.config/other.md=")
				w.serveRoot(test.deny, nil)
				_, whenMissing := w.read(test.sent)
				w.plant("work/.config/cloud/a.md=secret", "work/.config/key=secret")
				_, whenPresent := w.read(test.sent)
				if whenPresent == nil || fmt.Sprint(whenMissing) != whenPresent.Error() {
					w.Errorf("missing: %v\npresent: %v", whenMissing, whenPresent)
				}
			})
		})
	}
}
