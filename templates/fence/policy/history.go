package policy

import (
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

// History keeps what each call replaced or deleted in a root, so that the call can be undone.
type History struct {
	// Keep and MaxSize bound the entries. One that is less than an hour old is kept whatever its size.
	Keep    time.Duration
	MaxSize Size
}

// StateEnv names the variable that moves the state folder.
const StateEnv = "XDG_STATE_HOME"

// StateFolder returns the host path at which a user's servers keep their journals and
// their history. It returns "" if there is neither a home folder nor a variable for it.
func StateFolder(site Site, getenv func(string) string) string {
	const name = "fencegen"
	// The XDG specification says to ignore a relative path.
	if dir := getenv(StateEnv); filepath.IsAbs(dir) {
		return filepath.Join(dir, name)
	}
	if dir := getenv("LOCALAPPDATA"); runtime.GOOS == "windows" && filepath.IsAbs(dir) {
		return filepath.Join(dir, name)
	}
	if site.Home == "" {
		return ""
	}
	return filepath.Join(site.Home, ".local", "state", name)
}

// UsesState reports whether a server of this policy keeps anything in the state folder.
func (p *Policy) UsesState() bool {
	for _, root := range p.Roots {
		if root.History != nil {
			return true
		}
	}
	for i := range p.Tools {
		if p.Tools[i].Abilities().Staged {
			return true
		}
	}
	return false
}

// The built-ins that work on the history.
const (
	ListChangesBuiltin = "list_changes"
	UndoChangeBuiltin  = "undo_change"
)

var historyBuiltins = []Builtin{
	{
		Name:        ListChangesBuiltin,
		Title:       "List changes",
		Effects:     noEffects,
		Description: "List your earlier calls that changed files, newest first, each with its id, time, tool and paths.",
	},
	{
		Name:    UndoChangeBuiltin,
		Title:   "Undo change",
		Effects: Annotations{Destructive: true},
		Description: "Undo one of your earlier calls, whole: put back what it replaced or deleted, and remove what it made. " +
			"It is refused if one of those paths has changed since. An undo can itself be undone.",
		Params: []Param{{Name: "id", Description: "The id of the change, as the list of changes shows it."}},
	},
}

// delete_file has the second description where all that it can delete is kept.
const (
	deleteForGood     = "Delete a file, link or folder for good. There is no way to undo it."
	deleteWithHistory = "Delete a file, link or folder. The history keeps it for a while, so that the delete can be undone."
)

// Summary returns a live tool's description under the grant. Unlike [Tool.SummaryUnder], it knows which roots have history.
func (p *Policy) Summary(t *Tool, g Grant) string {
	summary := t.SummaryUnder(g)
	losesFiles := func(root string) bool { return t.Writes(g, root) && p.Root(root).History == nil }
	if t.Description == "" && t.Upstream == nil && summary == deleteForGood && !slices.ContainsFunc(t.Roots, losesFiles) {
		return deleteWithHistory
	}
	return summary
}
