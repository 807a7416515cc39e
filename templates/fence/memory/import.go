package memory

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// errPartlyImported marks a failure after which a folder holds some of the archive.
var errPartlyImported = errors.New("a part of the archive is in the folder, and the same import adds the rest")

// importArchive adds an archive to the owner's tree. A file that is there with the
// same bytes is left alone, so an import that was interrupted can be run again.
func (o *operator) importArchive(ctx context.Context, in io.Reader) error {
	var items []item
	err := untilDone(ctx, func() (err error) {
		items, err = o.readArchive(ctx, in)
		return err
	})
	if err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	var added []item
	err = o.store.Change(ctx, o.owner, func(tree Tree) (err error) {
		added, err = o.missingFrom(tree, items)
		if err != nil {
			return err
		}
		if err := o.checkRoom(tree, added); err != nil {
			return err
		}
		return o.addAll(tree, added)
	})
	if errors.Is(err, ErrUnconfirmed) || errors.Is(err, errPartlyImported) {
		return err
	}
	if err != nil {
		return fmt.Errorf("nothing was imported: %w", withoutAdvice(err))
	}
	var imported tally
	for _, it := range added {
		imported.add(it.Entry)
	}
	o.note("Imported %s.", imported)
	if len(added) < len(items) {
		o.note("The other %d of the archive's %d were there already.", len(items)-len(added), len(items))
	}
	return nil
}

// missingFrom returns the items that the tree lacks, with the paths to store them under. It fails if one would replace anything.
func (o *operator) missingFrom(tree Tree, items []item) ([]item, error) {
	entries, err := o.list(tree)
	if err != nil {
		return nil, err
	}
	// A folder may spell a name in another Unicode form than the archive does.
	stored := map[string]Entry{}
	lookAlikes := map[string]string{}
	for _, entry := range entries {
		stored[norm.NFC.String(entry.Path)] = entry
		lookAlikes[o.identity(entry.Path)] = entry.Path
	}
	var missing []item
	// spellings holds the path in the tree of each item so far.
	spellings := map[string]string{}
	for _, it := range items {
		entry, exists := stored[it.Path]
		if exists {
			if err := o.checkSame(tree, entry, it); err != nil {
				return nil, err
			}
			spellings[it.Path] = entry.Path
			continue
		}
		if other, isTaken := lookAlikes[o.identity(it.Path)]; isTaken {
			return nil, fmt.Errorf("%+q exists, and %+q in the archive looks like it", other, it.Path)
		}
		spellings[it.Path] = path.Join(spellings[path.Dir(it.Path)], path.Base(it.Path))
		it.Path = spellings[it.Path]
		missing = append(missing, it)
	}
	return missing, nil
}

// checkSame fails unless the stored entry is what the item would make.
func (o *operator) checkSame(tree Tree, entry Entry, it item) error {
	differs := fmt.Errorf("%s exists, and differs from the archive's; an import replaces nothing, so move or delete it first", o.shown(entry.Path))
	if entry.Type != it.Type || entry.Size != it.Size {
		return differs
	}
	if entry.Type.IsDir() {
		return nil
	}
	content, err := tree.Read(o.handle(entry).File)
	if err == nil && content != it.content {
		return differs
	}
	return err
}

// checkRoom fails if the items do not fit the quota beside what is stored.
func (o *operator) checkRoom(tree Tree, items []item) error {
	growth := Usage{Entries: int64(len(items))}
	for _, it := range items {
		growth.Bytes += it.Size
	}
	return checkQuota(o.root, tree, growth)
}

// addAll stores the items. A folder has no transactions, so after a failure it removes again what it has added.
func (o *operator) addAll(tree Tree, items []item) error {
	for i, it := range items {
		err := addItem(tree, o.handle(it.Entry), it)
		if err == nil {
			continue
		}
		if o.inFolder() && o.takeBack(tree, items[:i]) != nil {
			return fmt.Errorf("%w: %w", errPartlyImported, withoutAdvice(err))
		}
		return err
	}
	return nil
}

func addItem(tree Tree, file confine.Writable, it item) error {
	if it.Type.IsDir() {
		return tree.Mkdir(file)
	}
	return tree.Create(file, it.content)
}

func (o *operator) takeBack(tree Tree, added []item) error {
	for _, it := range slices.Backward(added) {
		if err := tree.Prune(o.handle(it.Entry)); err != nil {
			return err
		}
	}
	return nil
}
