package files

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

const (
	// diffContext is how many unchanged lines a diff shows on each side of a change.
	diffContext = 4
	// maxDiff is the longest diff that is shown, whatever the result limit.
	maxDiff = int(policy.MiB)
)

// unifiedDiff returns a diff that shows CRLF as LF, unless line ends are all that changed. It stops soon
// after it has written room bytes, so that a change to every line of a large file is cheap to show.
func unifiedDiff(ctx context.Context, name string, before, after []byte, room int) (text string, isCut bool) {
	diff := diffWriter{
		comparison: comparison{before: before, after: after, seed: maphash.MakeSeed()},
		room:       min(room, maxDiff),
	}
	changes := diff.firstChanges(ctx)
	if len(changes) == 0 {
		diff.exact = true
		changes = diff.firstChanges(ctx)
	}
	fmt.Fprintf(&diff.text, "Index: %[1]s\n%[2]s\n--- %[1]s\toriginal\n+++ %[1]s\tmodified\n", name, strings.Repeat("=", 67))
	for len(changes) > 0 && !diff.full() {
		count := 1
		for count < len(changes) && diff.shareHunk(changes[count-1], changes[count]) {
			count++
		}
		diff.writeHunk(changes[:count])
		changes = changes[count:]
	}
	return diff.text.String(), diff.isCut || diff.full()
}

type diffWriter struct {
	comparison
	room     int
	text     strings.Builder
	oldLines lineCounter
	newLines lineCounter
	// isCut is set once a change, or the end of a long line, has been left out.
	isCut bool
}

func (d *diffWriter) full() bool { return d.text.Len() > d.room }

// firstChanges returns all changes, or enough of them to fill the diff.
func (d *diffWriter) firstChanges(ctx context.Context) []change {
	var changes []change
	size := 0
	for found := range d.changes(ctx) {
		size += len(lines(d.before, found.removed)) + len(lines(d.after, found.added))
		last := len(changes) - 1
		if last >= 0 && changes[last].removed.end == found.removed.start {
			changes[last].removed.end = found.removed.end
			changes[last].added.end = found.added.end
		} else {
			changes = append(changes, found)
		}
		if size > d.room {
			d.isCut = true
			break
		}
	}
	return changes
}

func lines(text []byte, part byteRange) []byte { return text[part.start:part.end] }

// shareHunk reports whether the context of one change reaches that of the next.
func (d *diffWriter) shareHunk(first, next change) bool {
	return endOfContext(d.before, endOfContext(d.before, first.removed.end)) >= next.removed.start
}

func (d *diffWriter) writeHunk(changes []change) {
	first := changes[0]
	last := changes[len(changes)-1]
	old := withContext(d.before, byteRange{start: first.removed.start, end: last.removed.end})
	changed := withContext(d.after, byteRange{start: first.added.start, end: last.added.end})
	fmt.Fprintf(&d.text, "@@ -%s +%s @@\n", d.oldLines.describe(d.before, old), d.newLines.describe(d.after, changed))
	written := old.start
	for _, c := range changes {
		d.writeLines(' ', d.before[written:c.removed.start])
		d.writeLines('-', lines(d.before, c.removed))
		d.writeLines('+', lines(d.after, c.added))
		written = c.removed.end
	}
	d.writeLines(' ', d.before[written:old.end])
}

func (d *diffWriter) writeLines(sign byte, text []byte) {
	for line := range bytes.Lines(text) {
		if d.full() {
			return
		}
		body, ended := bytes.CutSuffix(line, newline)
		if ended && !d.exact {
			body = bytes.TrimSuffix(body, []byte("\r"))
		}
		if len(body) > d.room {
			body = body[:d.room]
			d.isCut = true
		}
		d.text.WriteByte(sign)
		d.text.WriteString(readable(string(body)))
		d.text.WriteByte('\n')
		if !ended {
			d.text.WriteString("\\ No newline at end of file\n")
		}
	}
}

// withContext adds diffContext lines on each side, as far as the text has them.
func withContext(text []byte, part byteRange) byteRange {
	return byteRange{start: startOfLastLines(text[:part.start], diffContext), end: endOfContext(text, part.end)}
}

func endOfContext(text []byte, offset int) int {
	for range diffContext {
		offset += len(plaintext.FirstLine(text[offset:]))
	}
	return offset
}

// lineCounter numbers the lines of a text from the top down, and counts each only once.
type lineCounter struct {
	offset int
	passed int
}

// describe returns the "first,count" of a hunk. An empty one is named by the line before it.
func (c *lineCounter) describe(text []byte, part byteRange) string {
	c.passed += bytes.Count(text[c.offset:part.start], newline)
	c.offset = part.start
	inside := lines(text, part)
	if len(inside) == 0 {
		return fmt.Sprintf("%d,0", c.passed)
	}
	return fmt.Sprintf("%d,%d", c.passed+1, 1+bytes.Count(inside[:len(inside)-1], newline))
}

// fenced puts the diff in a Markdown code block, whose fence is longer than any run of backticks in the diff.
func fenced(diff string, isCut bool, room int, secrets *secret.Set) string {
	const cut = "[The diff is cut at the result limit, but the edits are not. Read the file for the rest.]"
	room = min(room, maxDiff)
	longest := 2
	run := 0
	for _, c := range []byte(guard.Cut(diff, room)) {
		if c == '`' {
			run++
		} else {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	room -= 2*len(fence) + len("diff\n\n\n")
	notice := ""
	if isCut || len(diff) > room {
		diff = strings.TrimSuffix(secrets.BlankCut(guard.Cut(diff, room-len(cut)-1)), "\n") + "\n"
		notice = cut
	}
	return fence + "diff\n" + diff + fence + "\n\n" + notice
}
