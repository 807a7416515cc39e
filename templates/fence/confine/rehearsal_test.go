//go:build unix

package confine

import (
	"bytes"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestARehearsalChecksAllAndChangesNothing(t *testing.T) {
	bothPaths(t, func(w *world) {
		ctx := w.Context()
		w.plant("work/d/a=a", "work/p/config.yaml=x", "work/x/app.yaml=x", "work/d/"+policy.TempPrefix+"=left")
		w.plant("work/full=" + strings.Repeat("x", 1<<20))
		live := func(sent string) Writable {
			p, refusal := w.reach.resolve(sent, policy.Read)
			if refusal != nil {
				w.Fatal(refusal)
			}
			return w.reach.Writable(p)
		}
		rehearsal := func(sent string) Writable { return live(sent).Rehearsal() }
		below, err := rehearsal("d").Below("b")
		w.must(err)
		data := []byte("new")
		double := func(old []byte) ([]byte, error) { return bytes.Repeat(old, 2), nil }
		before := w.snapshot()

		for name, err := range map[string]error{
			"write":          rehearsal("d/a").Write(ctx, data),
			"write, parents": rehearsal("n/e/w").Write(ctx, data),
			"create":         rehearsal("d/b").Private().Create(ctx, data),
			"below":          below.Write(ctx, data),
			"append":         rehearsal("d/a").Append(ctx, data),
			"append, new":    rehearsal("n/e/w").Append(ctx, data),
			"update":         rehearsal("d/a").Update(ctx, double),
			"mkdir":          rehearsal("n/e").Mkdir(ctx),
			"remove":         rehearsal("d").Remove(ctx, true),
			"move from":      rehearsal("d").MoveTo(ctx, live("n/d")),
			"move to":        live("d").MoveTo(ctx, rehearsal("n/d")),
			"copy":           live("d").CopyTo(ctx, rehearsal("n/d")),
		} {
			if !errors.Is(err, ErrRehearsed) {
				w.Errorf("%s: got %v, want ErrRehearsed", name, err)
			}
		}
		for name, err := range map[string]error{
			"write":  rehearsal("config.yaml").Write(ctx, data),
			"append": rehearsal("full").Append(ctx, data),
			"update": rehearsal("full").Update(ctx, double),
			"mkdir":  rehearsal("conf/app.yaml").Mkdir(ctx),
			"remove": rehearsal("p").Remove(ctx, true),
			"move":   rehearsal("x").MoveTo(ctx, rehearsal("conf")),
			"copy":   live("x").CopyTo(ctx, rehearsal("conf")),
		} {
			if _, refused := errors.AsType[*policy.Refusal](err); !refused {
				w.Errorf("%s: got %v, want a refusal", name, err)
			}
		}
		if !maps.Equal(before, w.snapshot()) {
			w.Error("a rehearsal changed files")
		}
	})
}
