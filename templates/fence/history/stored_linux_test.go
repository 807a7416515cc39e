package history

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// testdata/v1/README.md says how this history was written.
const (
	storedWork  = "/tmp/format1/work"
	storedPlain = "/dev/shm/format1/plain"
	storedState = "/tmp/format1/state"
)

func TestAHistoryOfFormat1IsListedAndUndone(t *testing.T) {
	dir := newFolder(t, "")
	if output, err := exec.Command("tar", "-xpf", "testdata/v1/history.tar.gz", "-C", dir).CombinedOutput(); err != nil {
		t.Fatalf("tar: %v\n%s", err, output)
	}
	w := worldAt(t, dir+"/work", dir+"/plain", dir+"/state")
	w.rules.Build = "stored"
	w.rules.Roots[1].History = w.rules.Roots[0].History
	w.relocate()

	listed := w.history()
	ids := w.ids()
	if len(ids) != 11 {
		t.Fatalf("the history is:\n%s", listed)
	}
	expect(t, listed, "ID ", " operator ", "(undoes "+ids[1]+")", " run_command ", `/caf\xe9 100%"`, `/new/deep/日本\n.md"`)
	// The stashes have another tag than this server, and this entry shares one with most of the others.
	must(t, w.openState().Remove(ids[1]))
	// No server is started, since it would prune these entries for their age.
	for _, id := range ids[2:] {
		w.undo(id)
	}
	before := worldAt(t, dir+"/before/work", dir+"/before/plain", "")
	w.expectSnapshot("after all undos", before.snapshot())
}

// relocate gives the stored entries the world's paths, and files them under those.
func (w *world) relocate() {
	paths := strings.NewReplacer(storedWork, w.work, storedPlain, w.plain, storedState, w.stateHome)
	folderOf := func(place string) string {
		sum := sha256.Sum256([]byte(place))
		return fmt.Sprintf("%s/fencegen/entries/%x", w.stateHome, sum[:16])
	}
	for old, place := range map[string]string{storedWork: w.work, storedPlain: w.plain} {
		must(w, os.Rename(folderOf(old), folderOf(place)))
		files, err := filepath.Glob(folderOf(place) + "/*")
		must(w, err)
		for _, file := range files {
			data, err := os.ReadFile(file)
			must(w, err)
			must(w, os.WriteFile(file, []byte(paths.Replace(string(data))), 0))
		}
	}
}
