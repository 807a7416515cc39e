package generator

import (
	"slices"

	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// guardGaps lists, for each thing that the guard cannot bind, the tools that can do it.
type guardGaps struct {
	handlers     factList
	remote       factList
	unsandboxed  factList
	changeTimes  factList
	writeOutside factList
	writeRoots   factList
	seeNames     factList
	network      factList
	notUndone    factList
	programs     factList
	gitShows     factList
	gitNotUndone factList
	oneReplica   factList
	// The rest are those of commands in a named sandbox.
	stagedNames  factList
	stagedWrites factList
	limits       factList
	hosts        factList
	fallBack     factList
	caches       factList
}

// gapFacts says what the live tools can do that the guard does not see.
func (b *buildReview) gapFacts() factList {
	var gaps guardGaps
	for i := range b.policy.Tools {
		tool := &b.policy.Tools[i]
		if b.access[tool.Name].everLive {
			b.findGaps(tool, &gaps)
		}
	}
	var facts factList
	if slices.ContainsFunc(b.policy.Tools, func(tool policy.Tool) bool { return tool.Approval || tool.ApprovesChanges }) {
		facts = append(facts, fact{label: "An approval is the client's answer. The server cannot tell whether a person gave it."})
	}
	facts.addList("Changes that await approval are on one replica's disk, so the answer must reach that replica", "", gaps.oneReplica)
	facts.addList("A handler is Go code in the server's own process. "+
		"Its arguments are guarded; what it does is not, and it can run on past its time limit", "", gaps.handlers)
	facts.addList("An upstream that is reached over HTTP gets the arguments of each call, and can do whatever its own rights "+
		"and the token allow. No sandbox or history covers it, and it can go on after a call's time limit", "", gaps.remote)
	facts.addList("A tool that has no sandbox can do whatever the server's user can", "", gaps.unsandboxed)
	facts.addList("Roles do not confine a handler or a program that has no sandbox. "+
		"It can reach a root that is hidden from its caller", "", b.unconfinedFacts())
	facts.addList("No pattern or size limit binds a command in a root that it writes. "+
		"It can read what is denied there, and change what is protected", "", gaps.writeRoots)
	facts.addList("Whenever a command writes a root, it can change the mode and times of any file "+
		"that the server's user owns, outside its roots too", "", gaps.changeTimes)
	facts.addList("A command can change its `write_paths` in every mode in which it is live", "", gaps.writeOutside)
	facts.addList("In a root that it only reads, a command sees the names of any denied files, "+
		"and git can print one that was ever committed", "", gaps.seeNames)
	facts.addList("A command that has the network can send anywhere whatever it can read", "", gaps.network)
	facts.addList("A command that has a list of hosts can send them whatever it can read, "+
		"and through them reach any site that they relay to or share a server with", "", gaps.hosts)
	facts.addList("In a named sandbox a command sees the names, sizes and times of any denied files. Git can print one "+
		"that was ever committed, and one that something else makes during the call may be readable", "", gaps.stagedNames)
	facts.addList("A command's changes are judged by name and size, not by content, so it can change code that is run later. "+
		"Another process can see them half applied", "", gaps.stagedWrites)
	facts.addList("A program inside a root is whatever is there at the call. "+
		"Whatever can write that file chooses the code, which gets all that the command is granted", "", gaps.programs)
	facts.addList("What a command writes to a toolchain's cache is not judged, approved or undone, even if it changes no root. "+
		"A later command of the same sandbox can read it, and may run it", "", gaps.caches)
	facts.addList("The limits of a named sandbox are checked at intervals, so a command can overshoot them. "+
		"Only time limits its use of the processor", "", gaps.limits)
	facts.addList("Without namespaces a command runs in the basic sandbox, where only time limits it, "+
		"and where it can learn whether any path on the machine exists", "", gaps.fallBack)
	facts.addList("The history does not hold what a command writes outside a named sandbox, so that cannot be undone", "", gaps.notUndone)
	facts.addList("A git tool does not hide commit messages, branch names or what was committed under an allowed name, "+
		"even if `.git/` is denied", "", gaps.gitShows)
	facts.addList("The history does not hold what a git tool changes, so only git can undo that", "", gaps.gitNotUndone)
	if len(b.hasHistory) > 0 {
		facts = append(facts, fact{label: "A file that was deleted or replaced stays on the disk for as long as the history keeps it."})
	}
	facts = append(facts, b.offerGapFacts()...)
	// These two never change, so they keep the lines about tools apart from the presets below.
	return append(facts,
		fact{label: "Whatever a tool may read reaches the model, and from there the client's other tools."},
		fact{label: "Rules bind names. A copy of a denied file, or a hard link to it, is an ordinary file."},
	)
}

// findGaps adds the tool to each gap that it has.
func (b *buildReview) findGaps(tool *policy.Tool, gaps *guardGaps) {
	can := tool.Abilities()
	named := fact{label: markdown.Code(tool.Name)}
	gaps.programs.add(named.label, b.programRoots(tool))
	if tool.ApprovesChanges && b.sharesState() {
		gaps.oneReplica = append(gaps.oneReplica, named)
	}
	switch {
	case !can.RunsCode:
		return
	case can.Kind == policy.KindHandler:
		gaps.handlers = append(gaps.handlers, named)
		return
	case can.Upstream != nil && can.Exec == nil:
		gaps.remote = append(gaps.remote, named)
		return
	case can.Git:
		b.findGitGaps(tool, gaps)
		return
	case !can.Sandboxed:
		gaps.unsandboxed = append(gaps.unsandboxed, named)
		gaps.notUndone.add(named.label, b.rootList(b.withHistory(b.access[tool.Name].changed)))
		return
	}
	gaps.writeOutside.add(named.label, codeSpans(can.Exec.WritePaths))
	if can.Exec.Network {
		gaps.network = append(gaps.network, named)
	}
	if can.Staged {
		b.findStagedGaps(tool, gaps)
	} else {
		// A root is listed even if it denies nothing, so that its first pattern changes no line about a tool.
		gaps.seeNames.add(named.label, b.rootList(b.access[tool.Name].onlyRead))
	}
	if !can.AlwaysStaged {
		b.findUnstagedGaps(tool, gaps)
	}
}

// findUnstagedGaps adds the gaps of a command that may write a root in the basic sandbox.
func (b *buildReview) findUnstagedGaps(tool *policy.Tool, gaps *guardGaps) {
	can := tool.Abilities()
	label := markdown.Code(tool.Name)
	if can.Staged {
		label += ", without namespaces"
	}
	changed := b.access[tool.Name].changed
	gaps.writeRoots.add(label, b.rootList(changed))
	gaps.notUndone.add(label, b.rootList(b.withHistory(changed)))
	if can.ChangesRoots {
		gaps.changeTimes = append(gaps.changeTimes, fact{label: label})
	}
}

// findStagedGaps adds the gaps of a command in a named sandbox.
func (b *buildReview) findStagedGaps(tool *policy.Tool, gaps *guardGaps) {
	named := fact{label: markdown.Code(tool.Name)}
	access := b.access[tool.Name]
	if tool.Abilities().Upstream == nil || len(tool.Roots) > 0 {
		gaps.stagedNames = append(gaps.stagedNames, named)
	}
	gaps.stagedWrites.add(named.label, b.rootList(access.changed))
	gaps.limits = append(gaps.limits, named)
	exec := tool.Abilities().Exec
	if len(exec.Toolchains) > 0 {
		sharedBy := "sandbox " + markdown.Code(exec.Sandbox.Name)
		if upstream := tool.Abilities().Upstream; upstream != nil {
			sharedBy += ", and only upstream " + markdown.Code(upstream.Name)
		}
		gaps.caches.add(named.label, sharedBy)
	}
	if len(exec.Hosts) > 0 && !exec.Network {
		gaps.hosts = append(gaps.hosts, named)
	}
	fallsBack := func(mode modeAccess) bool { return mode.live && !isStubWithoutNamespaces(tool, mode) }
	if slices.ContainsFunc(access.modes, fallsBack) {
		gaps.fallBack = append(gaps.fallBack, named)
	}
}
