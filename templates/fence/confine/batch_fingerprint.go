package confine

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"slices"
	"strings"
)

// Fingerprint tells whether a file, a link or a tree is still what it was. It is empty for a missing entry.
//
// It covers names, types, modes, the targets of links, the sizes and times of files, and the content of a
// single small file. It leaves out what an undo does not restore: inode numbers and the times of folders.
// It also leaves out the name of the top, so a rename does not change it.
type Fingerprint string

// maxFingerprinted is the size of the largest single file whose content is part of its fingerprint.
const maxFingerprinted = 1 << 20

// Fingerprint returns the fingerprint of the entry, and follows no link.
func (f File) Fingerprint(ctx context.Context) (Fingerprint, error) {
	ref, err := openRef(f, f.relative())
	if err != nil {
		return "", f.fail(err)
	}
	defer ref.close()
	found, err := inspection{file: f}.run(ctx, ref)
	return found.fingerprint, f.fail(err)
}

// inspection is a survey that also sums up the tree, which may lie in a root or in a stash.
type inspection struct {
	// file is the name that the tree has, had or will have in a root.
	file File
	// movesTo, if set, is the name that a move would give it.
	movesTo *File
	// check, if set, is called for each entry, with its path from the top of the tree.
	check func(entry surveyedEntry, below string) error
	// withDigest has the content of every file read.
	withDigest bool
	// lockFor is that of [survey].
	lockFor *change
	// openUp, if set, is called for a folder that its owner may not list. It returns what shuts the folder again.
	openUp func(entry surveyedEntry, below string) (shut func(), err error)
	// entered, if set, is called for each entry after check and openUp.
	entered func(entry surveyedEntry) error
}

// summary is what an inspection found. It is zero for a missing entry.
type summary struct {
	// info describes the top.
	info        fs.FileInfo
	fingerprint Fingerprint
	// digest is like fingerprint, but covers the content of every file.
	digest  Fingerprint
	bytes   int64
	entries int
}

// run inspects the tree at top, which may be missing.
func (in inspection) run(ctx context.Context, top entryRef) (summary, error) {
	_, err := top.lstat()
	if errors.Is(err, fs.ErrNotExist) {
		return summary{}, nil
	}
	var opened openedFolders
	defer func() { opened.shutAllBut("") }()
	sums := treeSums{withDigest: in.withDigest}
	// A batch may be half made when it inspects a tree, and so cannot wait for a permit.
	reach := *in.file.reach
	reach.treePermit = nil
	s := survey{source: reach.File(in.file.path), destination: in.file.path, lockFor: in.lockFor}
	if in.movesTo != nil {
		s.destination = in.movesTo.path
	}
	s.check = func(entry surveyedEntry) error {
		below := strings.TrimPrefix(entry.from.String()[len(in.file.Name()):], "/")
		opened.shutAllBut(below)
		if in.check != nil {
			if err := in.check(entry, below); err != nil {
				return err
			}
		}
		if in.openUp != nil && lacksRights(entry.info, listRights) {
			shut, err := in.openUp(entry, below)
			if err != nil {
				return err
			}
			opened = append(opened, openedFolder{below: below, shut: shut})
		}
		if in.entered != nil {
			if err := in.entered(entry); err != nil {
				return err
			}
		}
		return sums.add(ctx, entry, below)
	}
	if _, err := s.run(ctx, top); err != nil {
		return summary{}, err
	}
	return sums.finish(), nil
}

// openedFolder is a folder that an inspection has opened up.
type openedFolder struct {
	below string
	shut  func()
}

// openedFolders are those above the entry that an inspection has come to, the outermost first.
type openedFolders []openedFolder

// shutAllBut shuts the folders that do not hold the entry. No folder holds the top.
func (o *openedFolders) shutAllBut(below string) {
	for _, folder := range slices.Backward(*o) {
		holds := below != "" && (folder.below == "" || strings.HasPrefix(below, folder.below+"/"))
		if holds {
			return
		}
		folder.shut()
		*o = (*o)[:len(*o)-1]
	}
}

// treeSums collects a hash of each entry of a tree, in any order.
type treeSums struct {
	withDigest   bool
	found        summary
	fingerprints [][]byte
	digests      [][]byte
}

func (t *treeSums) add(ctx context.Context, entry surveyedEntry, below string) error {
	info := entry.info
	t.found.entries++
	if entry.isTop {
		t.found.info = info
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%s\x00%d\x00", below, uint32(info.Mode()))
	switch {
	case typeOf(info) == fs.ModeSymlink:
		target, err := entry.ref.folder.Readlink(entry.ref.name)
		if err != nil {
			return err
		}
		fmt.Fprint(sum, target)
	case info.Mode().IsRegular():
		t.found.bytes += info.Size()
		fmt.Fprintf(sum, "%d\x00%d\x00", info.Size(), info.ModTime().UnixNano())
	}
	inFingerprint := entry.isTop && info.Size() <= maxFingerprinted
	fingerprint := sum.Sum(nil)
	if info.Mode().IsRegular() && (inFingerprint || t.withDigest) {
		if err := hashContent(ctx, sum, entry); err != nil {
			return err
		}
	}
	if inFingerprint {
		fingerprint = sum.Sum(nil)
	}
	t.fingerprints = append(t.fingerprints, fingerprint)
	if t.withDigest {
		t.digests = append(t.digests, sum.Sum(nil))
	}
	return nil
}

// hashContent adds a file's content to sum. For a file that cannot be read, its inode number stands in.
func hashContent(ctx context.Context, sum hash.Hash, entry surveyedEntry) error {
	content, err := openFile(entry.ref.folder, entry.ref.name)
	if errors.Is(err, fs.ErrPermission) {
		fmt.Fprintf(sum, "unreadable %d", idOf(entry.info).inode)
		return nil
	}
	if err != nil {
		return err
	}
	defer content.Close()
	fmt.Fprint(sum, "content ")
	const maxChunk = 256 << 10
	buffer := make([]byte, min(content.Size+1, maxChunk))
	for offset := int64(0); ctx.Err() == nil; {
		n, err := content.source.ReadAt(buffer, offset)
		sum.Write(buffer[:n])
		offset += int64(n)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (t *treeSums) finish() summary {
	t.found.fingerprint = combineSums(t.fingerprints)
	if t.withDigest {
		t.found.digest = combineSums(t.digests)
	}
	return t.found
}

func combineSums(sums [][]byte) Fingerprint {
	slices.SortFunc(sums, bytes.Compare)
	total := sha256.New()
	for _, sum := range sums {
		total.Write(sum)
	}
	return Fingerprint(hex.EncodeToString(total.Sum(nil)))
}
