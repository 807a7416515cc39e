package lint

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/dsl/internal/offered"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxCallsTried bounds the work for one finding, which is reported with or without a call.
const maxCallsTried = 400

// callFinder looks for a call that reads or changes a file of a root. The guard's own code judges each
// call that it makes up, so it can miss one but cannot give a false one.
type callFinder struct {
	build *build
	root  *policy.Root
	// access is Read if any use of the file will do, and Write if the call must change it.
	access policy.Access
	tries  int
}

// find returns a sentence that shows a call for one of the files, or "".
func (f *callFinder) find(files []string) string {
	if f.build.probe.layout == nil {
		return ""
	}
	tools := slices.Clone(f.build.tools)
	slices.SortStableFunc(tools, func(a, b *liveTool) int { return cmp.Compare(plainness(a), plainness(b)) })
	for _, t := range tools {
		if !slices.Contains(t.Roots, f.root.Name) {
			continue
		}
		for _, grant := range t.grants {
			if f.access == policy.Write && !t.writesUnder(grant, f.root.Name) {
				continue
			}
			if args := f.argsFor(t, grant, files); args != "" {
				return fmt.Sprintf("%s allows: %s %s", f.describeMode(grant), t.Name, args)
			}
		}
	}
	return ""
}

// findURI is find for the root's resources. A glob may match none of the files, so it also tries others that are like them.
func (f *callFinder) findURI(files []string, ceilingDenies func(file string) bool) string {
	if f.build.probe.layout == nil || f.access != policy.Read {
		return ""
	}
	p := f.build.Policy
	for i := range p.Resources {
		resource := &p.Resources[i]
		if resource.Root != f.root.Name {
			continue
		}
		for _, file := range offered.Near(resource, files) {
			uri := resource.URI(file)
			if offered.Refusal(p, f.build.probe.layout, resource, uri) == nil && ceilingDenies(file) {
				return fmt.Sprintf("Resource %q offers %q.", resource.Name, uri)
			}
		}
	}
	return ""
}

// plainness is lower for a tool whose call says more plainly what happens to a file.
func plainness(t *liveTool) int {
	plainest := []string{"read_text_file", "read_file", "write_file", "edit_file", policy.MemoryBuiltin}
	if i := slices.Index(plainest, t.Builtin); i >= 0 {
		return i
	}
	return len(plainest)
}

func (f *callFinder) describeMode(grant policy.Grant) string {
	if f.build.Environment == "" {
		return "Mode " + grant.Mode.Name
	}
	return fmt.Sprintf("Mode %s of %s", grant.Mode.Name, f.build.Environment)
}

func (f *callFinder) argsFor(t *liveTool, grant policy.Grant, files []string) policy.JSON {
	for _, slot := range sample.Slots(t.Tool) {
		if !f.takesFile(t, slot) {
			continue
		}
		for _, file := range files {
			if f.tries == maxCallsTried {
				return ""
			}
			f.tries++
			otherPaths := func(sample.Slot) string { return f.spell(t, "example.txt") }
			args := slot.Args(sample.String(f.spell(t, file)), otherPaths)
			if f.isAllowed(t, grant, args, file) {
				return args
			}
		}
	}
	return ""
}

// takesFile reports whether a file in the slot shows the access. A folder to start in does not, and nor does a repository.
func (f *callFinder) takesFile(t *liveTool, slot sample.Slot) bool {
	switch {
	case slot.Param.Type != policy.TypePath, t.can.Git, t.isCommand() && slot.Name == t.can.Exec.DirParam:
		return false
	case f.access == policy.Write:
		return slot.Access == policy.Write || slot.Access == policy.Relink
	}
	return true
}

// spell returns a file of the root as a client would send it to the tool.
func (f *callFinder) spell(t *liveTool, file string) string {
	if f.root.Mount != "" {
		return policy.Join(f.root.Mount, file)
	}
	// A relative path starts in the tool's first root.
	if down, ok := locate(f.build.Policy.Root(t.Roots[0]).Path).pathTo(locate(f.root.Path)); ok {
		return policy.Join(down, file)
	}
	return policy.Join(f.root.Path, file)
}

// isAllowed reports whether the guard admits the call, and takes one of its paths for the file.
func (f *callFinder) isAllowed(t *liveTool, grant policy.Grant, args policy.JSON, file string) bool {
	call, refusal := f.build.probe.layout.Judge(t.Tool, grant, []byte(args))
	if refusal != nil {
		return false
	}
	place := f.build.probe.places[f.root.Name]
	wanted := path.Join(filepath.ToSlash(place.Name()), file)
	for _, resolved := range call.Resolved {
		if filepath.ToSlash(resolved.Absolute()) == wanted {
			return true
		}
	}
	return false
}

// isCommandThere reports whether the tool runs a program that is given the root, and so needs no path in its call.
func (f *callFinder) isCommandThere(t *liveTool) bool {
	if f.access == policy.Write {
		return t.isCommand() && t.isGrantedFiles(f.root.Name)
	}
	return t.isCommand() && t.reaches(f.root.Name)
}
