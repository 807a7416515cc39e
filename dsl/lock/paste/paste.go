// Package paste writes a tool block for each tool of an upstream that a policy does not allow yet.
package paste

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Offer is a tool that an upstream lists.
type Offer struct {
	// Upstream is the label of the upstream block.
	Upstream string
	Tool     lock.Tool
	// Err says why the tool cannot be allowed. Only its name need then be set.
	Err error
}

// Block is HCL to add to a policy.
type Block struct {
	// Text starts with an empty line, so that it can follow a last line that has no line end.
	Text string
	// CommentedOut is true if the tool cannot be allowed as the policy stands. The text says why.
	CommentedOut bool
}

// Blocks returns a block for each offer that the policy has no block for, not even a disabled one.
// The policy must be valid with its lock, and stays so with any of the blocks, once it is locked again.
func Blocks(config *dsl.Config, offers []Offer) []Block {
	written := readPolicy(config)
	offers = slices.DeleteFunc(slices.Clone(offers), written.has)
	labels := written.labelsFor(offers)
	upstreams := map[string]*upstream{}
	var drafts []*draft
	for i, offer := range offers {
		if upstreams[offer.Upstream] == nil {
			upstreams[offer.Upstream] = written.upstream(offer.Upstream)
		}
		drafts = append(drafts, newDraft(offer, labels[i], upstreams[offer.Upstream]))
	}
	hasObstacle := func(d *draft) bool { return d.obstacle != "" }
	findObstacles(config, slices.DeleteFunc(slices.Clone(drafts), hasObstacle))

	var blocks []Block
	for _, d := range drafts {
		blocks = append(blocks, Block{Text: d.text(), CommentedOut: hasObstacle(d)})
	}
	return blocks
}

// draft is a block that is being made.
type draft struct {
	Offer
	label    string
	upstream *upstream
	// obstacle says why the block is commented out. It is empty if it is not.
	obstacle string
}

func newDraft(offer Offer, label string, u *upstream) *draft {
	d := &draft{Offer: offer, label: label, upstream: u}
	switch {
	case offer.Err != nil:
		d.obstacle = fmt.Sprintf("It cannot be allowed: %v.", offer.Err)
	case !d.readOnly() && u.writingMode == "":
		d.obstacle = "It may change something, and no mode suits that. Add one that is not named readonly, " +
			"with the exec and write that the upstream needs, and name it in modes."
	}
	return d
}

func (d *draft) readOnly() bool { return d.Tool.Hints.ReadOnly == policy.Yes }

// findObstacles compiles the policy with the drafts, and gives an obstacle to each that makes it invalid.
// One cause is a param block of the upstream that names a parameter which the tool lacks.
func findObstacles(config *dsl.Config, drafts []*draft) {
	if len(drafts) == 0 {
		return
	}
	err := compileWith(config, drafts)
	if err == nil {
		return
	}
	if len(drafts) > 1 {
		findObstacles(config, drafts[:len(drafts)/2])
		findObstacles(config, drafts[len(drafts)/2:])
		return
	}
	reason := err.Error()
	if invalid, ok := errors.AsType[*dsl.Error](err); ok {
		reason = invalid.Problems[0].Summary + ". " + invalid.Problems[0].Detail
	}
	drafts[0].obstacle = "The policy would be invalid with it: " + reason
}

func compileWith(config *dsl.Config, drafts []*draft) error {
	var text []byte
	file := lock.File{Upstreams: slices.Clone(cmp.Or(config.Lock, &lock.File{}).Upstreams)}
	for _, d := range drafts {
		text = append(text, d.text()...)
		for i := range file.Upstreams {
			entry := &file.Upstreams[i]
			if entry.Name == d.Upstream {
				// Clip keeps the append out of the config's own lock.
				entry.Tools = append(slices.Clip(entry.Tools), d.Tool)
			}
		}
	}
	added := []dsl.Source{{Name: trialFile, Data: text}, {Name: lock.FileName, Data: file.Encode()}}
	_, err := dsl.Parse(slices.Concat(config.Sources, added))
	return err
}

// trialFile names the text that is added to a policy in order to try it.
const trialFile = "(pasted)"
