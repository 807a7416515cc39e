package confine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// granted returns the present names of all that GrantReadable gives, and runs first before it looks at the first of them.
func (w *world) granted(ctx context.Context, first func()) ([]string, error) {
	folder := w.reach.Folders()[0]
	top, err := folder.OpenForSandbox()
	w.must(err)
	defer top.Close()
	var names []string
	err = folder.GrantReadable(ctx, top, func(file *os.File) error {
		if len(names) == 0 {
			first()
		}
		name, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", file.Fd()))
		names = append(names, strings.TrimPrefix(name, w.dir+"/work/"))
		return err
	})
	slices.Sort(names)
	return names, err
}

func TestGrantsLeaveOutDeniedNamesAndLinks(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/clean/a=", "work/clean/deep/b=", "work/mixed/a=", "work/mixed/.env=", "work/link->.env")
		names, err := w.granted(w.Context(), func() {})
		w.must(err)
		if got := strings.Join(names, " "); got != "clean config.yaml mixed/a" {
			w.Errorf("got %s", got)
		}
	})
}

func TestGrantFollowsTheFolderThatWasChecked(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/clean/a=", "dirty/.env=")
		names, err := w.granted(w.Context(), func() {
			w.must(os.Rename(w.dir+"/work/clean", w.dir+"/work/checked"))
			w.must(os.Rename(w.dir+"/dirty", w.dir+"/work/clean"))
		})
		w.must(err)
		if got := strings.Join(names, " "); got != "checked config.yaml" {
			w.Errorf("got %s", got)
		}
	})
}

func TestGrantsEndWithTheContextInsideOneFolder(t *testing.T) {
	bothPaths(t, func(w *world) {
		for i := range 2 * grantBatch {
			w.plant(fmt.Sprintf("work/%d=", i))
		}
		ctx, cancel := context.WithCancel(w.Context())
		names, err := w.granted(ctx, cancel)
		if !errors.Is(err, context.Canceled) || len(names) > grantBatch {
			w.Errorf("got %d grants and %v", len(names), err)
		}
	})
}
