package lint

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// location is what the text of a path says about where it leads, on every machine.
// [policy.Site.Expand] will not do, since it needs a home folder and a working folder.
type location struct {
	// start is "/", "~", a drive such as "C:", or "." for the server's working folder.
	start string
	// ups counts the steps above the start.
	ups   int
	names []string
}

var startsWithDrive = regexp.MustCompile(`^[A-Za-z]:([/\\]|$)`)

func locate(text string) location {
	at := location{start: "."}
	switch {
	case strings.HasPrefix(text, "/"):
		at.start = "/"
		text = path.Clean(text)
	case text == "~" || strings.HasPrefix(text, "~/"):
		at.start = "~"
		text = text[1:]
	case startsWithDrive.MatchString(text):
		at.start = strings.ToUpper(text[:2])
		text = strings.ReplaceAll(text[2:], `\`, "/")
	}
	// The server too takes ".." out of the text, before it follows any link.
	for name := range strings.SplitSeq(path.Clean("./"+text), "/") {
		switch name {
		case "..":
			at.ups++
		case ".":
		default:
			at.names = append(at.names, name)
		}
	}
	return at
}

// pathTo returns the path down to another location, if the text shows that it is this one or lies in it.
// Letter case counts, since it does on some file systems.
func (l location) pathTo(inner location) (relative string, ok bool) {
	if l.start != inner.start || l.ups != inner.ups || len(inner.names) < len(l.names) {
		return "", false
	}
	if !slices.Equal(l.names, inner.names[:len(l.names)]) {
		return "", false
	}
	relative = strings.Join(inner.names[len(l.names):], "/")
	// On Windows a backslash ends a name too, so it could hide a "..".
	return relative, !strings.Contains(relative, `\`)
}

// key is the same for two paths that lead to one place on every machine.
func (l location) key() string { return fmt.Sprintf("%s %d %q", l.start, l.ups, l.names) }

// knownNames returns the end of the path that is the same on every machine. It takes a backslash for a slash, as Windows does.
func (l location) knownNames() string {
	return strings.ReplaceAll(strings.Join(l.names, "/"), `\`, "/")
}

// isUnder reports whether a path is proved to be one of the folders or to lie in one.
func isUnder(text string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		outer := locate(folder)
		if outer.start == "/" && len(outer.names) == 0 {
			return true
		}
		_, isInside := outer.pathTo(locate(text))
		return isInside
	})
}
