package policy

import (
	"fmt"
	"slices"
	"sync"
)

// Call is a call that has passed every check that the policy decides.
type Call struct {
	*Arguments
	// Resolved has the outcome of each of the arguments' paths.
	Resolved map[*Value]Path
}

// Resolver resolves one path of a call.
type Resolver func(sent string, access Access) (Path, *Refusal)

// Admit checks a call to a live tool: its arguments, then every path in them.
func (r *Reach) Admit(raw []byte, resolve Resolver) (*Call, *Refusal) {
	arguments, refusal := r.tool.ParseArguments(raw)
	if refusal != nil {
		return nil, refusal
	}
	call := &Call{Arguments: arguments, Resolved: make(map[*Value]Path, len(arguments.Paths))}
	if r.can.Kind == KindResource {
		return call, r.admitResource(call, resolve)
	}
	paths := arguments.Paths
	source, destination := r.transfer(arguments)
	if source != nil && destination != nil {
		// The destination will be a folder if the source is one, so the source is resolved first.
		paths = []*Value{source, destination}
	}
	for _, value := range paths {
		path, refusal, isScratch := r.resolveInScratch(value, resolve)
		if !isScratch {
			path, refusal = resolve(r.pathText(value), value.Access)
		}
		makesFolder := r.tool.Builtin == "create_directory" || (value == destination && call.Resolved[source].isFolder)
		switch {
		case makesFolder && path.mayBecomeFolder:
			path = path.AsFolder()
			refusal = path.Check(value.Access)
		case refusal == nil && r.needsFile(value):
			path = path.AsFile()
			refusal = path.Check(value.Access)
		}
		call.Resolved[value] = path
		if refusal != nil {
			return call, refusal
		}
	}
	if refusal := r.admitGitFiles(call, resolve); refusal != nil {
		return call, refusal
	}
	return call, r.checkContents(call)
}

// checkContents checks each text that the call would write against the root of its file.
func (r *Reach) checkContents(call *Call) *Refusal {
	for _, param := range r.tool.Parameters() {
		text := call.Fields[param.Name]
		file := call.Fields[param.Fills]
		if text == nil || file == nil {
			continue
		}
		if refusal := call.Resolved[file].CheckContent(text.Text); refusal != nil {
			return refusal
		}
	}
	return nil
}

// transfer returns the two paths of a move or a copy. They are nil for any other call.
func (r *Reach) transfer(arguments *Arguments) (source, destination *Value) {
	switch r.tool.Builtin {
	case "move_file", "copy_file":
		return arguments.Fields["source"], arguments.Fields["destination"]
	case MemoryBuiltin:
		return arguments.Fields["old_path"], arguments.Fields["new_path"]
	}
	return nil, nil
}

// needsFile reports whether the tool reads or writes the content at the path, which a folder does not have.
func (r *Reach) needsFile(value *Value) bool {
	switch r.tool.Builtin {
	case "read_text_file", "read_file", "read_media_file", "read_multiple_files", "write_file", "edit_file", "append_file":
		return true
	}
	return r.tool.Builtin == MemoryBuiltin && value.Access == Write
}

// folderReaders are the built-ins whose path is of use only if it is a folder.
var folderReaders = []string{"list_directory", "list_directory_with_sizes", "directory_tree", "search_files", "inspect_workspace"}

// pathText returns the text to resolve. It puts a relative default, such as ".", under the mount that a client would have to name.
func (r *Reach) pathText(value *Value) string {
	if !value.Defaulted || isRooted(value.Text) {
		return value.Text
	}
	if len(r.places) == 0 || !r.places[0].isMounted() {
		return value.Text
	}
	mount := r.places[0].Root.Mount
	if value.Text == "." {
		return mount
	}
	return Join(mount, value.Text)
}

// Judge returns the verdict on one call from the policy's text alone: it
// assumes no links and a working sandbox. A nil refusal allows the call, once
// the user has approved it if the tool asks for that. A path is taken for a
// folder if it ends in a slash, or if the tool takes nothing else.
func (p *Policy) Judge(site Site, g Grant, tool string, args []byte) (*Refusal, error) {
	t := p.Tool(tool)
	if t == nil {
		return nil, fmt.Errorf("%s has no tool %s", p.Build, quote(tool))
	}
	layout, err := p.Layout(site)
	if err != nil {
		return nil, err
	}
	_, refusal := layout.Judge(t, g, args)
	return refusal, nil
}

// Judge is [Policy.Judge] for many calls on one layout.
func (l *Layout) Judge(t *Tool, g Grant, args []byte) (*Call, *Refusal) {
	reach := l.Reach(t, g)
	if refusal := reach.Refused(); refusal != nil {
		return nil, refusal
	}
	// These are parsed at most once, however many paths the call has. Admit resolves no path of arguments that it refuses.
	parsed := sync.OnceValue(func() *Arguments {
		arguments, _ := t.ParseArguments(args)
		return arguments
	})
	takesOnlyFolder := func(sent string, access Access) bool {
		switch exec := reach.can.Exec; {
		case reach.can.Git:
			// The other paths are git_add's files.
			return access != ReadEntry
		case exec != nil && exec.DirParam != "":
			folder := parsed().Fields[exec.DirParam]
			return folder != nil && sent == reach.pathText(folder)
		}
		return slices.Contains(folderReaders, t.Builtin)
	}
	return reach.Admit(args, func(sent string, access Access) (Path, *Refusal) {
		path, refusal := reach.Resolve(sent, access, nil)
		if path.mayBecomeFolder && takesOnlyFolder(sent, access) {
			return path.AsFolder(), nil
		}
		return path, refusal
	})
}
