package confine

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Write makes data the whole content, and makes the folders above the file.
func (w Writable) Write(ctx context.Context, data []byte) error {
	return w.writeOrCreate(ctx, data, func(target writeTarget) error {
		// The content does not depend on the old one, so it does not matter if that has changed.
		return w.replace(ctx, target, bytes.NewReader(data), func() bool { return true })
	})
}

// Create is Write, but fails with fs.ErrExist if the file exists.
func (w Writable) Create(ctx context.Context, data []byte) error {
	return w.writeOrCreate(ctx, data, func(target writeTarget) error {
		if target.old != nil {
			return syscall.EEXIST
		}
		return w.replaceIfUnchanged(ctx, target, bytes.NewReader(data))
	})
}

// writeTarget is the file that one attempt is about to replace or create.
type writeTarget struct {
	// entryRef is empty in the rehearsal of a file whose folder is missing.
	entryRef
	// old describes the regular file that has the name. It is nil if nothing has.
	old fs.FileInfo
	// change is nil in a rehearsal.
	change *change
}

// missingFolders says what a write does if the folders above its file are missing.
type missingFolders int

const (
	failIfMissing missingFolders = iota
	makeIfMissing
)

// writeOrCreate is withTarget for a change that writes data, and makes the file and its folders if they are missing.
func (w Writable) writeOrCreate(ctx context.Context, data []byte, write func(writeTarget) error) error {
	if refusal := w.path.CheckSize(int64(len(data))); refusal != nil {
		return refusal
	}
	return w.withTarget(ctx, makeIfMissing, write)
}

// withTarget is the frame of every change of content. It checks the path, locks the file's
// folder, and calls write, which ends in [Writable.replace]. It calls write again for each new attempt.
func (w Writable) withTarget(ctx context.Context, folders missingFolders, write func(writeTarget) error) error {
	w.path = w.path.AsFile()
	if err := w.checkAccess(policy.Write); err != nil {
		return err
	}
	if w.path.WantsFolder() {
		return w.fail(errors.New("the name of a file cannot end in a slash"))
	}
	err := w.apply(ctx, operation{
		claims:   []claim{claimTree(w.File)},
		rehearse: func() error { return w.rehearseWrite(folders, write) },
		run:      func(c *change) error { return w.attemptWrite(ctx, c, folders, write) },
	})
	return w.fail(err)
}

func (w Writable) rehearseWrite(folders missingFolders, write func(writeTarget) error) error {
	ref, err := openRef(w.File, w.relative())
	if folders == makeIfMissing && errors.Is(err, fs.ErrNotExist) {
		return write(writeTarget{})
	}
	if err != nil {
		return err
	}
	defer ref.close()
	old, err := statReplaceable(ref)
	if err != nil {
		return err
	}
	return write(writeTarget{entryRef: ref, old: old})
}

func (w Writable) attemptWrite(ctx context.Context, c *change, folders missingFolders, write func(writeTarget) error) error {
	err := c.queueForFolder(ctx, filepath.Dir(w.HostPath()))
	if err != nil {
		return err
	}
	var ref entryRef
	if folders == makeIfMissing {
		ref, err = c.openMakingFolders(ctx, w.File, w.relative(), w.folderPerm())
	} else {
		ref, err = c.open(w.File, w.relative())
	}
	if err != nil {
		return err
	}
	if err := c.lockAndVerify(ctx, ref); err != nil {
		return err
	}
	old, err := statReplaceable(ref)
	if err != nil {
		return err
	}
	return write(writeTarget{entryRef: ref, old: old, change: c})
}

// statReplaceable describes the entry, which must be a regular file that the server's
// user may write. It returns nil and no error if there is no entry.
func statReplaceable(ref entryRef) (fs.FileInfo, error) {
	info, err := ref.lstat()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if err := requireRegular(typeOf(info)); err != nil {
		return nil, err
	}
	// A rename could replace a read-only file, which a write in place could not change.
	if err := checkCanWrite(ref.folderFile, ref.name); err != nil {
		return nil, err
	}
	return info, nil
}
