package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// phrase is a part of a summary in two forms. JSON has the whole one, and the other formats the brief one.
// The two are kept apart, so that no text of a policy can pass for a mark that says what to leave out.
type phrase struct{ whole, brief string }

func (p phrase) String() string { return p.whole }

// phrasef is [fmt.Sprintf] for both forms of the arguments that are phrases.
func phrasef(format string, args ...any) phrase {
	briefArgs := slices.Clone(args)
	for i, arg := range args {
		if part, ok := arg.(phrase); ok {
			briefArgs[i] = part.brief
		}
	}
	return phrase{whole: fmt.Sprintf(format, args...), brief: fmt.Sprintf(format, briefArgs...)}
}

func joinPhrases(parts []phrase, separator string) phrase {
	return phrase{
		whole: strings.Join(texts(parts, phrase.String), separator),
		brief: strings.Join(texts(parts, func(part phrase) string { return part.brief }), separator),
	}
}

// commaList names every item, as it must where each one is granted something.
func commaList(items []string) string {
	if len(items) == 0 {
		return "none"
	}
	return strings.Join(items, ", ")
}

func quotedList(items []string) string { return commaList(texts(items, strconv.Quote)) }

// shortList is commaList, but its brief form has the first few items and counts the rest. It never says "and 1 more".
func shortList(items []string) phrase {
	const shown = 8
	whole := commaList(items)
	if len(items) <= shown+1 {
		return phrase{whole: whole, brief: whole}
	}
	return phrase{whole: whole, brief: fmt.Sprintf("%s and %d more", commaList(items[:shown]), len(items)-shown)}
}

func shortQuotedList(items []string) phrase { return shortList(texts(items, strconv.Quote)) }

// count returns "1 tool" or "2 tools".
func count(n int, noun string) string { return fmt.Sprintf("%d %s", n, plural(n, noun)) }

// named returns "root a" or "roots a, b".
func named(noun string, names []string) string {
	return plural(len(names), noun) + " " + commaList(names)
}

// nameTools returns "no tool", "tool a" or "tools a, b".
func nameTools(names []string) phrase {
	if len(names) == 0 {
		return phrasef("no tool")
	}
	return phrasef("%s %s", plural(len(names), "tool"), shortList(names))
}

func plural(n int, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// truncate cuts a text to the given number of characters, and says how many it left out.
func truncate(text string, limit int) string {
	length := utf8.RuneCountInString(text)
	if length <= limit {
		return text
	}
	return fmt.Sprintf("%.*s… (%d more characters)", limit, text, length-limit)
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9_$-]+$`)

// dotted joins names, and quotes each one that could pass for something else. An upstream chooses them freely.
func dotted(names []string) string {
	quoted := texts(names, func(name string) string {
		if plainName.MatchString(name) {
			return name
		}
		return strconv.Quote(name)
	})
	return strings.Join(quoted, ".")
}
