// Package markdown puts the text of a policy into Markdown so that it stays text.
// Use [Code] in a paragraph, a heading or a list, and [Cell] in a table.
package markdown

import (
	"strings"

	"github.com/fencegen/fencegen/templates/escape"
)

// shortEscapes are easier to read than the numeric escapes of the same characters.
var shortEscapes = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

// Code returns the text as a code span on one line, which the text cannot close. GitHub
// makes no link, mention or HTML of anything in a code span. Characters that do not show
// are written as JSON escapes, and so is the bracket of "##[", which a CI runner would obey.
//
// A "|" ends a table's cell even in a code span, so use [Cell] in a table.
func Code(text string) string {
	text = escape.Printable(shortEscapes.Replace(text))
	fence := strings.Repeat("`", longestBacktickRun(text)+1)
	if needsPadding(text) {
		text = " " + text + " "
	}
	return fence + text + fence
}

// Cell is [Code] for a table's cell: it also escapes each "|".
// Code cannot do that, because outside a table the backslash would show.
func Cell(text string) string {
	return strings.ReplaceAll(Code(text), "|", `\|`)
}

// Text returns a sentence with a backslash before each character that is markup within a line.
// It is for fencegen's own words around names such as read_file. GitHub still makes a link of a
// bare URL in it, so what a policy's author is free to write belongs in [Code].
func Text(text string) string {
	var out strings.Builder
	for _, r := range escape.Printable(text) {
		if strings.ContainsRune("\\`*_[]<>&~|$#@", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

// needsPadding reports whether the text needs a space between it and each fence.
// Markdown removes one such pair of spaces, unless the span holds nothing else.
func needsPadding(text string) bool {
	if text == "" {
		// Two fences with nothing between them would be read as one.
		return true
	}
	if strings.Contains(text, "`") {
		// A backtick next to a fence would become part of it.
		return true
	}
	hasOwnPair := strings.HasPrefix(text, " ") && strings.HasSuffix(text, " ")
	onlySpaces := strings.Trim(text, " ") == ""
	return hasOwnPair && !onlySpaces
}

func longestBacktickRun(text string) int {
	longest := 0
	run := 0
	for _, r := range text {
		if r == '`' {
			run++
		} else {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}
