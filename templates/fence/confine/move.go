package confine

import "context"

// MoveTo renames a file, link or folder, and never overwrites. Every entry must
// be free to change under both its old and its new name.
func (w Writable) MoveTo(ctx context.Context, target Writable) error {
	w, err := w.forRelink()
	if err != nil {
		return err
	}
	target, err = target.forRelink()
	if err != nil {
		return err
	}
	w.rehearsal = w.rehearsal || target.rehearsal
	shareHistory(&w.File, &target.File)
	m := move{source: w.File, target: target}
	return w.apply(ctx, operation{
		claims:   []claim{claimTree(w.File), claimTree(target.File)},
		rehearse: func() error { return m.rehearse(ctx) },
		run:      func(c *change) error { return m.attempt(ctx, c) },
	})
}

// move holds the two ends of a move.
type move struct {
	source File
	target Writable
}

// survey returns a survey of the source with the given check.
func (m move) survey(check func(surveyedEntry) error) survey {
	return survey{source: m.source, destination: m.target.path, check: check}
}

// check refuses an entry that may not be removed under its old name, or made under its new one.
func (m move) check(entry surveyedEntry) error {
	if err := checkRelink(m.source.path, entry.from, entry.info); err != nil {
		return err
	}
	if err := checkRelink(m.target.path, entry.to, entry.info); err != nil {
		return err
	}
	if entry.from.Place().Root == entry.to.Place().Root {
		return nil // the root holds the file already, whatever its size
	}
	return checkSize(entry)
}

func (m move) rehearse(ctx context.Context) error {
	if err := m.source.checkTransfer(m.target); err != nil {
		return err
	}
	return m.source.fail(m.survey(m.check).rehearse(ctx))
}

func (m move) attempt(ctx context.Context, c *change) error {
	if err := m.source.checkTransfer(m.target); err != nil {
		return err
	}
	from, found, err := m.survey(m.check).openAndLock(ctx, c)
	if err != nil {
		return m.source.fail(err)
	}
	to, err := c.openMakingFolders(ctx, m.target.File, m.target.relative(), m.target.folderPerm())
	if err != nil {
		return m.target.fail(err)
	}
	if err := m.lockBothFolders(ctx, c, from, to); err != nil {
		return err
	}
	// The survey checked the new name for this type of entry. A program that takes no locks may have swapped it since.
	info, err := from.lstat()
	if err != nil || typeOf(info) != found.fileType {
		return m.source.fail(errStale)
	}
	err = m.rename(ctx, from, to)
	if crossesDevices(err) {
		return m.acrossDevices(ctx, c, from, to)
	}
	if err != nil {
		return m.target.fail(err)
	}
	return m.target.fail(syncChanged(to, from))
}

// lockBothFolders locks the folders of the old and of the new name. It also fails if the context has ended.
func (m move) lockBothFolders(ctx context.Context, c *change, from, to entryRef) error {
	if err := c.lockAndVerify(ctx, from); err != nil {
		return m.source.fail(err)
	}
	if err := c.lockAndVerify(ctx, to); err != nil {
		return m.target.fail(err)
	}
	return m.source.fail(ctx.Err())
}
