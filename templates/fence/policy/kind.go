package policy

import (
	"cmp"
	"slices"
)

// Kind says what serves a tool.
type Kind string

// The kinds of tools. A tool of any other kind is refused in every mode.
const (
	// KindFile is a built-in that works on files, through guarded handles.
	KindFile Kind = "file"
	// KindMemory is the memory tool.
	KindMemory Kind = "memory"
	// KindHistory is a built-in that lists or undoes earlier changes.
	KindHistory Kind = "history"
	// KindCommand starts a program. It is either a built-in or has an exec block.
	KindCommand Kind = "command"
	// KindHandler is a Go function that the operator writes.
	KindHandler Kind = "handler"
	// KindUpstream passes its calls on to another MCP server.
	KindUpstream Kind = "upstream"
	// KindResource and KindPrompt are those of [Policy.OfferTools].
	KindResource Kind = "resource"
	KindPrompt   Kind = "prompt"
	// KindUnknown is what [Tool.Abilities] reports for every other kind.
	KindUnknown Kind = "unknown"
)

// Abilities is the most that a tool can do, in a mode that grants it everything.
type Abilities struct {
	// Kind is one of the constants.
	Kind Kind
	// BuiltIn is whether fencegen declares the tool's parameters. Otherwise the policy does.
	BuiltIn bool
	// Exec is how the tool starts a program, or nil if it starts none.
	Exec *Exec
	// Upstream is the other server to which the tool passes its calls, or nil. Exec is set too if that is a child.
	Upstream *Upstream
	// RunsCode is whether code other than fencegen's serves a call: a program, a handler or an upstream.
	RunsCode bool
	// Sandboxed is whether the tool starts a program, and does so in the sandbox.
	Sandboxed bool
	// Staged is whether that sandbox is a named one, which stages the program's changes to a root.
	Staged bool
	// AlwaysStaged is whether it is also kept from writing a root where its named sandbox cannot be had.
	// Only then do deny and protect bind it in the roots that it writes, on every machine.
	AlwaysStaged bool
	// Git is whether the tool is a git built-in. It runs in the basic sandbox, and yet deny and protect
	// bind it. It changes a repository's own data although that is protected, and makes no history entry.
	Git bool
	// Network is whether the tool can reach other machines.
	Network bool
	// ChangesRoots is whether the guard ever lets the tool change one of its roots.
	ChangesRoots bool
	// Opaque is whether the tool can have effects that the guard cannot see.
	Opaque bool
	// Effects are the annotations that follow from the above. Where the tool is
	// opaque they rest on its read_only claim, and on no other.
	Effects Annotations
}

// Unconfined reports whether the tool runs code on this machine that no sandbox holds: a handler, or a program without one.
func (a Abilities) Unconfined() bool { return a.Kind == KindHandler || a.Exec != nil && !a.Sandboxed }

// Abilities returns what the tool can do. It is the only place that derives this from a
// tool's kind. A kind that it does not know, or that lacks its settings, gets the worst case.
func (t *Tool) Abilities() Abilities {
	kind := cmp.Or(t.Kind, t.impliedKind())
	builtin := FindBuiltin(t.Builtin)
	isBuiltin := builtin != nil && builtin.Kind == kind
	switch {
	case kind == KindFile && isBuiltin, kind == KindMemory && isBuiltin, kind == KindHistory && isBuiltin:
		return Abilities{Kind: kind, BuiltIn: true, ChangesRoots: !builtin.Effects.ReadOnly, Effects: builtin.Effects}
	case kind == KindCommand && isBuiltin:
		can := t.commandAbilities(cmp.Or(t.Exec, builtin.Exec))
		can.BuiltIn = true
		if builtin.Git {
			can.Git = true
			can.Effects = builtin.Effects
		}
		return can
	case kind == KindCommand && t.Builtin == "" && t.Exec != nil:
		return t.commandAbilities(t.Exec)
	case kind == KindHandler && t.Builtin == "" && t.Handler != nil:
		return t.handlerAbilities()
	case kind == KindUpstream && t.Builtin == "" && t.Upstream != nil && (t.Exec == nil) != (t.Upstream.URL == ""):
		return t.upstreamAbilities()
	case kind == KindResource && t.Resource != nil, kind == KindPrompt && t.Prompt != nil:
		return Abilities{Kind: kind, Effects: noEffects}
	}
	return worstAbilities()
}

