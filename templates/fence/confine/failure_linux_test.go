package confine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// everyChange has one change of each kind, for a world with the tree work/d and a root on another device.
var everyChange = map[string]func(ctx context.Context, w *world, far string) error{
	"write":  func(ctx context.Context, w *world, _ string) error { return w.at("n/e/w").Write(ctx, []byte("new")) },
	"append": func(ctx context.Context, w *world, _ string) error { return w.at("d/a").Append(ctx, []byte("new")) },
	"update": func(ctx context.Context, w *world, _ string) error { return w.at("d/a").Update(ctx, addX) },
	"mkdir":  func(ctx context.Context, w *world, _ string) error { return w.at("n/e").Mkdir(ctx) },
	"copy":   func(ctx context.Context, w *world, _ string) error { return w.at("d").CopyTo(ctx, w.at("n/d")) },
	"rename": func(ctx context.Context, w *world, _ string) error { return w.at("d/sub").MoveTo(ctx, w.at("n/sub")) },
	"across": func(ctx context.Context, w *world, far string) error { return w.at("d").MoveTo(ctx, w.at(far+"/n/d")) },
	"delete": func(ctx context.Context, w *world, _ string) error { return w.at("d").Remove(ctx, true) },
}

func TestACancelledChangeLeavesNothingOrSaysWhat(t *testing.T) {
	for name, change := range everyChange {
		t.Run(name, func(t *testing.T) {
			// The change is cancelled at its first check, then at its second, until it gets to its end.
			for last := 0; ; last++ {
				w, far := twoDevices(t)
				w.plant("work/d/a=a", "work/d/sub/b=b")
				before := w.contents(w.dir)
				ctx, cancel := context.WithCancel(w.Context())
				checks := 0
				err := change(watched{Context: ctx, onCheck: func() {
					if checks == last {
						cancel()
					}
					checks++
				}}, w, far)
				cancel()
				after := w.contents(w.dir)
				copied := w.contents(far)
				gone := fmt.Sprintf("(%d of 4 entries are gone)", len(before)-len(after))
				switch {
				case err == nil && last == 0:
					t.Fatal("the change never looks at its context")
				case err == nil:
					return
				case errors.Is(err, context.Canceled) && maps.Equal(after, before) && len(copied) == 0:
				case name == "delete" && strings.Contains(err.Error(), "only partly deleted "+gone):
				case name == "across" && strings.Contains(err.Error(), gone) && copied["n/d/a"] == "a" && copied["n/d/sub/b"] == "b":
				default:
					t.Fatalf("cancelled at check %d: %v, with %q and %q", last, err, after, copied)
				}
			}
		})
	}
}

func TestAFailedWriteTakesBackOnlyItsOwnFolders(t *testing.T) {
	w, _ := twoDevices(t)
	w.must(os.Mkdir(w.dir+"/work/old", 0o755))
	tooLong := strings.Repeat("x", 300)
	for name, err := range map[string]error{
		"write": w.at("old/n/e/"+tooLong).Write(w.Context(), nil),
		"mkdir": w.at("old/n/e/" + tooLong).Mkdir(w.Context()),
		"move":  w.at("kept").MoveTo(w.Context(), w.at("old/n/e/"+tooLong)),
		"copy":  w.at("kept").CopyTo(w.Context(), w.at("old/n/e/"+tooLong)),
	} {
		if !errors.Is(err, syscall.ENAMETOOLONG) {
			t.Errorf("%s: %v", name, err)
		}
	}
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	err := w.at("asked/e/w").Write(watched{Context: ctx, onCheck: func() {
		if hasTemporary(w.dir + "/work/asked/e") {
			w.must(w.at("asked").Mkdir(w.within(amply)))
			cancel()
		}
	}}, []byte("new"))
	want := map[string]string{"kept": "kept", "old": "/", "asked": "/"}
	if got := w.contents(w.dir + "/work"); err == nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %q", err, got)
	}
}

// readOnlyTree plants work/d, with a read-only folder between two files.
func (w *world) readOnlyTree(far string) {
	w.plant("work/d/a=a", "work/d/locked/b=b", "work/d/z="+strings.Repeat("z", 8192))
	w.must(os.Chmod(w.dir+"/work/d/locked", 0o555))
	w.Cleanup(func() {
		// The folder is in one of the two places.
		_ = os.Chmod(w.dir+"/work/d/locked", 0o755)
		_ = os.Chmod(far+"/d/locked", 0o755)
	})
}

