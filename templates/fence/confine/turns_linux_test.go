package confine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestServersThatCannotTakeTurnsKeepTheirFilesApart(t *testing.T) {
	w, _ := twoDevices(t)
	view := w.dir + "/view"
	w.mount("bindfs", w.dir+"/work", view)
	other := w.another(view)
	ctx := w.whileStaging(w.dir+"/work", func() { w.must(other.at(view+"/b").Write(w.within(amply), []byte("b"))) })
	w.must(w.at("a").Write(ctx, []byte("a")))
	want := map[string]string{"kept": "kept", "a": "a", "b": "b"}
	if got := w.contents(w.dir + "/work"); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAnEditDuringAMoveToAnotherDeviceIsNotLost(t *testing.T) {
	for name, moved := range map[string]string{"folder": "d", "file": "d/sub/count"} {
		t.Run(name, func(t *testing.T) {
			w, far := twoDevices(t)
			w.plant("work/d/sub/count=0", "work/d/z=z")
			other := w.another(far)
			// The edit is tried at every step of the move.
			acknowledged := "0"
			ctx := watched{Context: w.Context(), onCheck: func() {
				if other.at("d/sub/count").Update(w.within(briefly), addX) == nil {
					acknowledged += "x"
				}
			}}
			w.must(w.at(moved).MoveTo(ctx, w.at(far+"/moved")))
			const edited = "d/sub/count"
			got, err := os.ReadFile(far + "/moved" + edited[len(moved):])
			if err != nil || string(got) != acknowledged {
				t.Errorf("got %q, %v; want %q", got, err, acknowledged)
			}
		})
	}
}

func TestAMoveToAnotherDeviceKeepsWhatAnotherProgramWrote(t *testing.T) {
	for name, written := range map[string]string{"changed": "work/d/a=newer", "added": "work/d/b=newer", "denied": "work/d/.env=newer"} {
		t.Run(name, func(t *testing.T) {
			w, far := twoDevices(t)
			w.plant("work/d/a=a", "work/d/z=z")
			var want map[string]string
			copiedAll := func() bool {
				names, _ := fs.Glob(os.DirFS(far), "*/z") // the pattern is valid
				return len(names) > 0
			}
			ctx := w.once(copiedAll, func() {
				w.plant(written)
				want = w.contents(w.dir)
			})
			err := w.at("d").MoveTo(ctx, w.at(far+"/d"))
			if err == nil || !maps.Equal(w.contents(w.dir), want) || len(w.contents(far)) > 0 {
				t.Errorf("got %v, %q and %q", err, w.contents(w.dir), w.contents(far))
			}
		})
	}
}

func TestTheSourceOfAMoveStaysIfItDiffersFromItsCopy(t *testing.T) {
	w, far := twoDevices(t)
	w.plant("work/d/a=a")
	inPlace := func() bool {
		_, err := os.Lstat(far + "/d")
		return err == nil
	}
	err := w.at("d").MoveTo(w.once(inPlace, func() { w.plant("work/d/a=newer") }), w.at(far+"/d"))
	if got, _ := w.read("d/a"); got != "newer" || !strings.Contains(fmt.Sprint(err), "it was copied to") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnUpdateKeepsWhatAnotherProgramWrote(t *testing.T) {
	w, _ := twoDevices(t)
	w.plant("work/log=1", "work/text=1")
	w.must(w.at("log").Append(w.whileStaging(w.dir+"/work", func() { w.plant("work/log=12") }), []byte("3")))
	if err := w.at("text").Update(w.whileStaging(w.dir+"/work", func() { w.plant("work/text=12") }), addX); err == nil {
		t.Error("the update of old content succeeded")
	}
	if err := w.at("new").Create(w.whileStaging(w.dir+"/work", func() { w.plant("work/new=1") }), []byte("2")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("create: %v", err)
	}
	want := map[string]string{"kept": "kept", "log": "123", "text": "12", "new": "1"}
	if got := w.contents(w.dir + "/work"); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAnUpdateEditsOnceWhileItsFileIsTouched(t *testing.T) {
	w, _ := twoDevices(t)
	edits := 0
	used := time.Now()
	ctx := watched{Context: w.Context(), onCheck: func() {
		used = used.Add(time.Second)
		w.must(os.Chtimes(w.dir+"/work/kept", used, used))
	}}
	w.must(w.at("kept").Update(ctx, func(old []byte) ([]byte, error) {
		edits++
		return addX(old)
	}))
	if got, _ := w.read("kept"); got != "keptx" || edits != 1 {
		t.Errorf("got %q after %d edits", got, edits)
	}
}

// lockFolder takes a folder's lock as every version of the server does for a write.
func (w *world) lockFolder(dir string) (unlock func()) {
	handle, err := os.Open(dir)
	w.must(err)
	w.must(syscall.Flock(int(handle.Fd()), syscall.LOCK_EX|syscall.LOCK_NB))
	return func() { handle.Close() }
}

func TestEveryChangeWaitsForTheFoldersThatItChanges(t *testing.T) {
	w, far := twoDevices(t)
	w.plant("work/d/sub/a=a")
	before := w.contents(w.dir)
	defer w.lockFolder(w.dir + "/work/d/sub")()
	for name, err := range map[string]error{
		"write":              w.at("d/sub/b").Write(w.within(briefly), nil),
		"mkdir":              w.at("d/sub/b").Mkdir(w.within(briefly)),
		"delete":             w.at("d/sub/a").Remove(w.within(briefly), false),
		"delete from above":  w.at("d").Remove(w.within(briefly), true),
		"move from above":    w.at("d").MoveTo(w.within(briefly), w.at("e")),
		"move across":        w.at("d").MoveTo(w.within(briefly), w.at(far+"/d")),
		"move in":            w.at("kept").MoveTo(w.within(briefly), w.at("d/sub/b")),
		"move in, long wait": w.at("kept").MoveTo(w.within(10*briefly), w.at("d/sub/c")),
		"copy in":            w.at("kept").CopyTo(w.within(briefly), w.at("d/sub/b")),
	} {
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v, want it to wait until its time limit", name, err)
		}
	}
	if got := w.contents(w.dir); !maps.Equal(got, before) {
		t.Errorf("got %q", got)
	}
}

func TestAWriteThatWaitedDoesNotFollowItsFolder(t *testing.T) {
	w, _ := twoDevices(t)
	w.plant("work/d/a=a")
	unlock := w.lockFolder(w.dir + "/work/d")
	// Under the folder's new name, the file would be a protected one.
	moved := time.AfterFunc(briefly, func() {
		defer unlock()
		if err := os.Rename(w.dir+"/work/d", w.dir+"/work/conf"); err != nil {
			t.Error(err)
		}
	})
	defer moved.Stop()
	w.must(w.at("d/app.yaml").Write(w.within(amply), []byte("new")))
	want := map[string]string{"kept": "kept", "conf": "/", "conf/a": "a", "d": "/", "d/app.yaml": "new"}
	if got := w.contents(w.dir + "/work"); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestServersThatMoveInOppositeDirectionsBothFinish(t *testing.T) {
	w, _ := twoDevices(t)
	w.plant("work/a/1=1", "work/b/2=2")
	// Each server holds the lock of its source's folder before either asks for the other.
	var holding, moves sync.WaitGroup
	holding.Add(2)
	for from, to := range map[string]string{"a/1": "b/1", "b/2": "a/2"} {
		server := w.another()
		source := server.at(from)
		target := server.at(to)
		locked := func() bool {
			handle, err := os.Open(w.dir + "/work/" + from[:1])
			if err != nil {
				return false
			}
			defer handle.Close()
			return syscall.Flock(int(handle.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
		}
		ctx := w.once(locked, func() {
			holding.Done()
			holding.Wait()
		})
		moves.Go(func() {
			if err := source.MoveTo(ctx, target); err != nil {
				t.Error(err)
			}
		})
	}
	moves.Wait()
	if got := w.contents(w.dir + "/work"); got["b/1"] != "1" || got["a/2"] != "2" {
		t.Errorf("got %q", got)
	}
}

func TestOnlyWhatOverlapsWaitsForALongChange(t *testing.T) {
	for _, name := range []string{"copy", "move"} {
		t.Run(name, func(t *testing.T) {
			w, far := twoDevices(t)
			w.plant("work/big/a=a", "work/spare=spare")
			ctx := w.whileStaging(far, func() {
				soon := w.within(amply)
				for other, err := range map[string]error{
					"write beside the source": w.at("bigger").Write(soon, nil),
					"write beside the target": w.at(far+"/bigger").Write(soon, nil),
					"mkdir of a folder above": w.at(far).Mkdir(soon),
					"copy":                    w.at("kept").CopyTo(soon, w.at("copy")),
					"move":                    w.at("kept").MoveTo(soon, w.at(far+"/kept")),
					"delete":                  w.at("spare").Remove(soon, false),
				} {
					if err != nil {
						t.Errorf("%s: %v", other, err)
					}
				}
				for other, err := range map[string]error{
					"write in the source": w.at("big/a").Write(w.within(briefly), nil),
					"write in the target": w.at(far+"/big/b").Write(w.within(briefly), nil),
					"mkdir in the source": w.at("big/sub").Mkdir(w.within(briefly)),
				} {
					if !errors.Is(err, context.DeadlineExceeded) {
						t.Errorf("%s: got %v, want it to wait", other, err)
					}
				}
				if name == "copy" {
					w.must(w.at("big").CopyTo(soon, w.at("second")))
				}
			})
			transfer := map[string]func(context.Context, Writable) error{"copy": w.at("big").CopyTo, "move": w.at("big").MoveTo}[name]
			w.must(transfer(ctx, w.at(far+"/big")))
		})
	}
}

func TestWritesBesideALongAppendDoNotWait(t *testing.T) {
	w, far := twoDevices(t)
	log := far + "/log"
	w.must(os.WriteFile(log, []byte("text\n"), 0o644))
	w.must(os.Truncate(log, int64(MaxLoad)+1))
	other := w.another(far)
	ctx := w.whileStaging(far, func() {
		w.must(w.at(far+"/beside").Write(w.within(amply), nil))
		w.must(other.at(log).Write(w.within(amply), []byte("first,")))
	})
	w.must(w.at(log).Append(ctx, []byte("second")))
	if got := w.contents(far); !maps.Equal(got, map[string]string{"beside": "", "log": "first,second"}) {
		t.Errorf("got %.20q", got)
	}
}

func TestWritesBesideALongEditDoNotWait(t *testing.T) {
	w, far := twoDevices(t)
	large := far + "/large"
	w.must(os.WriteFile(large, make([]byte, longEdit+1), 0o644))
	other := w.another(far)
	interfere := sync.OnceFunc(func() {
		w.must(w.at(far+"/beside").Write(w.within(amply), nil))
		w.must(other.at(large).Write(w.within(amply), []byte("first,")))
	})
	w.must(w.at(large).Edit(w.Context(), func(old []byte) ([]byte, error) {
		interfere()
		return append(old, "second"...), nil
	}))
	if got := w.contents(far); !maps.Equal(got, map[string]string{"beside": "", "large": "first,second"}) {
		t.Errorf("got %.20q", got)
	}
}
