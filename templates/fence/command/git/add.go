package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// selection is the files and folders that a call of git_add names. The value says whether one has matched a file.
type selection map[string]bool

// match reports whether a name is selected, by itself or through a folder above it.
func (s selection) match(name string) bool {
	matched := false
	for _, candidate := range slices.AppendSeq([]string{"", name}, foldersOf(name)) {
		if _, isSelected := s[candidate]; isSelected {
			s[candidate] = true
			matched = true
		}
	}
	return matched
}

// unmatched returns, sorted, the selected names that have matched nothing.
func (s selection) unmatched() []string {
	var unmatched []string
	for name, matched := range s {
		if !matched {
			unmatched = append(unmatched, name)
		}
	}
	slices.Sort(unmatched)
	return unmatched
}

// additions are what git_add does, by name.
type additions struct {
	removed []string
	updated []string
	// repositories are untracked ones, which git would stage as a submodule that no one else can fetch.
	repositories []string
	// protected are untracked files that the call did not name. They are the user's, and
	// once they were committed, no checkout could switch to a branch that lacks them.
	protected []string
}

// stage serves git_add. "git add" would take a folder whole, so the server chooses each file.
func stage(ctx context.Context, r *repository) (string, error) {
	selected, err := r.selectedNames()
	if err != nil {
		return "", err
	}
	tree, err := r.readWorkTree(ctx, untrackedFiles)
	if err != nil {
		return "", err
	}
	a := r.chooseAdditions(tree, selected)
	if err := r.checkAllMatched(ctx, selected); err != nil {
		return "", err
	}
	if err := r.checkRuleFilesAreReadable(a.updated); err != nil {
		return "", err
	}
	if err := r.checkNoFilter(ctx, r.runner, a.updated); err != nil {
		return "", err
	}
	// Removals come first, since a file may have taken the place of a folder. With
	// --replace git would do that by itself, and also remove the folder's denied files.
	if _, err := r.feed(ctx, a.removed, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	if _, err := r.feed(ctx, a.updated, "update-index", "--add", "--remove", "-z", "--stdin"); err != nil {
		if len(a.removed) > 0 {
			err = fmt.Errorf("only the deletions were staged, since %w", err)
		}
		return "", err
	}

	reply := "Nothing was staged: those files have no changes."
	if staged := slices.Sorted(slices.Values(slices.Concat(a.updated, a.removed))); len(staged) > 0 {
		reply = "Files staged successfully: " + r.list(staged)
	}
	if len(a.repositories) > 0 {
		reply += "\nLeft out, as repositories of their own: " + r.list(a.repositories)
	}
	if len(a.protected) > 0 {
		reply += "\nLeft out, as new files that the policy protects; name one to stage it: " + r.list(a.protected)
	}
	return reply, nil
}

func (r *repository) selectedNames() (selection, error) {
	selected := selection{}
	for _, file := range r.call.Arg(policy.GitFilesParam).Items() {
		name := r.nameOf(file.File())
		if !r.names.isServed(name) || name == ".." || strings.HasPrefix(name, "../") {
			return nil, fmt.Errorf("%q is outside the repository of repo_path", file.File().Name())
		}
		// The whole repository may well have nothing to stage.
		selected[name] = name == r.names.prefix
	}
	if len(selected) == 0 {
		return nil, errors.New(`files is empty; give "." to stage every change`)
	}
	return selected, nil
}

// chooseAdditions returns the selected changes, without those of denied files.
func (r *repository) chooseAdditions(tree workTree, selected selection) additions {
	isChosen := func(name string) bool { return r.names.shows(name) && selected.match(strings.TrimSuffix(name, "/")) }
	var a additions
	for _, c := range tree.unmerged {
		if isChosen(c.name) {
			a.updated = append(a.updated, c.name)
		}
	}
	// newFolders are those above the new files. Each may have been a tracked file, which must then go.
	newFolders := map[string]bool{}
	repositories := nestedRepositories{repository: r, isOne: map[string]bool{}}
	for _, name := range tree.untracked {
		if !isChosen(name) {
			continue
		}
		_, isNamed := selected[name]
		nested := repositories.around(name)
		switch {
		case nested != "":
			a.repositories = append(a.repositories, nested+"/")
		case !isNamed && !r.names.allows(name, policy.Write):
			a.protected = append(a.protected, name)
		default:
			a.updated = append(a.updated, name)
			for folder := range foldersOf(name) {
				newFolders[folder] = true
			}
		}
	}
	a.repositories = slices.Compact(a.repositories)
	for _, c := range tree.unstaged {
		isInTheWay := newFolders[c.name] && r.names.shows(c.name)
		if !isChosen(c.name) && !isInTheWay {
			continue
		}
		if c.status == 'D' {
			a.removed = append(a.removed, c.name)
		} else {
			a.updated = append(a.updated, c.name)
		}
	}
	return a
}

// nestedRepositories finds the repositories inside the served folder. Git
// itself takes one for an ordinary folder if it cannot read its git folder.
type nestedRepositories struct {
	*repository
	// isOne has the answer for each folder that has been looked at.
	isOne map[string]bool
}

// around returns the name of the outermost one that holds a name, or "".
func (n nestedRepositories) around(name string) string {
	outermost := ""
	for folder := range foldersOf(name) {
		if len(folder) <= len(n.names.prefix) {
			break
		}
		if _, isKnown := n.isOne[folder]; !isKnown {
			_, err := os.Lstat(filepath.Join(n.top, folder, ".git"))
			n.isOne[folder] = err == nil
		}
		if n.isOne[folder] {
			outermost = folder
		}
	}
	return outermost
}

// checkAllMatched fails for a selected name that has no change and is not tracked either, as "git add" does.
func (r *repository) checkAllMatched(ctx context.Context, selected selection) error {
	if len(selected.unmatched()) == 0 {
		return nil
	}
	tracked, err := r.fields(ctx, command.Process{Args: []string{"ls-files", "-z", "--", r.names.pathspec()}})
	if err != nil {
		return err
	}
	for _, name := range tracked {
		if r.names.shows(name) {
			selected.match(name)
		}
	}
	if unmatched := selected.unmatched(); len(unmatched) > 0 {
		return fmt.Errorf("nothing was staged, since git has no file for %s: it does not exist, is ignored, or is in a submodule", r.list(unmatched))
	}
	return nil
}

// checkRuleFilesAreReadable refuses files for which a denied .gitignore or .gitattributes has rules.
// Git cannot read that file, and would stage what it ignores or convert nothing.
func (r *repository) checkRuleFilesAreReadable(files []string) error {
	checked := map[string]bool{}
	for _, file := range files {
		for _, folder := range slices.AppendSeq([]string{""}, foldersOf(file)) {
			if !r.names.isServed(folder) || checked[folder] {
				continue
			}
			checked[folder] = true
			for _, ruleFile := range ruleFiles {
				name := path.Join(folder, ruleFile)
				if r.names.shows(name) {
					continue
				}
				if _, err := os.Lstat(filepath.Join(r.top, name)); err == nil {
					cause := fmt.Sprintf("git must read %s in order to stage files, and the policy denies it", r.list([]string{name}))
					return refuse(policy.ReasonPath, cause, "Tell the user, who can add an exception to the policy.")
				}
			}
		}
	}
	return nil
}
