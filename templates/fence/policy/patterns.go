package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Patterns is a compiled list of patterns, in which the last match decides. It is indexed,
// because a search matches every entry of a tree against lists of a hundred patterns.
type Patterns struct {
	// folderExceptions are the patterns that match only folders, such as "!*/".
	folderExceptions []*rule
	// rules are all the others. Each is also in byName if it ends in a plain name, which most do.
	// If not, it is in byExtension if it matches only names with one extension, or else in anyExtension.
	rules        []*rule
	byName       map[string][]*rule
	byExtension  map[string][]*rule
	anyExtension []*rule
}

// rule is a pattern in a list.
type rule struct {
	Pattern
	// order is the pattern's position in the list.
	order int
	// Every name that the last segment matches has this prefix, infix and suffix.
	// They rule out most names before the glob has to be tried.
	prefix, infix, suffix string
}

func newRule(pattern Pattern, order int) *rule {
	r := &rule{Pattern: pattern, order: order}
	glob := r.lastSegment()
	firstSpecial := strings.IndexAny(glob, `*?[\`)
	if firstSpecial < 0 {
		r.prefix = glob
		return r
	}
	lastSpecial := strings.LastIndexAny(glob, `*?]\`)
	r.prefix = glob[:firstSpecial]
	r.suffix = glob[lastSpecial+1:]
	parts := strings.Split(glob, "*")
	if len(parts) > 2 && !strings.ContainsAny(glob, `?[\`) {
		r.infix = parts[1]
	}
	return r
}

func (r *rule) lastSegment() string { return r.Segments[len(r.Segments)-1] }

// inAnyFolder reports whether the last name of a path alone decides if the rule matches.
func (r *rule) inAnyFolder() bool { return len(r.Segments) == 2 && r.Segments[0] == AnyDepth }

// matches reports whether the rule matches the entry of that folded name. It calls folder only if it needs to.
func (r *rule) matches(folder func() []string, name string) bool {
	if !strings.HasSuffix(name, r.suffix) || !strings.HasPrefix(name, r.prefix) || !strings.Contains(name, r.infix) {
		return false
	}
	if !matchName(r.lastSegment(), name) {
		return false
	}
	return r.inAnyFolder() || matchElements(r.Segments[:len(r.Segments)-1], folder())
}

// CompilePatterns parses a list of gitignore patterns.
func CompilePatterns(texts []string) (*Patterns, error) {
	list := &Patterns{byName: map[string][]*rule{}, byExtension: map[string][]*rule{}}
	for i, text := range texts {
		pattern, err := ParsePattern(text)
		if err != nil {
			return nil, fmt.Errorf("pattern %s: %w", quote(text), err)
		}
		list.add(newRule(pattern, i))
	}
	return list, nil
}

func (l *Patterns) add(r *rule) {
	if r.FoldersOnly() {
		l.folderExceptions = append(l.folderExceptions, r)
		return
	}
	l.rules = append(l.rules, r)
	extension := path.Ext(r.suffix)
	switch {
	case r.prefix == r.lastSegment():
		l.byName[r.prefix] = append(l.byName[r.prefix], r)
	case extension != "":
		l.byExtension[extension] = append(l.byExtension[extension], r)
	default:
		l.anyExtension = append(l.anyExtension, r)
	}
}

// Match returns the pattern that matches the slash-separated path or a folder
// above it, or nil. As in git, "!" cannot undo the match of a folder above.
// The last element is taken for a folder only if the path ends in a slash.
func (l *Patterns) Match(relative string) *Pattern {
	relative, endsInSlash := strings.CutSuffix(relative, "/")
	keys := strings.Split(Fold(relative), "/")
	for i, key := range keys {
		pattern, filesOnly := l.matchEntry(func() []string { return keys[:i] }, key)
		isFile := i == len(keys)-1 && !endsInSlash
		if pattern != nil && (isFile || !filesOnly) {
			return pattern
		}
	}
	return nil
}

// matchEntry is Match for one folded name, in a folder that is known not to match.
// folder returns that folder's folded elements, and is called only if a pattern needs them.
// filesOnly is true if a later exception undoes the match for a folder of that name.
func (l *Patterns) matchEntry(folder func() []string, name string) (pattern *Pattern, filesOnly bool) {
	last := lastMatch(nil, l.byName[name], folder, name)
	last = lastMatch(last, l.anyExtension, folder, name)
	last = lastMatch(last, l.byExtension[path.Ext(name)], folder, name)
	if last == nil || last.Negated {
		return nil, false
	}
	filesOnly = lastMatch(last, l.folderExceptions, folder, name) != last
	return &last.Pattern, filesOnly
}

// lastMatch returns the latest of the rules that matches, if it comes after best in the list. Otherwise it returns best.
func lastMatch(best *rule, rules []*rule, folder func() []string, name string) *rule {
	for _, r := range slices.Backward(rules) {
		if best != nil && best.order > r.order {
			break
		}
		if r.matches(folder, name) {
			return r
		}
	}
	return best
}

// matchBelow returns a pattern that names this folder on the way to something in it.
func (l *Patterns) matchBelow(folder []string) *Pattern {
	for _, r := range l.rules {
		if r.Negated {
			continue
		}
		// A leading "**" passes through every folder, and so names none.
		namesAFolder := false
		for i, segment := range r.Segments[:len(r.Segments)-1] {
			if segment != AnyDepth {
				namesAFolder = true
			}
			if namesAFolder && matchElements(r.Segments[:i+1], folder) {
				return &r.Pattern
			}
		}
	}
	return nil
}

func matchName(glob, name string) bool {
	matched, _ := path.Match(glob, name) // parseSegment has checked the syntax
	return matched
}

// matchElements reports whether the segments match all of the elements. After a mismatch it
// goes back only to the latest AnyDepth, and lets that take one more element, so it is never exponential.
func matchElements(segments, elements []string) bool {
	segment := 0
	element := 0
	retrySegment := -1
	retryElement := 0
	for element < len(elements) {
		switch {
		case segment < len(segments) && segments[segment] == AnyDepth:
			segment++
			if segment == len(segments) {
				return true
			}
			retrySegment = segment
			retryElement = element
		case segment < len(segments) && matchName(segments[segment], elements[element]):
			segment++
			element++
		case retrySegment >= 0:
			retryElement++
			segment = retrySegment
			element = retryElement
		default:
			return false
		}
	}
	// The segments that are left must be able to match nothing.
	return !slices.ContainsFunc(segments[segment:], func(left string) bool { return left != AnyDepth })
}
