package diff

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/escape"
)

// maxMessageShown is the most characters that are shown of one summary or error.
const maxMessageShown = 2000

// maxMarkdownBytes bounds Markdown, since GitHub refuses a comment of more than 65,536 characters.
const maxMarkdownBytes = 60_000

func (r *Report) writeMarkdown(out *strings.Builder) {
	changes := mergeBuilds(r.Changes)
	fmt.Fprintf(out, "### Policy: %s%s\n", strings.ToLower(headlines[r.Verdict]), describeCounts(changes))
	for i, change := range changes {
		item := change.markdownItem()
		text := change.Text.markdown()
		if text != "" && out.Len()+len(item)+len(text) > maxMarkdownBytes {
			// A text is never cut, since a reader would take the part for the whole.
			text = "  - **No room for this text.** The text format has it whole.\n"
		}
		item += text
		if out.Len()+len(item) > maxMarkdownBytes {
			rest := changes[i:]
			fmt.Fprintf(out, "\nNo room for %s, %d of them wider and %d to review. The text format lists all.\n",
				count(len(rest), "more change"), countOfKind(rest, Wider), countOfKind(rest, Review))
			return
		}
		if i == 0 || changes[i-1].Kind != change.Kind {
			fmt.Fprintf(out, "\n**%s**\n\n", capitalize(string(change.Kind)))
		}
		out.WriteString(item)
	}
}

func capitalize(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

func (m mergedChange) markdownItem() string {
	summary := prose(truncate(m.shownSummary(), maxMessageShown))
	builds := strings.Join(texts(m.builds, code), ", ")
	item := fmt.Sprintf("- %s (%s, in %s)\n", summary, code(m.position()), builds)
	for _, line := range m.Tool.labelledLines() {
		item += "  - " + prose(truncate(capitalize(line), maxMessageShown)) + "\n"
	}
	if m.Example != nil {
		grant := prose(m.describeGrant())
		if m.Example.Caller != nil {
			grant += " for the caller " + code(truncate(string(m.Example.Caller), maxMessageShown))
		}
		item += fmt.Sprintf("  - %s %s: %s\n", capitalize(m.Example.describeOutcome()), grant, code(m.Example.describeCall()))
	}
	return item
}

// markdown puts each line in a code span. A fenced block would not wrap, so a long run of spaces could push text out of view.
func (t Text) markdown() string {
	const lineBreak = "\\\n    "
	var out strings.Builder
	for _, version := range t.versions() {
		fmt.Fprintf(&out, "  - %s:%s%s\n", capitalize(version.label), lineBreak, strings.Join(texts(version.lines, code), lineBreak))
	}
	return out.String()
}

// code returns a Markdown code span that spells the text exactly as the other formats do.
func code(text string) string { return markdown.Code(escape.Printable(text)) }

// prose returns a summary as Markdown. What it quotes from the policy goes into
// code spans, the only place where GitHub makes no link of a URL or an @name.
func prose(text string) string {
	var out strings.Builder
	for {
		plain, _, found := strings.Cut(text, `"`)
		out.WriteString(markdown.Text(plain))
		if !found {
			return out.String()
		}
		text = text[len(plain):]
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil || strings.HasPrefix(text[len(quoted):], `"`) {
			// The quote has no end, or two code spans would touch and be read as one. So one span takes the rest.
			quoted = text
		}
		out.WriteString(code(quoted))
		text = text[len(quoted):]
	}
}
