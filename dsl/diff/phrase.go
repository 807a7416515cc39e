package diff

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// commaList joins the first few items and counts the rest. It never says "and 1 more".
func commaList(items []string) string {
	const shown = 8
	switch {
	case len(items) == 0:
		return "none"
	case len(items) > shown+1:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

func quotedList(items []string) string { return commaList(texts(items, strconv.Quote)) }

// count returns "1 tool" or "2 tools".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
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
