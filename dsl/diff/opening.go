package diff

// This file says what can be done with the files that a root no longer denies or protects,
// since an example shows only one call. It says only what the guard confirms for one such file.

import (
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// opening is what tools can do with some of the files that a list has lost.
type opening struct {
	isRead bool
	// writtenIn has the modes in which a tool can write one.
	writtenIn []string
	// isProtected is whether the root's own protect matches one. writtenIn then takes no account of protect.
	isProtected bool
}

// describeOpening returns what follows the lost patterns in a summary. kept says what the list still matches, and may be empty.
func (s side) describeOpening(root *policy.Root, list boundaryList, losses []loss, kept phrase) phrase {
	open := s.findOpening(root, list, pathsOf(losses))
	var uses []phrase
	if open.isRead || list == denyList && s.offersAny(root, losses) {
		uses = append(uses, phrasef("read"))
	}
	if len(open.writtenIn) > 0 {
		written := phrasef("written in %s", named("mode", open.writtenIn))
		if open.isProtected {
			written = phrasef("%s unless they are protected", written)
		}
		uses = append(uses, written)
	}
	switch {
	case len(uses) == 0 && list == protectList && !s.isNested(root) && len(s.modesChanging(root)) == 0:
		return phrasef(" (no tool writes this root)%s", kept)
	case len(uses) == 0:
		return kept
	case kept.whole == "" && s.hasOtherPatterns(root, losses, open):
		kept = phrasef("; other patterns still apply")
	}
	return phrasef(", so such files can be %s%s", joinPhrases(uses, ", and "), kept)
}

// findOpening takes paths in the root, the most telling first.
func (s side) findOpening(root *policy.Root, list boundaryList, files []string) opening {
	// Each file is tried with each tool in each mode. To try fewer can only make a summary say less.
	const maxFiles = 8

	var open opening
	if s.layout == nil {
		return open
	}
	writing := policy.Write
	if list == denyList {
		protect := parseList(root.Protect).compiled
		open.isProtected = slices.ContainsFunc(files, func(file string) bool { return protect.Match(file) != nil })
	}
	if open.isProtected {
		writing = policy.Read
	}
	files = files[:min(len(files), maxFiles)]
	for i := range s.Modes {
		grant := policy.Grant{Mode: &s.Modes[i], AllowExec: true}
		isWritten := false
		for j := range s.Tools {
			tool := &s.Tools[j]
			asksRead := list == denyList && !open.isRead && readsContent(tool)
			asksWrite := !isWritten && writesContent(tool) && tool.Writes(grant, root.Name)
			if !asksRead && !asksWrite {
				continue
			}
			reach := s.layout.Reach(tool, grant)
			if asksRead && reachesAny(reach, root, files, policy.Read) {
				open.isRead = true
			}
			if asksWrite && reach.Changes(root.Name) && reachesAny(reach, root, files, writing) {
				isWritten = true
			}
		}
		if isWritten {
			open.writtenIn = append(open.writtenIn, grant.Mode.Name)
		}
	}
	return open
}

// reachesAny reports whether the tool is live, and the guard lets it have one of the root's files.
func reachesAny(reach *policy.Reach, root *policy.Root, files []string, access policy.Access) bool {
	return reach.Refused() == nil && slices.ContainsFunc(files, func(file string) bool {
		_, refusal := reach.Resolve(policy.Join(fullSpelling(root), file), access, nil)
		return refusal == nil
	})
}

// readingTools are the built-ins that show what any file holds. The others list or change files, or show only what git tracks.
var readingTools = []string{"read_text_file", "read_file", "read_multiple_files", "read_media_file", "search_text", policy.MemoryBuiltin}

func readsContent(tool *policy.Tool) bool {
	can := tool.Abilities()
	return can.RunsCode && !can.Git || slices.Contains(readingTools, tool.Builtin)
}

// writesContent leaves out the tools that make only folders, or that change a file only back to an earlier version.
func writesContent(tool *policy.Tool) bool {
	can := tool.Abilities()
	return can.ChangesRoots && !can.Git && can.Kind != policy.KindHistory && !takesFolder(tool)
}

// modesChanging names the modes in which some tool can change the root.
func (s side) modesChanging(root *policy.Root) []string {
	var names []string
	for i := range s.Modes {
		if len(s.toolsChanging(&s.Modes[i], root.Name)) > 0 {
			names = append(names, s.Modes[i].Name)
		}
	}
	return names
}

// describeWriters returns what follows the new place of a root in a summary. It is empty if no tool can change the root.
func (s side) describeWriters(root *policy.Root) string {
	modes := s.modesChanging(root)
	if len(modes) == 0 {
		return ""
	}
	return ", where tools can also write in " + named("mode", modes)
}

// hasOtherPatterns reports whether a pattern that is not among the losses may keep some of the files closed.
// Any can, since each also matches a folder and all that it holds.
func (s side) hasOtherPatterns(root *policy.Root, losses []loss, open opening) bool {
	var others []string
	for i := range s.Roots {
		other := &s.Roots[i]
		if other.Name != root.Name && !encloses(other, root) && !encloses(root, other) {
			continue
		}
		deny := other.Deny
		protect := other.Protect
		if other.Name == root.Name {
			deny = without(deny, patternsOf(losses))
			protect = without(protect, patternsOf(losses))
		}
		others = append(others, deny...)
		if len(open.writtenIn) > 0 && (other.Name != root.Name || !open.isProtected) {
			others = append(others, protect...)
		}
	}
	return slices.ContainsFunc(others, func(text string) bool { return !isException(text) })
}
