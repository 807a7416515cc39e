package diff

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
)

// bracedText matches the part of a ref that may hold any text, as in "HEAD^{/fix...}".
var bracedText = regexp.MustCompile(`[@^]\{.*\}`)

// findBase returns the id of the commit to compare with. The ref names it, or is "REF...HEAD" or "REF..." for a merge base.
func (r repository) findBase(ctx context.Context, ref string) (string, error) {
	// All that follows ":/" is a pattern for a commit's message.
	isRange := !strings.HasPrefix(ref, ":/") && strings.Contains(bracedText.ReplaceAllString(ref, "_"), "..")
	if !isRange {
		return r.findCommit(ctx, ref)
	}
	left, ok := strings.CutSuffix(strings.TrimSuffix(ref, "HEAD"), "...")
	if !ok || left == "" {
		return "", fmt.Errorf("%q is a range, and the new side is always the working tree: name one ref, or REF...HEAD for the merge base", ref)
	}
	return r.findMergeBase(ctx, left)
}

// findCommit returns the id of the commit that a ref names.
func (r repository) findCommit(ctx context.Context, ref string) (string, error) {
	if ref == "" || strings.HasPrefix(ref, "-") || strings.ContainsAny(ref, "\r\n") {
		return "", fmt.Errorf("%q is not a git ref: name a branch, a tag or a commit", ref)
	}
	query := ref + "^{commit}"
	if strings.HasPrefix(ref, ":/") {
		// The suffix would become a part of the pattern.
		query = ref
	}
	// Unlike rev-parse, cat-file never takes dots for a range. If it finds no object, it adds a word such as "missing" to the query.
	reply, err := r.git(ctx, query+"\n", "cat-file", "--batch-check=%(objectname)")
	fields := strings.Fields(string(reply))
	if err != nil || len(fields) != 1 {
		missing := fmt.Errorf("the repository at %s has no commit %q: check the name, or fetch it if the clone is shallow", r.folder, ref)
		return "", errors.Join(ctx.Err(), missing)
	}
	return fields[0], nil
}

// findMergeBase returns the one merge base of a ref and HEAD.
func (r repository) findMergeBase(ctx context.Context, ref string) (string, error) {
	other, err := r.findCommit(ctx, ref)
	if err != nil {
		return "", err
	}
	head, err := r.findCommit(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	reply, err := r.ask(ctx, "merge-base", "--all", other, head)
	// Git exits 1 and says nothing if there is no merge base.
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
		return "", err
	}
	bases := strings.Fields(reply)
	if len(bases) == 1 && (bases[0] == other || bases[0] == head) {
		return bases[0], nil
	}
	isCut, err := r.isCutAbove(ctx, bases, other, head)
	switch {
	case err != nil:
		return "", err
	case isCut:
		return "", fmt.Errorf(`the clone is too shallow to tell the merge base of %s and HEAD: run "git fetch --unshallow", `+
			"or give actions/checkout fetch-depth: 0", ref)
	case len(bases) == 0:
		return "", fmt.Errorf("%s and HEAD have no merge base, since they share no history: name one commit", ref)
	case len(bases) > 1:
		return "", fmt.Errorf("%s and HEAD have %d merge bases: merge %s into HEAD, or name one of %s", ref, len(bases), ref, strings.Join(bases, ", "))
	}
	return bases[0], nil
}

// isCutAbove reports whether a shallow clone lacks history between two commits and the merge bases that git found for them.
// The true merge base may then be another commit.
func (r repository) isCutAbove(ctx context.Context, bases []string, one, other string) (bool, error) {
	isShallow, err := r.ask(ctx, "rev-parse", "--is-shallow-repository")
	if err != nil || isShallow != "true" {
		return false, err
	}
	// A commit at the edge of a shallow clone seems to have no parent.
	args := append([]string{"rev-list", "--max-parents=0", one, other, "--not"}, bases...)
	edges, err := r.ask(ctx, append(args, "--")...)
	return edges != "", err
}
