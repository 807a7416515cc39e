//go:build unix

package confine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func (w *world) walk(ctx context.Context, options WalkOptions) (paths []string, err error) {
	for node, err := range w.reach.Folders()[0].Walk(ctx, options) {
		if err != nil {
			return paths, err
		}
		paths = append(paths, node.Path())
	}
	return paths, nil
}

func TestWalkIsOrderedAndHidesWhatIsDenied(t *testing.T) {
	bothPaths(t, func(w *world) {
		want := []string{"config.yaml"}
		for i := range 200 {
			folder := fmt.Sprintf("d%03d", i)
			w.plant("work/"+folder+"/sub/f=", "work/"+folder+"/.env=", "work/"+folder+"/up->..")
			want = append(want, folder, folder+"/sub", folder+"/sub/f", folder+"/up")
		}
		if got, err := w.walk(w.Context(), WalkOptions{}); err != nil || !slices.Equal(got, want) {
			w.Errorf("got %v, %v", got, err)
		}
		if got, _ := w.walk(w.Context(), WalkOptions{Depth: 1}); len(got) != 201 {
			w.Errorf("depth 1 has %d entries", len(got))
		}
		ctx, cancel := context.WithCancel(w.Context())
		got, err := w.walk(ctx, WalkOptions{Progress: func(int) { cancel() }})
		if !errors.Is(err, context.Canceled) || len(got) > 10 {
			w.Errorf("cancelled: %d entries, %v", len(got), err)
		}
	})
}

func TestReadableLeavesOutDeniedNamesAndLinks(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/clean/a=", "work/mixed/a=", "work/mixed/.env=", "work/link->.env")
		paths, err := w.reach.Folders()[0].Readable(w.Context())
		w.must(err)
		slices.Sort(paths)
		if got := strings.ReplaceAll(strings.Join(paths, " "), w.dir+"/work/", ""); got != "clean config.yaml mixed/a" {
			w.Errorf("got %s", got)
		}
	})
}
