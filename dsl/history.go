package dsl

import (
	"slices"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var historyBlock = &blockType{
	name: "history",
	help: "Keeps what each call replaced or deleted, so that the call [can be undone](language.md#history).",
}

var (
	historyKeep    = historyBlock.duration("keep", "How long an entry is kept. At least an hour.").withDefault(7 * policy.Day)
	historyMaxSize = historyBlock.size("max_size", policy.KiB, largestSize,
		"The most that all entries may hold. Old ones go first, and one less than an hour old is kept whatever its size.").withDefault(policy.GiB)
)

func decodeHistory(b *body) *policy.History {
	history := &policy.History{
		Keep:    historyKeep.read(b),
		MaxSize: historyMaxSize.read(b),
	}
	if history.Keep < time.Hour {
		b.reportInvalid(historyKeep, `Every entry is kept for an hour. Write "1h" or more.`)
	}
	return history
}

// checkHistoryRoots reports a history block whose root is not changed through the file tools' handles.
func (d *decoder) checkHistoryRoots(memoryRoots map[string]*policy.Root) {
	for _, root := range d.roots {
		isStore := root.StoreKind() != policy.StoreFolder
		if root.History != nil && (isStore || memoryRoots[root.Name] != nil) {
			d.problems.add(d.build.Range(root.body.address+".history"), `Unusable block "history"`,
				"The memory tool keeps no history, in a folder or in a store. Remove the block.")
		}
	}
}

// checkHasHistory reports a built-in that lists or undoes changes, if none of its roots records any.
func (d *decoder) checkHasHistory(t *declaredTool) {
	hasHistory := func(name string) bool { return d.policy.Root(name).History != nil }
	if len(t.Roots) == 0 || slices.ContainsFunc(t.Roots, hasHistory) {
		return
	}
	d.problems.add(t.body.rangeOf(toolRoots), "Tool "+quoted(t.Name)+" has no root with history",
		"Add history {} to root %q, or remove the tool.", t.Roots[0])
}
