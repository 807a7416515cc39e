package policy

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// runeRange is the characters from low to high, both included.
type runeRange struct{ low, high rune }

// namedClasses are the classes that git knows, as in "[[:digit:]]". They hold only ASCII.
var namedClasses = map[string][]runeRange{
	"alnum":  {{'a', 'z'}, {'0', '9'}},
	"alpha":  {{'a', 'z'}},
	"blank":  {{' ', ' '}, {'\t', '\t'}},
	"cntrl":  {{0x01, 0x1f}, {0x7f, 0x7f}},
	"digit":  {{'0', '9'}},
	"graph":  {{'!', '~'}},
	"lower":  {{'a', 'z'}},
	"print":  {{' ', '~'}},
	"punct":  {{'!', '/'}, {':', '@'}, {'[', '`'}, {'{', '~'}},
	"space":  {{' ', ' '}, {'\t', '\n'}, {'\r', '\r'}},
	"upper":  {{'a', 'z'}},
	"xdigit": {{'0', '9'}, {'a', 'f'}},
}

// parseClass reads a gitignore class from just after its "[". It returns a class
// for [path.Match] that matches the same characters once they are folded, and the text after it.
func parseClass(text string) (class, rest string, err error) {
	class = "["
	if strings.HasPrefix(text, "!") || strings.HasPrefix(text, "^") {
		class = "[^"
		text = text[1:]
	}
	var ranges []runeRange
	// A "]" that comes first is a member.
	for len(ranges) == 0 || !strings.HasPrefix(text, "]") {
		var members []runeRange
		members, text, err = parseMember(text)
		if err != nil {
			return "", "", err
		}
		ranges = append(ranges, members...)
	}
	var members strings.Builder
	for _, written := range ranges {
		for _, folded := range written.folded() {
			members.WriteString(folded.String())
		}
	}
	return class + members.String() + "]", text[1:], nil
}

// parseMember reads one character, range or named class of a class.
func parseMember(text string) (members []runeRange, rest string, err error) {
	if after, ok := strings.CutPrefix(text, "[:"); ok {
		inside, rest, closed := strings.Cut(after, "]")
		if name, isNamed := strings.CutSuffix(inside, ":"); closed && isNamed {
			if namedClasses[name] == nil {
				return nil, "", fmt.Errorf("there is no class named %s; list the characters, as in [0-9]", quote(name))
			}
			return namedClasses[name], rest, nil
		}
	}
	low, rest, err := parseCharacter(text)
	if err != nil {
		return nil, "", err
	}
	// A "-" that comes last is a member.
	if !strings.HasPrefix(rest, "-") || strings.HasPrefix(rest, "-]") {
		return []runeRange{{low: low, high: low}}, rest, nil
	}
	high, rest, err := parseCharacter(rest[1:])
	// In git a range that runs backwards matches its first character.
	return []runeRange{{low: low, high: max(low, high)}}, rest, err
}

// parseCharacter reads one character, which a backslash may escape.
func parseCharacter(text string) (character rune, rest string, err error) {
	text, escaped := strings.CutPrefix(text, `\`)
	character, size := utf8.DecodeRuneInString(text)
	switch {
	case character == utf8.RuneError && size <= 1:
		return 0, "", errors.New(`it has an unclosed or malformed [class], or ends in a backslash; escape a literal character with "\"`)
	case escaped && !strings.ContainsRune(`\*?[]!#^- `, character):
		return 0, "", errors.New(`a backslash only escapes a special character; separate folders with "/"`)
	}
	return character, text[size:], nil
}

// folded returns the ranges that hold the folded form of each character of r.
// To fold only the ends would be wrong: "A-z" also holds "_", and "a-z" does not.
func (r runeRange) folded() []runeRange {
	var ranges []runeRange
	if r.low == r.high {
		for _, character := range Fold(string(r.low)) {
			ranges = append(ranges, runeRange{low: character, high: character})
		}
		return ranges
	}
	if r.low <= 'Z' && r.high >= 'A' {
		ranges = append(ranges, runeRange{low: unicode.ToLower(max(r.low, 'A')), high: unicode.ToLower(min(r.high, 'Z'))})
	}
	if r.low < 'A' || r.high > 'Z' {
		ranges = append(ranges, r)
	}
	if r.high < utf8.RuneSelf {
		return ranges
	}
	for _, fold := range foldsBeyondASCII() {
		if !r.holds(fold.from) || r.holds(fold.to) {
			continue
		}
		if last := &ranges[len(ranges)-1]; last.high+1 == fold.to {
			last.high = fold.to
		} else {
			ranges = append(ranges, runeRange{low: fold.to, high: fold.to})
		}
	}
	return ranges
}

func (r runeRange) holds(character rune) bool { return r.low <= character && character <= r.high }

// String writes the range in the syntax of [path.Match].
func (r runeRange) String() string {
	escape := func(character rune) string {
		if strings.ContainsRune(`\]-^`, character) {
			return `\` + string(character)
		}
		return string(character)
	}
	if r.low == r.high {
		return escape(r.low)
	}
	return escape(r.low) + "-" + escape(r.high)
}

// runeFold is a character that [Fold] turns into one other character.
type runeFold struct{ from, to rune }

var foldsBeyondASCII = sync.OnceValue(func() []runeFold {
	var folds []runeFold
	for _, letters := range unicode.CaseRanges {
		for from := max(rune(letters.Lo), utf8.RuneSelf); from <= rune(letters.Hi); from++ {
			if to := []rune(Fold(string(from))); len(to) == 1 && to[0] != from {
				folds = append(folds, runeFold{from: from, to: to[0]})
			}
		}
	}
	return folds
})
