package files

import (
	"fmt"
	"strings"
)

// endOfClass returns the offset of the "]" that closes the class that opens at start, or the text's length.
func endOfClass(text string, start int) int {
	i := firstMember(text, start)
	// A "]" that comes first is a member.
	if strings.HasPrefix(text[i:], "]") {
		i++
	}
	for ; i < len(text) && text[i] != ']'; i++ {
		if text[i] == '\\' {
			i++
		} else if name := namedClassAt(text[i:]); name != "" {
			i += len(name) - 1
		}
	}
	return min(i, len(text))
}

// firstMember returns the offset of the first character in the class that opens at start, after any negation.
func firstMember(text string, start int) int {
	if strings.HasPrefix(text[start:], "[!") || strings.HasPrefix(text[start:], "[^") {
		return start + 2
	}
	return start + 1
}

// namedClassAt returns a name such as "[:alpha:]" if the text starts with one.
func namedClassAt(text string) string {
	rest, opens := strings.CutPrefix(text, "[:")
	if !opens {
		return ""
	}
	rest, closes := strings.CutPrefix(strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz"), ":]")
	if !closes {
		return ""
	}
	return text[:len(text)-len(rest)]
}

// namedClasses are those of POSIX, which the library lacks. As in git, they hold only ASCII. None holds a slash.
var namedClasses = map[string]string{
	"[:alnum:]":  "0-9A-Za-z",
	"[:alpha:]":  "A-Za-z",
	"[:ascii:]":  "\x01-.0-\x7f",
	"[:blank:]":  " - \t-\t",
	"[:cntrl:]":  "\x01-\x1f\x7f-\x7f",
	"[:digit:]":  "0-9",
	"[:graph:]":  `0-~\!-.`,
	"[:lower:]":  "a-z",
	"[:print:]":  " -.0-~",
	"[:punct:]":  ":-@\\!-.\\[-`\\{-~",
	"[:space:]":  " - \t-\r",
	"[:upper:]":  "A-Z",
	"[:word:]":   "_-_0-9A-Za-z",
	"[:xdigit:]": "0-9A-Fa-f",
}

// spellOutClasses replaces each name such as "[:alpha:]" in a class by its ranges.
func spellOutClasses(text string) (string, error) {
	var spelled strings.Builder
	classEnd := 0
	for i := 0; i < len(text); {
		token := text[i : i+1]
		if text[i] == '\\' {
			token = text[i:min(i+2, len(text))]
		} else if text[i] == '[' && i >= classEnd {
			classEnd = endOfClass(text, i)
		} else if name := namedClassAt(text[i:]); name != "" {
			ranges, known := namedClasses[name]
			if !known {
				return "", fmt.Errorf("has the unknown class %s", name)
			}
			spelled.WriteString(ranges)
			i += len(name)
			continue
		}
		spelled.WriteString(token)
		i += len(token)
	}
	return spelled.String(), nil
}
