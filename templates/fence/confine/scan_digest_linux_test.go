package confine

import (
	"context"
	"os"
	"path/filepath"
	"testing"
)

// interruptingContext calls interrupt whenever it is asked for its error. A scan asks before it lists a folder, and after each batch of entries.
type interruptingContext struct {
	context.Context
	interrupt func()
}

func (c interruptingContext) Err() error {
	c.interrupt()
	return c.Context.Err()
}

func TestTheDigestChangesWhenADeniedFileThatAScanMissedIsBack(t *testing.T) {
	w := newScanWorld(t, "work/.env")
	denied := filepath.Join(w.dir, "work/.env")
	aside := filepath.Join(w.dir, "aside")
	asked := 0
	removeOnceListed := func() {
		asked++
		if asked == 2 {
			w.must(os.Rename(denied, aside))
		}
	}
	first, err := w.reach.Folders()[0].Scan(interruptingContext{Context: t.Context(), interrupt: removeOnceListed}, nil)
	w.must(err)
	w.wantHidden(first)

	w.must(os.Rename(aside, denied))
	second := w.scan()
	w.wantHidden(second, ".env")
	if first.Digest == second.Digest {
		t.Error("the digest is the same, so a lasting child would go on seeing the file")
	}
	if second.Digest != w.scan().Digest {
		t.Error("the digest differs although nothing has changed")
	}
}
