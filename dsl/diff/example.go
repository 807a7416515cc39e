package diff

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	exampleName = "example.txt"
	// maxTries bounds the calls that are tried for one lead, and maxValue the bytes of a made-up value.
	maxTries, maxValue = 400, 64 << 10
)

// lead says where to look for a call that shows a change. What it leaves unset is open.
type lead struct {
	tool *policy.Tool
	mode *policy.Mode
	// byDefault starts both servers with no mode.
	byDefault bool
	// commands keeps to tools that run a program, and writes to paths that a tool changes.
	commands, writes bool
	// root and files are where a path of the call leads, and content is what is written there.
	root    *policy.Root
	files   []string
	content policy.JSON
	// slot names the parameter, or an object around those, that takes one of the values.
	slot   string
	values []policy.JSON
	// defaults leaves out the paths that have one.
	defaults bool
	// args are the whole arguments.
	args policy.JSON
}

// longerThan returns a string of one more character, or null if that is too long to show.
func longerThan(length int64) policy.JSON {
	if length > maxValue {
		return "null"
	}
	return sample.String(strings.Repeat("x", int(length)+1))
}

// findExample returns a call that the guard's own code refuses under the old policy and allows under the new.
func (c *comparison) findExample(l lead) *Example {
	if l.content == "null" {
		return nil
	}
	tries := 0
	for _, t := range c.toolsFor(l) {
		for _, allowExec := range []bool{false, true} {
			for i := range c.now.Modes {
				grant := policy.Grant{Mode: &c.now.Modes[i], AllowExec: allowExec}
				if allowExec && !t.IsCommand() || l.mode != nil && l.mode != grant.Mode || t.Refused(grant) != nil {
					continue
				}
				example := &Example{Mode: grant.Mode.Name, Tool: t.Name, AllowExec: allowExec}
				if l.byDefault {
					example.Mode = ""
				}
				for args := range (caller{l, c.now, t, c.now.layout.Reach(t, grant)}).calls {
					if example.Args = json.RawMessage(args); c.shows(example) {
						return example
					}
					if tries++; tries == maxTries {
						return nil
					}
				}
			}
		}
	}
	return nil
}

func (c *comparison) shows(e *Example) bool {
	return !c.now.refuses(e) && !c.now.tools[e.Tool].Approval && c.old.refuses(e)
}

// refuses is true too where the tool or the mode is absent.
func (s side) refuses(e *Example) bool {
	t, mode := s.tools[e.Tool], s.Mode(cmp.Or(e.Mode, s.DefaultMode))
	if t == nil || mode == nil {
		return true
	}
	_, refusal := s.layout.Judge(t, policy.Grant{Mode: mode, AllowExec: e.AllowExec}, e.Args)
	return refusal != nil
}

// toolsFor puts first the tools that were there before, since a new tool shows nothing
// about another change, and then those whose calls are the easiest to read.
func (c *comparison) toolsFor(l lead) []*policy.Tool {
	var tools []*policy.Tool
	if l.tool != nil {
		tools = append(tools, l.tool)
	} else {
		for i := range c.now.Tools {
			tools = append(tools, &c.now.Tools[i])
		}
	}
	// A call that asks is not yet allowed.
	tools = slices.DeleteFunc(tools, func(t *policy.Tool) bool { return t.Approval || l.commands && !t.IsCommand() })
	rank := func(t *policy.Tool) int {
		rank := -slices.Index([]string{"write_file", "read_file", "read_text_file"}, t.Builtin)
		if c.old.tools[t.Name] == nil {
			rank += 10
		}
		return rank
	}
	slices.SortStableFunc(tools, func(a, b *policy.Tool) int { return rank(a) - rank(b) })
	return tools
}

// caller makes up calls to one tool under one grant.
type caller struct {
	lead
	policy side
	tool   *policy.Tool
	reach  *policy.Reach
}

