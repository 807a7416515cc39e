package memory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// maxEdited is the largest file that an edit takes or makes.
	maxEdited = 32 * policy.MiB
	// editCopies is how many copies of a file an edit holds, the store's included.
	editCopies = 6
)

func (c command) replace() (string, error) {
	const margin = 2
	file := c.Arg("path").Writable()
	edit := plaintext.Edit{Old: c.Arg("old_str").Text(), New: c.Arg("new_str").Text()}
	// A view does not show line ends, so only a call that spells out a CR in old_str chooses them.
	if !strings.Contains(edit.Old, "\r") {
		edit.New = plaintext.WithLF(edit.New)
	}
	var reply string
	err := c.update(file, missingLong, func(old []byte) ([]byte, error) {
		editor := plaintext.NewEditor(old, edit.LargestResult(int64(len(old))))
		start, err := editor.Apply(c.ctx, edit)
		if err != nil {
			return nil, notReplaced(err, c.Secrets().Blank(edit.Old), file.File)
		}
		firstLine := lineAt(old, start)
		snippet := page{
			heading: "The memory file has been edited. Here is the snippet showing the change (with line numbers):",
			first:   max(firstLine-margin, 1),
			last:    firstLine + strings.Count(edit.New, "\n") + margin,
		}
		reply = snippet.render(numbered(editor.Text(), snippet.first, c.MaxResult), c.MaxResult, c.Secrets())
		return editor.Text(), nil
	})
	return reply, err
}

// notReplaced rewrites the error of an edit in the words of Anthropic's memory tool.
func notReplaced(err error, old string, file confine.File) error {
	switch {
	case errors.Is(err, plaintext.ErrEmpty):
		return fail("No replacement was performed, old_str is empty. Use insert to add text.")
	case errors.Is(err, plaintext.ErrNotFound):
		return fail("No replacement was performed, old_str `%s` did not appear verbatim in %s.", shorten(old), nameOf(file))
	}
	ambiguous, ok := errors.AsType[*plaintext.AmbiguousError](err)
	if !ok {
		return err
	}
	list := plaintext.JoinLines(slices.Compact(ambiguous.Lines))
	if ambiguous.More {
		list += " and more"
	}
	return fail("No replacement was performed. Multiple occurrences of old_str `%s` in lines: %s. Please ensure it is unique", shorten(old), list)
}

// shorten keeps a long old_str from pushing the rest of its error out of the reply.
func shorten(text string) string {
	const most = 400
	if len(text) <= most {
		return text
	}
	return guard.Cut(text, most) + "…"
}

func (c command) insert() (string, error) {
	file := c.Arg("path").Writable()
	err := c.update(file, missingShort, func(old []byte) ([]byte, error) {
		return insertAfter(old, c.Arg("insert_line").Int(), c.Arg("insert_text").Text())
	})
	return fmt.Sprintf("The file %s has been edited.", nameOf(file.File)), err
}

// insertAfter adds whole lines, which end as their neighbours do.
func insertAfter(text []byte, line int64, added string) ([]byte, error) {
	body := withoutBOM(text)
	count := countLines(body)
	if line < 0 || line > int64(count) {
		return nil, fail("Invalid `insert_line` parameter: %d. It should be within the range of lines of the file: [0, %d]", line, count)
	}
	rest := skipLines(body, int(line))
	before := text[:len(text)-len(rest)]
	// At the top of the file, the neighbour is the line below.
	lineBelow := plaintext.FirstLine(rest)
	ending := cmp.Or(plaintext.LastEnding(before), plaintext.LastEnding(lineBelow), plaintext.LF)
	added = plaintext.WithEnding(added, ending)
	switch {
	case line > 0 && before[len(before)-1] != '\n':
		added = ending + added
	case !strings.HasSuffix(added, "\n"):
		added += ending
	}
	return slices.Concat(before, []byte(added), rest), nil
}

// update replaces a file's text with what edit makes of it.
func (c command) update(file confine.Writable, whenMissing string, edit func([]byte) ([]byte, error)) error {
	entry, err := c.findExisting(file.File, whenMissing)
	if err != nil {
		return err
	}
	if entry.Type.IsDir() {
		return fail("The path %s is a directory, not a file", nameOf(file.File))
	}
	if err := checkAs(entry.Type, file.Rules(), policy.Write); err != nil {
		return err
	}
	if err := checkEditable(entry.Size); err != nil {
		return err
	}
	if err := c.checkReserved(editCopies * entry.Size); err != nil {
		return err
	}
	return c.tree.Update(file, func(old string) (string, error) {
		stored, err := c.editStored(file.File, []byte(old), edit)
		if err != nil {
			return "", err
		}
		return string(stored), checkQuota(c.root, c.tree, Usage{Bytes: int64(len(stored) - len(old))})
	})
}

// editStored applies an edit to a file's stored bytes, and keeps their encoding. It checks the
// whole result, since several small edits can add up to a secret or to a file that is too large.
func (c command) editStored(file confine.File, stored []byte, edit func([]byte) ([]byte, error)) ([]byte, error) {
	encoding := plaintext.EncodingOf(stored)
	old, err := encoding.DecodeExactly(c.ctx, stored)
	if err != nil {
		return nil, err
	}
	text, err := edit(old)
	if err != nil {
		return nil, err
	}
	size := encoding.FileSize(text)
	if refusal := file.Rules().CheckSize(size); refusal != nil {
		return nil, refusal
	}
	if err := checkEditable(size); err != nil {
		return nil, err
	}
	if err := file.CheckSecrets(c.ctx, text); err != nil {
		return nil, err
	}
	return encoding.Encode(c.ctx, text)
}

func checkEditable(size int64) error {
	if size <= int64(maxEdited) {
		return nil
	}
	return &policy.Refusal{
		Reason: policy.ReasonLimit,
		Cause:  fmt.Sprintf("the file has or would have %d bytes, and at most %s can be edited", size, maxEdited),
		Next:   "Put new notes in another file.",
	}
}
