package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// glob matches the path from the start of a walk, in either Unicode normal form.
type glob struct {
	// alternatives are what the braces multiply out to. The library could match braces
	// itself, but could not be interrupted while it tries thousands of them.
	alternatives []alternative
	negated      bool
}

// alternative is a glob without braces.
type alternative struct {
	whole string
	// name is what the last element must match. It rejects most entries before their path is built.
	name string
	// foldersOnly is set by a trailing slash.
	foldersOnly bool
}

// newGlob compiles a glob. With anyDepth, it may start in any folder.
func newGlob(text string, anyDepth bool) (glob, error) {
	return new(expander).compile(text, anyDepth)
}

func (e *expander) compile(text string, anyDepth bool) (glob, error) {
	whole, negated := strings.CutPrefix(norm.NFC.String(text), "!")
	expanded, err := e.expandChecked(strings.TrimPrefix(whole, "./"))
	if err != nil {
		return glob{}, fmt.Errorf("the glob %q %w", guard.Cut(text, 200), err)
	}
	g := glob{negated: negated}
	for _, plain := range expanded {
		g.alternatives = append(g.alternatives, newAlternative(plain, anyDepth))
	}
	return g, nil
}

func (e *expander) expandChecked(text string) ([]string, error) {
	switch {
	case text == "" || text == "/":
		return nil, errors.New("is empty")
	case strings.HasPrefix(text, "/") || strings.HasPrefix(text, "../"):
		return nil, errors.New("must be relative to path, and stay below it")
	}
	text, err := spellOutClasses(text)
	if err != nil {
		return nil, err
	}
	if !doublestar.ValidatePattern(text) {
		return nil, errors.New(`has an unclosed [ or {, or ends in a backslash; escape a literal character with "\"`)
	}
	return e.expand(text)
}

func newAlternative(text string, anyDepth bool) alternative {
	whole, foldersOnly := strings.CutSuffix(text, "/")
	if anyDepth {
		whole = "**/" + whole
	}
	// "a/**" matches what a holds, but not a itself.
	if strings.HasSuffix(whole, "/**") {
		whole += "/*"
	}
	a := alternative{whole: whole, name: "*", foldersOnly: foldersOnly}
	folder := whole[:strings.LastIndexByte(whole, '/')+1]
	// After a bracket or a backslash, the last slash may be part of a class or an escape.
	if !strings.ContainsAny(folder, `[\`) {
		a.name = whole[len(folder):]
	}
	return a
}

// depth returns how many levels a walk needs to find every match, or zero if there is no limit.
func (g glob) depth() int {
	deepest := 0
	for _, a := range g.alternatives {
		if g.negated || strings.Contains(a.whole, "**") {
			return 0
		}
		deepest = max(deepest, strings.Count(a.whole, "/")+1)
	}
	return deepest
}

// matches reports whether the glob matches the node's path. It reports false once ctx is done.
func (g glob) matches(ctx context.Context, node confine.Node) bool {
	return g.matchesAs(ctx, node, composed)
}

// matchesAs is like matches, but first passes the node's name and path through normalize.
func (g glob) matchesAs(ctx context.Context, node confine.Node, normalize func(string) string) bool {
	name := normalize(node.Name)
	for _, a := range g.alternatives {
		if ctx.Err() != nil {
			return false
		}
		if a.foldersOnly && !node.Type.IsDir() {
			continue
		}
		if doublestar.MatchUnvalidated(a.name, name) && doublestar.MatchUnvalidated(a.whole, normalize(node.Path())) {
			return !g.negated
		}
	}
	return g.negated
}

// composed returns a name in Unicode normal form C.
func composed(name string) string {
	if plaintext.IsPlainASCII(name) {
		return name
	}
	return norm.NFC.String(name)
}

// exclusions compiles excludePatterns for a walk's Skip. With bareNames, one without a star matches at any depth.
func exclusions(ctx context.Context, call *guard.Call, bareNames bool) (func(confine.Node) bool, error) {
	var globs []glob
	var shared expander
	reserved := false
	for _, item := range call.Arg("excludePatterns").Items() {
		if item.Text() == "" {
			continue
		}
		g, err := shared.compile(item.Text(), bareNames && !strings.Contains(item.Text(), "*"))
		if err != nil {
			return nil, err
		}
		globs = append(globs, g)
		if !reserved && shared.spent > unreserved {
			if err := call.Reserve(ctx, 2*maxExpansion); err != nil {
				return nil, err
			}
			reserved = true
		}
	}
	return func(node confine.Node) bool {
		for _, g := range globs {
			// A walk checks its context only between folders. Skipping the rest of this folder gets it there sooner.
			if ctx.Err() != nil || g.matches(ctx, node) {
				return true
			}
		}
		return false
	}, nil
}
