package confine

import (
	"context"
	"io/fs"
	"path"
)

// linkedFiles are the files of a tree that have more than one name.
type linkedFiles map[fileID]*linkedFile

type linkedFile struct {
	info fs.FileInfo
	// paths are the file's names in the tree, from its top.
	paths []string
}

func (l linkedFiles) add(entry surveyedEntry, below string) error {
	if !entry.info.Mode().IsRegular() || linkCount(entry.info) < 2 {
		return nil
	}
	id := idOf(entry.info)
	if l[id] == nil {
		l[id] = &linkedFile{info: entry.info}
	}
	l[id].paths = append(l[id].paths, below)
	return nil
}

// separate replaces with a copy each file of the kept tree that also has a name outside it, since a write
// through that name would change what is kept. A file that cannot be copied is still kept, as a link.
func (l linkedFiles) separate(ctx context.Context, stash *Stash, kept entryRef) {
	for _, file := range l {
		if linkCount(file.info) <= len(file.paths) {
			continue
		}
		for _, below := range file.paths {
			_ = file.replaceWithCopy(ctx, stash, kept, path.Join(kept.name, below))
		}
	}
}

func (f *linkedFile) replaceWithCopy(ctx context.Context, stash *Stash, kept entryRef, relative string) error {
	folder, name, err := (&disk{root: kept.folder}).openParent(relative)
	if err != nil {
		return err
	}
	ref, err := refIn(folder)
	if err != nil {
		return err
	}
	defer ref.close()
	ref.name = name
	// The copy is made at the top of the stash, so that a crash leaves nothing in the tree.
	// With a name of the call's own, a copy that fails is removed when the call ends.
	temporary := kept.withName(stash.NewName())
	if err := copyExactly(ctx, ref, temporary, tree{name: name, version: versionOf(f.info)}); err != nil {
		return err
	}
	return renameOver(temporary, ref)
}
