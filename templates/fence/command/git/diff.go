package git

import (
	"context"
	"fmt"
	"slices"
)

// maxPathspecs bounds the names that one git is given, since it tries each of them on every file.
const maxPathspecs = 200

func showUnstaged(ctx context.Context, r *repository) (string, error) {
	return r.patch(ctx, "Unstaged changes:\n", comparison{"diff-files"}, r.contextLines())
}

func showStaged(ctx context.Context, r *repository) (string, error) {
	head, err := r.commitOrEmpty(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	return r.patch(ctx, "Staged changes:\n", inIndex(head), r.contextLines())
}

func showDiff(ctx context.Context, r *repository) (string, error) {
	target := r.call.Arg("target").Text()
	id, err := r.commitOf(ctx, target)
	if err != nil {
		return "", err
	}
	return r.patch(ctx, "Diff with "+target+":\n", comparison{"diff-index", id}, r.contextLines())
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
	return r.patch(ctx, heading, betweenCommits(parent, id), contextLines)
}

func (r *repository) contextLines() int64 { return r.call.Arg("context_lines").Int() }

// patch returns the heading, and the diff of those changes that the model may see.
// A pathspec cannot express the policy's patterns, so git lists the changes, and is then asked for some by name.
func (r *repository) patch(ctx context.Context, heading string, c comparison, contextLines int64) (string, error) {
	changes, err := r.compare(ctx, c, findRenames)
	if err != nil {
		return "", err
	}
	shown, hidden := r.divide(changes)
	hiddenBelow := namesBelow(shown, hidden)
	options := c.with("--patch", findRenames, "--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short", fmt.Sprintf("--unified=%d", contextLines))
	var runs [][]string
	for some := range slices.Chunk(shown, maxPathspecs) {
		args := slices.Concat(options, []string{"--"})
		for _, change := range some {
			for _, name := range slices.Compact([]string{change.oldName, change.name}) {
				args = append(args, literal(name))
				for _, below := range hiddenBelow[name] {
					args = append(args, ":(exclude,literal)"+below)
				}
			}
		}
		runs = append(runs, args)
	}
	return r.text(ctx, heading, "Read the changed files themselves.", runs...)
}

// namesBelow returns, for each shown name, the hidden names below it. A name that was a file and is
// now a folder, or the reverse, has some. Its pathspec would match them too.
func namesBelow(shown, hidden []change) map[string][]string {
	isShown := map[string]bool{}
	for _, c := range shown {
		isShown[c.oldName] = true
		isShown[c.name] = true
	}
	below := map[string][]string{}
	for _, c := range hidden {
		for _, name := range slices.Compact([]string{c.oldName, c.name}) {
			for folder := range foldersOf(name) {
				if isShown[folder] {
					below[folder] = append(below[folder], name)
				}
			}
		}
	}
	return below
}
