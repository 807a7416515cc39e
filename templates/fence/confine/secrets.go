package confine

import (
	"bytes"
	"cmp"
	"context"
)

// CheckContent refuses text that is too large for the file's root, or that holds a secret if the root rejects them.
func (f File) CheckContent(text string) error { return asError(f.path.CheckContent(text)) }

// CheckSecrets refuses text with a secret if the file's root rejects them. The search
// is slow and cannot be interrupted, so it takes a few lines at a time.
func (f File) CheckSecrets(ctx context.Context, text []byte) error {
	const (
		window = 128 << 10
		// overlap is how much is searched twice where a line is longer than the window.
		overlap = window / 4
	)
	if !f.path.Place().Root.RejectSecrets {
		return nil
	}
	for len(text) > window {
		// A window ends after its last whole line, if it has one.
		end := bytes.LastIndexByte(text[:window], '\n') + 1
		next := end
		if end == 0 {
			end = window
			next = window - overlap
		}
		if err := cmp.Or(f.CheckContent(string(text[:end])), ctx.Err()); err != nil {
			return err
		}
		text = text[next:]
	}
	return f.CheckContent(string(text))
}
