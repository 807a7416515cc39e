package policy

import (
	"path/filepath"
	"slices"
	"strings"
)

// GitFilesParam is the parameter of git_add that names what to stage.
const GitFilesParam = "files"

// GitVariables returns the only variables that a git built-in passes on to git: those that
// say who makes a commit, and when. Most others could make git run a program or use another repository.
func GitVariables() []string {
	return []string{
		"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE",
		"GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "GIT_COMMITTER_DATE",
		"EMAIL", "TZ",
	}
}

// GuardsGitFolders reports whether the root's own patterns deny or protect .git, at its top and below.
func (r *Root) GuardsGitFolders() bool {
	matches := func(texts []string, path string) bool {
		patterns, err := CompilePatterns(texts)
		return err == nil && patterns.Match(path) != nil
	}
	isOpen := func(path string) bool { return !matches(r.Deny, path) && !matches(r.Protect, path) }
	return !slices.ContainsFunc([]string{".git/", "folder/.git/"}, isOpen)
}

// OpenRootAt returns the innermost root that holds a host path, unless a pattern denies or protects
// that path. So it is nil if no mode could let a tool change the path, whatever the mode writes.
func (l *Layout) OpenRootAt(hostPath string) *Root {
	elements := splitAbsolute(filepath.ToSlash(hostPath))
	for _, place := range l.places {
		if !hasPrefix(elements, place.elements) {
			continue
		}
		// The walk passes into nested places by itself, so any place around the path will do as its start.
		current := place.top
		for _, name := range elements[len(place.elements):] {
			current = current.child(name)
		}
		if current.denied.asFolder != nil || current.protected.asFolder != nil {
			return nil
		}
		return current.owner.Root
	}
	return nil
}

// admitGitFiles resolves the names that git_add is to stage. They are no path parameters, since they start
// at repo_path, and since a link among them is staged as a link, wherever it leads.
func (r *Reach) admitGitFiles(call *Call, resolve Resolver) *Refusal {
	if r.tool.Builtin != GitAddBuiltin {
		return nil
	}
	start := call.Resolved[call.Fields[RepoPathParam]].Absolute()
	for _, file := range call.Fields[GitFilesParam].Items {
		call.Paths = append(call.Paths, file)
		text := file.Text
		if text != "" && !isRooted(text) {
			text = Join(start, text)
		}
		path, refusal := resolve(text, ReadEntry)
		path.sent = file.Text
		if refusal != nil {
			// The reply names the file as it was sent.
			refusal.Cause = strings.Replace(refusal.Cause, quote(text), quote(file.Text), 1)
		}
		call.Resolved[file] = path
		if refusal != nil {
			return refusal
		}
	}
	return nil
}
