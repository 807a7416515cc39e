package generator

import (
	"slices"

	"github.com/fencegen/fencegen/dsl/markdown"
)

// fact is one line of POLICY.md for one build, with the lines below it.
type fact struct {
	// label says what the line is about. Facts of different builds are compared if their labels are equal.
	label string
	// value may be empty, where the label or the items say all.
	value string
	items factList
	// ordered is whether the order of the items has a meaning, as that of patterns does.
	ordered bool
}

type factList []fact

// add appends a fact, unless its value is empty.
func (l *factList) add(label, value string) {
	if value != "" {
		*l = append(*l, fact{label: label, value: value})
	}
}

// addCode appends a fact whose value is a policy's text, unless that is empty.
func (l *factList) addCode(label, text string) {
	if text != "" {
		l.add(label, markdown.Code(text))
	}
}

// addList appends a fact that has items, unless it has neither those nor a value.
func (l *factList) addList(label, value string, items factList) {
	if value != "" || len(items) > 0 {
		*l = append(*l, fact{label: label, value: value, items: items})
	}
}

// codeFacts returns a fact for each of a policy's texts.
func codeFacts(texts []string) factList {
	var facts factList
	for _, text := range texts {
		facts = append(facts, fact{label: markdown.Code(text)})
	}
	return facts
}

// mergedFact is a fact that one or more builds share.
type mergedFact struct {
	label string
	value string
	// onlyIn names the environments in which the fact holds. It is empty if the fact holds wherever its parent does.
	onlyIn []string
	items  []mergedFact
}

func (f mergedFact) text() string {
	text := f.label
	if f.value != "" {
		text += ": " + f.value
	}
	if len(f.onlyIn) > 0 {
		text = "**[" + codeSpans(f.onlyIn) + "]** " + text
	}
	return text
}

// differs reports whether the fact, or any below it, holds in only some builds.
func (f mergedFact) differs() bool {
	return len(f.onlyIn) > 0 || slices.ContainsFunc(f.items, mergedFact.differs)
}

// buildFact is a fact with the environment of its build.
type buildFact struct {
	fact
	environment string
}

// mergeBuilds asks each build for a list of facts, and returns one list that says each fact once.
func mergeBuilds(reviews []*buildReview, list func(*buildReview) factList) []mergedFact {
	parents := make([]buildFact, len(reviews))
	for i, review := range reviews {
		parents[i] = buildFact{fact: fact{items: list(review)}, environment: review.environment}
	}
	return mergeItems(parents)
}

// mergeItems merges the items of a fact that several builds share.
func mergeItems(parents []buildFact) []mergedFact {
	var rows []factRow
	for _, parent := range parents {
		rows = alignItems(rows, parent)
	}
	var merged []mergedFact
	for _, row := range rows {
		for _, variant := range row.byValue() {
			f := mergedFact{label: variant[0].label, value: variant[0].value, items: mergeItems(variant)}
			if len(variant) < len(parents) {
				f.onlyIn = variant.environments()
			}
			merged = append(merged, f)
		}
	}
	return merged
}

// factRow holds facts that have one label, at most one from each build.
type factRow []buildFact

// byValue splits the row into the groups of builds that agree on the value.
func (r factRow) byValue() []factRow {
	var groups []factRow
	for _, f := range r {
		i := slices.IndexFunc(groups, func(group factRow) bool { return group[0].value == f.value })
		if i < 0 {
			groups = append(groups, factRow{f})
		} else {
			groups[i] = append(groups[i], f)
		}
	}
	return groups
}

func (r factRow) environments() []string {
	names := make([]string, len(r))
	for i, f := range r {
		names[i] = f.environment
	}
	return names
}

// alignItems adds the items of one more build to the rows. An item joins the first free row that
// has its label, and otherwise gets a new row. If the items are ordered, none joins a row above the
// previous item's, so that the rows of each build still read in that build's order.
//
// A diff library would find the shortest result, but not in linear time.
func alignItems(rows []factRow, parent buildFact) []factRow {
	free := map[string][]int{}
	for i, row := range rows {
		free[row[0].label] = append(free[row[0].label], i)
	}
	// A new row waits until an item joins an old one, and then goes above that.
	var waiting []factRow
	above := map[int][]factRow{}
	previous := -1
	for _, item := range parent.items {
		f := buildFact{fact: item, environment: parent.environment}
		candidates := free[item.label]
		for parent.ordered && len(candidates) > 0 && candidates[0] < previous {
			candidates = candidates[1:]
		}
		if len(candidates) == 0 {
			waiting = append(waiting, factRow{f})
			continue
		}
		joined := candidates[0]
		free[item.label] = candidates[1:]
		rows[joined] = append(rows[joined], f)
		above[joined] = waiting
		waiting = nil
		previous = joined
	}

	var aligned []factRow
	for i, row := range rows {
		aligned = append(aligned, above[i]...)
		aligned = append(aligned, row)
	}
	return append(aligned, waiting...)
}
