package lsp

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/dsl"
)

// underliner turns the ranges of a unit's sources into those that an editor underlines.
type underliner struct {
	sources map[string]dsl.Source
	// indexes has the files that were asked about. Most have no diagnostic, and need no index.
	indexes map[string]textIndex
}

func newUnderliner(sources []dsl.Source) underliner {
	u := underliner{sources: map[string]dsl.Source{}, indexes: map[string]textIndex{}}
	for _, source := range sources {
		u.sources[source.Name] = source
	}
	return u
}

// underline returns the first line of a range, so that a finding on a long list or text does not cover the screen.
func (u underliner) underline(at hcl.Range) textRange {
	index, isKnown := u.indexes[at.Filename]
	if !isKnown {
		text, _ := u.sources[at.Filename].Text() // The one error of a file with no text is at its start.
		index = newTextIndex(text)
		u.indexes[at.Filename] = index
	}
	first := index.lines[index.lineAt(at.Start.Byte)]
	end := min(max(at.End.Byte, at.Start.Byte), first.end)
	return index.rangeOf(at.Start.Byte, end)
}
