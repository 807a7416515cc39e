package lint

import (
	"path"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// checkPathPatterns skips a tool whose roots are all mounted, since ".." is refused under a mount.
func checkPathPatterns(b *build, t *liveTool) {
	isUnmounted := func(name string) bool { return b.Policy.Root(name).Mount == "" }
	if t.can.BuiltIn || !slices.ContainsFunc(t.Roots, isUnmounted) {
		return
	}
	for _, slot := range sample.Slots(t.Tool) {
		if slot.Param.Type != policy.TypePath || slot.Param.Pattern == "" {
			continue
		}
		if sent := findDetour(slot.Param); sent != "" {
			address := "tool." + t.Name + ".param." + strings.ReplaceAll(slot.Name, ".", ".param.") + ".pattern"
			b.report(address, "Parameter %q of tool %q refuses %q, but takes %q, which is the same file.", slot.Name, t.Name, path.Clean(sent), sent)
		}
	}
}

// findDetour returns a path that the parameter takes, and whose ".." leads to one that it refuses, or "".
// It puts a ".." after each folder of a valid path in turn, so "docs/a.md" gives "docs/../a.md".
func findDetour(param *policy.Param) string {
	valid := sample.Text(param)
	for i, char := range valid {
		if char != '/' {
			continue
		}
		sent := valid[:i] + "/.." + valid[i:]
		if sample.Accepts(param, sample.String(sent)) && !sample.Accepts(param, sample.String(path.Clean(sent))) {
			return sent
		}
	}
	return ""
}
