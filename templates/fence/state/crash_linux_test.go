//go:build amd64 || arm64

package state

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// trial is a world in which a job is about to be run, and to go wrong.
type trial struct {
	*world
	job         string
	stashInRoot bool
	// before and after are the roots before and after the job.
	before, after snapshot
}

func newTrial(t testing.TB, job string, stashInRoot bool) trial {
	w := newMountedWorld(t, stashInRoot)
	made := &world{TB: t, dir: w.path("expected")}
	made.plant(newTree...)
	if job == "apply" {
		return trial{world: w, job: job, stashInRoot: stashInRoot, before: w.snapshot(), after: made.snapshot()}
	}
	old := w.snapshot()
	w.apply(everyStep)
	return trial{world: w, job: job, stashInRoot: stashInRoot, before: w.snapshot(), after: old}
}

// isMade reports whether the history says that the job was done, and requires the roots to agree.
func (r trial) isMade() bool {
	r.Helper()
	made := len(r.entries()) == map[string]int{"apply": 1, "undo": 2}[r.job]
	if made {
		r.wantRoots(r.after)
	} else {
		r.wantRoots(r.before)
	}
	return made
}

// restart recovers, and requires the roots to be wholly old or wholly new, the history to work, and nothing to be left over.
func (r trial) restart() (made bool) {
	r.Helper()
	for _, recovery := range r.recover() {
		if recovery.Problem != nil || len(recovery.Left) > 0 {
			r.Fatal(recovery)
		}
	}
	made = r.isMade()
	switch {
	case made:
		r.mustUndo(r.entries()[0].ID, false)
		r.wantRoots(r.before)
	case r.job == "undo":
		r.mustUndo(r.entries()[0].ID, false)
		r.wantRoots(r.after)
	}
	for _, entry := range r.entries() {
		r.must(r.state.Remove(entry.ID))
	}
	r.recover()
	r.wantNoLeftovers()
	return made
}

// atEachStep runs try with 0, 1, 2 and so on, for each job and each place of the stash, until it reports that the job had no such step.
func atEachStep(t *testing.T, try func(r trial, n int) (reached bool)) {
	if !hasOwnMounts(t) {
		return
	}
	for _, job := range []string{"apply", "undo"} {
		for _, stashInRoot := range []bool{false, true} {
			n := 0
			for reached := true; reached; n++ {
				reached = false
				t.Run(fmt.Sprintf("%s,stashInRoot=%v,step=%d", job, stashInRoot, n), func(t *testing.T) {
					reached = try(newTrial(t, job, stashInRoot), n)
				})
			}
			if n < len(everyStep.steps) && !t.Failed() && !t.Skipped() {
				lacks(t, "only %d steps were tried", n)
			}
		}
	}
}

func TestKillAtEachStep(t *testing.T) {
	atEachStep(t, func(r trial, n int) bool {
		killed := r.killAt(r.job, n)
		if made := r.restart(); !killed && !made {
			r.Error("a finished job was reversed")
		}
		return killed
	})
}

// stepsBeforeCommit remembers the results of crashBeforeCommit's search.
var stepsBeforeCommit = map[string]int{}

// crashBeforeCommit kills the job when it has made all of its changes, but has not committed them.
func (r trial) crashBeforeCommit() {
	r.Helper()
	key := fmt.Sprint(r.job, r.stashInRoot)
	if stepsBeforeCommit[key] == 0 {
		other := newTrial(r.TB, r.job, r.stashInRoot)
		work, end := other.prepare(r.job)
		// The commit is one rename, and one sync follows it.
		stepsBeforeCommit[key] = beforeEachChange(r, func() { _ = work() }, func(int) syscall.Errno { return 0 }) - 2
		end()
	}
	r.killAt(r.job, stepsBeforeCommit[key])
	r.wantRoots(r.after)
	if journals, _ := r.state.namesIn(journalsFolder); len(journals) != 1 {
		r.Fatalf("the journals are %q", journals)
	}
}