func TestAFailedMoveOfAReadOnlyFolderLeavesNothing(t *testing.T) {
	asOrdinaryUser(t, func() {
		w, far := twoDevices(t)
		w.readOnlyTree(far)
		want := w.contents(w.dir + "/work/d")
		var usual syscall.Rlimit
		w.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
		w.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4096, Max: usual.Max}))
		err := w.move("d", far+"/d")
		w.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
		if left := w.contents(far); !errors.Is(err, syscall.EFBIG) || len(left) > 0 {
			t.Fatalf("got %v, and left %.20q", err, left)
		}

		w.must(w.move("d", far+"/d"))
		info, err := os.Stat(far + "/d/locked")
		w.must(err)
		if info.Mode().Perm() != 0o555 || !maps.Equal(w.contents(far+"/d"), want) || len(w.contents(w.dir+"/work")) != 1 {
			t.Errorf("with room: mode %v, and the source has %.20q", info.Mode(), w.contents(w.dir))
		}
	})
}

func TestADeleteThatMeetsAReadOnlyFolderDeletesNothing(t *testing.T) {
	asOrdinaryUser(t, func() {
		w, far := twoDevices(t)
		w.readOnlyTree(far)
		before := w.contents(w.dir)
		err := w.remove("d")
		if !errors.Is(err, syscall.EACCES) || !strings.Contains(err.Error(), "d/locked/b") || !maps.Equal(w.contents(w.dir), before) {
			t.Errorf("got %v, and left %.20q", err, w.contents(w.dir))
		}
	})
}

func TestATreeWithAMountPointIsNotHalfDeleted(t *testing.T) {
	w, far := twoDevices(t)
	w.mount("mount", "-t", "tmpfs", "small", w.dir+"/work/d/disk")
	w.plant("work/d/a=a", "work/d/disk/b=b")
	before := w.contents(w.dir)
	for name, err := range map[string]error{"delete": w.remove("d"), "move": w.move("d", far+"/d")} {
		if !errors.Is(err, syscall.EBUSY) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if got := w.contents(w.dir); !maps.Equal(got, before) || len(w.contents(far)) > 0 {
		t.Errorf("left %q and %q", got, w.contents(far))
	}
}

func TestADeleteSparesWhatItDidNotCheck(t *testing.T) {
	w, _ := twoDevices(t)
	w.plant("work/d/a=a", "work/d/z=z")
	begun := func() bool {
		_, err := os.Lstat(w.dir + "/work/d/a")
		return err != nil
	}
	err := w.at("d").Remove(w.once(begun, func() { w.plant("work/d/.env=secret") }), true)
	if w.contents(w.dir)["work/d/.env"] != "secret" || !strings.Contains(fmt.Sprint(err), "only partly deleted (2 of 3 ") {
		t.Errorf("got %v, and left %q", err, w.contents(w.dir))
	}
}

func TestEveryChangeSyncsItsFoldersAfterwards(t *testing.T) {
	if name := os.Getenv(childVariable); name != "" {
		w, far := twoDevices(t)
		w.plant("work/d/a=a", "work/d/sub/b=b")
		_ = syscall.Fsync(-1) // marks the start in the trace
		w.must(everyChange[name](w.Context(), w, far))
		_ = syscall.Fsync(-1) // marks the end
		return
	}
	needsProgram(t, "strace")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	call := regexp.MustCompile(`(?m)^\d+ +(\w+)\((.*)\) += 0$`)
	descriptor := regexp.MustCompile(`\d+<([^>]*)>`)
	for name := range everyChange {
		log := t.TempDir() + "/trace"
		command := childCommand(t, name, "strace", "-f", "-y", "-qq", "-o", log, "-e", "signal=none", "-e", "trace=fsync,/^renameat,mkdirat,unlinkat", self)
		printed, err := command.CombinedOutput()
		if strings.Contains(string(printed), "--- SKIP") || strings.Contains(string(printed), "PTRACE") {
			t.Skipf("%s", printed)
		}
		if err != nil {
			t.Fatalf("%s: %v\n%s", name, err, printed)
		}
		trace, err := os.ReadFile(log)
		if err != nil {
			t.Fatal(err)
		}
		calls := call.FindAllStringSubmatch(strings.Split(string(trace), "fsync(-1")[1], -1)
		unsynced := map[string]bool{}
		for _, parts := range calls {
			for _, folder := range descriptor.FindAllStringSubmatch(parts[2], -1) {
				unsynced[folder[1]] = parts[1] != "fsync"
			}
			// A folder that is gone needs no sync.
			if parts[1] == "unlinkat" {
				folder := descriptor.FindStringSubmatch(parts[2])[1]
				delete(unsynced, folder+"/"+strings.Split(parts[2], `"`)[1])
			}
		}
		if len(calls) == 0 || slices.Contains(slices.Collect(maps.Values(unsynced)), true) {
			t.Errorf("%s leaves folders unsynced: %v", name, unsynced)
		}
	}
}
