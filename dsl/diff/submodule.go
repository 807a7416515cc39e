package diff

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/escape"
)

// module is one commit of the outermost repository, or of a submodule.
type module struct {
	repo   repository
	commit string
	// path is where the outermost commit has the module.
	path string
	// folder is where the module is checked out today, if it is.
	folder string
	// parent is nil for the outermost repository.
	parent *module
	// gitDirs are the git folders that may be this submodule's. Those of its own submodules lie in them.
	gitDirs []string
}

// findSubmodule returns a submodule at the commit that m records for it. It fetches nothing.
// The commit's id fixes its files, so any repository that has the commit will do.
func (m *module) findSubmodule(ctx context.Context, fromTop, commit string) (*module, error) {
	relative := strings.TrimPrefix(fromTop, m.path+"/")
	name := m.submoduleNames(ctx, "--blob", m.commit+":.gitmodules")[relative]
	today := m.submoduleNames(ctx, "--file", filepath.Join(m.folder, ".gitmodules"))
	sub := &module{commit: commit, path: fromTop, folder: filepath.Join(m.folder, relative), parent: m}
	// A submodule keeps its name when it is moved.
	for place, nameToday := range today {
		if nameToday == name {
			sub.folder = filepath.Join(m.folder, place)
		}
	}
	sub.gitDirs = append(m.storedGitDirs(ctx, name), filepath.Join(sub.folder, ".git"))
	candidates := slices.Clone(sub.gitDirs)
	// A submodule that was removed and added again has a new name.
	for _, place := range slices.Sorted(maps.Keys(today)) {
		candidates = append(candidates, filepath.Join(m.folder, place, ".git"))
	}
	for _, gitDir := range candidates {
		sub.repo = repository{folder: m.repo.folder, gitDir: gitDir}
		if !exists(gitDir) || !sub.repo.hasCommit(ctx, commit) {
			continue
		}
		if filepath.Base(gitDir) == ".git" {
			sub.folder = filepath.Dir(gitDir)
		}
		return sub, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	isListedToday := slices.Contains(slices.Collect(maps.Values(today)), name)
	return nil, fmt.Errorf("submodule %s was at commit %s, which is not on this machine. %s",
		escape.Printable(fromTop), commit, sub.howToFetch(isListedToday))
}

// submoduleNames returns the names in a .gitmodules file, by path. A file that is missing or invalid has none.
func (m *module) submoduleNames(ctx context.Context, option, file string) map[string]string {
	out, _ := m.repo.git(ctx, "", "config", "--no-includes", "-z", option, file, "--get-regexp", `^submodule\..*\.path$`)
	names := map[string]string{}
	// Each record is the key, a line break and the value, and ends in a NUL.
	for record := range strings.SplitSeq(string(out), "\x00") {
		key, place, _ := strings.Cut(record, "\n")
		name := strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
		// Both become parts of paths on this machine.
		if filepath.IsLocal(name) && filepath.IsLocal(place) {
			names[place] = name
		}
	}
	return names
}

// storedGitDirs returns the folders in which git may keep the repository of the named submodule, even after it is removed.
func (m *module) storedGitDirs(ctx context.Context, name string) []string {
	if name == "" {
		return nil
	}
	owners := slices.Clone(m.gitDirs)
	if common, err := m.repo.ask(ctx, "rev-parse", "--git-common-dir"); err == nil {
		if !filepath.IsAbs(common) {
			common = filepath.Join(m.repo.folder, common)
		}
		owners = append(owners, common)
		// Each linked worktree has its own clone of a submodule.
		worktrees, _ := os.ReadDir(filepath.Join(common, "worktrees"))
		for _, worktree := range worktrees {
			owners = append(owners, filepath.Join(common, "worktrees", worktree.Name()))
		}
	}
	var dirs []string
	for _, owner := range owners {
		dirs = append(dirs, filepath.Join(owner, "modules", name))
	}
	return dirs
}

func (r repository) hasCommit(ctx context.Context, id string) bool {
	// With --missing, a partial clone does not fetch a commit that it lacks.
	reply, err := r.ask(ctx, "rev-list", "--missing=allow-any", "--no-walk", id, "--")
	return err == nil && reply == id
}

// howToFetch says what to run so that the submodule's commit is on this machine.
func (m *module) howToFetch(isListedToday bool) string {
	fetch := fmt.Sprintf("\n  git -C %s fetch origin %s", quotedPath(m.folder), m.commit)
	switch {
	case exists(filepath.Join(m.folder, ".git")):
		return "To fetch it, run:" + fetch
	case isListedToday:
		return fmt.Sprintf("The submodule is not initialised. Run:\n  git -C %s submodule update --init --recursive%s", quotedPath(m.repo.folder), fetch)
	}
	outermost := m
	for outermost.parent != nil {
		outermost = outermost.parent
	}
	worktree := quotedPath(outermost.folder + "-" + outermost.commit[:7])
	return fmt.Sprintf("The submodule is not checked out today. To fetch it into a second worktree, run:\n"+
		"  git -C %s worktree add --detach %s %s\n  git -C %s submodule update --init --recursive",
		quotedPath(outermost.folder), worktree, outermost.commit, worktree)
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

// quotedPath quotes a path for a POSIX shell. The change under review may have chosen it.
func quotedPath(file string) string {
	return "'" + strings.ReplaceAll(escape.Printable(file), "'", `'\''`) + "'"
}
