package sample

import (
	"path"
	"strings"
	"unicode"

	"github.com/fencegen/fencegen/dsl/internal/glob"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxNameBytes is the longest name that common file systems take.
const maxNameBytes = 255

// Path makes up a path that a parsed pattern matches, such as "keys/example.pem" for
// "keys/**/*.pem". The path is relative to the root and has no trailing slash. A "!" before
// the pattern makes no difference. Path reports false if it finds no name that a file could
// have, as for "[.]".
func Path(pattern policy.Pattern) (string, bool) {
	var names []string
	for _, segment := range pattern.Segments {
		if segment == policy.AnyDepth {
			continue
		}
		name, ok := nameMatching(segment)
		if !ok {
			return "", false
		}
		names = append(names, name)
	}
	return strings.Join(names, "/"), len(names) > 0
}

// nameMatching makes up a name for one segment. It prefers one that is easy to read to a short one.
func nameMatching(segment string) (string, bool) {
	tokens := glob.Tokens(segment)
	for _, forStar := range []string{"example", "x", ""} {
		name := spell(tokens, forStar)
		matched, _ := path.Match(segment, policy.Fold(name)) // ParsePattern has checked the syntax.
		if matched && isFileName(name) {
			return name, true
		}
	}
	return "", false
}

func isFileName(name string) bool {
	if name == "" || name == "." || name == ".." {
		return false
	}
	return len(name) <= maxNameBytes && !strings.ContainsAny(name, "/\x00")
}

// spell writes the tokens out, with forStar in place of each star.
func spell(tokens []glob.Token, forStar string) string {
	var name strings.Builder
	for _, token := range tokens {
		switch token.Kind {
		case glob.Star:
			name.WriteString(forStar)
		case glob.Literal:
			name.WriteRune(token.Char)
		case glob.Class:
			name.WriteRune(memberOf(token))
		}
	}
	return name.String()
}

// memberOf returns a character of a class, and a printable one if it finds any.
// If it finds none at all it returns "x", and the name then fails to match.
func memberOf(class glob.Token) rune {
	member := 'x'
	for _, char := range candidatesFor(class) {
		// The guard folds a name before it matches it.
		folded := []rune(policy.Fold(string(char)))
		if char == '/' || char == 0 || len(folded) != 1 || !class.InClass(folded[0]) {
			continue
		}
		if unicode.IsPrint(char) {
			return char
		}
		member = char
	}
	return member
}

// candidatesFor returns the characters that are worth trying for a class, the plainest first.
func candidatesFor(class glob.Token) []rune {
	var candidates []rune
	if class.Negated {
		candidates = []rune("x0_-é")
		for _, r := range class.Ranges {
			candidates = append(candidates, r.High+1, r.Low-1)
		}
		return candidates
	}
	for _, r := range class.Ranges {
		candidates = append(candidates, r.Low, r.High)
	}
	return append(candidates, []rune("x0_-é")...)
}
