package serve

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestHistoryTakesAnIDOrAFolder(t *testing.T) {
	const id = "mao5zqphbj"
	// The name of the second folder has the form of an id.
	const short, likeID = "notes", "mydocument"
	for _, tt := range []struct {
		args         []string
		show, folder string
	}{
		{args: []string{"--history", id}, show: id},
		{args: []string{"--history", "last"}, show: "last"},
		{args: []string{"--history", id, short}, show: id, folder: short},
		{args: []string{short, "--history", id}, show: id, folder: short},
		{args: []string{"--history", short}, folder: short},
		{args: []string{"--history", likeID}, folder: likeID},
		{args: []string{"--history=" + id, likeID}, show: id, folder: likeID},
	} {
		r := newRig(t)
		r.Policy.Roots[0].Env = policy.RootsEnv
		must(t, os.Mkdir(filepath.Join(r.root, short), 0o755))
		must(t, os.Mkdir(filepath.Join(r.root, likeID), 0o755))
		var show, dir string
		r.History = func(_ context.Context, started guard.Config, command HistoryCommand) error {
			show = command.Show
			dir = started.Roots.Places()[0].Dir
			return nil
		}
		host := r.host(nil, nil, tt.args...)
		host.Site.Dir = r.root
		err := r.Run(t.Context(), host)
		if err != nil || show != tt.show || dir != filepath.Join(r.root, tt.folder) {
			t.Errorf("%q shows %q in %q: %v", tt.args, show, dir, err)
		}
	}
}
