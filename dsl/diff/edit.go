package diff

// A comparison records a change at the attribute or block that holds the resolved value. That line may not be
// in the pull request at all. This file moves the change to the line that was edited, in three steps: outline both
// policies (edit_outline.go), mark what differs (edit_mark.go), and follow references to those marks (edit_cause.go).

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
)

// pointAtEdits moves each change to the line that was edited. A change stays where it is if no edit leads to it.
// The changes of one build are expected to stand together.
func pointAtEdits(before, after *dsl.Config, changes []Change) {
	if len(changes) == 0 || len(before.Builds) == 0 {
		return
	}
	top := outlineOf(after)
	parts := map[position]*outline{}
	indexParts(top, parts)
	markEdits(outlineOf(before), top)

	environments := map[string]string{}
	for _, build := range slices.Concat(before.Builds, after.Builds) {
		environments[build.Policy.Build] = build.Environment
	}
	var finder *causeFinder
	for i := range changes {
		change := &changes[i]
		environment := environments[change.Build]
		if i == 0 || change.Build != changes[i-1].Build {
			finder = &causeFinder{top: top, environment: top.find("environment " + environment), known: map[*outline][]*editedLine{}}
		}
		// A change in the lock has no part.
		part := parts[position{file: change.File, line: change.Line}]
		if part == nil {
			continue
		}
		if cause := finder.likeliestCause(part, readSummary(change.Summary, environment)); cause != nil {
			change.File = cause.at.file
			change.Line = cause.at.line
		}
	}
}

// indexParts records the outermost part that starts on each line.
func indexParts(o *outline, parts map[position]*outline) {
	for _, part := range o.inner {
		indexParts(part, parts)
		parts[position{file: part.file, line: part.firstLine}] = part
	}
}

// likeliestCause returns the edit behind a change that was recorded at the part, or nil.
func (f *causeFinder) likeliestCause(part *outline, summary summaryTerms) *editedLine {
	isBlock := part.value == nil
	if isBlock && len(part.edits) > 0 {
		// The block is new or renamed, so its header is the edit.
		return part.edits[0]
	}
	causes := f.causes(part)
	if name, isVariable := strings.CutPrefix(part.name, "variable "); isVariable {
		// The environment may set the value, and then an edit of the default does not count.
		causes = f.causes(append(f.resolveVariable(name, nil), part.find("type"))...)
	}
	// A change whose own block is gone is recorded at one of these two.
	mayStandForRemoval := part.name == "server" || part.name == "http"
	if len(causes) == 0 || mayStandForRemoval {
		causes = slices.Concat(causes, f.causes(f.suspects(part, summary)...))
	}
	var best *editedLine
	bestScore := -1
	for _, cause := range causes {
		score := summary.score(cause)
		// The change for a removed attribute is recorded at its block, and any other at the attribute itself.
		if isBlock && cause.removesPart {
			score += removalWeight
		}
		if score > bestScore {
			best = cause
			bestScore = score
		}
	}
	return best
}

// suspects returns the parts that can change the meaning of a part with no reference to it. Some may be nil.
func (f *causeFinder) suspects(part *outline, summary summaryTerms) []*outline {
	suspects := []*outline{f.environment.find("modes"), f.environment.find("default_mode")}
	for _, pair := range summary.pairs {
		suspects = append(suspects, f.top.find(pair))
	}
	if part.name != "server" {
		return append(suspects, f.referredBlocks(part)...)
	}
	// No summary names these blocks, and a build is removed with its environment.
	for _, block := range []*outline{f.environment, f.top.find("limits"), f.top.find("audit"), f.top.find("telemetry"), f.top.find("http")} {
		if block != nil && block.isRemoved {
			suspects = append(suspects, block)
		}
	}
	return suspects
}

// The weights of the signs that an edit is the one behind a change.
const (
	quoteWeight   = 100
	wordWeight    = 2
	removalWeight = 1
)

// summaryTerms is what a summary says, to be held against the terms of edits.
type summaryTerms struct {
	weights map[string]int
	// pairs has each two words that follow each other, such as "tool deploy".
	pairs []string
}

var summaryWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[\pL\pN_-]+`)

// readSummary also counts the environment as a word, since an object may have an entry for each.
func readSummary(summary, environment string) summaryTerms {
	terms := summaryTerms{weights: map[string]int{environment: wordWeight}}
	previous := ""
	for _, text := range summaryWord.FindAllString(summary, -1) {
		weight := wordWeight
		if strings.HasPrefix(text, `"`) {
			text = unquoted(text)
			weight = quoteWeight
		}
		pair := previous + " " + text
		terms.weights[text] = max(terms.weights[text], weight)
		terms.weights[pair] = max(terms.weights[pair], wordWeight)
		terms.pairs = append(terms.pairs, pair)
		previous = text
	}
	return terms
}

func (s summaryTerms) score(cause *editedLine) int {
	score := 0
	for _, term := range cause.terms {
		score += s.weights[term]
	}
	return score
}
