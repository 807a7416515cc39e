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
	return r.patch(ctx, "Unstaged changes:\n", inFiles(), comparison{"diff-files"}, r.contextLines())
}

func showStaged(ctx context.Context, r *repository) (string, error) {
	head, err := r.commitOrEmpty(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	return r.patch(ctx, "Staged changes:\n", inIndex(head), inIndex(head), r.contextLines())
}

func showDiff(ctx context.Context, r *repository) (string, error) {
	target := r.call.Arg("target").Text()
	id, err := r.commitOf(ctx, target)
	if err != nil {
		return "", err
	}
	return r.patch(ctx, "Diff with "+target+":\n", inFiles(id), comparison{"diff-index", id}, r.contextLines())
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
	return r.patch(ctx, heading, betweenCommits(parent, id), betweenCommits(parent, id), contextLines)
}

// inFiles compares the index, or a commit, with the work tree. Unlike git's
// plumbing, it leaves out the files that only have a new time, which can be all of them.
func inFiles(commit ...string) comparison {
	return slices.Concat([]string{"diff", "--no-relative", "--no-ext-diff", "--no-textconv", "-O" + os.DevNull}, commit, []string{"--"})
}

func (r *repository) contextLines() int64 { return r.call.Arg("context_lines").Int() }

// patch returns the heading, and the diff of those changes that the model may see.
// A pathspec cannot express the policy's patterns, so git lists the changes, and is then asked for some by name.
// The second comparison must be plumbing, which ignores the settings for drivers, colours and prefixes.
func (r *repository) patch(ctx context.Context, heading string, listing, plumbing comparison, contextLines int64) (string, error) {
	changes, err := r.compare(ctx, listing, findRenames)
	if err != nil {
		return "", err
	}
	shown, hidden := r.divide(changes)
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
		var isCut bool
		reply, isCut, err = r.appendOutput(ctx, reply, advice, args)
		if isCut || err != nil {
			return reply, err
		}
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
