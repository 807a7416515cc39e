package stage

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxCompared is the size of the largest file whose lines are shown.
const maxCompared = int64(4 * policy.MiB)

// Diff shows the changes to the user who is asked about them. name gives the name to show for a path.
// It stops soon after the text has grown past room, and such a text must not be shown.
//
// Each name is quoted and each line of a file is indented, so that neither can pose as a part of the text.
func (c *Changes) Diff(ctx context.Context, name func(relative string) string, room int) (string, error) {
	d := &diffWriter{changes: c, name: name, room: room}
	for _, change := range c.List {
		if d.isFull() {
			break
		}
		if err := d.writeChange(ctx, change); err != nil {
			return "", err
		}
	}
	return d.text.String(), nil
}

type diffWriter struct {
	changes *Changes
	name    func(relative string) string
	room    int
	text    strings.Builder
}

func (d *diffWriter) isFull() bool { return d.text.Len() > d.room }

// heading writes the line that starts one change. detail follows the name.
func (d *diffWriter) heading(verb, relative, detail string) {
	fmt.Fprintf(&d.text, "%s %q%s\n", verb, d.name(relative), detail)
}

func (d *diffWriter) writeChange(ctx context.Context, change Change) error {
	switch change.Kind {
	case Touched:
		return d.writeTouched(change.Path)
	case ModeChanged:
		before, _ := d.changes.Scan.FolderMode(change.Path)
		d.heading("Modify", change.Path, describeModes(fs.ModeDir|before, change.Mode))
	case Deleted:
		d.writeDeleted(change)
	case Modified:
		return d.writeModified(change.Path)
	case Replaced:
		d.writeDeleted(change)
		return d.writeAdded(ctx, change.Path)
	case Added:
		return d.writeAdded(ctx, change.Path)
	}
	return nil
}

func (d *diffWriter) writeTouched(relative string) error {
	info, err := os.Lstat(d.changes.hostPath(relative))
	if err != nil {
		return err
	}
	d.heading("Touch", relative, describeHardLinks(info))
	return nil
}

func (d *diffWriter) writeDeleted(change Change) {
	detail := ""
	if change.Deleted > 1 {
		detail = fmt.Sprintf(", a folder, and the %d in it", change.Deleted-1)
	}
	d.heading("Delete", change.Path, detail)
}

// writeAdded shows a new entry and all that it holds.
func (d *diffWriter) writeAdded(ctx context.Context, relative string) error {
	if err := ctx.Err(); err != nil || d.isFull() {
		return err
	}
	path := d.changes.hostPath(relative)
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if isLink(info) {
		return d.writeLink("Add", relative)
	}
	detail, err := d.changes.describeAdded(relative, info)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return d.writeFile("Add", relative, detail, info, content{isText: true})
	}
	d.heading("Add", relative, ", a folder"+detail)
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := d.writeAdded(ctx, policy.Join(relative, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (d *diffWriter) writeModified(relative string) error {
	info, err := os.Lstat(d.changes.hostPath(relative))
	if err != nil {
		return err
	}
	if isLink(info) {
		return d.writeLink("Modify", relative)
	}
	old, err := d.changes.Scan.Stat(relative)
	if err != nil {
		return err
	}
	detail, err := d.changes.describeModified(relative, info, old)
	if err != nil {
		return err
	}
	var before content
	if file, err := d.changes.Scan.Open(relative); err == nil {
		defer file.Close()
		before = textOf(file, old.Size())
	}
	return d.writeFile("Modify", relative, detail, info, before)
}

func (d *diffWriter) writeLink(verb, relative string) error {
	target, err := os.Readlink(d.changes.hostPath(relative))
	if err != nil {
		return err
	}
	d.heading(verb, relative, fmt.Sprintf(", a link to %q", target))
	return nil
}

// writeFile shows a staged file, and how its lines differ from those before.
func (d *diffWriter) writeFile(verb, relative, detail string, info fs.FileInfo, before content) error {
	var after content
	if file, err := os.Open(d.changes.hostPath(relative)); err == nil {
		defer file.Close()
		after = textOf(file, info.Size())
	}
	if !after.isText {
		d.heading(verb, relative, fmt.Sprintf("%s, %d bytes NOT SHOWN: it is binary, unreadable or too large", detail, info.Size()))
		return nil
	}
	if !before.isText {
		detail += ", which was not text"
	}
	d.heading(verb, relative, detail)
	diff, err := udiff.ToUnified("", "", before.text, udiff.Lines(before.text, after.text), udiff.DefaultContextLines)
	// The heading stands for the library's two lines of names.
	_, hunks, _ := strings.Cut(diff, "+++ \n")
	for line := range strings.Lines(hunks) {
		if d.isFull() {
			break
		}
		d.text.WriteString("  " + visible(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return err
}

// content is what a file holds, if that can be shown.
type content struct {
	text   string
	isText bool
}

// textOf reads a file of the given size.
func textOf(file io.Reader, size int64) content {
	if size > maxCompared {
		return content{}
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(file, data); err != nil || bytes.IndexByte(data, 0) >= 0 {
		return content{}
	}
	return content{text: string(data), isText: true}
}

// visible escapes each character that does not print, and each byte that is not UTF-8. A raw
// carriage return or escape sequence could otherwise hide a part of the line from the user.
func visible(line string) string {
	var shown strings.Builder
	for line != "" {
		character, size := utf8.DecodeRuneInString(line)
		if character == '\t' || unicode.IsPrint(character) && character != utf8.RuneError {
			shown.WriteString(line[:size])
		} else {
			shown.WriteString(strings.Trim(strconv.Quote(line[:size]), `"`))
		}
		line = line[size:]
	}
	return shown.String()
}