func TestKillAtEachStepOfRecovery(t *testing.T) {
	atEachStep(t, func(r trial, n int) bool {
		r.crashBeforeCommit()
		killed := r.killAt("recover", n)
		if r.restart() {
			r.Error("the job was not reversed")
		}
		return killed
	})
}

// runFillingDisksAt runs a job on disks that are full from its nth step on.
func (r trial) runFillingDisksAt(job string, n int) (reached bool, err error) {
	work, end := r.prepare(job)
	defer end()
	free := func() {}
	steps := beforeEachChange(r, func() { err = work() }, func(step int) syscall.Errno {
		if step == n {
			free = r.fillDisks()
		}
		return 0
	})
	free()
	return steps > n, err
}

func TestDiskFillsAtEachStep(t *testing.T) {
	atEachStep(t, func(r trial, n int) bool {
		reached, err := r.runFillingDisksAt(r.job, n)
		if err != nil && (!errors.Is(err, syscall.ENOSPC) || strings.Contains(err.Error(), "fencegen")) {
			r.Error(err)
		}
		if r.isMade() != (err == nil) || r.restart() != (err == nil) {
			r.Errorf("the roots do not agree with the result, %v", err)
		}
		return reached
	})
}

func TestDiskFillsAtEachStepOfRecovery(t *testing.T) {
	atEachStep(t, func(r trial, n int) bool {
		r.crashBeforeCommit()
		reached, err := r.runFillingDisksAt("recover", n)
		r.must(err)
		r.wantRoots(r.before)
		r.restart()
		return reached
	})
}

// A small disk in memory never refuses a rename, as others can. So here the step itself fails.
func TestEachStepFails(t *testing.T) {
	atEachStep(t, func(r trial, n int) bool { return r.runFailing(n, n) })
}

func TestEachStepFailsAndSoDoesTheReversal(t *testing.T) {
	atEachStep(t, func(r trial, n int) bool { return r.runFailing(n, 1<<30) })
}

// runFailing runs the job with its steps from first to last failing.
func (r trial) runFailing(first, last int) (reached bool) {
	work, end := r.prepare(r.job)
	var err error
	steps := beforeEachChange(r, func() { err = work() }, func(step int) syscall.Errno {
		if first <= step && step <= last {
			return syscall.ENOSPC
		}
		return 0
	})
	end()
	if err != nil && strings.Contains(err.Error(), "fencegen") {
		r.Errorf("the error names a stash or the state folder: %v", err)
	}
	if _, partly := errors.AsType[*confine.ReversalError](err); !partly && r.isMade() != (err == nil) {
		r.Errorf("the roots do not agree with the result, %v", err)
	}
	if r.restart() != (err == nil) {
		r.Errorf("after a restart the roots do not agree with the result, %v", err)
	}
	return steps > first
}

func TestRecoveryKeepsTheUsersChanges(t *testing.T) {
	if !hasOwnMounts(t) {
		return
	}
	r := newTrial(t, "apply", false)
	r.crashBeforeCommit()
	edits := []string{"one/file=edited", "one/gone=made again", "one/new/mine=mine", "two/added=edited too"}
	r.plant(edits...)
	recoveries := r.recover()
	if len(recoveries) != 1 || recoveries[0].Problem != nil || len(recoveries[0].Left) != len(edits) {
		t.Fatalf("got %v", recoveries)
	}
	r.wantRoots(snapshotOf(t, slices.Concat(oldTree, edits, []string{"one/file:755", "one/new/deep/n=n", "one/new/deep:000"})...))
	r.mustUndo(recoveries[0].ID, true)
	r.wantRoots(r.before)
}

