package generator

import (
	"slices"

	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// guardGaps lists, for each thing that the guard cannot bind, the tools that can do it.
type guardGaps struct {
	handlers     factList
	unsandboxed  factList
	changeTimes  factList
	writeOutside factList
	writeRoots   factList
	seeNames     factList
	network      factList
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
	if slices.ContainsFunc(b.policy.Tools, func(tool policy.Tool) bool { return tool.Approval }) {
		facts = append(facts, fact{label: "An approval is the client's answer. The server cannot tell whether a person gave it."})
	}
	facts.addList("A handler is Go code in the server's own process. "+
		"Its arguments are guarded; what it does is not, and it can run on past its time limit", "", gaps.handlers)
	facts.addList("A tool that has no sandbox can do whatever the server's user can", "", gaps.unsandboxed)
	facts.addList("No pattern or size limit binds a command in a root that it writes. "+
		"It can read what is denied there, and change what is protected", "", gaps.writeRoots)
	facts.addList("Whenever a command writes a root, it can change the mode and times of any file "+
		"that the server's user owns, outside its roots too", "", gaps.changeTimes)
	facts.addList("A command can change its `write_paths` in every mode in which it is live", "", gaps.writeOutside)
	facts.addList("In a root that it only reads, a command sees the names of any denied files, "+
		"and git can print one that was ever committed", "", gaps.seeNames)
	facts.addList("A command that has the network can send anywhere whatever it can read", "", gaps.network)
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
	switch {
	case !can.RunsCode:
		return
	case can.Kind == policy.KindHandler:
		gaps.handlers = append(gaps.handlers, named)
		return
	case !can.Sandboxed:
		gaps.unsandboxed = append(gaps.unsandboxed, named)
		return
	}
	access := b.access[tool.Name]
	gaps.writeRoots.add(named.label, b.rootList(access.changed))
	gaps.writeOutside.add(named.label, codeSpans(can.Exec.WritePaths))
	// A root is listed even if it denies nothing, so that its first pattern changes no line about a tool.
	gaps.seeNames.add(named.label, b.rootList(access.onlyRead))
	if can.ChangesRoots {
		gaps.changeTimes = append(gaps.changeTimes, named)
	}
	if can.Network {
		gaps.network = append(gaps.network, named)
	}
}
