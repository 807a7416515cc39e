package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// side is one build, prepared for many look-ups and calls.
type side struct {
	*policy.Policy
	build *dsl.Build
	// layout is nil if the roots cannot be laid out, and then no call is judged.
	layout *policy.Layout
	tools  map[string]*policy.Tool
}

func newSide(build *dsl.Build) side {
	s := side{Policy: build.Policy, build: build, tools: map[string]*policy.Tool{}}
	s.layout, _ = s.Layout(dsl.Nowhere)
	for i := range s.Tools {
		s.tools[s.Tools[i].Name] = &s.Tools[i]
	}
	return s
}

// states reports whether the block at the address has the attribute written in it.
func (s side) states(block, attribute string) bool {
	return s.build.Range(block+"."+attribute) != s.build.Range(block)
}

// comparison gathers the changes of one build.
type comparison struct {
	old, now side
	proofs   *prover
	// became maps the name of an old root to its name now, and was is the reverse.
	became, was map[string]string
	changes     []Change
	// seen finds a change that many tools share through a default.
	seen map[Change]int
}

func compareBuilds(old, now *dsl.Build, proofs *prover) []Change {
	c := &comparison{now: newSide(now), proofs: proofs, seen: map[Change]int{}}
	absent := newSide(&dsl.Build{Policy: &policy.Policy{}})
	address := "server"
	if now.Environment != "" {
		address = "environment." + now.Environment
	}
	if c.old = absent; old == nil {
		c.wider(address, "the build is new, with %s; modes %s; roots %s", count(len(c.now.Tools), "tool"),
			list(names(c.now.Modes, func(m policy.Mode) string { return m.Name })),
			list(names(c.now.Roots, func(r policy.Root) string { return r.Name + " (" + location(&r) + ")" }))).show(lead{})
		return c.changes
	}
	if old.Policy.Server != c.now.Server {
		c.wider("server", "server %s is now %s, so the build is a new one", old.Policy.Server, c.now.Server).show(lead{})
	}
	c.old = newSide(old)
	c.compareRoots()
	c.compareModes()
	c.compareTools()
	c.compareServer()
	c.compareTests()
	return c.changes
}

// noted is a change that has been recorded, and may still get an example.
type noted struct {
	*comparison
	index int
}

func (c *comparison) add(kind Kind, address, format string, args ...any) noted {
	at := c.now.build.Range(address)
	change := Change{Build: c.now.Build, Kind: kind, Summary: fmt.Sprintf(format, args...), File: at.Filename, Line: at.Start.Line}
	index, ok := c.seen[change]
	if !ok {
		index = len(c.changes)
		c.seen[change], c.changes = index, append(c.changes, change)
	}
	return noted{c, index}
}

func (c *comparison) wider(address, format string, args ...any) noted {
	return c.add(Wider, address, format, args...)
}

func (c *comparison) narrower(address, format string, args ...any) {
	c.add(Narrower, address, format, args...)
}

// show gives a widening the first example that the leads turn up.
func (n noted) show(leads ...lead) {
	change := &n.changes[n.index]
	if change.Kind != Wider || change.Example != nil || n.old.layout == nil || n.now.layout == nil {
		return
	}
	// Builds that share a change share its example, where that holds in each.
	if known := n.proofs.examples[change.Summary]; known != nil && n.shows(known) {
		change.Example = known
		return
	}
	for _, l := range leads {
		if change.Example = n.findExample(l); change.Example != nil {
			n.proofs.examples[change.Summary] = change.Example
			return
		}
	}
}

// text compares something that the model reads.
func (c *comparison) text(address, subject, old, now string) {
	switch {
	case old == now:
	case now == "":
		c.add(Wording, address, "%s is removed", subject)
	default:
		c.add(Wording, address, "%s is now %q", subject, now)
	}
}

// right compares a switch that grants something.
func (c *comparison) right(address, subject string, old, now bool, gained, lost string, leads ...lead) {
	switch {
	case now && !old:
		c.wider(address, "%s %s", subject, gained).show(leads...)
	case old && !now:
		c.narrower(address, "%s %s", subject, lost)
	}
}

// bound compares an upper limit, of which zero means none.
func bound[T ~int | ~int64](c *comparison, address, subject string, old, now T, format func(T) string, leads ...lead) {
	switch {
	case old == now:
	case now == 0:
		c.wider(address, "%s is no longer limited (was %s)", subject, format(old)).show(leads...)
	case old == 0:
		c.narrower(address, "%s is now limited to %s", subject, format(now))
	case now > old:
		c.wider(address, "%s rises from %s to %s", subject, format(old), format(now)).show(leads...)
	default:
		c.narrower(address, "%s falls from %s to %s", subject, format(old), format(now))
	}
}

// rights compares lists in which each entry grants something.
func (c *comparison) rights(address, subject string, old, now []string, gained, lost string) {
	if more := without(now, old); len(more) > 0 {
		c.wider(address, "%s %s %s", subject, gained, quoteAll(more))
	}
	if less := without(old, now); len(less) > 0 {
		c.narrower(address, "%s %s %s", subject, lost, quoteAll(less))
	}
}

func without[T comparable](items, others []T) []T {
	dropped := make(map[T]bool, len(others))
	for _, other := range others {
		dropped[other] = true
	}
	var kept []T
	for _, item := range items {
		if !dropped[item] {
			kept, dropped[item] = append(kept, item), true
		}
	}
	return kept
}

func names[T any](items []T, name func(T) string) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = name(item)
	}
	return all
}

func list(texts []string) string {
	const most = 8
	if len(texts) > most+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(texts[:most], ", "), len(texts)-most)
	}
	return cmp.Or(strings.Join(texts, ", "), "none")
}

func quoteAll(texts []string) string {
	return list(names(texts, func(text string) string { return fmt.Sprintf("%q", text) }))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func sameSet[T comparable](a, b []T) bool {
	return slices.Equal(a, b) || len(without(a, b))+len(without(b, a)) == 0
}
