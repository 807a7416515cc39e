package diff

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// generatedFiles are those that fencegen writes among the handlers. They follow from the policy.
// What another generator writes there is compared, since no other check would see a change to it.
var generatedFiles = []string{"types.gen.go", "settings/settings.gen.go", "handlerstest/handlerstest.gen.go"}

// handlerTree is one version of the handlers' folder, with the folders below it.
type handlerTree struct {
	// fsys is nil if there is no such folder.
	fsys fs.FS
	// folder is empty for the version in a commit.
	folder string
	// files has the type of each file and link, by its slash-separated path.
	files map[string]fs.FileMode
	// ignored has the files that git ignores.
	ignored map[string]bool
	// unchanged has the files that git knows to be the same in the other version.
	unchanged map[string]bool
	// readLink returns the text of a link.
	readLink func(name string) (string, error)
}

// handlersOnDisk returns an empty tree if there is no such folder.
func handlersOnDisk(ctx context.Context, folder string) (handlerTree, error) {
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return handlerTree{}, nil
	}
	fsys := os.DirFS(folder)
	tree := handlerTree{fsys: fsys, folder: folder, ignored: map[string]bool{}}
	tree.readLink = func(name string) (string, error) { return fs.ReadLink(fsys, name) }
	if err := tree.findFiles(); err != nil {
		return handlerTree{}, err
	}
	// This fails if the folder is in no repository, and then nothing is ignored.
	listed, _ := repository{folder: folder}.git(ctx, "", "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	for name := range strings.SplitSeq(string(listed), "\x00") {
		tree.ignored[name] = true
	}
	// If git ignores the whole folder, as it may a scratch copy, its rules say nothing about which files are source.
	if len(tree.names()) == 0 {
		tree.ignored = nil
	}
	return tree, ctx.Err()
}

// handlersInCommit returns an empty tree if the commit has no such folder. now is the version on disk.
func handlersInCommit(commit commitFS, folder string, now handlerTree) (handlerTree, error) {
	fromTop, err := commit.repo.pathFromTop(folder)
	if err != nil {
		return handlerTree{}, err
	}
	top, err := commit.lookUp(fromTop)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !top.IsDir() {
		return handlerTree{}, nil
	}
	if err != nil {
		return handlerTree{}, err
	}
	fsys, err := fs.Sub(commit, top.path)
	if err != nil {
		return handlerTree{}, err
	}
	nodeOf := func(name string) (*treeNode, error) { return commit.lookUpLink(path.Join(top.path, name)) }
	tree := handlerTree{fsys: fsys, unchanged: map[string]bool{}}
	tree.readLink = func(name string) (string, error) {
		link, err := nodeOf(name)
		if err != nil {
			return "", err
		}
		return link.linkTarget(commit.ctx)
	}
	if err := tree.findFiles(); err != nil {
		return handlerTree{}, err
	}
	for name, id := range now.blobIDs(commit.ctx) {
		node, err := nodeOf(name)
		tree.unchanged[name] = err == nil && node.mode.IsRegular() && node.id == id
	}
	// The commit does not show what a link out of the repository led to, so only the link itself is compared.
	for name := range tree.files {
		if _, err := commit.lookUp(path.Join(top.path, name)); errors.Is(err, errBadLink) && now.files[name] == fs.ModeSymlink {
			oldTarget, oldErr := tree.readLink(name)
			newTarget, newErr := now.readLink(name)
			tree.unchanged[name] = oldErr == nil && newErr == nil && oldTarget == newTarget
		}
	}
	return tree, nil
}

// findFiles lists all that can be a part of the server.
func (t *handlerTree) findFiles() error {
	t.files = map[string]fs.FileMode{}
	return fs.WalkDir(t.fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == ".git", slices.Contains(generatedFiles, name), strings.HasSuffix(name, "_test.go"):
		case entry.Type().IsRegular(), entry.Type() == fs.ModeSymlink:
			t.files[name] = entry.Type()
		}
		return nil
	})
}

// names returns the files that git does not ignore, in order.
func (t handlerTree) names() []string {
	isIgnored := func(name string) bool { return t.ignored[name] }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.files)), isIgnored)
}

// blobIDs returns the ids that git would give the regular files on disk. So a file that a checkout converts, as
// Git LFS does, is known to be unchanged. A file that git cannot hash has no id, and is compared by its content.
func (t handlerTree) blobIDs(ctx context.Context) map[string]string {
	// This keeps a command line within the limit of Windows.
	const filesPerCommand = 100
	isLink := func(name string) bool { return t.files[name] == fs.ModeSymlink }
	ids := map[string]string{}
	for names := range slices.Chunk(slices.DeleteFunc(t.names(), isLink), filesPerCommand) {
		reply, _ := repository{folder: t.folder}.ask(ctx, append([]string{"hash-object", "--"}, names...)...)
		for i, id := range strings.Fields(reply) {
			ids[names[i]] = id
		}
	}
	return ids
}

// read returns a file's content, with LF line ends if it is text. For a link that leads to no file, it returns the link's own text.
func (t handlerTree) read(name string) (content []byte, isThere bool, err error) {
	mode, isThere := t.files[name]
	if !isThere {
		return nil, false, nil
	}
	if mode == fs.ModeSymlink {
		info, err := fs.Stat(t.fsys, name)
		if _, isUnavailable := errors.AsType[unavailableError](err); isUnavailable && !errors.Is(err, errBadLink) {
			return nil, true, err
		}
		if err != nil || !info.Mode().IsRegular() {
			target, err := t.readLink(name)
			return []byte(target), true, err
		}
	}
	content, err = fs.ReadFile(t.fsys, name)
	if !isBinary(content) {
		content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	}
	return content, true, err
}

func isBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

// mayUseTestdata reports whether the server may hold a file of a testdata folder, by an import or by embedding it.
func (t handlerTree) mayUseTestdata() bool {
	return slices.ContainsFunc(t.names(), func(name string) bool {
		if path.Ext(name) != ".go" || isTestdata(name) {
			return false
		}
		content, _, err := t.read(name)
		return err != nil || bytes.Contains(content, []byte("testdata")) || bytes.Contains(content, []byte("//go:embed"))
	})
}

func isTestdata(name string) bool { return strings.Contains("/"+name, "/testdata/") }

// namesToCompare returns the files of either version that may differ, in order.
func namesToCompare(old, now handlerTree) []string {
	names := append(old.names(), now.names()...)
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return old.unchanged[name] })
	if slices.ContainsFunc(names, isTestdata) && !now.mayUseTestdata() {
		return slices.DeleteFunc(names, isTestdata)
	}
	return names
}
