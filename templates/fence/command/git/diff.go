package git

import (
	"context"
	"fmt"
	"os"
	"slices"
)

// maxPathspecs bounds the names that one git is given, since it tries each of them on every file.
const maxPathspecs = 200

func showUnstaged(ctx context.Context, r *repository) (string, error) {
	changes, err := r.compare(ctx, inFiles(), findRenames)
	if err != nil {
		return "", err
	}
	return r.patch(ctx, "Unstaged changes:\n", changes, comparison{"diff-files"}, r.contextLines())
}

func showStaged(ctx context.Context, r *repository) (string, error) {
	head, err := r.commitOrEmpty(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	return r.storedPatch(ctx, "Staged changes:\n", inIndex(head), r.contextLines())
}

func showDiff(ctx context.Context, r *repository) (string, error) {
	target := r.call.Arg("target").Text()
	id, err := r.commitOf(ctx, target)
	if err != nil {
		return "", err
	}
	changes, err := r.compare(ctx, inFiles(id), findRenames)
	if err != nil {
		return "", err
	}
	changes, err = r.withHiddenRenames(ctx, changes, id)
	if err != nil {
		return "", err
	}
	return r.patch(ctx, "Diff with "+target+":\n", changes, comparison{"diff-index", id}, r.contextLines())
}

// withHiddenRenames corrects the work tree's changes since a commit, by the index's renames to hidden names.
// Git cannot read such a file, so it lists the old name as deleted, or as renamed to a similar new file.
func (r *repository) withHiddenRenames(ctx context.Context, changes []change, commit string) ([]change, error) {
	hiddenNames := map[string]bool{}
	for _, c := range changes {
		if !r.names.shows(c.name) {
			hiddenNames[c.name] = true
		}
	}
	if len(hiddenNames) == 0 {
		return changes, nil
	}
	indexChanges, err := r.withoutWorkTree().compare(ctx, inIndex(commit), findRenames)
	if err != nil {
		return nil, err
	}
	renameOf := map[string]change{}
	for _, c := range indexChanges {
		if c.status == 'R' && hiddenNames[c.name] {
			renameOf[c.oldName] = c
		}
	}
	corrected := make([]change, 0, len(changes))
	for _, c := range changes {
		rename, isRenamed := renameOf[c.oldName]
		switch {
		case isRenamed && c.status == 'D':
			corrected = append(corrected, rename)
		case isRenamed && c.status == 'R':
			corrected = append(corrected, rename, change{status: 'A', oldName: c.name, name: c.name})
		default:
			corrected = append(corrected, c)
		}
	}
	return corrected, nil
}

func showCommit(ctx context.Context, r *repository) (string, error) {
	const contextLines = 3
	id, err := r.commitOf(ctx, r.call.Arg("revision").Text())
	if err != nil {
		return "", err
	}
	parent, err := r.commitOrEmpty(ctx, id+"^")
	if err != nil {
		return "", err
	}
	heading, err := r.text(ctx, "", "The message is too long to show.", logArguments("--max-count=1", id, "--"))
	if err != nil {
		return "", err
	}
	return r.storedPatch(ctx, heading, betweenCommits(parent, id), contextLines)
}

// storedPatch is patch for a comparison in which the work tree has no part.
func (r *repository) storedPatch(ctx context.Context, heading string, c comparison, contextLines int64) (string, error) {
	stored := r.withoutWorkTree()
	changes, err := stored.compare(ctx, c, findRenames)
	if err != nil {
		return "", err
	}
	return stored.patch(ctx, heading, changes, c, contextLines)
}

// inFiles compares the index, or a commit, with the work tree. Unlike git's
// plumbing, it leaves out the files that only have a new time, which can be all of them.
func inFiles(commit ...string) comparison {
	return slices.Concat([]string{"diff", "--no-relative", "--no-ext-diff", "--no-textconv", "-O" + os.DevNull}, commit, []string{"--"})
}

func (r *repository) contextLines() int64 { return r.call.Arg("context_lines").Int() }

// patch returns the heading, and the diff of those changes that the model may see.
// A pathspec cannot express the policy's patterns, so git is asked for those changes by name.
// The comparison must be plumbing, which ignores the settings for drivers, colours and prefixes.
func (r *repository) patch(ctx context.Context, heading string, changes []change, plumbing comparison, contextLines int64) (string, error) {
	shown, hidden := r.splitHidden(changes)
	hiddenBelow := namesBelow(shown, hidden)
	options := plumbing.with("--patch", findRenames, "--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short", fmt.Sprintf("--unified=%d", contextLines))
	const advice = "Read the changed files themselves."
	reply := heading
	for some := range slices.Chunk(shown, maxPathspecs) {
		args := slices.Concat(options, []string{"--"})
		for _, change := range some {
			for _, name := range slices.Compact([]string{change.oldName, change.name}) {
				args = append(args, literal(name))
				for _, below := range hiddenBelow[name] {
					args = append(args, excluding(below))
				}
			}
		}
		longer, isCut, err := r.appendOutput(ctx, reply, advice, args)
		if isCut || err != nil {
			return longer, err
		}
		reply = longer
	}
	return reply, nil
}

// namesBelow returns, for each name of the outer changes, the names of the inner ones below it. A name
// that was a file and is now a folder, or the reverse, has some. Its pathspec would match them too.
func namesBelow(outer, inner []change) map[string][]string {
	inFolder := map[string][]string{}
	for _, c := range inner {
		for _, name := range slices.Compact([]string{c.oldName, c.name}) {
			for folder := range foldersOf(name) {
				inFolder[folder] = append(inFolder[folder], name)
			}
		}
	}
	below := map[string][]string{}
	for _, c := range outer {
		for _, name := range []string{c.oldName, c.name} {
			if names := inFolder[name]; names != nil {
				below[name] = names
			}
		}
	}
	return below
}
