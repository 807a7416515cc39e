package diff

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// handlersRead starts the summary of each change to a variable, and of no other.
const handlersRead = "handlers can read variable "

// compareHandlerVariables reports the values that handlers get, since only their code shows what those allow.
// It shows no value, since one may also be in a command's env. A variable that is gone breaks the build of code that reads it.
func (c *comparison) compareHandlerVariables() {
	if !hasHandler(c.old.build) {
		// Any handler is new, and has been reported as wider.
		return
	}
	before := map[string]policy.Variable{}
	for _, variable := range c.old.Variables {
		before[variable.Name] = variable
	}
	for _, now := range c.now.Variables {
		at := "var." + now.Name
		old, existed := before[now.Name]
		switch {
		case !existed:
			c.add(Review, at, handlersRead+"%s, which is new", now.Name)
		case old.Value != now.Value:
			c.add(Review, at, handlersRead+"%s, whose value changes", now.Name)
		case old.Type != now.Type:
			c.add(Review, at, handlersRead+"%s, whose type is now %s", now.Name, now.Type)
		}
	}
}

// foldVariables merges the change to a variable into a widening at the same line of the same build, so that one edit is told once.
// It merges into no other kind of change, since the report would then have nothing that asks for a review.
func foldVariables(changes []Change) []Change {
	type edit struct {
		build string
		at    position
	}
	editOf := func(change Change) edit {
		return edit{build: change.Build, at: position{file: change.File, line: change.Line}}
	}
	firstWidening := map[edit]int{}
	for i, change := range slices.Backward(changes) {
		if change.Kind == Wider {
			firstWidening[editOf(change)] = i
		}
	}
	isFolded := func(change Change) bool {
		_, widens := firstWidening[editOf(change)]
		return widens && change.Kind == Review && strings.HasPrefix(change.Summary, handlersRead)
	}
	for _, change := range changes {
		if !isFolded(change) {
			continue
		}
		widening := &changes[firstWidening[editOf(change)]]
		widening.Summary += "; " + change.Summary
		if widening.Brief != "" {
			widening.Brief += "; " + change.Summary
		}
	}
	return slices.DeleteFunc(changes, isFolded)
}
