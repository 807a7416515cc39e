package drift

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

type change uint8

const (
	gone change = iota
	typeChanged
	becameRequired
	newRequired
	// The changes from here on break no call.
	newRequiredNamed
	newOptional
	becameOptional
	wordingChanged
	constraintsChanged
)

// finding is one difference between two schemas.
type finding struct {
	change change
	// path leads from the schemas that were compared to the difference, as in ".edits[].file". Its names are the lock's.
	path string
	// name is that of a new property. It is the upstream's text, so no breaking finding has one.
	name string
}

type findings struct {
	breaking []finding
	other    []finding
}

const (
	// maxFindings bounds each of the two lists, so that harmless changes cannot crowd out a breaking one.
	maxFindings = 10
	// maxPath bounds the characters of a path in a clause.
	maxPath = 200
)

func (f *findings) add(one finding) {
	list := &f.other
	if one.change < newRequiredNamed {
		list = &f.breaking
	}
	if len(*list) < maxFindings && !slices.Contains(*list, one) {
		*list = append(*list, one)
	}
}

// merge adds the findings about the part that the step leads to.
func (f *findings) merge(step string, part findings) {
	for _, one := range slices.Concat(part.breaking, part.other) {
		one.path = shorten(step + one.path)
		f.add(one)
	}
}

func (f *findings) fewerThan(other findings) bool {
	if len(f.breaking) != len(other.breaking) {
		return len(f.breaking) < len(other.breaking)
	}
	return len(f.other) < len(other.other)
}

func propertyStep(name string) string { return "." + shorten(name) }

func shorten(path string) string {
	if len(path) <= maxPath {
		return path
	}
	return strings.ToValidUTF8(path[:maxPath], "")
}

func clauses(found []finding) []string {
	var texts []string
	for _, one := range found {
		texts = append(texts, one.clause())
	}
	return texts
}

// plainName matches the new names that the log may have. Others are left out whole, since a secret
// that was cut or escaped here could no longer be blanked.
var plainName = regexp.MustCompile(`^[\w.$-]{1,64}$`)

func (f finding) clause() string {
	subject := "its input"
	if f.path != "" {
		subject = fmt.Sprintf("parameter %q", strings.TrimPrefix(f.path, "."))
	}
	member := "field"
	if f.path == "" {
		member = "parameter"
	}
	name := "with an unusual name"
	if plainName.MatchString(f.name) {
		name = fmt.Sprintf("%q", f.name)
	}
	switch f.change {
	case gone:
		return subject + " is gone"
	case typeChanged:
		return subject + " has another type"
	case becameRequired:
		return subject + " is now required"
	case newRequired:
		return fmt.Sprintf("%s has a new required %s", subject, member)
	case newRequiredNamed:
		return fmt.Sprintf("%s now requires a %s %s", subject, member, name)
	case newOptional:
		return fmt.Sprintf("%s has a new optional %s %s", subject, member, name)
	case becameOptional:
		return subject + " is no longer required"
	case wordingChanged:
		return subject + " has another description"
	default:
		return subject + " has other constraints"
	}
}
