package dsl

import (
	"cmp"
	"slices"
	"time"

	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

var upstreamBlock = &blockType{
	name:    "upstream",
	help:    "[Another MCP server](language.md#upstream), to which tools pass their calls.",
	label:   "name",
	repeats: true,
	blocks:  []*blockType{execBlock, endpointBlock, paramBlock},
	innerHelp: map[string]string{
		"exec":  "Starts the server as a child, as a [command](language.md#exec) is started.",
		"param": "[Narrows a parameter](language.md#narrowing-a-parameter) of every tool of this upstream.",
	},
}

var (
	upstreamPerCall = upstreamBlock.flag("per_call", "`true` starts a new child for each call. `writes` and `scratch` need it.")
	upstreamRoots   = upstreamBlock.references("roots", "root",
		"Roots that it may read, besides those that its `exec` block names. Without it, no others.")
)

// Upstream is an upstream block, with what it takes to lock it.
type Upstream struct {
	Name string
	// Argv is set for a child, and URL for any other server.
	Argv []string
	URL  string
	// Tools are the server's own names for the tools that the build allows, sorted.
	Tools []string
	// Probe is a read-only tool of the upstream that has no definition. It is for listing the server's tools.
	Probe policy.Tool
}

// declaredUpstream is an upstream block, with what it gives to each of its tools.
type declaredUpstream struct {
	// Upstream has the fields that are the same for all tools.
	policy.Upstream
	body *body
	// exec is nil unless the server is a child.
	exec *policy.Exec
	// timeout is zero unless the exec block sets it.
	timeout time.Duration
	roots   []string
	rules   []*paramRule
	// valid is whether the block has no mistake. A missing or stale lock does not count.
	valid bool
	// locked is nil if the lock is ignored, or has no entry for the block.
	locked *lock.Upstream
}

func (d *decoder) decodeUpstreams() {
	d.upstreams = map[string]*declaredUpstream{}
	for _, block := range d.doc.blocksOf(upstreamBlock) {
		u := decodeUpstream(d.openLabeled(upstreamBlock, block))
		if u.valid {
			u.locked = d.findLocked(u)
		}
		d.upstreams[u.Name] = u
	}
}

func decodeUpstream(b *body) *declaredUpstream {
	u := &declaredUpstream{
		Upstream: policy.Upstream{Name: b.label(), PerCall: upstreamPerCall.read(b)},
		body:     b,
	}
	exec := b.openChild(execBlock)
	endpoint := b.openChild(endpointBlock)
	switch {
	case exec != nil && endpoint != nil:
		b.problems.add(endpoint.block.DefRange, "Both exec and http", "An upstream is a child or has a URL. Remove one of the two blocks.")
	case exec != nil:
		u.decodeChild(exec)
		b.dependOn(exec)
	case endpoint != nil:
		u.URL, u.Token = decodeEndpoint(endpoint)
		b.dependOn(endpoint)
		if u.PerCall {
			b.forbid("It starts a child for each call, and this server is reached over HTTP.", upstreamPerCall)
		}
	default:
		b.problems.add(b.block.DefRange, "Missing exec or http block",
			`Say where the server is, as in exec { argv = ["gopls", "mcp"] } or http { url = "https://mcp.example.com/mcp" }.`)
	}
	u.addRoots(upstreamRoots.read(b), b, upstreamRoots)
	u.rules = decodeParamRules(b)
	u.valid = b.valid()
	return u
}

// decodeChild decodes the exec block, which is a command's without what belongs to a single call.
func (u *declaredUpstream) decodeChild(b *body) {
	const noParameters = "A call's arguments are sent to the child once it runs, so it takes no parameter here."
	e := &policy.Exec{
		Writes: execWrites.read(b),
		OptIn:  execOptIn.read(b),
	}
	b.forbid("A child answers each call with a message, not with an exit status.", execOKExit)
	if b.refersToParam(execDir) {
		b.reportInvalid(execDir, "%s Name a root, as in root.work.", noParameters)
	} else {
		e.Dir, _ = execDir.read(b, nil)
	}
	sandboxValid := decodeConfinement(b, e)
	checkUnsandboxed(b, e)
	if b.refersToParam(execArgv) {
		b.reportInvalid(execArgv, "%s Remove it from argv.", noParameters)
	} else {
		e.Program, e.Args = execArgv.read(b, u.body.address, nil)
	}
	if !sandboxValid {
		b.failed = true
	}
	u.timeout = execTimeout.read(b)
	u.exec = e

	if !u.PerCall && !u.body.evaluationFailed(upstreamPerCall) {
		const advice = "Set per_call = true in the upstream block, or remove this."
		if len(e.Writes) > 0 {
			b.reportInvalid(execWrites, "A lasting child writes no root, since its changes belong to no single call. %s", advice)
		}
		if len(e.Scratch) > 0 {
			b.reportInvalid(execScratch, "A lasting child writes no root, not even as scratch. %s", advice)
		}
	}
	if e.Dir != "" {
		u.addRoots([]string{e.Dir}, b, execDir)
	}
	u.addRoots(e.Writes, b, execWrites)
	u.addRoots(e.Scratch, b, execScratch)
	b.checkSecretsOfProgram(u.body.address, e)
}

// addRoots gives the upstream the roots that an attribute of b names, and reports those that it cannot have.
func (u *declaredUpstream) addRoots(names []string, b *body, a anyAttribute) {
	for _, name := range names {
		// The memory tool's root needs no case of its own, since it must have a mount.
		switch root := b.policy.Root(name); {
		case root.StoreKind() != policy.StoreFolder:
			b.reportInvalid(a, "Root %q is kept in a store, which only the memory tool can use. Name another root.", name)
		case root.Mount != "":
			b.reportInvalid(a, "Root %q has a mount, which hides its real path, and an upstream's results would show that path. Name a root with no mount.", name)
		}
	}
	u.roots = withoutRepeats(u.roots, names)
}

// argv returns the child's program and arguments, or nil if the server is no child.
func (u *declaredUpstream) argv() []string {
	if u.exec == nil {
		return nil
	}
	argv := []string{u.exec.Program}
	for _, arg := range u.exec.Args {
		// With no parameters, each argument is one word, and each word one piece of text.
		argv = append(argv, arg.Words[0][0].Text)
	}
	return argv
}

// serve makes the upstream the one that serves a tool, whose claims must be set.
func (u *declaredUpstream) serve(t *policy.Tool) {
	t.Kind = policy.KindUpstream
	t.Upstream = new(u.Upstream)
	t.Roots = slices.Clone(u.roots)
	if u.exec == nil {
		return
	}
	t.Exec = new(*u.exec)
	if t.Claims.ReadOnly != policy.No {
		t.Exec.Writes = nil
	}
}

// listUpstreams fills in Build.Upstreams. The build's tools and modes must be final.
func (d *decoder) listUpstreams() {
	allowed := map[string][]string{}
	for _, t := range d.policy.Tools {
		if upstream := t.Abilities().Upstream; upstream != nil {
			allowed[upstream.Name] = append(allowed[upstream.Name], upstream.Tool.Name)
		}
	}
	for _, block := range d.doc.blocksOf(upstreamBlock) {
		u := d.upstreams[block.Labels[0]]
		d.build.Upstreams = append(d.build.Upstreams, Upstream{
			Name:  u.Name,
			Argv:  u.argv(),
			URL:   u.URL,
			Tools: slices.Compact(slices.Sorted(slices.Values(allowed[u.Name]))),
			Probe: d.probeOf(u),
		})
	}
}

func (d *decoder) probeOf(u *declaredUpstream) policy.Tool {
	probe := policy.Tool{
		Name:      u.Name,
		Timeout:   cmp.Or(u.timeout, d.toolDefaults.timeout),
		MaxResult: d.toolDefaults.maxResult,
		Claims:    policy.Claims{ReadOnly: policy.Yes},
	}
	for _, mode := range d.policy.Modes {
		probe.Modes = append(probe.Modes, mode.Name)
	}
	u.serve(&probe)
	return probe
}
