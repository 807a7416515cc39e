package dsl

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var toolBlock = &blockType{
	name:    "tool",
	help:    "A tool of the server: a command, a Go function, an upstream's tool, or else the built-in of its name.",
	label:   "name",
	repeats: true,
	blocks:  []*blockType{annotationsBlock, paramBlock, execBlock, handlerBlock},
}

var (
	toolBuiltin      = toolBlock.text("builtin", "The built-in to serve, under another name.")
	toolUpstream     = toolBlock.reference("upstream", "upstream", "The [other server](language.md#upstream) to which it passes its calls.")
	toolUpstreamTool = toolBlock.text("upstream_tool", "Its name on that server. Without it, its own.")
	toolDescription  = toolBlock.text("description", "For the model. Built-ins and upstreams' tools have their own, and other tools require one.")
	toolTitle        = toolBlock.text("title", "For the user. Built-ins and upstreams' tools have their own.")
	toolRoots        = toolBlock.references("roots", "root",
		"The roots in reach. Without it, every root but the memory tool's. The first is the base of relative paths. An upstream's tool has those of the upstream.")
	toolModes    = toolBlock.references("modes", "mode", "Narrows the modes in which it is live. Never widens. Without it, any mode will do.")
	toolRefusal  = toolBlock.text("refusal", "Replaces the mode's text.")
	toolStub     = toolBlock.flag("stub", "`false` unlists the tool where it is not live.").trueByDefault()
	toolEnabled  = toolBlock.flag("enabled", "`false` leaves it out of the build.").trueByDefault()
	toolApproval = toolBlock.approval("approval",
		"`true` [asks the user](server.md#approval) before each call. `\"changes\"` runs a command first, and [asks about its changes](language.md#approving-changes).")
	toolRate      = toolBlock.rate("rate", "Calls for each caller in a period, as in `\"30/1m\"`. Each running server counts its own, unless `http` has a `state`.")
	toolScopes    = toolBlock.texts("scopes", `"files:write"`, "OAuth scopes that a [remote caller](deployment.md) needs. On stdio none is checked.")
	toolRoles     = toolBlock.references("roles", "role", "A remote caller needs one of them. For any other, the tool is a stub. Without it, every caller.")
	toolTimeout   = toolBlock.duration("timeout", "Replaces that of `limits`.")
	toolMaxResult = toolBlock.size("max_result", leastMaxResult, mostMaxResult, "Replaces that of `limits`.")
)

// maxNamesLength is how long the names of a server and a tool may be together. Clients join them, and take 64 characters.
const maxNamesLength = 60

// toolDefaults is what the limits and server blocks give to every tool.
type toolDefaults struct {
	timeout         time.Duration
	maxResult       policy.Size
	ignoreArguments []string
}

// declaredTool is a tool, enabled or not, with what the checks need to know of it.
type declaredTool struct {
	policy.Tool
	body    *body
	enabled bool
	// valid is whether the tool has no mistake.
	valid bool
	// live is whether some mode runs the tool. Modes that the environment leaves out count too.
	live bool
}

// decodeTools takes two passes, because a tool's default roots depend on the memory tool, which may come after it.
func (d *decoder) decodeTools() {
	for _, block := range d.doc.blocksOf(toolBlock) {
		b := d.openLabeled(toolBlock, block)
		t := &declaredTool{Tool: decodeTool(b), body: b}
		t.enabled = toolEnabled.read(b)
		t.valid = b.valid()
		d.tools = append(d.tools, t)
	}

	memoryRoots := d.memoryRoots()
	var defaultRoots []string
	for _, root := range d.roots {
		if memoryRoots[root.Name] == nil {
			defaultRoots = append(defaultRoots, root.Name)
		}
	}
	for _, t := range d.tools {
		if !t.body.has(toolRoots) && t.Abilities().Upstream == nil {
			t.Roots = slices.Clone(defaultRoots)
		}
		if t.valid {
			t.valid = d.checkTool(t, memoryRoots)
		}
		t.live = d.policy.EverLive(&t.Tool)
		if t.enabled {
			d.policy.Tools = append(d.policy.Tools, t.Tool)
		}
	}
	d.checkMemoryAttributes(memoryRoots)
	d.checkHistoryRoots(memoryRoots)
	d.checkIgnoredArguments()
}

// memoryRoots returns the roots of memory tools, by name.
// It counts disabled tools too, so that disabling one does not open its root to the other tools.
func (d *decoder) memoryRoots() map[string]*policy.Root {
	roots := map[string]*policy.Root{}
	for _, t := range d.tools {
		if t.Abilities().Kind == policy.KindMemory {
			for _, name := range t.Roots {
				roots[name] = d.policy.Root(name)
			}
		}
	}
	return roots
}

func decodeTool(b *body) policy.Tool {
	approval := toolApproval.read(b)
	t := policy.Tool{
		Name:            b.label(),
		Title:           toolTitle.read(b),
		Description:     toolDescription.read(b),
		Roots:           toolRoots.read(b),
		Modes:           toolModes.read(b),
		Refusal:         strings.TrimSpace(toolRefusal.read(b)),
		Unlisted:        !toolStub.read(b),
		Timeout:         cmp.Or(toolTimeout.read(b), b.toolDefaults.timeout),
		MaxResult:       cmp.Or(toolMaxResult.read(b), b.toolDefaults.maxResult),
		Claims:          decodeClaims(b),
		Approval:        approval == approveCall,
		ApprovesChanges: approval == approveChanges,
		Rate:            toolRate.read(b),
		Scopes:          readScopes(b, toolScopes),
		Roles:           readRoles(b, toolRoles),
		IgnoreArguments: b.toolDefaults.ignoreArguments,
	}
	if !b.has(toolModes) {
		for _, mode := range b.policy.Modes {
			t.Modes = append(t.Modes, mode.Name)
		}
	}
	if length := len(b.policy.Server) + len(t.Name); length > maxNamesLength {
		b.problems.add(b.block.LabelRanges[0], "Tool name too long",
			"With the server's name it has %d characters, and clients take about %d. Shorten one of the two.", length, maxNamesLength)
	}
	decodeKind(b, &t)
	return t
}

