package files

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

// maxAlternatives bounds what the braces of one glob multiply out to, since a match tries them all.
const maxAlternatives = 4096

// glob matches the path from the start of a walk, in either Unicode normal form.
type glob struct {
	whole string
	// name is what the last element must match. It rejects most entries before their path is built.
	name    string
	negated bool
	// foldersOnly is set by a trailing slash.
	foldersOnly bool
}

// newGlob compiles a glob. With anyDepth, it may start in any folder.
func newGlob(text string, anyDepth bool) (glob, error) {
	whole, negated := strings.CutPrefix(norm.NFC.String(text), "!")
	whole, foldersOnly := strings.CutSuffix(strings.TrimPrefix(whole, "./"), "/")
	if err := checkGlob(whole); err != nil {
		return glob{}, fmt.Errorf("the glob %q %w", guard.Cut(text, 200), err)
	}
	if anyDepth {
		whole = "**/" + whole
	}
	// "a/**" matches what a holds, but not a itself.
	if strings.HasSuffix(whole, "/**") {
		whole += "/*"
	}
	g := glob{whole: whole, name: "*", negated: negated, foldersOnly: foldersOnly}
	if folder := whole[:strings.LastIndexByte(whole, '/')+1]; !strings.ContainsAny(folder, `{[\`) {
		g.name = whole[len(folder):]
	}
	return g, nil
}

func checkGlob(text string) error {
	switch {
	case text == "":
		return errors.New("is empty")
	case strings.HasPrefix(text, "/") || strings.HasPrefix(text, "../"):
		return errors.New("must be relative to path, and stay below it")
	case !doublestar.ValidatePattern(text):
		return errors.New(`has an unclosed [ or {, or ends in a backslash; escape a literal character with "\"`)
	}
	alternatives := 1
	for group := range strings.SplitSeq(text, "{") {
		if alternatives *= strings.Count(group, ",") + 1; alternatives > maxAlternatives {
			return errors.New("has too many alternatives in braces")
		}
	}
	return nil
}

// depth is how many levels a walk needs to find every match. Zero is all.
func (g glob) depth() int {
	if g.negated || strings.Contains(g.whole, "**") {
		return 0
	}
	return strings.Count(g.whole, "/") + 1
}

func (g glob) matches(node confine.Node) bool {
	matched := (node.Type.IsDir() || !g.foldersOnly) &&
		doublestar.MatchUnvalidated(g.name, composed(node.Name)) && doublestar.MatchUnvalidated(g.whole, composed(node.Path()))
	return matched != g.negated
}

func composed(name string) string {
	if isPlainASCII(name) {
		return name
	}
	return norm.NFC.String(name)
}

// exclusions compiles excludePatterns for a walk's Skip. With bareNames, one without a star matches at any depth.
func exclusions(call *guard.Call, bareNames bool) (func(confine.Node) bool, error) {
	var globs []glob
	for _, item := range call.Arg("excludePatterns").Items() {
		if item.Text() == "" {
			continue
		}
		g, err := newGlob(item.Text(), bareNames && !strings.Contains(item.Text(), "*"))
		if err != nil {
			return nil, err
		}
		globs = append(globs, g)
	}
	return func(node confine.Node) bool {
		for _, g := range globs {
			if g.matches(node) {
				return true
			}
		}
		return false
	}, nil
}
