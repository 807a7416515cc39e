package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// comparison is one of git's commands for a diff, with its options and commits.
type comparison []string

// inIndex compares a commit with what is staged.
func inIndex(commit string) comparison {
	return comparison{"diff-index", "--cached", "--ita-invisible-in-index", commit}
}

// betweenCommits compares two commits.
func betweenCommits(from, to string) comparison { return comparison{"diff-tree", "-r", from, to} }

// with returns the arguments of git, with more options. No submodule is entered to see whether its files have changed.
func (c comparison) with(options ...string) []string {
	return slices.Concat(c[:1], []string{"--ignore-submodules=dirty"}, options, c[1:])
}

// The options that say whether a comparison pairs a deleted file with an added one.
const (
	findRenames = "--find-renames"
	noRenames   = "--no-renames"
)

// The modes that a change can have, other than those of a file.
const (
	modeAbsent    = "000000"
	modeLink      = "120000"
	modeSubmodule = "160000"
)

// change is one line of a comparison.
type change struct {
	// status is git's letter, such as 'A' for added and 'R' for renamed.
	status byte
	// oldName differs from name only for a rename.
	oldName string
	name    string

	oldMode string
	mode    string
	object  string
}

var errUnexpectedOutput = errors.New("git printed a list that the server does not understand")

// compare lists all changes, also those that the model may not see.
func (r *repository) compare(ctx context.Context, c comparison, renames string) ([]change, error) {
	fields, err := r.fields(ctx, command.Process{Args: c.with("--raw", "-z", "--no-abbrev", renames)})
	if err != nil {
		return nil, err
	}
	changes := make([]change, 0, len(fields)/2)
	for len(fields) > 0 {
		// A change is ":OLDMODE MODE OLDOBJECT OBJECT STATUS" and a name. A rename has two names.
		words := strings.Fields(strings.TrimPrefix(fields[0], ":"))
		if len(words) != 5 {
			return nil, errUnexpectedOutput
		}
		status := words[4][0]
		last := 1
		if status == 'R' || status == 'C' {
			last = 2
		}
		if len(fields) <= last {
			return nil, errUnexpectedOutput
		}
		changes = append(changes, change{
			status:  status,
			oldName: fields[1],
			name:    fields[last],
			oldMode: words[0],
			mode:    words[1],
			object:  words[3],
		})
		fields = fields[last+1:]
	}
	return changes, nil
}

// withoutWorkTree returns the repository with a git that does not find the work tree, for comparing commits and the index.
//
// Where the index says that a file is unchanged, git reads the file in place of the stored content. It takes
// one that the sandbox keeps from it for an empty one, and so would miss a rename to a denied name.
// This git runs in the git folder, and is told that this is the work tree. It takes attributes from the index.
func (r *repository) withoutWorkTree() *repository {
	elsewhere := *r
	elsewhere.dir = r.gitDir
	// Of two values for a variable, the program gets the last.
	elsewhere.env = slices.Concat(r.env, []string{"GIT_WORK_TREE=" + r.gitDir})
	return &elsewhere
}

// splitHidden separates the changes that the model may see from those of which either name is denied or outside the root.
// It reuses the slice, which can be large.
func (r *repository) splitHidden(changes []change) (shown, hidden []change) {
	shown = slices.DeleteFunc(changes, func(c change) bool {
		if r.names.shows(c.name) && r.names.shows(c.oldName) {
			return false
		}
		hidden = append(hidden, c)
		return true
	})
	return shown, hidden
}

func namesOf(changes []change) []string {
	all := make([]string, len(changes))
	for i, c := range changes {
		all[i] = c.name
	}
	return all
}

// objectOf returns the id of the object that a revision names, or "" if there is none.
func (r *repository) objectOf(ctx context.Context, revision string) (string, error) {
	id, err := r.line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
	// Git ends with another status, and in silence, for an entry that a reflog does not have.
	if failed, ok := errors.AsType[*failure](err); ok && (failed.status == statusNo || failed.messages == "") {
		return "", nil
	}
	return id, err
}

// commitOf returns the id of the commit that the model's revision names. Any other object is
// refused, since a file's content, as in "HEAD:.env" or a blob's id, has no name to judge.
func (r *repository) commitOf(ctx context.Context, revision string) (string, error) {
	// These are two steps, since git would take "HEAD:a^{commit}" for the name of a file.
	id, err := r.objectOf(ctx, revision)
	if err == nil && isObjectID(id) {
		id, err = r.objectOf(ctx, id+"^{commit}")
	}
	if err == nil && !isObjectID(id) {
		cause := fmt.Sprintf("%q names no commit", revision)
		return "", refuse(policy.ReasonArgument, cause, "Give one branch, tag or commit, such as HEAD~1. A range or a file cannot be named.")
	}
	return id, err
}

func isObjectID(text string) bool { return text != "" && strings.Trim(text, "0123456789abcdef") == "" }

// commitOrEmpty returns the id of a commit, or that of the empty tree if there is no such commit, as before the first.
// It does not read the commit, so one that cannot be read fails later, and is not taken for none.
func (r *repository) commitOrEmpty(ctx context.Context, revision string) (string, error) {
	id, err := r.objectOf(ctx, revision)
	if id != "" || err != nil {
		return id, err
	}
	return r.line(ctx, "hash-object", "-t", "tree", "--stdin")
}

// staged lists all that is staged.
func (r *repository) staged(ctx context.Context, renames string) ([]change, error) {
	head, err := r.commitOrEmpty(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	return r.withoutWorkTree().compare(ctx, inIndex(head), renames)
}
