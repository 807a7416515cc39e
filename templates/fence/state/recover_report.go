package state

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Recovery says what became of one journal that a dead process left.
type Recovery struct {
	ID     string
	Origin Origin
	// Journal is the host path of its file.
	Journal string
	// Places are the Dirs of the places that its batch had begun to change.
	Places []string
	// Problem is why it was not reversed, and is still there. It is nil if it was reversed.
	Problem error
	// Left are the actions that were not reversed, because their paths have changed since or their
	// kept content is gone or altered. They are now the entry with the same ID.
	Left []confine.Action
}

// String describes the recovery for the operator. It shows host paths.
func (r Recovery) String() string {
	if r.Problem != nil {
		return r.describeProblem()
	}
	text := fmt.Sprintf("the interrupted change %s, by %q, was reversed", r.ID, r.Origin.Tool)
	if len(r.Left) == 0 {
		return text
	}
	const maxShown = 10
	text += fmt.Sprintf(", except for %d of its paths, which are left as they are and are now the history entry %s:", len(r.Left), r.ID)
	for _, action := range r.Left[:min(len(r.Left), maxShown)] {
		text += fmt.Sprintf(" %q", hostPath(action.At))
		if action.Kept.At.Place != "" {
			text += fmt.Sprintf(" (old content: %q)", hostPath(action.Kept.At))
		}
	}
	return text
}

// describeProblem says what is half changed, and what to do. The advice in a refusal is meant for a model, and is left out.
func (r Recovery) describeProblem() string {
	cause := r.Problem.Error()
	needsWriter := errors.Is(r.Problem, errNotTried)
	if refusal, ok := errors.AsType[*policy.Refusal](r.Problem); ok {
		cause = refusal.Cause
		needsWriter = refusal.Reason == policy.ReasonMode
	}
	if len(r.Places) == 0 {
		return fmt.Sprintf("the interrupted change %s was not reversed: %s (its journal is %s)", r.ID, cause, r.Journal)
	}
	names := make([]string, len(r.Places))
	for i, dir := range r.Places {
		names[i] = strconv.Quote(dir)
	}
	subject := "the root " + names[0] + " is"
	them := "it"
	if len(names) > 1 {
		subject = "the roots " + strings.Join(names, " and ") + " are"
		them = "them"
	}
	text := fmt.Sprintf("%s half changed, since the change %s, by %q, was interrupted.", subject, r.ID, r.Origin.Tool)
	if needsWriter {
		return fmt.Sprintf("%s To take that change back, start a server in a mode that writes %s (set %s).", text, them, policy.ModeEnv)
	}
	return fmt.Sprintf("%s That change could not be taken back: %s (its journal is %s)", text, cause, r.Journal)
}

// recoveryOf describes a journal before anything is done about it.
func (s *State) recoveryOf(id string, c contents) Recovery {
	recovery := Recovery{ID: id, Origin: c.Origin, Journal: filepath.Join(s.dir, journalsFolder, id)}
	for _, round := range c.rounds {
		for _, action := range round {
			for _, dir := range []string{action.At.Place, action.To.Place} {
				if dir != "" && !slices.Contains(recovery.Places, dir) {
					recovery.Places = append(recovery.Places, dir)
				}
			}
		}
	}
	return recovery
}

func hostPath(at confine.Location) string { return filepath.Join(at.Place, at.User, at.Path) }
