package locked

import (
	"slices"
	"strings"
	"unicode"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// pathWords make a name look like that of a path.
var pathWords = []string{
	"path", "paths", "pathname", "pathnames", "file", "files", "filename", "filenames", "filepath", "filepaths",
	"dir", "dirs", "dirname", "directory", "directories", "folder", "folders", "cwd", "workdir",
	"source", "sources", "src", "destination", "destinations", "dest", "dst",
}

// otherWords end a name that is about a path, but holds something else, as "file_content" does.
var otherWords = []string{
	"id", "ids", "url", "urls", "uri", "uris", "type", "types", "kind", "format", "mode", "content", "contents", "text", "data", "code",
	"pattern", "patterns", "glob", "globs", "filter", "extension", "extensions", "encoding", "hash", "sha", "size",
	"branch", "language", "lang",
}

// otherPaths come before a word for a path that names no file, as in "packagePaths".
var otherPaths = []string{"package", "import", "url", "api"}

// PathLike names the parameters that look like paths, nested ones as in "edits.file". Each name gets the prefix.
func PathLike(params []Param, prefix string) []string {
	var names []string
	for _, param := range params {
		if param.LooksLikePath() {
			names = append(names, prefix+param.Name)
		}
		names = append(names, PathLike(param.Nested, prefix+param.Name+".")...)
	}
	return names
}

// LooksLikePath reports whether the parameter is a string or a list of strings, perhaps
// nullable, with a name such as "path", "outputDir" or "source_files". It is only a guess.
func (p Param) LooksLikePath() bool {
	words := wordsOf(p.Name)
	if p.Plain.Type != policy.TypeString || len(p.Locked.Enum) > 0 || len(words) == 0 {
		return false
	}
	if len(words) == 2 && slices.Contains(otherPaths, words[0]) && strings.HasPrefix(words[1], "path") {
		return false
	}
	isPathWord := func(word string) bool { return slices.Contains(pathWords, word) }
	return slices.ContainsFunc(words, isPathWord) && !slices.Contains(otherWords, words[len(words)-1])
}

// wordsOf splits a name in snake case, kebab case or camel case into words in lower case.
func wordsOf(name string) []string {
	letters := []rune(name)
	var spaced strings.Builder
	for i, letter := range letters {
		followsLower := i > 0 && unicode.IsLower(letters[i-1])
		// This is the "F" of "HTMLFile", but not the "D" of "fileIDs".
		startsWord := i+2 < len(letters) && unicode.IsLower(letters[i+1]) && unicode.IsLower(letters[i+2])
		if unicode.IsUpper(letter) && (followsLower || startsWord) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(letter))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
