package history

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/state"
)

// maxListedPaths is how many paths an entry's line in a list shows.
const maxListedPaths = 5

// hiddenName stands for a path that the reader may not see.
const hiddenName = "a path that the policy denies"

// view names the paths of entries for one reader. It returns false for a path that the reader may not see.
type view func(confine.Location) (name string, visible bool)

// operatorView shows every path, as a host path.
var operatorView view = func(at confine.Location) (string, bool) {
	return filepath.Join(at.Place, at.User, filepath.FromSlash(at.Path)), true
}

// locationsOf returns the names that an entry changed, in order and each once.
func locationsOf(entry state.Entry) []confine.Location {
	var all []confine.Location
	seen := map[confine.Location]bool{{}: true}
	for _, action := range entry.Actions {
		for _, at := range []confine.Location{action.At, action.To} {
			if !seen[at] {
				seen[at] = true
				all = append(all, at)
			}
		}
	}
	return all
}

// paths returns the entry's visible paths, and the number of the others.
func (v view) paths(entry state.Entry) (visible []string, hidden int) {
	for _, at := range locationsOf(entry) {
		if name, ok := v(at); ok {
			visible = append(visible, name)
		} else {
			hidden++
		}
	}
	return visible, hidden
}

// quoted returns a path in quotes, so that no name can pass for another or for a part of the text.
func (v view) quoted(at confine.Location) string {
	name, visible := v(at)
	if !visible {
		return hiddenName
	}
	return strconv.Quote(name)
}

// summary returns the first of the entry's paths on one line, and counts the others.
func (v view) summary(entry state.Entry) string {
	visible, hidden := v.paths(entry)
	listed := visible[:min(len(visible), maxListedPaths)]
	var parts []string
	for _, name := range listed {
		parts = append(parts, strconv.Quote(name))
	}
	if more := len(visible) - len(listed); more > 0 {
		parts = append(parts, fmt.Sprintf("%d more", more))
	}
	if hidden > 0 {
		parts = append(parts, fmt.Sprintf("%d that the policy denies", hidden))
	}
	return strings.Join(parts, ", ")
}

// actions returns a line for each thing that the entry did.
func (v view) actions(entry state.Entry) []string {
	lines := make([]string, len(entry.Actions))
	for i, action := range entry.Actions {
		lines[i] = v.action(action)
	}
	return slices.Compact(lines)
}

func (v view) action(action confine.Action) string {
	at := v.quoted(action.At)
	switch {
	case action.Kind == confine.StepMove:
		return "moved " + at + " to " + v.quoted(action.To)
	case action.Kind == confine.StepRemove:
		return "deleted " + at
	case action.Kind == confine.StepChmod:
		return "set the mode of " + at
	case action.Kept.At.Place == "":
		return "created " + at
	}
	return "replaced " + at
}

// timeOf returns the entry's time in UTC, as the audit log and the file tools show times.
func timeOf(heading state.Heading) string { return heading.Time.UTC().Format(time.RFC3339) }
