package dsl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var (
	toolSchema = schema("builtin description title roots modes refusal stub enabled approval rate scopes timeout max_result",
		"annotations param:name exec handler")
	handlerSchema = schema("", "output:name")
)

// maxNames is how long the names of a server and a tool may be together. Clients join them, and take 64 characters.
const maxNames = 60

// declaredTool is a tool, and what is known of it before an environment narrows the build.
type declaredTool struct {
	policy.Tool
	*body
	enabled, sound, live bool
}

func (d *decoder) decodeTools() {
	for _, block := range d.blocks["tool"] {
		b := d.open(block, "tool."+block.Labels[0], toolSchema)
		t := declaredTool{Tool: b.tool(), body: b, enabled: b.flag("enabled", true)}
		t.sound = b.sound()
		d.declared = append(d.declared, t)
	}
	memoryRoots := d.memoryRoots()
	for i := range d.declared {
		t := &d.declared[i]
		before := len(d.problems)
		if !t.has("roots") {
			t.Roots = d.rootsOtherThan(memoryRoots)
		}
		if t.sound {
			t.checkRoots(memoryRoots)
			t.checkClaims()
			t.checkSample()
		}
		t.sound = t.sound && len(d.problems) == before
		if t.live = d.policy.EverLive(&t.Tool); t.enabled {
			d.policy.Tools = append(d.policy.Tools, t.Tool)
		}
	}
	d.checkMemoryAttributes(memoryRoots)
	d.checkIgnoredArguments()
}

func (b *body) tool() policy.Tool {
	t := policy.Tool{
		Name:        b.label(),
		Title:       b.text("title"),
		Description: b.text("description"),
		Roots:       b.refs("roots", "root"),
		Modes:       b.refs("modes", "mode"),
		Refusal:     strings.TrimSpace(b.text("refusal")),
		Unlisted:    !b.flag("stub", true),
		Timeout:     b.duration("timeout", b.defaults.Timeout),
		MaxResult:   b.size("max_result", leastResult, mostResult, b.defaults.MaxResult),
		Claims:      b.claims(),
		Approval:    b.flag("approval", false),
		Rate:        b.rate("rate"),
		Scopes:      b.texts("scopes", `"files:write"`, scopeProblem),

		IgnoreArguments: b.defaults.IgnoreArguments,
	}
	if !b.has("modes") {
		for _, mode := range b.policy.Modes {
			t.Modes = append(t.Modes, mode.Name)
		}
	}
	if length := len(b.policy.Server) + len(t.Name); length > maxNames {
		b.problems.add(b.block.LabelRanges[0], "Tool name too long", "With the server's name it has %d characters, and clients take about %d. Shorten one of the two.", length, maxNames)
	}
	if len(t.Scopes) > 0 && len(b.blocks["http"]) == 0 {
		b.invalid("scopes", "Scopes come from a token, so the policy needs an http block with oidc.")
	} else if len(t.Scopes) > 0 {
		b.checkIdentity("scopes")
	}
	b.decodeKind(&t)
	return t
}

// decodeKind finds what serves the tool: a command, a handler, or else a built-in.
func (b *body) decodeKind(t *policy.Tool) {
	exec, handler := b.child("exec", execSchema), b.child("handler", handlerSchema)
	if exec == nil && handler == nil {
		b.decodeBuiltin(t)
		return
	}
	b.forbid("A tool with an exec or handler block is no built-in.", "builtin")
	b.require("description", `"What the tool does, for the model."`)
	switch {
	case exec != nil && handler != nil:
		b.problems.add(handler.block.DefRange, "Both exec and handler", "A tool is a command or a Go function. Remove one of the two blocks.")
	case exec != nil:
		t.Kind = policy.KindCommand
		t.Params = b.params("param", forCommand)
		t.Exec = exec.exec(t.Params)
		if b.has("timeout") {
			exec.forbid("The tool already has a timeout.", "timeout")
		}
		t.Timeout = exec.duration("timeout", t.Timeout)
		b.values["exec"] = exec.outcome()
	default:
		t.Kind = policy.KindHandler
		t.Params = b.params("param", forHandler)
		t.Handler = &policy.Handler{Output: handler.params("output", forOutput)}
	}
}

func (b *body) decodeBuiltin(t *policy.Tool) {
	at := b.block.LabelRanges[0]
	if t.Builtin = t.Name; b.has("builtin") {
		t.Builtin, at = b.text("builtin"), b.at("builtin")
	}
	params := b.content.Blocks.OfType("param")
	switch {
	case policy.FindBuiltin(t.Builtin) != nil:
		t.Kind = policy.FindBuiltin(t.Builtin).Kind
		for _, param := range params {
			b.problems.add(param.DefRange, "Parameter on a built-in", "%s has parameters of its own. Remove this, or add an exec or handler block.", t.Builtin)
		}
	case toolName.MatchString(t.Builtin) || b.has("builtin") && b.value("builtin").IsKnown():
		var names []string
		for _, builtin := range policy.Builtins() {
			names = append(names, builtin.Name)
		}
		b.problems.add(at, "Unknown built-in "+quoted(t.Builtin), "%s A tool of your own needs an exec or handler block.", Suggest(t.Builtin, names))
	default:
		b.values["builtin"] = unsound // the name is reported already
	}
}

var scopeSyntax = regexp.MustCompile(`^[!#-\[\]-~]+$`)

func scopeProblem(scope string) string {
	if !scopeSyntax.MatchString(scope) {
		return "A scope is one word of ASCII, with no quote or backslash."
	}
	return ""
}

func (d *decoder) rootsOtherThan(excluded []string) []string {
	var names []string
	for _, root := range d.policy.Roots {
		if !slices.Contains(excluded, root.Name) {
			names = append(names, root.Name)
		}
	}
	return names
}

// checkLiveness reports a tool that no mode of any environment would ever run.
func (doc *document) checkLiveness(decoders []*decoder) {
	for i, t := range decoders[0].declared {
		if slices.ContainsFunc(decoders, func(d *decoder) bool { return d.declared[i].live || !d.declared[i].sound || !d.modesSound }) {
			continue
		}
		var needs []string
		if t.ChangesRoots() {
			roots := t.Roots[:1]
			if t.Exec != nil {
				roots = t.Exec.Writes
			}
			needs = append(needs, "write = [root."+strings.Join(roots, ", root.")+"]")
		}
		if t.IsCommand() {
			needs = append(needs, `exec = "on" or "opt_in"`)
		}
		fix := "Name a mode in its modes"
		if len(needs) > 0 && len(t.Modes) > 0 {
			fix = "Give one of its modes " + strings.Join(needs, " and ")
		}
		doc.problems.add(t.block.DefRange, "Tool "+quoted(t.Name)+" is live in no mode", "%s, or remove the tool.", fix)
	}
}
