package diff

// This file finds the lint:allow comments that a reviewer has not seen yet.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/waiver"
)

// placedWaiver is a lint:allow comment with the block or attribute that it is on.
type placedWaiver struct {
	waiver.Waiver
	on *waiverTarget
}

// waiverTarget is a block or an attribute. Its name has no position in it, so it stays the same when the code moves.
type waiverTarget struct {
	// name is such as "tool deploy" or "exec.sandbox of tool deploy".
	name string
	// outer is the block around it, or nil.
	outer *waiverTarget
}

// waivedRule is the findings of one rule in one target.
type waivedRule struct{ rule, target string }

// newWaivers returns a change for each lint:allow comment that the old policy does not have.
// Another reason counts too, since the reason is what a reviewer agreed to.
func newWaivers(before, after *dsl.Config) []Change {
	reasons := map[waivedRule][]string{}
	for _, w := range placeWaivers(before) {
		key := waivedRule{rule: w.Rule, target: w.on.name}
		reasons[key] = append(reasons[key], w.Reason)
	}
	var changes []Change
	for _, w := range placeWaivers(after) {
		summary := describeWaiver(w, reasons)
		if summary == "" {
			continue
		}
		for _, build := range after.Builds {
			changes = append(changes, newChange(build, Review, startOfRange(w.At), summary))
		}
	}
	return unique(changes)
}

// describeWaiver returns "" if the old policy has the same comment, there or on a block around it.
func describeWaiver(w placedWaiver, oldReasons map[waivedRule][]string) string {
	for target := w.on; target != nil; target = target.outer {
		if slices.Contains(oldReasons[waivedRule{rule: w.Rule, target: target.name}], w.Reason) {
			return ""
		}
	}
	rule := dotted([]string{w.Rule})
	if old := oldReasons[waivedRule{rule: w.Rule, target: w.on.name}]; len(old) > 0 {
		return fmt.Sprintf("the lint:allow of %s on %s now gives the reason %q, not %q", rule, w.on.name, w.Reason, old[0])
	}
	return fmt.Sprintf("a new lint:allow silences the rule %s on %s, with the reason %q", rule, w.on.name, w.Reason)
}

// placeWaivers leaves out a comment with no rule, no reason or no code, since that accepts nothing.
func placeWaivers(config *dsl.Config) []placedWaiver {
	waivers := waiver.Read(config)
	if len(waivers) == 0 {
		return nil
	}
	targets := waiverTargets{}
	targets.addBlocks(config.Syntax, nil, nil)
	var placed []placedWaiver
	for _, w := range waivers {
		on := targets[position{file: w.At.Filename, line: w.CodeLine}]
		if on != nil && w.Rule != "" && w.HasReason() {
			placed = append(placed, placedWaiver{Waiver: w, on: on})
		}
	}
	return placed
}

// waiverTargets has what a comment is on, for each line of code.
type waiverTargets map[position]*waiverTarget

// addBlocks adds blocks and all that is in them. The path has the names of the blocks around them, outermost first.
func (t waiverTargets) addBlocks(blocks hclsyntax.Blocks, outer *waiverTarget, path []string) {
	names := siblingNames{}
	for _, block := range blocks {
		name := block.Type
		if len(block.Labels) > 0 {
			name += " " + dotted(block.Labels)
		}
		inner := append(slices.Clone(path), names.next(name))
		target := &waiverTarget{name: describeTarget(inner), outer: outer}
		file := block.TypeRange.Filename
		t[position{file: file, line: block.CloseBraceRange.Start.Line}] = &waiverTarget{name: "the end of " + target.name, outer: target}
		t.addAttributes(block, target, inner)
		t.addBlocks(block.Body.Blocks, target, inner)
		// The header comes last, since a comment on a block of one line is on the whole block.
		t[position{file: file, line: block.TypeRange.Start.Line}] = target
	}
}

func (t waiverTargets) addAttributes(block *hclsyntax.Block, outer *waiverTarget, path []string) {
	for _, attribute := range block.Body.Attributes {
		target := &waiverTarget{name: describeTarget(append(slices.Clone(path), attribute.Name)), outer: outer}
		if block.Type == "locals" {
			// A local is the same in whichever block it stands.
			target.name = "local " + attribute.Name
		}
		at := attribute.SrcRange
		for line := at.Start.Line; line <= at.End.Line; line++ {
			t[position{file: at.Filename, line: line}] = target
		}
	}
}

func describeTarget(path []string) string {
	if len(path) == 1 {
		return path[0]
	}
	return strings.Join(path[1:], ".") + " of " + path[0]
}

// siblingNames tells apart the blocks of one body that have the same type and label, such as two oidc blocks.
type siblingNames map[string]int

func (s siblingNames) next(name string) string {
	s[name]++
	if s[name] == 1 {
		return name
	}
	return fmt.Sprintf("%s (number %d)", name, s[name])
}
