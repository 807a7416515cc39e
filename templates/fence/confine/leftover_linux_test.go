package confine

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestAFileThatOnlyLooksTemporaryIsNeverDestroyed(t *testing.T) {
	w, far := twoDevices(t)
	w.plant("work/d/" + policy.TempPrefix + "-notes=mine")
	w.refuses("move to another device", func() error { return w.move("d", far+"/d") })
	w.refuses("copy", func() error { return w.copy("d", "e") })
	w.refuses("delete", func() error { return w.remove("d") })
}

func TestLeftoversAreNeitherCopiedNorInTheWay(t *testing.T) {
	w, far := twoDevices(t)
	for _, folder := range []string{"a", "b"} {
		w.plant("work/"+folder+"/"+policy.TempPrefix+"/part=x", "work/"+folder+"/"+temporaryName()+"=x")
	}
	w.must(w.copy("a", far+"/copy"))
	w.must(w.move("a", far+"/moved"))
	w.must(w.at("b").Remove(w.Context(), false))
	if !maps.Equal(w.contents(far), map[string]string{"copy": "/", "moved": "/"}) || len(w.contents(w.dir+"/work")) != 1 {
		t.Errorf("got %q and %q", w.contents(far), w.contents(w.dir))
	}
}

func TestAWriteClearsLeftoversButNothingThatMayBeInUse(t *testing.T) {
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	const elsewhere = "0123456789abcdef"
	random := strings.Repeat("A", 26)
	now := time.Now()
	longAgo := now.Add(-25 * time.Hour)
	named := func(machine string, process int, made time.Time) string {
		return fmt.Sprintf("-%s-%d-%d-%s", machine, process, made.Unix(), random)
	}
	for _, tt := range []struct {
		what, suffix string
		modified     time.Time
		stays        bool
	}{
		{what: "of a server that has ended", suffix: named(thisMachine(), ended.Process.Pid, now), modified: now},
		{what: "of a running server", suffix: named(thisMachine(), os.Getppid(), now), modified: longAgo, stays: true},
		{what: "from another machine", suffix: named(elsewhere, ended.Process.Pid, now), modified: now, stays: true},
		{what: "old, from another machine", suffix: named(elsewhere, os.Getppid(), longAgo), modified: now},
		{what: "of 0.1.0, under the lock", suffix: "", modified: now},
		{what: "of 0.1.0, without a lock", suffix: "-" + random, modified: now, stays: true},
		{what: "old, of 0.1.0, without a lock", suffix: "-" + random, modified: longAgo},
		{what: "a turn", suffix: "-turn-local", modified: longAgo, stays: true},
		{what: "a user's", suffix: "-notes", modified: longAgo, stays: true},
	} {
		w, _ := twoDevices(t)
		name := "work/" + policy.TempPrefix + tt.suffix
		w.plant(name + "=x")
		w.must(os.Chtimes(w.dir+"/"+name, tt.modified, tt.modified))
		w.must(w.write("new", ""))
		if hasTemporary(w.dir+"/work") != tt.stays {
			t.Errorf("%s: the folder holds %q", tt.what, w.contents(w.dir))
		}
	}
}

func TestAFolderIsSearchedForLeftoversOnlyNowAndThen(t *testing.T) {
	w, _ := twoDevices(t)
	w.must(w.write("first", ""))
	w.plant("work/" + policy.TempPrefix + "=x")
	w.must(w.write("second", ""))
	if !hasTemporary(w.dir + "/work") {
		t.Error("the second write searched the folder again")
	}
	w.reach.roots.locks.sweeps.last[w.dir+"/work"] = time.Now().Add(-sweepInterval)
	w.must(w.write("third", ""))
	if hasTemporary(w.dir + "/work") {
		t.Error("the leftover is never cleared")
	}
}

func TestALeftoverWithAReadOnlyFolderIsCleared(t *testing.T) {
	asOrdinaryUser(t, func() {
		w, _ := twoDevices(t)
		locked := "work/" + policy.TempPrefix + "/locked"
		w.plant(locked + "/a=a")
		w.must(os.Chmod(w.dir+"/"+locked, 0o555))
		w.must(w.write("new", ""))
		if hasTemporary(w.dir + "/work") {
			t.Errorf("the folder holds %q", w.contents(w.dir))
		}
	})
}
