package diff

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// HandlerFolders says where the two versions of package handlers are. Each is a path on this machine.
type HandlerFolders struct {
	Old, New string
	// Ref, if it is set, is a git ref of the repository that holds the new policy, as for [SourcesAt]. Old is then read at that ref.
	Ref string
}

// AddHandlerChanges adds a change of kind [Review] for each file of the handlers that is added, removed or changed.
// If the source of either side cannot be found or read, it adds one that says so. It adds none if the new policy has no tool in Go.
// With a nil before, the policy is new. The only error is that of ctx.
func (r *Report) AddHandlerChanges(ctx context.Context, before, after *dsl.Config, folders HandlerFolders) error {
	if !slices.ContainsFunc(after.Builds, hasHandler) {
		return nil
	}
	edits, err := compareHandlers(ctx, before, after, folders)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		// The policies have been compared, so their report is still of use.
		edits = notCompared("%q", err)
	}
	var changes []Change
	for _, build := range after.Builds {
		index := slices.IndexFunc(build.Policy.Tools, isHandler)
		if index < 0 {
			continue
		}
		for _, edit := range edits {
			if edit.at.file == "" {
				// An annotation needs a line that exists.
				tool := build.Policy.Tools[index].Name
				if len(edit.tools) > 0 {
					tool = edit.tools[0]
				}
				edit.at = startOfRange(build.Range("tool." + tool + ".handler"))
			}
			changes = append(changes, newChange(build, Review, edit.at, edit.summary))
		}
	}
	r.add(changes...)
	return nil
}

func isHandler(tool policy.Tool) bool  { return tool.Abilities().Kind == policy.KindHandler }
func hasHandler(build *dsl.Build) bool { return slices.ContainsFunc(build.Policy.Tools, isHandler) }

// handlerEdit is what a reviewer is told about one file, or about a folder that was not found.
type handlerEdit struct {
	summary string
	// at is zero if the new side has no such file.
	at position
	// tools are those whose methods the file has or had.
	tools []string
}

func notCompared(format string, args ...any) []handlerEdit {
	return []handlerEdit{{summary: "the handlers' source is not compared: " + fmt.Sprintf(format, args...)}}
}

func compareHandlers(ctx context.Context, before, after *dsl.Config, folders HandlerFolders) ([]handlerEdit, error) {
	now, err := handlersOnDisk(ctx, folders.New)
	if err != nil {
		return nil, err
	}
	// Many projects have a folder of this name for something else, such as HTTP handlers.
	if !now.servesAny(after.Handlers) {
		return notCompared("%q has no method of a tool; if the code is generated elsewhere, name that folder with --out", filepath.ToSlash(folders.New)), nil
	}
	old, err := oldHandlers(ctx, after, folders, now)
	if err != nil {
		return nil, err
	}
	if before != nil && slices.ContainsFunc(before.Builds, hasHandler) && !old.servesAny(before.Handlers) {
		return notCompared("the old version of %q has no method of a tool, so read all of the new one", filepath.ToSlash(folders.Old)), nil
	}
	var edits []handlerEdit
	for _, name := range namesToCompare(old, now) {
		edit, err := compareHandlerFile(old, now, name, filepath.Join(folders.New, name), after.Handlers)
		if err != nil {
			return nil, err
		}
		if edit != nil {
			edits = append(edits, *edit)
		}
	}
	return edits, nil
}

func oldHandlers(ctx context.Context, after *dsl.Config, folders HandlerFolders, now handlerTree) (handlerTree, error) {
	if folders.Ref == "" {
		return handlersOnDisk(ctx, folders.Old)
	}
	fsys, err := openRef(ctx, folders.Ref, after.Sources[0].Name)
	if err != nil {
		return handlerTree{}, err
	}
	return handlersInCommit(fsys, folders.Old, now)
}

// compareHandlerFile returns nil if the file is the same on both sides. shown is its path on the new side.
func compareHandlerFile(oldTree, newTree handlerTree, name, shown string, tools []policy.Tool) (*handlerEdit, error) {
	old, wasThere, err := oldTree.read(name)
	if err != nil {
		return nil, err
	}
	now, isThere, err := newTree.read(name)
	if err != nil {
		return nil, err
	}
	if wasThere == isThere && bytes.Equal(old, now) {
		return nil, nil
	}
	edit := &handlerEdit{at: position{file: shown, line: firstChangedLine(old, now)}}
	verb := "changes"
	switch {
	case !wasThere:
		verb = "is new"
	case !isThere:
		verb = "is removed"
		edit.at = position{}
	}
	edit.tools = toolsServedBy(name, tools, old, now)
	edit.summary = fmt.Sprintf("the handlers' source %q %s", name, verb)
	if len(edit.tools) == 0 {
		edit.summary += "; any tool in Go may depend on it"
	} else {
		edit.summary += ", with the code of " + named("tool", edit.tools)
	}
	return edit, nil
}

// firstChangedLine returns the first line of the new text that differs, or its last line if only an end was cut off.
func firstChangedLine(old, now []byte) int {
	if isBinary(now) {
		return 1
	}
	same := 0
	for same < len(old) && same < len(now)-1 && old[same] == now[same] {
		same++
	}
	return 1 + bytes.Count(now[:same], []byte("\n"))
}
