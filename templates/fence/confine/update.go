package confine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"io/fs"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// longEdit is the size of a file above which other writes in its folder do not wait for its edit.
const longEdit = policy.MiB

// Update replaces an existing file with what edit makes of it. No other write, by this
// or another server, comes in between. It calls edit at most once, and returns its error as it is.
func (w Writable) Update(ctx context.Context, edit func(old []byte) ([]byte, error)) error {
	var (
		edited  bool
		after   []byte
		editErr error
		// digest is that of the content that edit was given. A later attempt can use the result only for the same content.
		digest uint64
	)
	seed := maphash.MakeSeed()
	err := w.rewrite(ctx, 0, func(s site, old fs.FileInfo) error {
		before, err := load(s)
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
			return nil
		}
		return w.commitEdit(ctx, s, old, after)
	})
	return cmp.Or(editErr, err)
}

// Edit is Update for an edit that can be made again, if the file changes while it runs.
func (w Writable) Edit(ctx context.Context, edit func(old []byte) ([]byte, error)) error {
	var editErr error
	err := w.rewrite(ctx, 0, func(s site, old fs.FileInfo) error {
		if s.change != nil && old != nil && old.Size() > int64(longEdit) {
			s.change.letOthersPass(s)
		}
		before, err := load(s)
		if err != nil {
			return err
		}
		var after []byte
		after, editErr = edit(before)
		if editErr != nil {
			return nil
		}
		return w.commitEdit(ctx, s, old, after)
	})
	return cmp.Or(editErr, err)
}

func load(s site) ([]byte, error) {
	content, err := openFile(s.Root, s.name)
	if err != nil {
		return nil, err
	}
	data, err := content.load()
	return data, cmp.Or(err, content.Close())
}

func (w Writable) commitEdit(ctx context.Context, s site, old fs.FileInfo, after []byte) error {
	if refusal := w.path.CheckSize(int64(len(after))); refusal != nil {
		return refusal
	}
	return w.commit(ctx, s, old, bytes.NewReader(after))
}
