// Package diff says how access changed between two policies. It is sound, not
// complete: a change that it cannot prove harmless is reported as wider.
//
// The work has four parts:
//
//   - A comparison walks two versions of one build, and records each difference (comparison.go,
//     and a file for each part of the model).
//   - A prover decides whether patterns match more than they did (pattern.go, constraint.go).
//     It does so by a search over all texts (search.go, automaton.go). The locked schemas
//     of upstreams' tools are compared keyword by keyword (schema.go).
//   - With roles, a search over claims decides whether some remote caller gains by a change (caller.go).
//   - For a widening, made-up calls are put to the guard's own code until one is found that only
//     the new policy allows (example.go, calls.go). The verdict never depends on finding one.
package diff

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/fencegen/fencegen/dsl"
)

// Kind says which way access moved, in one change or in a whole report.
type Kind string

// A report's verdict is Same, Narrower or Wider. A change is Wording, Narrower, Wider or Review.
const (
	Same     Kind = "same"
	Wording  Kind = "wording"
	Narrower Kind = "narrower"
	Wider    Kind = "wider"
	// Review is a change whose effect the policy does not show, so a person must read it. It leaves the verdict alone.
	Review Kind = "review"
)

// displayOrder has the kinds of changes in the order in which they are shown.
var displayOrder = []Kind{Wider, Review, Narrower, Wording}

// Report is every change between two policies, the widenings first.
type Report struct {
	Verdict Kind     `json:"verdict"`
	Changes []Change `json:"changes"`
}

// Change is one difference in one build. File and Line are in the new policy, or in its lock.
// All that [Report.Write] shows is in exported fields, so a report that is decoded from its JSON prints the same.
type Change struct {
	Build   string   `json:"build"`
	Kind    Kind     `json:"kind"`
	Summary string   `json:"summary"`
	File    string   `json:"file"`
	Line    int      `json:"line"`
	Example *Example `json:"example,omitempty"`
	// Text is set if the change is to what the model reads about an upstream's tool, or to a prompt's text.
	Text Text `json:"text,omitzero"`
	// Tool is set if the change is a new tool, resource or prompt, or a tool that other code now serves.
	Tool ToolDetails `json:"tool,omitzero"`
	// Brief is set if the formats for people show a shorter text in place of Summary.
	Brief string `json:"brief,omitempty"`
}

func newChange(build *dsl.Build, kind Kind, at position, summary string) Change {
	return Change{Build: build.Policy.Build, Kind: kind, Summary: summary, File: at.file, Line: at.line}
}

func (c Change) shownSummary() string { return cmp.Or(c.Brief, c.Summary) }

// Example is a call that the new policy allows. The old one refuses it, unless Asked is set.
type Example struct {
	// Mode is empty for a server that starts in its default mode, whichever that is.
	// If the new policy gives the caller a mode by its roles, this is that mode.
	Mode string `json:"mode"`
	// Tool is "resource.NAME" for the read of the URI in Args, and "prompt.NAME" for a prompt.
	Tool      string          `json:"tool"`
	Args      json.RawMessage `json:"args"`
	AllowExec bool            `json:"allow_exec,omitempty"`
	// Caller holds the claims of a remote caller's token, as a JSON object. It is nil for a call on stdio.
	Caller json.RawMessage `json:"caller,omitempty"`
	// OldMode is set if there is a caller and the old policy has no roles. The old server refuses the call if it is started in this mode.
	OldMode string `json:"old_mode,omitempty"`
	// Asks is set if the new policy has the user approve the call: it is "call" if the question
	// comes before the tool runs, and "changes" if it comes before the tool's changes are applied.
	Asks string `json:"asks,omitempty"`
	// Asked is set if the old policy allows the call too, but asks a question that the new one does not. Its values are those of Asks.
	Asked string `json:"asked,omitempty"`
}

// The values of [Example.Asks].
const (
	aboutCall    = "call"
	aboutChanges = "changes"
)

// Compare reports what changed in each build. With a nil before, the policy is new and wholly wider.
func Compare(before, after *dsl.Config) *Report {
	if before == nil {
		before = &dsl.Config{}
	}
	changes := []Change{}
	prover := newProver()
	examples := map[string]*Example{}
	for _, build := range after.Builds {
		var c *comparison
		if old := counterpart(before, build); old != nil {
			c = newComparison(newSide(before, old), newSide(after, build), prover, examples)
			c.compareBuild()
		} else {
			c = newComparison(emptySide(), newSide(after, build), prover, examples)
			c.addBuild()
		}
		changes = append(changes, c.changes...)
	}
	for _, build := range before.Builds {
		if counterpart(after, build) == nil {
			at := startOfRange(after.Builds[0].Range("server"))
			changes = append(changes, newChange(build, Narrower, at, "the build is removed"))
		}
	}
	pointAtEdits(before, after, changes)
	report := &Report{Changes: foldVariables(changes)}
	report.add(newWaivers(before, after)...)
	return report
}

// add adds changes, and brings the order and the verdict up to date.
func (r *Report) add(changes ...Change) {
	r.Changes = append(r.Changes, changes...)
	slices.SortStableFunc(r.Changes, func(a, b Change) int {
		return cmp.Compare(slices.Index(displayOrder, a.Kind), slices.Index(displayOrder, b.Kind))
	})
	r.Verdict = verdictOf(r.Changes)
}

// Has reports whether any change is of the kind.
func (r *Report) Has(kind Kind) bool { return hasKind(r.Changes, kind) }

func hasKind(changes []Change, kind Kind) bool {
	return slices.ContainsFunc(changes, func(change Change) bool { return change.Kind == kind })
}

func verdictOf(changes []Change) Kind {
	switch {
	case hasKind(changes, Wider):
		return Wider
	case hasKind(changes, Narrower):
		return Narrower
	}
	return Same
}

// counterpart returns the config's build of the same environment, or nil.
func counterpart(config *dsl.Config, build *dsl.Build) *dsl.Build {
	for _, other := range config.Builds {
		if other.Environment == build.Environment {
			return other
		}
	}
	return nil
}
