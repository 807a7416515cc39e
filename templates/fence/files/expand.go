package files

import (
	"errors"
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
