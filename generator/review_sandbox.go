package generator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// namedSandboxFacts says what a command may do in its named sandbox, and what becomes of it where that cannot be had.
func (b *buildReview) namedSandboxFacts(tool *policy.Tool, exec *policy.Exec) factList {
	var facts factList
	facts.add("Scratch, in each mode in which it does not write them", b.rootList(exec.Scratch))
	facts.add("Sandbox", describeNamedSandbox(exec.Sandbox))
	facts.addList("In each mode", "", b.stagedModeFacts(tool))
	facts = append(facts, b.undoFacts(tool)...)
	return append(facts, namedGrantFacts(exec)...)
}

func describeNamedSandbox(sandbox *policy.Sandbox) string {
	return markdown.Code(sandbox.Name) + ", a [named sandbox](#named-sandboxes)"
}

// namedGrantFacts says what a named sandbox grants apart from the roots.
func namedGrantFacts(exec *policy.Exec) factList {
	sandbox := exec.Sandbox
	var facts factList
	reads := "system folders, its own program and its own `/proc`"
	writes := "its private temporary folders"
	if len(exec.Toolchains) > 0 {
		facts.add("[Toolchains](#toolchains)", codeSpans(exec.Toolchains))
		reads = "its toolchains, " + reads
		writes += ", and the caches of its toolchains"
	}
	facts.addList("Reads outside its roots", reads, codeFacts(exec.ReadPaths))
	facts.addList("Writes outside its roots", writes, codeFacts(exec.WritePaths))
	switch {
	case exec.Network:
		facts.add("Network", "**yes**, the machine's")
	case len(exec.Hosts) > 0:
		facts.addList("Network", "a private loopback, and **these hosts**", codeFacts(exec.Hosts))
	default:
		facts.add("Network", "only a private loopback")
	}
	facts.add("Ended if it passes", fmt.Sprintf("%s of memory, %d processes, or %s on disk", sandbox.Memory, sandbox.Processes, sandbox.Disk))
	facts.add("Without namespaces", describeFallback(sandbox.Fallback))
	return facts
}

// stagedModeFacts has a line for each mode in which the command is live.
func (b *buildReview) stagedModeFacts(tool *policy.Tool) factList {
	var facts factList
	for i, access := range b.access[tool.Name].modes {
		if access.live {
			facts.add(markdown.Code(b.policy.Modes[i].Name), b.describeStagedMode(tool, access))
		}
	}
	return facts
}

func (b *buildReview) describeStagedMode(tool *policy.Tool, access modeAccess) string {
	changed := rootsIn(tool, access.changes)
	var parts []string
	if len(changed) > 0 {
		parts = append(parts, "it can change "+b.rootList(changed))
	} else {
		parts = append(parts, "it changes no root")
	}
	if discarded := rootsIn(tool, access.discards); len(discarded) > 0 {
		parts = append(parts, "what it writes in "+b.rootList(discarded)+" is thrown away")
	}
	text := strings.Join(parts, ", and ")
	switch {
	case isStubWithoutNamespaces(tool, access):
		return text + ". Without namespaces it is a stub"
	case len(changed) > 0:
		return text + ". **Without namespaces it writes directly, and no pattern binds it there**"
	}
	return text + ". Without namespaces it runs, and cannot write a root"
}

// rootsIn returns those of the tool's roots that are in the set, in the tool's order.
func rootsIn(tool *policy.Tool, set map[string]bool) []string {
	return slices.DeleteFunc(slices.Clone(tool.Roots), func(root string) bool { return !set[root] })
}

// isStubWithoutNamespaces takes a staged command, and its access in a mode in which it is live.
func isStubWithoutNamespaces(tool *policy.Tool, access modeAccess) bool {
	fallback := tool.Abilities().Exec.Sandbox.Fallback
	return fallback == policy.FallbackRefuse || fallback == policy.FallbackReadOnly && len(access.changes) > 0
}

func describeFallback(fallback policy.Fallback) string {
	switch fallback {
	case policy.FallbackRefuse:
		return "it is a stub"
	case policy.FallbackReadOnly:
		return "it runs in the basic sandbox in a mode in which it changes no root, and is otherwise a stub"
	default:
		return "**it runs in the basic sandbox**, also where it changes a root"
	}
}

// undoFacts says in which roots a staged command's changes can be undone.
func (b *buildReview) undoFacts(tool *policy.Tool) factList {
	changed := b.access[tool.Name].changed
	kept := b.withHistory(changed)
	lost := slices.DeleteFunc(slices.Clone(changed), func(root string) bool { return b.hasHistory[root] })
	var facts factList
	facts.add("Its changes can be undone in", b.rootList(kept))
	facts.add("Its changes **cannot be undone** in", b.rootList(lost))
	return facts
}

// withHistory returns those of the roots that keep a history.
func (b *buildReview) withHistory(roots []string) []string {
	return slices.DeleteFunc(slices.Clone(roots), func(root string) bool { return !b.hasHistory[root] })
}

// historyToolFacts says what a built-in that lists or undoes changes can reach.
func (b *buildReview) historyToolFacts(tool *policy.Tool) factList {
	label := "Lists the caller's own changes to"
	if tool.Abilities().ChangesRoots {
		label = "Where the mode writes them, undoes the caller's own changes to"
	}
	var facts factList
	facts.add(label, cmp.Or(b.rootList(b.withHistory(tool.Roots)), "no root"))
	return facts
}

// descriptionFacts gives the text that the model reads. That of run_command and of delete_file can depend on the mode.
func (b *buildReview) descriptionFacts(tool *policy.Tool) factList {
	var byMode factList
	for i, access := range b.access[tool.Name].modes {
		mode := &b.policy.Modes[i]
		if access.live {
			byMode.addCode(markdown.Code(mode.Name), b.policy.Summary(tool, policy.Grant{Mode: mode, AllowExec: true}))
		}
	}
	var facts factList
	switch {
	case len(byMode) == 0:
		facts.addCode("Description", tool.Summary())
	case slices.ContainsFunc(byMode, func(f fact) bool { return f.value != byMode[0].value }):
		facts.addList("Description in each mode", "", byMode)
	default:
		facts.add("Description", byMode[0].value)
	}
	return facts
}

func hasStagedCommand(p *policy.Policy) bool {
	return slices.ContainsFunc(p.Tools, func(tool policy.Tool) bool { return tool.Abilities().Staged })
}
