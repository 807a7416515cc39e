package dsl

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
)

// alternatives is the outcome of decoding blocks of one type, of which a build may enable one.
type alternatives[T any] struct {
	// enabled is what the enabled block decodes to, or nil if there is none.
	enabled *T
	// switched is whether some block has the enabled attribute. Another build may then need what the block replaces.
	switched bool
}

// decodeAlternatives decodes every block, so that a disabled one is checked too.
// The address then leads to the enabled block, or else to the first.
func decodeAlternatives[T any](d *decoder, blocks hcl.Blocks, address string, enabled flagAttribute, decode func(*body) *T) alternatives[T] {
	var result alternatives[T]
	var chosen *body
	for i, block := range blocks {
		b := d.open(enabled.owner, block, alternativeAddress(address, i, len(blocks)))
		b.disabled = !enabled.read(b)
		if b.isWritten(enabled) {
			result.switched = true
		}
		decoded := decode(b)
		switch {
		case b.disabled:
		case chosen == nil:
			chosen = b
			result.enabled = decoded
		case !b.evaluationFailed(enabled) && !chosen.evaluationFailed(enabled):
			d.problems.add(block.DefRange, "Duplicate "+block.Type+" block",
				"It is also declared at %s. Remove one of the two, or set enabled so that no build has both.", fileAndLine(chosen.block.DefRange))
		}
	}
	switch {
	case len(blocks) < 2:
	case chosen != nil:
		d.build.aliases[address] = chosen.address
	default:
		d.build.aliases[address] = alternativeAddress(address, 0, len(blocks))
	}
	return result
}

// alternativeAddress gives each of several blocks an address of its own, since all builds share the ranges.
func alternativeAddress(address string, index, count int) string {
	if count == 1 {
		return address
	}
	return fmt.Sprintf("%s[%d]", address, index)
}