// impliedKind serves Go code that fills in a Tool and leaves Kind empty.
func (t *Tool) impliedKind() Kind {
	switch {
	case t.Builtin != "":
		return t.builtin().Kind
	case t.Upstream != nil:
		return KindUpstream
	case t.Exec != nil:
		return KindCommand
	case t.Handler != nil:
		return KindHandler
	}
	return KindUnknown
}

func (t *Tool) commandAbilities(exec *Exec) Abilities {
	can := Abilities{
		Kind:         KindCommand,
		Exec:         exec,
		RunsCode:     true,
		Sandboxed:    !exec.Unsandboxed,
		Network:      exec.Network || len(exec.Hosts) > 0 || exec.Unsandboxed,
		ChangesRoots: exec.WritesGranted || len(exec.Writes) > 0,
	}
	can.Staged = can.Sandboxed && exec.Sandbox != nil
	can.AlwaysStaged = can.Staged && (exec.Sandbox.Fallback == FallbackRefuse || exec.Sandbox.Fallback == FallbackReadOnly)
	can.Opaque = can.Network || len(exec.WritePaths) > 0
	can.Effects = t.derivedEffects(can)
	return can
}

func (t *Tool) handlerAbilities() Abilities {
	can := Abilities{
		Kind:         KindHandler,
		RunsCode:     true,
		Network:      true,
		ChangesRoots: slices.ContainsFunc(t.Params, Param.Writes),
		Opaque:       true,
	}
	can.Effects = t.derivedEffects(can)
	return can
}

// upstreamAbilities are those of a command for a child, and those of a handler for a server that is reached over HTTP.
// Either is opaque, since the guard cannot see what a call does to the server's own state.
func (t *Tool) upstreamAbilities() Abilities {
	can := t.handlerAbilities()
	if t.Exec != nil {
		can = t.commandAbilities(t.Exec)
	}
	can.Kind = KindUpstream
	can.Upstream = t.Upstream
	can.Opaque = true
	can.Effects = t.derivedEffects(can)
	return can
}

// derivedEffects takes the policy's word on read_only where the guard cannot see, and otherwise assumes the worst.
func (t *Tool) derivedEffects(can Abilities) Annotations {
	readOnly := !can.ChangesRoots && (!can.Opaque || t.Claims.ReadOnly == Yes)
	return Annotations{ReadOnly: readOnly, Destructive: !readOnly, Idempotent: readOnly, OpenWorld: can.Network}
}

// worstAbilities are those of a program with no sandbox that writes every root it can. No claim narrows them.
func worstAbilities() Abilities {
	return Abilities{
		Kind:         KindUnknown,
		Exec:         &Exec{WritesGranted: true, Network: true, Unsandboxed: true},
		RunsCode:     true,
		Network:      true,
		ChangesRoots: true,
		Opaque:       true,
		Effects:      Annotations{Destructive: true, OpenWorld: true},
	}
}

// IsCommand reports whether the tool may start a program. See [Tool.Abilities].
func (t *Tool) IsCommand() bool { return t.Abilities().Exec != nil }

// Sandboxed reports whether the tool is a command that runs in the sandbox. See [Tool.Abilities].
func (t *Tool) Sandboxed() bool { return t.Abilities().Sandboxed }

// ChangesRoots reports whether the guard ever lets the tool change one of its roots. See [Tool.Abilities].
func (t *Tool) ChangesRoots() bool { return t.Abilities().ChangesRoots }

// Opaque reports whether the tool can have effects that the guard cannot see. See [Tool.Abilities].
func (t *Tool) Opaque() bool { return t.Abilities().Opaque }

// WidestEffects returns the tool's effects in a mode that lets it write. See [Tool.Abilities].
func (t *Tool) WidestEffects() Annotations { return t.Abilities().Effects }