func TestRecoveryFollowsTodaysPolicy(t *testing.T) {
	if !hasOwnMounts(t) {
		return
	}
	r := newTrial(t, "apply", true)
	r.crashBeforeCommit()
	for want, adjust := range map[string]func(*policy.Policy, *policy.Mode){
		`/tree" holds, or would hold`: func(p *policy.Policy, _ *policy.Mode) { p.Roots[0].Deny = []string{"b"} },
		`/one/file" is protected`:     func(p *policy.Policy, _ *policy.Mode) { p.Roots[0].Protect = []string{"file"} },
		`/new/deep/n" is protected`:   func(p *policy.Policy, _ *policy.Mode) { p.Roots[0].Protect = []string{"n"} },
		`/one/moved/m" is protected`:  func(p *policy.Policy, _ *policy.Mode) { p.Roots[0].Protect = []string{"/moved/m"} },
		`/two" is read-only`:          func(_ *policy.Policy, m *policy.Mode) { m.Write = []string{"one"} },
		"not among the allowed":       func(p *policy.Policy, _ *policy.Mode) { p.Roots = p.Roots[:1] },
	} {
		r.start(adjust)
		recoveries := r.recover()
		if len(recoveries) != 1 {
			t.Fatalf("%s: got %v", want, recoveries)
		}
		r.wantRefusal(recoveries[0].Problem, want)
		r.wantRoots(r.after)
	}
	r.start(func(p *policy.Policy, _ *policy.Mode) { p.Roots = []policy.Root{{Name: "other", Path: "expected"}} })
	if recoveries := r.recover(); len(recoveries) > 0 {
		t.Errorf("a server of other folders got %v", recoveries)
	}
	r.start(nil)
	r.restart()
}

func TestRecoveryLeavesTheLiving(t *testing.T) {
	if !hasOwnMounts(t) {
		return
	}
	for _, stashInRoot := range []bool{false, true} {
		r := newTrial(t, "apply", stashInRoot)
		work, end := r.prepare(r.job)
		other := &world{TB: t, dir: r.dir}
		other.start(nil)
		var err error
		beforeEachChange(t, func() { err = work() }, func(int) syscall.Errno {
			if recoveries := other.recover(); len(recoveries) > 0 {
				t.Errorf("got %v", recoveries)
			}
			return 0
		})
		end()
		r.must(err)
		r.restart()
	}
}

func TestEntryOfInterruptedUndoIsNotRemoved(t *testing.T) {
	if !hasOwnMounts(t) {
		return
	}
	r := newTrial(t, "undo", false)
	r.crashBeforeCommit()
	if err := r.state.Remove(r.entries()[0].ID); !errors.Is(err, ErrInUse) {
		t.Errorf("got %v", err)
	}
	r.restart()
}

func TestAlteredStashInRootIsRefused(t *testing.T) {
	if !hasOwnMounts(t) {
		return
	}
	for want, alter := range map[string]func(w *world, entry Entry){
		// The size and the time stay the same.
		`/gone" cannot be put back, since its old content has been altered`: func(w *world, entry Entry) {
			w.plantIn(keptFile(entry, "two/gone"), "g=X")
		},
		`/was-folder" cannot be put back, since its old content has been altered`: func(w *world, entry Entry) {
			w.plantIn(keptFile(entry, "one/was-folder"), "planted=p")
		},
		"is no longer kept": func(w *world, entry Entry) {
			stash := filepath.Dir(keptFile(entry, "one/file"))
			w.must(os.Rename(stash, stash+"-real"))
			w.must(os.Symlink(filepath.Base(stash)+"-real", stash))
		},
	} {
		r := newTrial(t, "undo", true)
		entry := r.entries()[0]
		alter(r.world, entry)
		_, err := r.undo(entry.ID, true)
		r.wantRefusal(err, want)
		r.wantRoots(r.before)
	}

	r := newTrial(t, "apply", true)
	r.crashBeforeCommit()
	kept, err := filepath.Glob(r.path("two/" + StashFolder + "/*/kept-*/g"))
	r.must(err)
	r.plantIn(filepath.Dir(kept[0]), "g=X")
	if recoveries := r.recover(); len(recoveries) != 1 || len(recoveries[0].Left) != 1 {
		t.Errorf("got %v", recoveries)
	}
	delete(r.before, "two/gone")
	delete(r.before, "two/gone/g")
	r.wantRoots(r.before)
}

