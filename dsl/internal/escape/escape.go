// Package escape keeps the text of a policy under review from steering the reviewer's terminal or CI.
package escape

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Printable writes as a JSON escape whatever a terminal would obey or hide, and
// breaks "##[", which a CI runner takes for a command anywhere in a line.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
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