func (c caller) calls(yield func(policy.JSON) bool) {
	if c.args != "" {
		yield(c.args)
		return
	}
	aimed := c.root != nil || c.writes
	if !aimed && c.slot == "" {
		for _, call := range sample.Calls(c.tool) {
			if c.defaults && !yield(call.Args("", nil)) || !yield(call.Args("", c.anyPath)) {
				return
			}
		}
	}
	for _, slot := range sample.Slots(c.tool) {
		if c.slot != "" && !strings.HasPrefix(slot.Name+".", c.slot+".") {
			continue
		}
		others, values := c.anyPath, c.values
		switch {
		case c.content != "":
			if slot.Param.Fills == "" {
				continue
			}
			others, values = func(sample.Slot) string { return c.spellings(c.root, c.namesIn(c.root))[0] }, []policy.JSON{c.content}
		case len(values) > 0:
		case slot.Param.Type == policy.TypePath && (!c.writes || slot.Access != policy.Read):
			for _, path := range c.paths(c.root, c.files) {
				values = append(values, sample.String(path))
			}
			fallthrough
		case !aimed:
			item, _ := sample.Item(slot.Param)
			values = append(values, item)
		}
		for _, value := range values {
			if value != "" && sample.Accepts(slot.Param, value) && !yield(slot.Args(value, others)) {
				return
			}
		}
	}
}

// anyPath fills a path that the change is not about with one that passes, if there is one.
func (c caller) anyPath(slot sample.Slot) string {
	stated := sample.Text(slot.Param)
	paths := append(c.paths(nil, nil), stated)
	first := slices.IndexFunc(c.tool.Parameters(), func(p policy.Param) bool { return p.Type == policy.TypePath })
	if first >= 0 && c.tool.Parameters()[first].Name != slot.Name {
		paths = slices.Insert(paths, 0, "other.txt") // so that no file is moved onto itself
	}
	if slot.Param.Example != "" || slot.Param.Default != "" {
		paths = slices.Insert(paths, 0, stated)
	}
	for _, path := range paths {
		if _, refusal := c.reach.Resolve(path, slot.Access, nil); refusal == nil && sample.Accepts(slot.Param, sample.String(path)) {
			return path
		}
	}
	return stated
}

// paths spells files of a root, or of each root of the tool.
func (c caller) paths(root *policy.Root, files []string) []string {
	if root != nil {
		if len(files) == 0 {
			files = c.namesIn(root)
		}
		return c.spellings(root, files)
	}
	var paths []string
	for _, name := range c.tool.Roots {
		paths = append(paths, c.paths(c.policy.Root(name), nil)...)
	}
	return paths
}

// namesIn returns names that may be open in a root, even one that denies all but a few. The last is the root itself.
func (c caller) namesIn(root *policy.Root) []string {
	files := []string{exampleName, "example"}
	for _, text := range slices.Concat(root.Deny, root.Protect) {
		if text[0] == '!' {
			pattern, _ := policy.ParsePattern(text)
			files = append(files, instance(pattern.Segments))
		}
	}
	return append(files, "")
}

// spellings returns each file as a client could send it, the shortest way first.
func (c caller) spellings(root *policy.Root, files []string) []string {
	var folders []string
	if len(c.tool.Roots) > 0 && root.Mount == "" {
		if relative, err := filepath.Rel(folder(c.policy.Root(c.tool.Roots[0])), folder(root)); err == nil && filepath.IsLocal(relative) {
			folders = append(folders, filepath.ToSlash(relative))
		}
	}
	whole := cmp.Or(root.Mount, folder(root))
	if rest, ok := strings.CutPrefix(whole+"/", dsl.Nowhere.Home+"/"); ok {
		whole = policy.Join("~", strings.TrimSuffix(rest, "/"))
	}
	var paths []string
	for _, folder := range append(folders, whole) {
		for _, file := range files {
			paths = append(paths, strings.TrimPrefix(policy.Join(folder, file), "./"))
		}
	}
	return paths
}
