package policy

import "strings"

// These spell out the part of RE2 that JavaScript compiles in its strict Unicode
// mode, which is how clients read the pattern of a schema.
const (
	// escapedCharacter stands for one character, and escapedClass for several.
	escapedCharacter = `\\[nrt.*+?^$|(){}\[\]\\/]`
	escapedClass     = `\\[dDwWsS]`

	classCharacter = `(?:[^\\\[\]-]|` + escapedCharacter + `)`
	// A range has a single character at each end. A literal "-" may stand first, last or after a range.
	classRange = classCharacter + `-` + classCharacter + `-?`
	class      = `\[\^?-?(?:` + classRange + `|` + classCharacter + `|` + escapedClass + `)*-?\]`

	// Go reads a count with a leading zero as literal text.
	count      = `(?:0|[1-9][0-9]*)`
	quantifier = `(?:[*+?]|\{` + count + `(?:,` + count + `?)?\})\??`
	// repeatable includes the end of a group.
	repeatable   = `(?:[^\\\[\]{}(*+?^$|]|` + escapedCharacter + `|` + escapedClass + `|` + class + `)`
	unrepeatable = `[\^$|]|\\[bB]|\((?:\?:)?`

	portableSyntax = `^(?:` + unrepeatable + `|` + repeatable + `(?:` + quantifier + `)?)*$`
)

// isPortable reports whether a valid RE2 pattern can be published in a schema.
// One that cannot is left out of the schema, and is still enforced.
func isPortable(pattern string) bool {
	// In Go a "]" at the start of a class is a member. In JavaScript it closes the class.
	if strings.Contains(pattern, "[]") || strings.Contains(pattern, "[^]") {
		return false
	}
	return compiled(portableSyntax).MatchString(pattern)
}
