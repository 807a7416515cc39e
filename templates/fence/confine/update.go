package confine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/maphash"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// longEdit is the size of a file above which other writes in its folder do not wait for its edit.
const longEdit = policy.MiB

// Update replaces an existing file with what edit makes of it. No other write, by this or another
// server, comes in between. It calls edit at most once, and returns its error as it is. If a program
// that takes no locks changes the content meanwhile, Update fails.
func (w Writable) Update(ctx context.Context, edit func(old []byte) ([]byte, error)) error {
	var (
		edited  bool
		after   []byte
		editErr error
		// digest is the hash of the content that edit was given. A later attempt can use after only for the same content.
		digest uint64
	)
	seed := maphash.MakeSeed()
	err := w.withTarget(ctx, failIfMissing, func(target writeTarget) error {
		before, err := target.load()
		if err != nil {
			return err
		}
		if !edited {
			edited = true
			digest = maphash.Bytes(seed, before)
			after, editErr = edit(before)
		} else if maphash.Bytes(seed, before) != digest {
			return errors.New("another program changed it during the call, so this call did not; try again")
		}
		if editErr != nil {
			return nil // withTarget would reword the error, or take it for a reason to start again
		}
		return w.saveEdit(ctx, target, after)
	})
	return cmp.Or(editErr, err)
}

// Edit is Update for an edit that can safely run more than once. If the file changes
// meanwhile, Edit calls it again with the new content.
func (w Writable) Edit(ctx context.Context, edit func(old []byte) ([]byte, error)) error {
	var editErr error
	err := w.withTarget(ctx, failIfMissing, func(target writeTarget) error {
		isLong := target.old != nil && target.old.Size() > int64(longEdit)
		if isLong && target.change != nil {
			target.change.unlockForLongWork(target.entryRef)
		}
		before, err := target.load()
		if err != nil {
			return err
		}
		var after []byte
		after, editErr = edit(before)
		if editErr != nil {
			return nil // withTarget would reword the error, or take it for a reason to start again
		}
		return w.saveEdit(ctx, target, after)
	})
	return cmp.Or(editErr, err)
}

// load returns the file's present content.
func (t writeTarget) load() ([]byte, error) {
	content, err := openFile(t.folder, t.name)
	if err != nil {
		return nil, err
	}
	data, err := content.load()
	return data, cmp.Or(err, content.Close())
}

// saveEdit writes the edited content, if its root allows a file of that size.
func (w Writable) saveEdit(ctx context.Context, target writeTarget, after []byte) error {
	if refusal := w.path.CheckSize(int64(len(after))); refusal != nil {
		return refusal
	}
	return w.replaceIfUnchanged(ctx, target, bytes.NewReader(after))
}
