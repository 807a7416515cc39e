package memory

import (
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (c command) create() (string, error) {
	file := c.Arg("path").Writable()
	text := c.Arg("file_text").Text()
	if file.Rules().WantsFolder() {
		return "", fail("The name of a file cannot end in a slash: %s", nameOf(file.File))
	}
	if err := checkAs(regularFile, file.Rules(), policy.Write); err != nil {
		return "", err
	}
	_, exists, err := c.find(file.File)
	if err != nil {
		return "", err
	}
	if exists {
		return "", fail("File %s already exists", nameOf(file.File))
	}
	if refusal := file.Rules().CheckSize(int64(len(text))); refusal != nil {
		return "", refusal
	}
	if err := file.CheckSecrets(c.ctx, []byte(text)); err != nil {
		return "", err
	}
	parents, err := c.missingParents(file.File)
	if err != nil {
		return "", err
	}
	if err := checkQuota(c.root, c.tree, Usage{Bytes: int64(len(text)), Entries: parents + 1}); err != nil {
		return "", err
	}
	return "File created successfully at: " + nameOf(file.File), c.tree.Create(file, text)
}

func (c command) delete() (string, error) {
	file := c.Arg("path").Writable()
	entry, err := c.findExisting(file.File, missingShort)
	if err != nil {
		return "", err
	}
	if err := c.checkTree(file.File, entry, file.Rules()); err != nil {
		return "", err
	}
	return "Successfully deleted " + nameOf(file.File), c.tree.Remove(file)
}

func (c command) rename() (string, error) {
	from := c.Arg("old_path").Writable()
	to := c.Arg("new_path").Writable()
	entry, err := c.findExisting(from.File, missingShort)
	if err != nil {
		return "", err
	}
	if err := c.checkTree(from.File, entry, from.Rules(), to.Rules()); err != nil {
		return "", err
	}
	// The destination is looked up without the slash that it may have been sent with.
	destination := descend(c.top(), Entry{Path: to.Key(), Type: entry.Type})
	_, exists, err := c.stat(c.reach.File(destination))
	switch {
	case err != nil:
		return "", err
	case exists:
		return "", fail("The destination %s already exists", nameOf(to.File))
	case to.Rules().WantsFolder() && !entry.Type.IsDir():
		return "", fail("The name of a file cannot end in a slash: %s", nameOf(to.File))
	case strings.HasPrefix(norm.NFC.String(to.Key()), norm.NFC.String(from.Key())+"/"):
		return "", fail("The path %s cannot be moved inside itself", nameOf(from.File))
	}
	parents, err := c.missingParents(to.File)
	if err != nil {
		return "", err
	}
	if err := checkQuota(c.root, c.tree, Usage{Entries: parents}); err != nil {
		return "", err
	}
	return fmt.Sprintf("Successfully renamed %s to %s", nameOf(from.File), nameOf(to.File)), c.tree.Move(from, to)
}

// checkTree checks that the policy lets an entry, and everything in it, be removed or created at each of the
// given paths. A delete passes the entry's path. A rename passes its old path and its new one.
func (c command) checkTree(file confine.File, entry Entry, names ...policy.Path) error {
	for _, name := range names {
		if err := checkAs(entry.Type, name, policy.Relink); err != nil {
			return err
		}
		if err := checkLink(entry.Type, name); err != nil {
			return err
		}
	}
	if !entry.Type.IsDir() {
		return nil
	}
	entries, err := c.tree.Below(file)
	if err != nil {
		return err
	}
	for _, name := range names {
		for _, inner := range entries {
			if err := c.ctx.Err(); err != nil {
				return err
			}
			innerPath := descend(name, inner)
			if refusal := name.CheckEntry(innerPath, policy.Relink); refusal != nil {
				return refusal
			}
			if err := checkLink(inner.Type, innerPath); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkLink refuses to add or remove a link on the way to a protected path. The folder's
// handles refuse that too, but a rehearsal does not reach them.
func checkLink(entryType fs.FileMode, path policy.Path) error {
	if entryType != fs.ModeSymlink {
		return nil
	}
	if refusal := path.CheckLink(); refusal != nil {
		return refusal
	}
	return nil
}

// missingParents counts the folders that must be made to hold a new entry.
func (c command) missingParents(file confine.File) (int64, error) {
	names := strings.Split(file.Key(), "/")
	parents := names[:len(names)-1]
	at := c.top()
	for i, name := range parents {
		at = at.Child(name).AsFolder()
		entry, found, err := c.stat(c.reach.File(at))
		if !found {
			return int64(len(parents) - i), err
		}
		if !entry.Type.IsDir() {
			return 0, fail("The path %s is a file, so nothing can be put inside it", nameOf(c.reach.File(at)))
		}
	}
	return 0, nil
}
