package diff

import (
	"bytes"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// mergedChange is a change with all the builds that have it. Its Build is the one that its example is for.
type mergedChange struct {
	Change
	builds []string
	// sameExample is whether all of the builds have that example.
	sameExample bool
}

// mergeBuilds makes one change of those that differ only in their build and their example.
func mergeBuilds(changes []Change) []mergedChange {
	var all []mergedChange
	indexOf := map[Change]int{}
	for _, change := range changes {
		key := change
		key.Build = ""
		key.Example = nil
		index, ok := indexOf[key]
		if !ok {
			index = len(all)
			indexOf[key] = index
			all = append(all, mergedChange{Change: change, sameExample: true})
		}
		merged := &all[index]
		merged.builds = append(merged.builds, change.Build)
		if !readAlike(merged.Example, change.Example) {
			merged.sameExample = false
		}
		// A call that runs at once tells more than one that asks.
		if merged.Example == nil || change.Example != nil && merged.Example.Asks != "" && change.Example.Asks == "" {
			merged.Change = change
		}
	}
	return all
}

func readAlike(a, b *Example) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.describeOutcome() == b.describeOutcome() && a.describeCall() == b.describeCall() &&
		a.describeGrant() == b.describeGrant() && bytes.Equal(a.Caller, b.Caller)
}

func (m mergedChange) position() string { return fmt.Sprintf("%s:%d", m.File, m.Line) }

// describeGrant names the example's build, unless the example holds in all.
func (m mergedChange) describeGrant() string {
	if m.sameExample {
		return m.Example.describeGrant()
	}
	return m.Example.describeGrant() + " of " + m.Build
}

// detailLines returns the details of a new tool, and then the example.
func (m mergedChange) detailLines() []string {
	lines := m.Tool.labelledLines()
	if m.Example != nil {
		lines = append(lines, m.describeExample())
	}
	return lines
}

func (m mergedChange) describeExample() string {
	text := m.Example.describeOutcome() + " " + m.describeGrant()
	if m.Example.Caller != nil {
		text += " for the caller " + string(m.Example.Caller)
	}
	return text + ": " + m.Example.describeCall()
}

// describeOutcome says what the new policy does with the call that the old one did not.
func (e *Example) describeOutcome() string {
	switch {
	case e.Asked != "" && e.Asks == "":
		return "now runs without asking"
	case e.Asked == aboutCall:
		return "now runs first, and asks only about its changes,"
	case e.Asked == aboutChanges:
		return "now asks only before it runs, and not about its changes,"
	case e.Asks == aboutCall:
		return "now allowed, but asks the user first,"
	case e.Asks == aboutChanges:
		return "now allowed, but asks before its changes are applied,"
	}
	return "now allowed"
}

func (e *Example) describeCall() string {
	const maxArgsShown = 300
	return e.Tool + " " + truncate(string(e.Args), maxArgsShown)
}

// describeGrant says how the server must be started, as in "in mode write".
func (e *Example) describeGrant() string {
	text := "in mode " + e.Mode
	if e.Mode == "" {
		text = "in the default mode"
	}
	if e.OldMode != "" && e.OldMode != e.Mode {
		text += " (was " + e.OldMode + ")"
	}
	if e.AllowExec {
		text = "with " + policy.AllowExecEnv + "=1 " + text
	}
	return text
}

func countOfKind(changes []mergedChange, kind Kind) int {
	n := 0
	for _, change := range changes {
		if change.Kind == kind {
			n++
		}
	}
	return n
}
