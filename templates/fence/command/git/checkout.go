package git

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// switchBranch serves git_checkout.
func switchBranch(ctx context.Context, r *repository) (string, error) {
	name := r.call.Arg("branch_name").Text()
	target, err := r.branchTip(ctx, name)
	if err != nil {
		return "", err
	}
	if target == "" {
		return "", refuse(policy.ReasonArgument, fmt.Sprintf("there is no local branch %q", name), "Choose one that exists, or create it first.")
	}
	if r.settings.isTrue("core.sparsecheckout") || !r.has("index") {
		return "", refuse(policy.ReasonExec, "in a checkout that is sparse or has no index, git would also change files in which the branches do not differ",
			"Ask the user to switch.")
	}
	head, err := r.commitOrEmpty(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	changes, err := r.compare(ctx, betweenCommits(head, target), noRenames)
	if err != nil {
		return "", err
	}
	if err := r.checkMayChange(ctx, changes); err != nil {
		return "", err
	}
	written := slices.DeleteFunc(changes, isDeletion)
	if err := r.checkNothingStagedIsInTheWay(ctx, written); err != nil {
		return "", err
	}
	if err := r.checkContentIsHere(ctx, written); err != nil {
		return "", err
	}
	if err := r.checkNoFilterIn(ctx, target, namesOf(written)); err != nil {
		return "", err
	}
	reply := fmt.Sprintf("Switched to branch '%s'", name)
	if _, err := r.line(ctx, "symbolic-ref", "--quiet", "HEAD"); exitedWith(err, statusNo) {
		reply += "\nHEAD was detached at " + head + ". Create a branch there if it has commits to keep."
	}
	if err := r.allowWriting(); err != nil {
		return "", err
	}
	// No history keeps what a checkout replaces, so git must not overwrite an ignored file either.
	if _, err := r.line(ctx, "switch", "--quiet", "--no-guess", "--no-overwrite-ignore", "--no-recurse-submodules", name); err != nil {
		return "", err
	}
	return reply, nil
}

func isDeletion(c change) bool { return c.mode == modeAbsent }

// checkNothingStagedIsInTheWay fails if a staged file is above or below one that the checkout writes. Git would delete it.
func (r *repository) checkNothingStagedIsInTheWay(ctx context.Context, written []change) error {
	staged, err := r.staged(ctx, noRenames)
	if err != nil {
		return err
	}
	staged = slices.DeleteFunc(staged, isDeletion)
	names := slices.Collect(maps.Keys(namesBelow(written, staged)))
	names = slices.AppendSeq(names, maps.Keys(namesBelow(staged, written)))
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return fmt.Errorf("the checkout would delete staged work at %s; commit it first", r.list(names))
}

// checkContentIsHere refuses a checkout that needs a file which a partial clone has not fetched. Git would stop half way.
func (r *repository) checkContentIsHere(ctx context.Context, written []change) error {
	var objects strings.Builder
	for _, c := range written {
		if c.mode != modeSubmodule {
			objects.WriteString(c.object + "\n")
		}
	}
	types, err := r.output(ctx, command.Process{Args: []string{"cat-file", "--batch-check=%(objecttype)"}, Stdin: strings.NewReader(objects.String())})
	if exitedWith(err, statusFatal) || strings.Contains(types, " missing\n") {
		return refuse(policy.ReasonExec, "the repository lacks some files of that branch, and the git tools fetch nothing", "Ask the user to switch.")
	}
	return err
}

// checkMayChange refuses a checkout that would change or remove what a file tool may not.
func (r *repository) checkMayChange(ctx context.Context, changes []change) error {
	var forbidden []string
	for _, c := range changes {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !r.mayChange(c) || !isDeletion(c) && !r.mayMakeRoomFor(c) {
			forbidden = append(forbidden, c.name)
		}
	}
	if len(forbidden) == 0 {
		return nil
	}
	cause := "the checkout would change or remove what is protected, denied or outside the root, at " + r.list(forbidden)
	return refuse(policy.ReasonPath, cause, "Stay on this branch, or ask the user to switch.")
}

func (r *repository) mayChange(c change) bool {
	rules, ok := r.names.rules(c.name)
	if !ok || rules.Check(policy.Relink) != nil {
		return false
	}
	isLink := c.mode == modeLink || c.oldMode == modeLink
	return !isLink || rules.CheckLink() == nil
}

// mayMakeRoomFor reports whether git may remove whatever is in the way of a file that
// it writes: a file where one of its folders must be, or a whole folder at its name.
func (r *repository) mayMakeRoomFor(c change) bool {
	for folder := range foldersOf(c.name) {
		info, err := os.Lstat(filepath.Join(r.top, folder))
		if err == nil && !info.IsDir() && !r.names.allows(folder, policy.Relink) {
			return false
		}
	}
	// A submodule's folder stays as it is.
	if c.mode == modeSubmodule {
		return true
	}
	start := filepath.Join(r.top, c.name)
	if info, err := os.Lstat(start); err != nil || !info.IsDir() {
		return true
	}
	err := filepath.WalkDir(start, func(hostPath string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := c.name + filepath.ToSlash(hostPath[len(start):])
		if entry.IsDir() {
			name += "/"
		}
		if !r.names.allows(name, policy.Relink) {
			return fs.ErrPermission
		}
		return nil
	})
	return err == nil
}

// checkNoFilterIn is checkNoFilter for the files that a checkout writes, under the attributes of the commit that it switches to.
func (r *repository) checkNoFilterIn(ctx context.Context, target string, written []string) error {
	if len(written) == 0 {
		return nil
	}
	temp, err := r.session.TempDir()
	if err != nil {
		return r.command.NotStarted(err)
	}
	// Git reads a commit's attributes only from an index, so this makes one.
	inTarget := r.runner
	inTarget.env = append(slices.Clone(r.env), "GIT_INDEX_FILE="+filepath.Join(temp, "index"))
	if _, err := inTarget.line(ctx, "read-tree", target); err != nil {
		return err
	}
	if err := r.checkNoFilter(ctx, inTarget, written, "--cached"); err != nil {
		return err
	}
	// An attributes file that is not tracked counts too.
	return r.checkNoFilter(ctx, r.runner, written)
}