// decodeKind decodes what serves the tool: an upstream, a command, a handler, or else a built-in.
func decodeKind(b *body, t *policy.Tool) {
	if b.has(toolUpstream) || b.has(toolUpstreamTool) {
		decodeUpstreamTool(b, t)
		return
	}
	exec := b.openChild(execBlock)
	handler := b.openChild(handlerBlock)
	if exec == nil && handler == nil {
		decodeBuiltin(b, t)
		return
	}
	namesBuiltin := b.has(toolBuiltin) || policy.FindBuiltin(t.Name) != nil
	if handler == nil && namesBuiltin && !exec.isWritten(execArgv) {
		decodeBuiltin(b, t)
		configureBuiltin(b, exec, t)
		return
	}
	b.forbid("A tool with an argv or a handler block is no built-in.", toolBuiltin)
	b.require(toolDescription, `"What the tool does, for the model."`)
	switch {
	case exec != nil && handler != nil:
		b.problems.add(handler.block.DefRange, "Both exec and handler", "A tool is a command or a Go function. Remove one of the two blocks.")
	case exec != nil:
		t.Kind = policy.KindCommand
		t.Params = decodeParams(b, t.Kind)
		t.Exec = decodeExec(exec, b.address, t.Params)
		finishExec(b, exec, t)
	default:
		t.Kind = policy.KindHandler
		t.Params = decodeParams(b, t.Kind)
		t.Handler = decodeHandler(handler)
	}
}

// configureBuiltin decodes the exec block of a built-in.
func configureBuiltin(b, exec *body, t *policy.Tool) {
	builtin := policy.FindBuiltin(t.Builtin)
	switch {
	case builtin == nil:
		// The name has been reported.
	case builtin.Exec == nil:
		b.problems.add(exec.block.DefRange, `Unusable block "exec"`,
			"The built-in %s starts no program. Remove the block, or give it an argv to make the tool a command of your own.", builtin.Name)
	case builtin.Git:
		t.Exec = decodeGitExec(exec, builtin)
		finishExec(b, exec, t)
	default:
		t.Exec = decodeBuiltinExec(exec, builtin)
		finishExec(b, exec, t)
	}
}

// finishExec gives the tool the timeout of its exec block, and makes it invalid if that block is.
func finishExec(b, exec *body, t *policy.Tool) {
	if b.has(toolTimeout) {
		exec.forbid("The tool already has a timeout.", execTimeout)
	}
	t.Timeout = cmp.Or(execTimeout.read(exec), t.Timeout)
	b.dependOn(exec)
}

// decodeBuiltin finds the built-in that the builtin attribute names, or else the tool's label.
func decodeBuiltin(b *body, t *policy.Tool) {
	t.Builtin = t.Name
	at := b.block.LabelRanges[0]
	alreadyReported := !toolName.MatchString(t.Name)
	if b.has(toolBuiltin) {
		t.Builtin = toolBuiltin.read(b)
		at = b.rangeOf(toolBuiltin)
		alreadyReported = b.evaluationFailed(toolBuiltin)
	}
	builtin := policy.FindBuiltin(t.Builtin)
	switch {
	case builtin != nil:
		t.Kind = builtin.Kind
		for _, param := range b.blocksOf(paramBlock) {
			b.problems.add(param.DefRange, "Parameter on a built-in",
				"%s has parameters of its own. Remove this, or add a handler block or an exec block with an argv.", t.Builtin)
		}
	case alreadyReported:
		b.failed = true
	default:
		var names []string
		for _, known := range policy.Builtins() {
			names = append(names, known.Name)
		}
		advice := "A tool of your own needs an exec or handler block."
		if upstreams := b.doc.blocksOf(upstreamBlock); len(upstreams) > 0 {
			advice += " One of another server needs upstream = upstream." + upstreams[0].Labels[0] + "."
		}
		b.problems.add(at, "Unknown built-in "+quoted(t.Builtin), "%s %s", Suggest(t.Builtin, names), advice)
	}
}

// readScopes reads the scopes of a tool, a resource or a prompt.
func readScopes(b *body, a textsAttribute) []string {
	scopes := a.readChecked(b, oauthScopeProblem)
	if len(scopes) == 0 {
		return nil
	}
	// An http block that this build disables will do: the build then serves only stdio, where no scope is checked.
	if len(b.doc.blocksOf(httpBlock)) == 0 {
		b.reportInvalid(a, "Scopes come from a token, so the policy needs an http block with oidc.")
	}
	requireIdentity(b, a)
	return scopes
}

// oauthScope is the syntax of RFC 6749: printable ASCII with no space, double quote or backslash.
var oauthScope = regexp.MustCompile(`^[!#-\[\]-~]+$`)

func oauthScopeProblem(scope string) string {
	if !oauthScope.MatchString(scope) {
		return "A scope is one word of ASCII, with no quote or backslash."
	}
	return ""
}
