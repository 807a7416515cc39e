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
	if folder := whole[:strings.LastIndexByte(whole, '/')+1]; !strings.ContainsAny(folder, `[\`) {
		a.name = whole[len(folder):]
	}
	return a
}

// depth is how many levels a walk needs to find every match. Zero is all.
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

// matches reports false once ctx is done.
func (g glob) matches(ctx context.Context, node confine.Node) bool {
	return g.matchesAs(ctx, node, composed)
}

// matchesAs matches the node's path as spell writes it.
func (g glob) matchesAs(ctx context.Context, node confine.Node, spell func(string) string) bool {
	name := spell(node.Name)
	for _, a := range g.alternatives {
		if ctx.Err() != nil {
			return false
		}
		if a.foldersOnly && !node.Type.IsDir() {
			continue
		}
		if doublestar.MatchUnvalidated(a.name, name) && doublestar.MatchUnvalidated(a.whole, spell(node.Path())) {
			return !g.negated
		}
	}
	return g.negated
}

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
			// A walk looks at its context only between folders, so the rest of this one is left out.
			if ctx.Err() != nil || g.matches(ctx, node) {
				return true
			}
		}
		return false
	}, nil
}
