package confine

import "strings"

// IsPlain reports whether the user is one name and the path is made of names. Either may be empty.
// The rules go by the spelling of a path, so a location from a file must be plain before it is judged.
func (l Location) IsPlain() bool {
	if l.User != "" && (strings.Contains(l.User, "/") || !isPlainPath(l.User)) {
		return false
	}
	return l.Path == "" || isPlainPath(l.Path)
}
