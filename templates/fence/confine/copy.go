package confine

import (
	"context"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// CopyTo copies a file or a folder, whole or not at all, and never overwrites.
// Links inside a folder are copied as links.
func (f File) CopyTo(ctx context.Context, target Writable) error {
	target, err := target.forRelink()
	if err != nil {
		return err
	}
	source := claimTree(f)
	source.readOnly = true
	op := copying{source: f, target: target}
	return target.apply(ctx, operation{
		claims:   []claim{source, claimTree(target.File)},
		rehearse: func() error { return op.rehearse(ctx) },
		run:      func(c *change) error { return op.attempt(ctx, c) },
	})
}

// copying holds the two ends of a copy.
type copying struct {
	source File
	target Writable
}

// check refuses an entry that may not be read under its old name, or made under its new one.
func (op copying) check(entry surveyedEntry) error {
	if refusal := op.source.path.CheckEntry(entry.from, policy.Read); refusal != nil {
		return refusal
	}
	if err := checkRelink(op.target.path, entry.to, entry.info); err != nil {
		return err
	}
	if err := checkSize(entry); err != nil {
		return err
	}
	return checkCopyable(entry)
}

func (op copying) rehearse(ctx context.Context) error {
	if err := op.source.checkTransfer(op.target); err != nil {
		return err
	}
	s := survey{source: op.source, destination: op.target.path, check: op.check}
	return op.source.fail(s.rehearse(ctx))
}

func (op copying) attempt(ctx context.Context, c *change) error {
	if err := op.source.checkTransfer(op.target); err != nil {
		return err
	}
	from, err := c.open(op.source, op.source.relative())
	if err != nil {
		return op.source.fail(err)
	}
	// The locks keep the survey from seeing a tree that another server has half deleted.
	s := survey{source: op.source, destination: op.target.path, check: op.check, lockFor: c}
	found, err := s.run(ctx, from)
	if err != nil {
		return op.source.fail(err)
	}
	c.unlockAll()
	return op.target.fail(op.copyIntoPlace(ctx, c, from, found))
}

// copyIntoPlace makes the copy under a temporary name, and then renames it. It holds
// no lock while it copies, so that changes beside the target need not wait.
func (op copying) copyIntoPlace(ctx context.Context, c *change, from entryRef, found tree) error {
	to, err := c.openMakingFolders(ctx, op.target.File, op.target.relative(), op.target.folderPerm())
	if err != nil {
		return err
	}
	if err := c.lockAndVerify(ctx, to); err != nil {
		return err
	}
	c.sweep(ctx, to)
	c.unlock(to)

	temporary := c.newTemporary(to)
	trees := copier{target: op.target.path}
	if err := trees.copy(ctx, from, temporary, found); err != nil {
		return err
	}

	if err := c.lockAndVerify(ctx, to); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := op.target.renameIntoPlace(ctx, temporary, to); err != nil {
		return err
	}
	return syncChanged(to)
}
