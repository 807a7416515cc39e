package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// diffContext is how many unchanged lines a diff shows on each side of a change.
const diffContext = 4

// errUnchanged leaves a file alone, its time too, when the edits come to nothing.
var errUnchanged = errors.New("unchanged")

// Edit serves edit_file.
func Edit(ctx context.Context, call *guard.Call) (guard.Result, error) {
	file := call.Arg("path").Writable()
	var before, after string
	apply := func(old []byte) error {
		before = string(old)
		after = before
		for i, item := range call.Arg("edits").Items() {
			if err := ctx.Err(); err != nil {
				return err
			}
			edit := replacement{item.Field("oldText").Text(), item.Field("newText").Text(), item.Field("replaceAll").Bool()}
			var err error
			if after, err = edit.apply(after); err != nil {
				return fmt.Errorf("%q is unchanged: in edits[%d], %w", file.Name(), i, err)
			}
		}
		return file.CheckContent(after)
	}
	var err error
	if call.Arg("dryRun").Bool() {
		var old []byte
		if old, err = file.ReadAll(); err == nil {
			err = apply(old)
		}
	} else {
		err = file.Update(ctx, func(old []byte) ([]byte, error) {
			if err := apply(old); err != nil {
				return nil, err
			}
			if after == before {
				return nil, errUnchanged
			}
			return []byte(after), nil
		})
	}
	if err != nil && !errors.Is(err, errUnchanged) {
		return guard.Result{}, err
	}
	return guard.Text(fenced(unifiedDiff(printable(file.Absolute()), before, after), call.MaxResult)), nil
}

// unifiedDiff shows CRLF as LF, unless line ends are all that changed.
func unifiedDiff(name, before, after string) string {
	if plainBefore, plainAfter := withLF(before), withLF(after); plainBefore != plainAfter {
		before, after = plainBefore, plainAfter
	}
	before, after, skipped := changedPart(before, after)
	var diff strings.Builder
	fmt.Fprintf(&diff, "Index: %[1]s\n%[2]s\n--- %[1]s\toriginal\n+++ %[1]s\tmodified\n", name, strings.Repeat("=", 67))
	unified, _ := udiff.ToUnified("a", "b", before, udiff.Lines(before, after), diffContext) // fails only on edits of another text
	_, hunks, _ := strings.Cut(unified, "+++ b\n")
	for line := range strings.Lines(hunks) {
		if strings.HasPrefix(line, "@@") {
			ranges := strings.Fields(line)
			line = fmt.Sprintf("@@ -%s +%s @@\n", shiftRange(ranges[1][1:], skipped), shiftRange(ranges[2][1:], skipped))
		}
		diff.WriteString(line)
	}
	return readable(diff.String())
}

// changedPart drops the lines that both texts start and end with, but for the
// context of a diff, so that a small edit of a large file is cheap to show.
func changedPart(before, after string) (partBefore, partAfter string, skippedLines int) {
	shorter, start, rest := min(len(before), len(after)), 0, 0
	for start < shorter && before[start] == after[start] {
		start++
	}
	for start+rest < shorter && before[len(before)-1-rest] == after[len(after)-1-rest] {
		rest++
	}
	// One line more than the context, since the first step ends within a changed line.
	for range diffContext + 1 {
		start = max(strings.LastIndexByte(before[:start], '\n'), 0)
		_, tail, _ := strings.Cut(before[len(before)-rest:], "\n")
		rest = len(tail)
	}
	if start > 0 {
		start++
	}
	return before[start : len(before)-rest], after[start : len(after)-rest], strings.Count(before[:start], "\n")
}

// shiftRange moves the "first,count" of a hunk down, and spells out a count of one.
func shiftRange(lines string, by int) string {
	first, count := 0, 1
	_, _ = fmt.Sscanf(lines, "%d,%d", &first, &count) // fails only where the count is left out
	return fmt.Sprintf("%d,%d", first+by, count)
}

// fenced puts the diff in a Markdown block that nothing in it can close.
func fenced(diff string, room int) string {
	const cut = "[The diff is cut at the result limit, but the edits are not. Read the file for the rest.]"
	longest, run := 2, 0
	for _, c := range []byte(guard.Cut(diff, room)) {
		if run++; c != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence, notice := strings.Repeat("`", longest+1), ""
	if room -= 2*len(fence) + len("diff\n\n\n"); len(diff) > room {
		diff, notice = strings.TrimSuffix(guard.Cut(diff, room-len(cut)-1), "\n")+"\n", cut
	}
	return fence + "diff\n" + diff + fence + "\n\n" + notice
}
