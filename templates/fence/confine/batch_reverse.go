package confine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// ReversalError is the error of a batch that failed and could not be wholly reversed. It does not
// wrap its cause, so that no caller takes it for a refusal or a timeout, after which nothing has changed.
type ReversalError struct {
	Cause error
	// Left are the actions that stay, because another program has changed their paths since.
	Left []Action
	// Failure, if set, stopped the reversal. The journal must then be kept for a recovery.
	Failure error

	names string
}

func (e *ReversalError) Error() string {
	if e.Failure != nil {
		return fmt.Sprintf("the change is only partly made: it failed (%v), and so did taking it back (%v); the server tries that again at its next start", e.Cause, e.Failure)
	}
	return fmt.Sprintf("the change failed (%v) and was taken back, except for what another program changed meanwhile: %s", e.Cause, e.names)
}

// namesOf lists the paths of actions for a message.
func (d *batchDisk) namesOf(actions []Action) string {
	names := make([]string, len(actions))
	for i, action := range actions {
		file, _ := d.fileAt(action.At)
		names[i] = file.Name()
	}
	return listNames(names)
}

// listNames quotes the first few names, and counts the others.
func listNames(names []string) string {
	const maxShown = 10
	var shown []string
	for _, name := range names[:min(len(names), maxShown)] {
		shown = append(shown, strconv.Quote(name))
	}
	if len(names) > maxShown {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-maxShown)
	}
	return strings.Join(shown, ", ")
}

// Reverse takes back what a dead process made of the rounds in its journal. It first checks all of that against
// the reach's policy. It returns the actions that it left, in their order: those whose path has changed
// since, and those whose kept content is gone or altered. After an error it can be called again.
func (r *Reach) Reverse(ctx context.Context, rounds [][]Action, openings []Opening, j Journal) (left []Action, err error) {
	reaches := map[string]*Reach{}
	var claims []claim
	var first File
	for _, at := range rootLocations(rounds, openings) {
		if reaches[at.Place] != nil {
			continue
		}
		folder, err := r.folderAt(at)
		if err != nil {
			return nil, err
		}
		first = folder.File
		reaches[at.Place] = folder.reach
		claims = append(claims, claimTree(folder.File))
	}
	if len(claims) == 0 {
		return nil, shutOnly(newBatchDisk(j, nil), openings)
	}
	run := func(c *change) error {
		d := newBatchDisk(j, c)
		d.reaches = reaches
		d.reversing = true
		for _, opening := range openings {
			d.recorded[opening] = true
		}
		defer d.closeFolders()
		if err := d.shutAgain(openings); err != nil {
			return withoutPaths(err)
		}
		if err := (reversal{batchDisk: d, rehearsal: true}).rehearse(ctx, rounds); err != nil {
			return err
		}
		left, err = reversal{batchDisk: d}.run(ctx, rounds)
		return err
	}
	err = Writable{File: first}.apply(ctx, operation{claims: claims, run: run})
	return left, err
}

// shutOnly is the recovery of a batch that did no more than look into a stash.
func shutOnly(d *batchDisk, openings []Opening) error {
	defer d.closeFolders()
	return withoutPaths(d.shutAgain(openings))
}

// rootLocations returns the locations in roots that a journal names.
func rootLocations(rounds [][]Action, openings []Opening) []Location {
	var locations []Location
	for _, action := range slices.Concat(rounds...) {
		locations = append(locations, action.At)
		if action.Kind == StepMove {
			locations = append(locations, action.To)
		}
	}
	for _, opening := range openings {
		if !opening.InStash {
			locations = append(locations, opening.At)
		}
	}
	return locations
}

// folderAt returns the place of a location, for the location's user. It refuses one that the reach does not write.
func (r *Reach) folderAt(at Location) (Folder, error) {
	top, found := r.PathAt(Location{Place: at.Place})
	if !found || top.Place().Root.PerUser != (at.User != "") {
		return Folder{}, &policy.Refusal{
			Reason: policy.ReasonPath,
			Cause:  "the change was made in a folder that is not among the allowed ones",
			Next:   "Tell the user, who can take it back with a server that has all of its folders.",
		}
	}
	if refusal := top.Check(policy.Write); refusal != nil {
		return Folder{}, refusal
	}
	file := r.As(cmp.Or(at.User, r.user)).File(top)
	if refusal := file.disk().unavailable; refusal != nil {
		return Folder{}, refusal
	}
	return Folder{File: file, Root: top.Place().Root, Writable: true}, nil
}

// reversal takes actions back. It writes nothing but names and modes, and puts each entry back under a name that it
// had, so it needs no free space. It reads from the disk how far each action had come, and so can be repeated.
type reversal struct {
	*batchDisk
	// trusted is set if this process has just made and judged the actions.
	trusted bool
	// rehearsal is set to only judge what would be moved.
	rehearsal bool
}

// errLeft says that an action cannot be taken back without harm.
var errLeft = errors.New("it has changed since")

// rehearse returns the first refusal that the reversal would meet, as far as that can be known before it starts.
func (v reversal) rehearse(ctx context.Context, rounds [][]Action) error {
	for _, action := range slices.Concat(rounds...) {
		if refusal, ok := errors.AsType[*policy.Refusal](v.takeBack(ctx, action)); ok {
			return refusal
		}
	}
	return cmp.Or(v.shutErr, ctx.Err())
}

// run reverses the rounds, the last first, and returns the actions that it left.
func (v reversal) run(ctx context.Context, rounds [][]Action) (left []Action, err error) {
	v.reversing = true
	for _, round := range slices.Backward(rounds) {
		v.closeFolders()
		var failure error
		for _, action := range slices.Backward(round) {
			err := v.takeBack(ctx, action)
			switch {
			case errors.Is(err, errLeft):
				left = append(left, action)
			case err != nil && failure == nil:
				file, _ := v.fileAt(action.At)
				failure = file.fail(err)
			}
		}
		if err := cmp.Or(failure, v.syncFolders()); err != nil {
			return nil, err
		}
		if len(left) > 0 {
			continue // until they are in an entry, only the journal knows what these actions keep
		}
		// An earlier round may use the same paths, so this one must not be reversed again after that.
		if err := v.journal.DropRound(); err != nil {
			return nil, err
		}
		clear(v.recorded)
	}
	slices.Reverse(left)
	return left, nil
}