func TestPlantedStoreIsNeverReplayed(t *testing.T) {
	if !hasOwnMounts(t) {
		return
	}
	// A whole state folder, with a journal and an entry for these very roots, is put where a repository could bring it.
	r := newTrial(t, "undo", true)
	r.crashBeforeCommit()
	id := r.entries()[0].ID
	if output, err := exec.Command("cp", "-r", r.state.dir+"/.", r.path("one/"+StashFolder)).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	r.must(os.RemoveAll(r.state.dir))
	r.start(nil)
	if recoveries := r.recover(); len(recoveries) > 0 || len(r.entries()) > 0 {
		t.Errorf("got %v and %v", recoveries, r.entries())
	}
	if _, err := r.undo(id, true); !errors.Is(err, ErrNoEntry) {
		t.Errorf("got %v", err)
	}
	r.wantRoots(r.after)
}

func TestStashFolderFollowsNoLinkAndHidesFromGit(t *testing.T) {
	if !hasOwnMounts(t) {
		return
	}
	w := newMountedWorld(t, true)
	foreign := StashFolder + "/abcdefghij-00000000-OTHER/kept-1"
	w.plant("one/"+StashFolder+"->moved", "two/"+foreign+"=theirs", "two/"+StashFolder+"/.gitignore->../file")
	old := w.snapshot()
	tx, _ := w.stage(change{staged: []string{"two/a=a"}})
	folder, _ := w.folder("one")
	if _, err := tx.Stash(folder); err == nil || !strings.Contains(err.Error(), "is a link") {
		t.Errorf("got %v", err)
	}
	w.wantFile("two/"+StashFolder+"/.gitignore", "*\n")
	tx.Close()
	w.recover()
	w.wantRoots(old)
	w.wantFile("two/"+foreign, "theirs")
}

func TestTreeWithMountPointIsNotRemoved(t *testing.T) {
	if !hasOwnMounts(t) {
		return
	}
	w := newMountedWorld(t, false)
	w.plant("two/gone/volume/")
	w.mount("tmpfs", "two/gone/volume", "tmpfs", 0, "")
	w.plant("two/gone/volume/data=data")
	tx, batch := w.stage(change{steps: []string{"remove two/gone"}})
	if _, err := tx.Apply(t.Context(), batch); !errors.Is(err, syscall.EBUSY) {
		t.Errorf("got %v", err)
	}
	tx.Close()
	w.wantFile("two/gone/volume/data", "data")
}

func TestLargeBatchNeedsFewDescriptors(t *testing.T) {
	// The limit is the process's, so the test needs one of its own.
	if !hasOwnMounts(t) {
		return
	}
	w := &world{TB: t, dir: tempDir(t)}
	w.mount("tmpfs", "", "tmpfs", 0, "")
	w.must(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 128, Max: 128}))
	tree, c := manySteps(2000)
	w.plant(append(tree, "two/")...)
	w.start(nil)
	old := w.snapshot()
	id := w.apply(c)
	w.wantFile("one/folder499/file1999", "newer")
	w.mustUndo(id, false)
	w.wantRoots(old)
}

func TestServersShareARoot(t *testing.T) {
	if !hasOwnMounts(t) {
		return
	}
	w := newMountedWorld(t, true)
	w.plant("two/a/file=", "two/b/file=")
	var servers sync.WaitGroup
	for i := range 4 {
		server := &world{TB: t, dir: w.dir}
		server.start(nil)
		// The servers take their locks in opposite orders.
		steps := [][]string{{"put two/a/file", "put two/b/file"}, {"put two/b/file", "put two/a/file"}}[i%2]
		servers.Go(func() {
			for round := range 10 {
				text := fmt.Sprint(i, round)
				server.apply(change{staged: []string{"two/a/file=" + text, "two/b/file=" + text}, steps: steps})
				if recoveries := server.recover(); len(recoveries) > 0 {
					t.Errorf("got %v", recoveries)
				}
			}
		})
	}
	servers.Wait()
	last, err := os.ReadFile(w.path("two/a/file"))
	w.must(err)
	w.wantFile("two/b/file", string(last))
	w.wantNoLeftovers()
}
