// Package escape keeps the text of a policy under review from steering the reviewer's terminal or CI.
// It is private to fencegen, as the runtime is. It lies here so that dsl, generator and the command can all import it.
package escape

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Invisible reports whether a reader could miss the character, take it for a space, or have the text around it reordered.
// That includes letters and marks with no shape: a run of variation selectors can carry a whole message to a model.
func Invisible(r rune) bool {
	const (
		brailleBlank = 0x2800
		// emojiStyle is part of many ordinary emoji, and one mark can spell nothing.
		emojiStyle = 0xFE0F
	)
	if r == emojiStyle {
		return false
	}
	if !unicode.IsPrint(r) || r == brailleBlank {
		return true
	}
	return r > unicode.MaxASCII && unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// JSON returns the character as a JSON escape, or as two if it needs a surrogate pair.
func JSON(r rune) string {
	var out strings.Builder
	for _, unit := range utf16.AppendRune(nil, r) {
		fmt.Fprintf(&out, `\u%04x`, unit)
	}
	return out.String()
}

// Printable writes as a JSON escape whatever a terminal would obey or hide, and
// breaks "##[", which a CI runner takes for a command anywhere in a line.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if Invisible(r) {
			out.WriteString(JSON(r))
		} else {
			out.WriteRune(r)
		}
	}
	return strings.ReplaceAll(out.String(), "##[", `##\u005b`)
}

var (
	githubMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// GitHubMessage escapes the text of a workflow command of GitHub Actions.
func GitHubMessage(text string) string { return githubMessage.Replace(text) }

// GitHubProperty escapes the value of such a command's property.
func GitHubProperty(text string) string { return githubProperty.Replace(text) }
