package files

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

const (
	// hintEntries is how many entries are looked at for a hint, so that it never costs much.
	hintEntries = 10_000
	// longestHinted is the longest glob that gets a hint.
	longestHinted = 256
)

// guess is a glob that the client may have meant, when its own matched nothing.
type guess struct {
	text   string
	reason string
	glob   glob
}

// guessesFor returns other readings of a glob, the likeliest first.
func guessesFor(text string) []guess {
	const anyDepth = "A glob matches the whole path below the folder, and only ** crosses folders"
	text = strings.TrimPrefix(text, "./")
	deep := "**/" + strings.TrimPrefix(text, "**/")
	guesses := []guess{
		{text: deep, reason: anyDepth},
		{text: "**/" + strings.ReplaceAll(strings.TrimPrefix(text, `**\`), `\`, "/"), reason: "A slash, not a backslash, separates folders"},
		{text: strings.NewReplacer("[", `\[`, "]", `\]`).Replace(deep), reason: "Square brackets make a class of characters"},
		{text: strings.TrimSuffix(deep, "/") + "/**", reason: "A glob for a folder does not match what the folder holds"},
	}
	if folder, name, found := strings.Cut(text, "/"); found && !strings.Contains(text, "**") {
		guesses = append(guesses, guess{text: folder + "/**/" + name, reason: anyDepth})
	}
	if !strings.ContainsAny(text, `*?[{/\`) {
		guesses = append(guesses, guess{text: "**/*" + text + "*", reason: "A glob matches a whole name, not a part of it"})
	}
	if !strings.Contains(text, "{") {
		list := strings.NewReplacer(", ", ",", "|", ",", ";", ",").Replace(text)
		guesses = append(guesses, guess{text: "**/{" + list + "}", reason: "Alternatives go in braces"})
	}
	var valid []guess
	for _, g := range guesses {
		var err error
		g.glob, err = newGlob(g.text, false)
		if err == nil && g.text != text {
			valid = append(valid, g)
		}
	}
	return valid
}

// globHint returns a line for a search whose glob matched nothing, if another reading of the
// glob does match. The search left out what skip reports. With filesOnly, no folder counts as a match.
func globHint(ctx context.Context, folder confine.File, text string, skip func(confine.Node) bool, filesOnly bool) string {
	if strings.HasPrefix(text, "!") || len(text) > longestHinted {
		return ""
	}
	guesses := guessesFor(text)
	lower := func(name string) string { return strings.ToLower(composed(name)) }
	lowered, _ := newGlob(lower(strings.TrimPrefix(text, "./")), true) // One that is not valid matches nothing.
	hint := ""
	visited := 0
	for node, err := range folder.Walk(ctx, confine.WalkOptions{Skip: skip}) {
		visited++
		if err != nil {
			break
		}
		if visited > hintEntries {
			return hintOrDepth(hint, text, filesOnly)
		}
		if filesOnly && !node.Type.IsRegular() {
			continue
		}
		best := slices.IndexFunc(guesses, func(g guess) bool { return g.glob.matches(ctx, node) })
		if best >= 0 {
			hint = fmt.Sprintf("\n[%s. %s matches %s.]", guesses[best].reason, plaintext.Printable(guesses[best].text), plaintext.Printable(node.Path()))
			// Only a likelier guess can replace this one.
			guesses = guesses[:best]
		} else if hint == "" && lowered.matchesAs(ctx, node, lower) {
			hint = fmt.Sprintf("\n[Letter case counts in a glob. There is %s.]", plaintext.Printable(node.Path()))
		}
		if hint != "" && len(guesses) == 0 {
			break
		}
	}
	return hint
}

// hintOrDepth returns the hint for a tree that is too large to walk to its end: the hint
// that was found so far, or else a reminder that the glob does not descend into folders.
func hintOrDepth(hint, text string, filesOnly bool) string {
	if hint != "" || filesOnly || strings.Contains(text, "/") || strings.Contains(text, "**") {
		return hint
	}
	return fmt.Sprintf("\n[This glob looks only in the folder itself. %s looks at any depth.]", plaintext.Printable("**/"+text))
}

// regexHint returns a line for a literal search that found nothing, if its pattern looks like a regular expression.
func regexHint(pattern string) string {
	signs := []string{".*", ".+", `\b`, `\d`, `\s`, `\w`, `\.`, `\(`, "(?", "]+", "]*"}
	hasSign := slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(pattern, sign) })
	hasChoice := strings.Contains(strings.ReplaceAll(pattern, "||", ""), "|")
	if hasSign || hasChoice || strings.HasPrefix(pattern, "^") {
		return "\n[The pattern was taken as literal text. Set regex if it is a regular expression.]"
	}
	return ""
}
