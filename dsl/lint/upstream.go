package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// packageRunners download a package and run it.
var packageRunners = []string{
	"npx", "pnpx", "bunx", "uvx",
	"npm exec", "npm x", "pnpm dlx", "yarn dlx", "bun x", "pipx run", "uv tool run",
}

func checkUnpinned(b *build, t *liveTool) {
	address := t.execAddress() + ".argv"
	// Words are split, so that a runner is also found in a shell's script.
	var words []string
	for _, arg := range t.argv() {
		words = append(words, strings.Fields(arg.prefix)...)
	}
	if runner := findPackageRunner(words); runner != "" {
		b.report(address, "%s is started by %q, which can download other code at each start.", t.subject(), runner)
		return
	}
	namesLatest := func(word string) bool {
		return strings.Contains(word+"/", "@latest/") || strings.HasSuffix(word, ":latest")
	}
	if i := slices.IndexFunc(words, namesLatest); i >= 0 {
		b.report(address, "%s runs %q, which can be other code at each start.", t.subject(), words[i])
	}
}

// findPackageRunner returns the first of the packageRunners that the words hold, or "". Options may come between its words.
func findPackageRunner(words []string) string {
	var names []string
	for _, word := range words {
		if !strings.HasPrefix(word, "-") {
			names = append(names, strings.TrimSuffix(programName(word), ".cmd"))
		}
	}
	line := " " + strings.Join(names, " ") + " "
	for _, runner := range packageRunners {
		if strings.Contains(line, " "+runner+" ") {
			return runner
		}
	}
	return ""
}

func checkUndeclaredPaths(b *build, t *liveTool) {
	for _, name := range dsl.PathLikeParams(t.can.Upstream.Tool) {
		if t.hides(name) || b.review.declaresParam("tool", t.Name, name) || b.review.declaresParam("upstream", t.can.Upstream.Name, name) {
			continue
		}
		b.reportWorded("tool."+t.Name, wording{
			message: fmt.Sprintf("Parameter %q of tool %q looks like a path, and the guard does not check it as one.", name, t.Name),
			fix:     adviseOnUndeclaredPath(t, name),
		})
	}
}

// hides reports whether the parameter with a dotted name, or the one that holds it, is fixed or omitted.
func (t *liveTool) hides(dotted string) bool {
	return !slices.ContainsFunc(t.Params, func(p policy.Param) bool { return strings.HasPrefix(dotted+".", p.Name+".") })
}

// declaresParam reports whether a top-level block has a param block for the parameter with a dotted name.
// The model cannot tell, since an empty param block leaves no trace in it.
func (r *review) declaresParam(blockType, label, dotted string) bool {
	return slices.ContainsFunc(r.config.Syntax, func(block *hclsyntax.Block) bool {
		return block.Type == blockType && block.Labels[0] == label && hasParamBlock(block, dotted)
	})
}

func hasParamBlock(parent *hclsyntax.Block, dotted string) bool {
	return slices.ContainsFunc(parent.Body.Blocks, func(block *hclsyntax.Block) bool {
		if block.Type != "param" {
			return false
		}
		rest, isInside := strings.CutPrefix(dotted, block.Labels[0]+".")
		return dotted == block.Labels[0] || isInside && hasParamBlock(block, rest)
	})
}

func adviseOnUndeclaredPath(t *liveTool, dotted string) string {
	names := strings.Split(dotted, ".")
	last := names[len(names)-1]
	pathType := "path"
	if findParam(t.Params, names).List {
		pathType = "list(path)"
	}
	owner := "the tool"
	if len(names) > 1 {
		owner = fmt.Sprintf("the tool's param block for %q", strings.Join(names[:len(names)-1], "."))
	}
	declare := fmt.Sprintf("Add param %q { type = %s } to %s", last, pathType, owner)
	if t.Claims.ReadOnly != policy.Yes {
		declare += `, with access = "write" if the tool changes the file`
	}
	if len(t.Roots) == 0 {
		declare += ", and give the upstream roots"
	}
	return fmt.Sprintf("%s. If it names no file on this machine, param %q {} says so.", declare, last)
}

// findParam follows the names from a parameter through its fields. It returns the zero value if one is missing.
func findParam(params []policy.Param, names []string) policy.Param {
	i := slices.IndexFunc(params, func(p policy.Param) bool { return p.Name == names[0] })
	switch {
	case i < 0:
		return policy.Param{}
	case len(names) > 1:
		return findParam(params[i].Fields, names[1:])
	}
	return params[i]
}

func checkReadOnlyHint(b *build, t *liveTool) {
	if t.Claims.ReadOnly == policy.Yes && b.lockedHints(t).ReadOnly == policy.No {
		b.report("tool."+t.Name+".annotations.read_only",
			"Tool %q states read_only = true, but upstream %q said that it is not read-only when it was locked.", t.Name, t.can.Upstream.Name)
	}
}

// lockedHints returns the annotations that the upstream gave its tool. The model leaves them out, since nothing rests on them.
func (b *build) lockedHints(t *liveTool) policy.Claims {
	i := slices.IndexFunc(b.Upstreams, func(u dsl.Upstream) bool { return u.Name == t.can.Upstream.Name })
	if i < 0 || b.review.config.Lock == nil {
		return policy.Claims{}
	}
	source := b.Upstreams[i]
	// In a valid policy the lock has the upstream and its tool.
	return b.review.config.Lock.Find(source.Name, source.Argv, source.URL).Tool(t.can.Upstream.Tool.Name).Hints
}
