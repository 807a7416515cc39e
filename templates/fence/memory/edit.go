package memory

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

const (
	byteOrderMark = "\uFEFF"
	// mostMatches is how many occurrences an error lists.
	mostMatches = 20
)

// edit is a file's new text, and the lines of it that changed.
type edit struct {
	text                string
	firstLine, lastLine int
}

// replaceOnce replaces the only occurrence of old, and changes no byte outside it.
// A view does not show line endings, so LF and CRLF match each other, unless old
// spells out a CR that the text has too.
func replaceOnce(text, old, replacement, name string) (edit, error) {
	if old == "" {
		return edit{}, fail("No replacement was performed, old_str is empty. Use insert to add text.")
	}
	searched, sought := text, old
	literal := strings.Contains(old, "\r") && strings.Contains(text, old)
	if !literal {
		searched, sought = withLF(text), withLF(old)
	}
	starts := occurrences(searched, sought)
	if len(starts) == 0 {
		return edit{}, fail("No replacement was performed, old_str `%s` did not appear verbatim in %s.", shorten(old), name)
	}
	if len(starts) > 1 {
		return edit{}, fail("No replacement was performed. Multiple occurrences of old_str `%s` in lines: %s. Please ensure it is unique",
			shorten(old), lineList(searched, starts))
	}
	start, end := starts[0], starts[0]+len(sought)
	if !literal {
		start, end = offsetWithCR(text, start), offsetWithCR(text, end)
		replacement = withEnding(replacement, endingAt(text, start))
	}
	first := lineAt(text, start)
	return edit{text[:start] + replacement + text[end:], first, first + strings.Count(replacement, "\n")}, nil
}

// insertAfter adds whole lines, which end as their neighbours do.
func insertAfter(text string, line int64, added string) (string, error) {
	body := strings.TrimPrefix(text, byteOrderMark)
	if count := countLines(body); line < 0 || line > int64(count) {
		return "", fail("Invalid `insert_line` parameter: %d. It should be within the range of lines of the file: [0, %d]", line, count)
	}
	at := len(text) - len(body)
	for passed := range strings.Lines(body) {
		if line--; line < 0 {
			break
		}
		at += len(passed)
	}
	ending := endingAt(text, max(at-1, 0))
	added = withEnding(added, ending)
	switch {
	case at == len(text) && body != "" && !strings.HasSuffix(body, "\n"):
		added = ending + added
	case !strings.HasSuffix(added, "\n"):
		added += ending
	}
	return text[:at] + added + text[at:], nil
}

// checkEncoding names the cause where nothing would match, and an insertion would damage the file.
func checkEncoding(text, name string) error {
	if confine.IsUTF16(text) {
		return fail("The file %s is UTF-16 text, and memory files must be UTF-8", name)
	}
	return nil
}

// occurrences finds overlapping ones too: "aa" is not unique in "aaa".
func occurrences(text, sought string) []int {
	var starts []int
	for from := 0; len(starts) <= mostMatches; from++ {
		i := strings.Index(text[from:], sought)
		if i < 0 {
			break
		}
		from += i
		starts = append(starts, from)
	}
	return starts
}

func lineList(text string, starts []int) string {
	var lines []string
	for _, start := range starts[:min(len(starts), mostMatches)] {
		lines = append(lines, strconv.Itoa(lineAt(text, start)))
	}
	list := strings.Join(slices.Compact(lines), ", ")
	if len(starts) > mostMatches {
		list += " and more"
	}
	return list
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

func countLines(text string) int {
	if text == "" {
		return 0
	}
	return lineAt(text, len(text)-1)
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func withEnding(text, ending string) string { return strings.ReplaceAll(withLF(text), "\n", ending) }

// offsetWithCR turns an offset in withLF(text) into one in text.
func offsetWithCR(text string, offset int) int {
	at := 0
	for range offset {
		if strings.HasPrefix(text[at:], "\r\n") {
			at++
		}
		at++
	}
	return at
}

// endingAt returns how the line at an offset ends, or else the line before it.
func endingAt(text string, offset int) string {
	end := strings.LastIndexByte(text, '\n')
	if i := strings.IndexByte(text[offset:], '\n'); i >= 0 {
		end = offset + i
	}
	if end > 0 && text[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// shorten keeps a long old_str from pushing the rest of its error out of the reply.
func shorten(text string) string {
	const most = 400
	if len(text) <= most {
		return text
	}
	return guard.Cut(text, most) + "…"
}
