package files

import (
	"errors"
	"fmt"
	"strings"
)

const (
	// maxAlternatives bounds what the braces of one glob multiply out to, since a match tries them all.
	maxAlternatives = 4096
	// maxExpansion bounds the bytes that expanding all globs of one argument takes.
	maxExpansion = 4 << 20
	// alternativeCost is the memory that an alternative takes beside its text.
	alternativeCost = 64
)

// expander multiplies out the braces of globs, which share one limit. The zero value is ready.
type expander struct {
	spent int
}

// expand returns the globs without braces that a valid glob stands for.
func (e *expander) expand(text string) ([]string, error) {
	var plain []string
	unexpanded := []string{text}
	if err := e.spend(len(text)); err != nil {
		return nil, err
	}
	for len(unexpanded) > 0 {
		last := len(unexpanded) - 1
		before, choices, after := cutBraces(unexpanded[last])
		unexpanded = unexpanded[:last]
		if choices == nil {
			plain = append(plain, before)
		}
		if len(plain) > maxAlternatives {
			return nil, errors.New("has too many alternatives in braces")
		}
		for _, choice := range choices {
			if err := e.spend(len(before) + len(choice) + len(after)); err != nil {
				return nil, err
			}
			unexpanded = append(unexpanded, before+choice+after)
		}
	}
	return plain, nil
}

func (e *expander) spend(length int) error {
	e.spent += length + alternativeCost
	if e.spent > maxExpansion {
		return errors.New("passes the limit on the size of a call's globs; send fewer or shorter ones, with fewer alternatives in braces")
	}
	return nil
}

// cutBraces splits a glob around its first pair of braces. Without any, before is the whole glob.
func cutBraces(text string) (before string, choices []string, after string) {
	depth := 0
	start := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '[':
			i = endOfClass(text, i)
		case c == '{':
			if depth == 0 {
				before = text[:i]
				start = i + 1
			}
			depth++
		case c == ',' && depth == 1:
			choices = append(choices, text[start:i])
			start = i + 1
		case c == '}' && depth == 1:
			return before, append(choices, text[start:i]), text[i+1:]
		case c == '}' && depth > 1:
			depth--
		}
	}
	return text, nil, ""
}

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
	var spelt strings.Builder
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
			spelt.WriteString(ranges)
			i += len(name)
			continue
		}
		spelt.WriteString(token)
		i += len(token)
	}
	return spelt.String(), nil
}
