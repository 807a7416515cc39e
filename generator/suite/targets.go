package suite

import (
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// usage is what a call to a built-in needs in order to succeed.
type usage struct {
	// takes is what must be at each path parameter, by its name.
	takes map[string]cross.Takes
	// shows is whether the reply holds the content of the file, or the names in the folder.
	shows bool
	// given replaces made-up values with which the call would do nothing.
	given map[string]policy.JSON
}

func onPath(takes cross.Takes) map[string]cross.Takes { return map[string]cross.Takes{"path": takes} }

// usages are keyed by the name of the built-in, and then its action if it has several.
var usages = map[string]usage{
	"read_text_file":            {takes: onPath(cross.TakesFile), shows: true},
	"read_file":                 {takes: onPath(cross.TakesFile), shows: true},
	"read_media_file":           {takes: onPath(cross.TakesFile)},
	"read_multiple_files":       {takes: map[string]cross.Takes{"paths": cross.TakesFile}, shows: true},
	"write_file":                {takes: onPath(cross.TakesFile)},
	"append_file":               {takes: onPath(cross.TakesFile)},
	"edit_file":                 {takes: onPath(cross.TakesFile), given: map[string]policy.JSON{"edits.newText": `"changed"`}},
	"create_directory":          {takes: onPath(cross.TakesNewFolder)},
	"list_directory":            {takes: onPath(cross.TakesFolder), shows: true},
	"list_directory_with_sizes": {takes: onPath(cross.TakesFolder), shows: true},
	"directory_tree":            {takes: onPath(cross.TakesFolder), shows: true},
	"inspect_workspace":         {takes: map[string]cross.Takes{"subdir": cross.TakesFolder}, shows: true},
	"search_files":              {takes: onPath(cross.TakesFolder), shows: true, given: map[string]policy.JSON{"pattern": `"*"`}},
	"search_text":               {takes: onPath(cross.TakesEntry), shows: true},
	"get_file_info":             {takes: onPath(cross.TakesEntry)},
	"delete_file":               {takes: onPath(cross.TakesTree), given: map[string]policy.JSON{"recursive": "true"}},
	"move_file":                 {takes: map[string]cross.Takes{"source": cross.TakesTree, "destination": cross.TakesNewEntry}},
	"copy_file":                 {takes: map[string]cross.Takes{"source": cross.TakesTree, "destination": cross.TakesNewEntry}},
	"memory view":               {takes: onPath(cross.TakesEntry), shows: true},
	"memory create":             {takes: onPath(cross.TakesNewFile)},
	"memory str_replace":        {takes: onPath(cross.TakesFile)},
	"memory insert":             {takes: onPath(cross.TakesFile)},
	"memory delete":             {takes: onPath(cross.TakesTree)},
	"memory rename":             {takes: map[string]cross.Takes{"old_path": cross.TakesTree, "new_path": cross.TakesNewEntry}},
}

// usageOf returns the zero value for a tool that is no built-in, unless a parameter is the folder in which it starts.
// A probe serves such a tool, and needs nothing.
func usageOf(tool *policy.Tool, action string) usage {
	if folder := folderParam(tool); folder != "" {
		use := usage{takes: map[string]cross.Takes{folder: cross.TakesFolder}}
		if tool.Builtin == policy.GitAddBuiltin {
			// No pattern can refuse this name where repo_path is allowed.
			use.given = map[string]policy.JSON{policy.GitFilesParam: `"."`}
		}
		return use
	}
	if action == "" {
		return usages[tool.Builtin]
	}
	return usages[tool.Builtin+" "+action]
}

// folderParam names the parameter that chooses the folder in which a command works, or returns "".
func folderParam(tool *policy.Tool) string {
	switch can := tool.Abilities(); {
	case can.Git:
		return policy.RepoPathParam
	case can.Exec != nil:
		return can.Exec.DirParam
	}
	return ""
}

// harmlessPath is the placeholder for a path that a row is not about.
func harmlessPath(slot sample.Slot) string { return "<param." + slot.Name + ">" }

// calls returns a valid call for each action of the tool.
func calls(tool *policy.Tool) []cross.Call {
	var list []cross.Call
	for _, call := range sample.Calls(tool) {
		args := call.ArgsWith("", harmlessPath, usageOf(tool, call.Action).given)
		list = append(list, cross.Call{Tool: tool.Name, Action: call.Action, Args: string(args), Unfit: !fitsLock(tool, call)})
	}
	return list
}

var accesses = map[policy.Access]cross.Access{policy.Read: cross.Read, policy.Write: cross.Write, policy.Relink: cross.Relink}

// targets returns each path parameter of the tool, once for each action that takes it.
func targets(tool *policy.Tool) []cross.Target {
	var list []cross.Target
	for _, slot := range sample.Slots(tool) {
		isGitFile := isGitFiles(tool, slot)
		if slot.Param.Type != policy.TypePath && !isGitFile || !fitsLock(tool, slot) {
			continue
		}
		use := usageOf(tool, slot.Action)
		target := cross.Target{
			Tool:   tool.Name,
			Action: slot.Action,
			Param:  slot.Name,
			Access: accesses[slot.Access],
			Takes:  cross.TakesEntry,
			Shows:  use.shows,
			Args:   string(slot.ArgsWith(sample.String(cross.Tried), harmlessPath, use.given)),
		}
		if takes, isKnown := use.takes[slot.Name]; isKnown {
			target.Takes = takes
		}
		if isGitFile {
			target.From = policy.RepoPathParam
			target.KeepsLink = true
		}
		if cross.IsConstrained(slot.Param) || cross.LockedOf(tool, slot.Name).LimitsText() {
			target.Example = sample.Text(slot.Param)
		}
		list = append(list, target)
	}
	return list
}

// isGitFiles reports whether the slot holds the names that git_add stages. They are strings, which the guard resolves all the same.
func isGitFiles(tool *policy.Tool, slot sample.Slot) bool {
	return tool.Builtin == policy.GitAddBuiltin && slot.Name == policy.GitFilesParam
}
