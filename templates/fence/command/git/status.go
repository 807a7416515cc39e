package git

import (
	"context"
	"fmt"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command"
)

// workTree is how the served folder differs from the index. It has denied names too.
type workTree struct {
	// headers has the lines about the branch, by names such as "branch.head".
	headers  map[string]string
	unstaged []change
	unmerged []conflict
	// untracked has a slash at the end of a folder's name.
	untracked []string
}

// conflict is a file that a merge has left to be resolved.
type conflict struct {
	name string
	// sides has a letter for what each side did, as in "UD".
	sides string
}

var conflictLabels = map[string]string{
	"UU": "both modified:", "AA": "both added:", "DD": "both deleted:",
	"AU": "added by us:", "UA": "added by them:", "DU": "deleted by us:", "UD": "deleted by them:",
}

// The options that say whether an untracked folder is listed as one name.
const (
	untrackedFolders = "--untracked-files=normal"
	untrackedFiles   = "--untracked-files=all"
)

// readWorkTree parses version 2 of the format of "git status --porcelain".
func (r *repository) readWorkTree(ctx context.Context, untracked string) (workTree, error) {
	args := []string{"status", "--porcelain=v2", "-z", "--branch", noRenames, untracked, "--ignore-submodules=dirty", "--", r.names.pathspec()}
	records, err := r.fields(ctx, command.Process{Args: args})
	if err != nil {
		return workTree{}, err
	}
	// The name comes last, after a number of words that depends on the first.
	wordsOf := map[string]int{"#": 3, "?": 2, "1": 9, "u": 11}
	tree := workTree{headers: map[string]string{}}
	for _, record := range records {
		kind, _, _ := strings.Cut(record, " ")
		words := strings.SplitN(record, " ", wordsOf[kind])
		if len(words) == 0 || len(words) != wordsOf[kind] {
			return workTree{}, errUnexpectedOutput
		}
		last := words[len(words)-1]
		switch {
		case kind == "#":
			tree.headers[words[1]] = last
		case kind == "?":
			tree.untracked = append(tree.untracked, last)
		case kind == "u":
			tree.unmerged = append(tree.unmerged, conflict{name: last, sides: words[1]})
		case !strings.HasSuffix(words[1], "."):
			// Of the two letters, the second is for the work tree.
			tree.unstaged = append(tree.unstaged, change{status: words[1][len(words[1])-1], oldName: last, name: last})
		}
	}
	return tree, nil
}

func showStatus(ctx context.Context, r *repository) (string, error) {
	tree, err := r.readWorkTree(ctx, untrackedFolders)
	if err != nil {
		return "", err
	}
	staged, err := r.staged(ctx, findRenames)
	if err != nil {
		return "", err
	}
	sections := section("Changes to be committed", r.changeLines(staged)) +
		section("Unmerged paths", r.conflictLines(tree.unmerged)) +
		section("Changes not staged for commit", r.changeLines(tree.unstaged)) +
		section("Untracked files", r.nameLines(tree.untracked))
	if sections == "" {
		sections = "\nnothing to commit, working tree clean\n"
	}
	return "Repository status:\n" + r.describeBranch(ctx, tree.headers) + sections, nil
}

// describeBranch returns whole lines.
func (r *repository) describeBranch(ctx context.Context, headers map[string]string) string {
	text := "On branch " + headers["branch.head"] + "\n"
	if headers["branch.head"] == "(detached)" {
		text = "HEAD detached at " + headers["branch.oid"] + "\n"
	}
	if headers["branch.oid"] == "(initial)" {
		text += "No commits yet\n"
	}
	var ahead, behind int
	if _, err := fmt.Sscanf(headers["branch.ab"], "+%d -%d", &ahead, &behind); err == nil {
		text += fmt.Sprintf("It is %d ahead of '%s', and %d behind.\n", ahead, headers["branch.upstream"], behind)
	}
	if unfinished := r.unfinished(ctx); unfinished != "" {
		text += "A " + unfinished + " is in progress.\n"
	}
	return text
}

// unfinished names the work that the user has begun and that awaits a commit, or returns "".
func (r *repository) unfinished(ctx context.Context) string {
	switch {
	case r.has("MERGE_HEAD"):
		return "merge"
	case r.has("rebase-merge"), r.has("rebase-apply"):
		return "rebase"
	case r.hasRef(ctx, "CHERRY_PICK_HEAD"):
		return "cherry-pick"
	case r.hasRef(ctx, "REVERT_HEAD"):
		return "revert"
	}
	return ""
}

// statusLabels are git's words for each kind of change. An unmerged path has a section of its own.
var statusLabels = map[byte]string{'A': "new file:", 'M': "modified:", 'D': "deleted:", 'R': "renamed:", 'T': "typechange:"}

// changeLines returns a line for each change that the model may see.
func (r *repository) changeLines(changes []change) []string {
	shown, _ := r.splitHidden(changes)
	var lines []string
	for _, c := range shown {
		name := r.displayName(c.name)
		if c.oldName != c.name {
			name = r.displayName(c.oldName) + " -> " + name
		}
		if label := statusLabels[c.status]; label != "" {
			lines = append(lines, fmt.Sprintf("%-12s%s", label, name))
		}
	}
	return lines
}

// conflictLines returns a line for each conflict that the model may see.
func (r *repository) conflictLines(conflicts []conflict) []string {
	var lines []string
	for _, c := range conflicts {
		if r.names.shows(c.name) {
			lines = append(lines, fmt.Sprintf("%-17s%s", conflictLabels[c.sides], r.displayName(c.name)))
		}
	}
	return lines
}

// nameLines returns a line for each name that the model may see.
func (r *repository) nameLines(all []string) []string {
	var lines []string
	for _, name := range all {
		if r.names.shows(name) {
			lines = append(lines, r.displayName(name))
		}
	}
	return lines
}

// section returns "" if there are no lines.
func section(heading string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n" + heading + ":\n\t" + strings.Join(lines, "\n\t") + "\n"
}
