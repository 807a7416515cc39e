package lint

// This file makes one finding of a cause that several tools share.

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// share is one tool's part in a finding, in one build. A comment at either of its addresses accepts it.
type share struct {
	tool *liveTool
	// cause is the address of what the tools have in common, such as a root or a sandbox's attribute.
	cause string
	// own is the address of the tool's part, where it is reported if no other tool has one. It is cause if it is empty.
	own string
	// variant keeps apart the findings that have one cause and need different words.
	variant string
	// isPerTool is set where the finding is about the tool itself. Otherwise an upstream stands for all of its tools.
	isPerTool bool
	// root names the root that is concerned, if there is one.
	root string
	// describe words the finding. It must not depend on which of a group's shares it comes from.
	describe func(group) wording
	// build is set by [build.reportShare].
	build *build
}

// wording is the text of a finding. An empty fix stands for the rule's own.
type wording struct{ message, fix string }

// group is the shares that make one finding. It is never empty.
type group []share

// reportShare records a tool's part in a finding of the current rule, unless a comment accepts it.
func (b *build) reportShare(s share) {
	if s.own == "" {
		s.own = s.cause
	}
	s.build = b
	// Both are asked, so that neither comment is unused where a policy has the two.
	isAcceptedAtTool := b.review.allows.accept(b.review.rule.id, b.Range(s.own))
	isAcceptedAtCause := b.review.allows.accept(b.review.rule.id, b.Range(s.cause))
	if !isAcceptedAtTool && !isAcceptedAtCause {
		b.review.shares = append(b.review.shares, s)
	}
}

// groupKey is the same for the shares of one finding.
type groupKey struct {
	at      hcl.Range
	variant string
}

// reportGroups turns the shares of the current rule into findings.
func (r *review) reportGroups() {
	byCause := map[groupKey]group{}
	for _, s := range r.shares {
		byCause[s.keyAt(s.cause)] = append(byCause[s.keyAt(s.cause)], s)
	}
	isShared := map[groupKey]bool{}
	for key, g := range byCause {
		isShared[key] = g.count() > 1
	}
	// A tool that is alone in several causes, such as one shell in three roots, gets one finding for them all.
	byPlace := map[groupKey]group{}
	for _, s := range r.shares {
		key := s.keyAt(s.cause)
		if !isShared[key] {
			key = s.keyAt(s.own)
		}
		byPlace[key] = append(byPlace[key], s)
	}
	for key, g := range byPlace {
		finding := r.record(key.at, g[0].describe(g))
		finding.Tools = g.toolNames()
		for _, s := range g {
			s.build.addEnvironmentTo(finding)
		}
	}
	r.shares = nil
}

func (s share) keyAt(address string) groupKey {
	return groupKey{at: s.build.Range(address), variant: s.variant}
}

func (g group) toolNames() []string {
	return g.distinct(func(s share) string { return s.tool.Name })
}

func (g group) rootNames() []string {
	return g.distinct(func(s share) string { return s.root })
}

// distinct returns a text for each share, in order and without repeats.
func (g group) distinct(textOf func(share) string) []string {
	var texts []string
	for _, s := range g {
		texts = appendNew(texts, textOf(s))
	}
	return texts
}

// where returns the shares that pass the test. The result may be empty.
func (g group) where(test func(share) bool) group {
	return slices.DeleteFunc(slices.Clone(g), func(s share) bool { return !test(s) })
}

// parties returns the names of the tools that stand for themselves, and of the upstreams that stand for the others.
func (g group) parties() (tools, upstreams []string) {
	for _, s := range g {
		if s.tool.isUpstream() && !s.isPerTool {
			upstreams = appendNew(upstreams, s.tool.can.Upstream.Name)
		} else {
			tools = appendNew(tools, s.tool.Name)
		}
	}
	return tools, upstreams
}

// count is the number of tools and upstreams that a message names.
func (g group) count() int {
	tools, upstreams := g.parties()
	return len(tools) + len(upstreams)
}

// subject starts a sentence about the tools, as in: Tools "a", "b" and upstream "c".
func (g group) subject() string {
	text := g.tools()
	return strings.ToUpper(text[:1]) + text[1:]
}

// tools names the tools and upstreams inside a sentence.
func (g group) tools() string {
	tools, upstreams := g.parties()
	switch {
	case len(upstreams) == 0:
		return named("tool", tools)
	case len(tools) == 0:
		return named("upstream", upstreams)
	}
	return named("tool", tools) + " and " + named("upstream", upstreams)
}

// roots names the roots inside a sentence.
func (g group) roots() string { return named("root", g.rootNames()) }

// agree returns the words that agree with the number of tools and upstreams.
func (g group) agree(singular, plural string) string {
	if g.count() == 1 {
		return singular
	}
	return plural
}
