// Package diff says how access changed between two policies. It is sound, not
// complete: a change that it cannot prove harmless is reported as wider.
package diff

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/fencegen/fencegen/dsl"
)

// Kind says which way access moved, in one change or in a whole report.
type Kind string

// A report's verdict is Same, Narrower or Wider. A change is Wording, Narrower or Wider.
const (
	Same     Kind = "same"
	Wording  Kind = "wording"
	Narrower Kind = "narrower"
	Wider    Kind = "wider"
)

// kinds are those of changes, in the order in which they are shown.
var kinds = []Kind{Wider, Narrower, Wording}

// Report is every change between two policies, the widenings first.
type Report struct {
	Verdict Kind     `json:"verdict"`
	Changes []Change `json:"changes"`
}

// Change is one difference in one build. File and Line are in the new policy.
type Change struct {
	Build   string   `json:"build"`
	Kind    Kind     `json:"kind"`
	Summary string   `json:"summary"`
	File    string   `json:"file"`
	Line    int      `json:"line"`
	Example *Example `json:"example,omitempty"`
}

// Example is a call that the old policy refuses and the new one allows.
type Example struct {
	// Mode is empty for a server that starts in its default mode, whichever that is.
	Mode      string          `json:"mode"`
	Tool      string          `json:"tool"`
	Args      json.RawMessage `json:"args"`
	AllowExec bool            `json:"allow_exec,omitempty"`
}

// Compare reports what changed in each build. With a nil before, the policy is new and wholly wider.
func Compare(before, after *dsl.Config) *Report {
	if before == nil {
		before = &dsl.Config{}
	}
	report, proofs := &Report{Verdict: Same, Changes: []Change{}}, newProver()
	for _, build := range after.Builds {
		report.Changes = append(report.Changes, compareBuilds(counterpart(before, build), build, proofs)...)
	}
	for _, build := range before.Builds {
		if counterpart(after, build) == nil {
			at := after.Builds[0].Range("server")
			report.Changes = append(report.Changes, Change{
				Build: build.Policy.Build, Kind: Narrower, Summary: "the build is removed", File: at.Filename, Line: at.Start.Line,
			})
		}
	}
	slices.SortStableFunc(report.Changes, func(a, b Change) int {
		return cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind))
	})
	if len(report.Changes) > 0 && report.Changes[0].Kind != Wording {
		report.Verdict = report.Changes[0].Kind
	}
	return report
}

func counterpart(config *dsl.Config, build *dsl.Build) *dsl.Build {
	for _, other := range config.Builds {
		if other.Environment == build.Environment {
			return other
		}
	}
	return nil
}
