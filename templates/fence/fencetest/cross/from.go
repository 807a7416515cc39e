package cross

import (
	"path"
	"slices"
	"strings"
)

// This file serves a target whose relative paths start in the folder that another parameter
// names, as git_add's files start at its repo_path. A row sends the top of the root as that folder.

// pathPrefix is how a client starts a path in the target's root.
func (t target) pathPrefix() string {
	if t.From != "" {
		return ""
	}
	return t.prefix(t.place.Root.Name)
}

// startPath returns the folder that a row sends in the From parameter, as an absolute path.
func (t target) startPath() string {
	if mount := t.place.Root.Mount; mount != "" {
		return path.Join(mount, t.startFolder)
	}
	return path.Join(t.place.Placeholder, t.startFolder)
}

// fromStartFolder puts the start folder before a relative path. A "~" is an ordinary name there.
func (t target) fromStartFolder(sent string) string {
	if t.From == "" || strings.HasPrefix(t.plan.filled.Replace(sent), "/") {
		return sent
	}
	return t.startPath() + "/" + sent
}

// fillStartFolder fills in the From parameter of a row. It reports false if that folder is itself refused.
func (t target) fillStartFolder(row *Row) bool {
	if t.From == "" {
		return true
	}
	parameters := t.plan.targets[t.tool.Name]
	i := slices.IndexFunc(parameters, func(other Target) bool { return other.Param == t.From })
	tr := t.aim(parameters[i], t.place.Root.Name).trace(t.startPath(), link{})
	if cause, ok := tr.onlyCause(); !ok || cause != "" {
		return false
	}
	row.fill("<param."+t.From+">", t.startPath())
	if t.plan.isFolder(tr.end) {
		return true
	}
	return t.plan.canPlant(tr.end) && row.addFiles([]File{{Path: t.plan.withPlaceholder(tr.end), Kind: IsFolder}})
}
