package memory

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (c command) create() (string, error) {
	file, text := c.Arg("path").Writable(), c.Arg("file_text").Text()
	if file.Rules().WantsFolder() {
		return "", fail("The name of a file cannot end in a slash: %s", file.Name())
	}
	if err := checkAs(regularFile, file.Rules(), policy.Write); err != nil {
		return "", err
	}
	if _, found, err := c.find(file.File); found || err != nil {
		return "", cmp.Or(err, fail("File %s already exists", file.Name()))
	}
	if err := file.CheckContent(text); err != nil {
		return "", err
	}
	parents, err := c.missingParents(file.File)
	if err != nil {
		return "", err
	}
	if err := c.checkQuota(Usage{Bytes: int64(len(text)), Entries: parents + 1}); err != nil {
		return "", err
	}
	return "File created successfully at: " + file.Name(), c.tree.Create(file, text)
}

func (c command) replace() (string, error) {
	const margin = 2
	file := c.Arg("path").Writable()
	var change edit
	err := c.update(file, missingRetry, func(old string) (_ string, err error) {
		change, err = replaceOnce(old, c.Arg("old_str").Text(), c.Arg("new_str").Text(), file.Name())
		return change.text, err
	})
	if err != nil {
		return "", err
	}
	snippet := page{
		heading: "The memory file has been edited. Here is the snippet showing the change (with line numbers):",
		first:   max(change.firstLine-margin, 1), last: change.lastLine + margin,
	}
	return snippet.render(numbered(change.text, snippet.first), c.MaxResult), nil
}

func (c command) insert() (string, error) {
	file := c.Arg("path").Writable()
	return fmt.Sprintf("The file %s has been edited.", file.Name()), c.update(file, missing, func(old string) (string, error) {
		return insertAfter(old, c.Arg("insert_line").Int(), c.Arg("insert_text").Text())
	})
}

// update checks the whole result of an edit, since a secret or a size may be reached in steps.
func (c command) update(file confine.Writable, whenMissing string, edit func(string) (string, error)) error {
	entry, found, err := c.find(file.File)
	switch {
	case err != nil || !found:
		return cmp.Or(err, fail(whenMissing, file.Name()))
	case entry.Type.IsDir():
		return fail("The path %s is a directory, not a file", file.Name())
	}
	if err := checkAs(entry.Type, file.Rules(), policy.Write); err != nil {
		return err
	}
	return c.tree.Update(file, func(old string) (string, error) {
		if err := checkEncoding(old, file.Name()); err != nil {
			return "", err
		}
		text, err := edit(old)
		if err != nil {
			return "", err
		}
		if err := checkLoadable(file.File, len(old), len(text)); err != nil {
			return "", err
		}
		if err := file.CheckContent(text); err != nil {
			return "", err
		}
		return text, c.checkQuota(Usage{Bytes: int64(len(text) - len(old))})
	})
}

func (c command) delete() (string, error) {
	file := c.Arg("path").Writable()
	entry, found, err := c.find(file.File)
	if !found {
		return "", cmp.Or(err, fail(missing, file.Name()))
	}
	if err := c.checkTree(file.File, entry, file.Rules()); err != nil {
		return "", err
	}
	return "Successfully deleted " + file.Name(), c.tree.Remove(file)
}

func (c command) rename() (string, error) {
	from, to := c.Arg("old_path").Writable(), c.Arg("new_path").Writable()
	entry, found, err := c.find(from.File)
	if !found {
		return "", cmp.Or(err, fail(missing, from.Name()))
	}
	if err := c.checkTree(from.File, entry, from.Rules(), to.Rules()); err != nil {
		return "", err
	}
	// The destination is looked up without the slash that it may have been sent with.
	destination := descend(c.top(), Entry{Path: to.Key(), Type: entry.Type})
	if _, found, err := c.stat(c.reach.File(destination)); found || err != nil {
		return "", cmp.Or(err, fail("The destination %s already exists", to.Name()))
	}
	switch {
	case to.Rules().WantsFolder() && !entry.Type.IsDir():
		return "", fail("The name of a file cannot end in a slash: %s", to.Name())
	case strings.HasPrefix(norm.NFC.String(to.Key()), norm.NFC.String(from.Key())+"/"):
		return "", fail("The path %s cannot be moved inside itself", from.Name())
	}
	parents, err := c.missingParents(to.File)
	if err != nil {
		return "", err
	}
	if err := c.checkQuota(Usage{Entries: parents}); err != nil {
		return "", err
	}
	return fmt.Sprintf("Successfully renamed %s to %s", from.Name(), to.Name()), c.tree.Move(from, to)
}

// checkTree refuses unless an entry, and all that it holds, would be free to change under each of the names.
func (c command) checkTree(file confine.File, entry Entry, names ...policy.Path) error {
	for _, name := range names {
		if err := checkAs(entry.Type, name, policy.Relink); err != nil {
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
			if refusal := name.CheckEntry(descend(name, inner), policy.Relink); refusal != nil {
				return refusal
			}
		}
	}
	return nil
}

// missingParents counts the folders that must be made to hold a new entry.
func (c command) missingParents(file confine.File) (int64, error) {
	names := strings.Split(file.Key(), "/")
	parents, at := names[:len(names)-1], c.top()
	for i, name := range parents {
		at = at.Child(name).AsFolder()
		entry, found, err := c.stat(c.reach.File(at))
		if !found {
			return int64(len(parents) - i), err
		}
		if !entry.Type.IsDir() {
			return 0, fail("The path %s is a file, so nothing can be put inside it", at)
		}
	}
	return 0, nil
}
