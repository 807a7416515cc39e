package lsp

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lint"
	"github.com/fencegen/fencegen/templates/escape"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// outcome is the result of one check of all open units.
type outcome struct {
	// files has the diagnostics by URI. An open file has an entry even if it has none.
	files map[string]publishParams
	// configs has an entry for each unit. It is nil unless the unit is a valid policy.
	configs map[unit]*dsl.Config
	// err is set if the check panicked.
	err error
}

// checker parses and lints the open units.
type checker struct {
	home string
	// last has the previous verdict on each unit, so that an edit costs little in the units that it does not concern.
	last map[unit]verdict
}

// verdict is what is wrong with one version of a unit.
type verdict struct {
	sources []dsl.Source
	config  *dsl.Config
	// diagnostics are by the name of the source. Their ranges are in its [dsl.Source.Text].
	diagnostics map[string][]diagnostic
	// err is a failure that has no place in the sources.
	err error
}

func (c *checker) check(documents []*document) outcome {
	w := newWorkspace(documents)
	result := outcome{files: map[string]publishParams{}, configs: map[unit]*dsl.Config{}}
	verdicts := map[unit]verdict{}
	for u, files := range w.candidates {
		v := c.judge(w, u)
		verdicts[u] = v
		// A valid policy is surely meant as one, which saves reading its blocks again.
		if v.config == nil && !w.isUnit(u) {
			continue
		}
		result.configs[u] = v.config
		if v.err != nil {
			for _, file := range files {
				result.add(w, file.path, []diagnostic{{Severity: severityError, Message: describe("Unreadable policy", v.err.Error())}})
			}
		}
		for _, source := range v.sources {
			if !dsl.IsLockFile(source.Name) {
				result.add(w, u.path(source.Name), v.diagnostics[source.Name])
			}
		}
	}
	result.addUnchecked(documents)
	c.last = verdicts
	return result
}

func (c *checker) judge(w workspace, u unit) verdict {
	sources, err := w.read(u)
	if err != nil {
		return verdict{err: err}
	}
	if slices.EqualFunc(sources, c.last[u].sources, isSameSource) {
		return c.last[u]
	}
	config, err := u.parse(sources)
	v := verdict{sources: sources, config: config, diagnostics: map[string][]diagnostic{}}
	underliner := newUnderliner(sources)
	add := func(findings []lint.Finding, level severity) {
		for _, finding := range findings {
			d := diagnosticOf(finding, level)
			d.Range = underliner.underline(finding.Range)
			v.diagnostics[finding.File] = append(v.diagnostics[finding.File], d)
		}
	}
	if invalid, ok := errors.AsType[*dsl.Error](err); ok {
		add(lint.Invalid(invalid).Findings, severityError)
		return v
	}
	if config != nil {
		report := lint.Check(config, policy.Site{Home: c.home, Dir: u.folder})
		add(report.Findings, severityWarning)
		add(report.Warnings, severityInformation)
	}
	v.err = err
	return v
}

func isSameSource(a, b dsl.Source) bool {
	return a.Name == b.Name && a.Import == b.Import && bytes.Equal(a.Data, b.Data) && fmt.Sprint(a.Err) == fmt.Sprint(b.Err)
}

// diagnosticOf leaves out the range.
func diagnosticOf(finding lint.Finding, level severity) diagnostic {
	if level == severityError {
		return diagnostic{Severity: level, Message: describe(finding.Message, finding.Fix)}
	}
	summary := finding.Message
	if len(finding.Environments) > 0 {
		summary += " (environment " + strings.Join(finding.Environments, ", ") + ")"
	}
	return diagnostic{Severity: level, Code: finding.Rule, Message: describe(summary, "Fix: "+finding.Fix)}
}

// describe makes a message of two lines. It escapes control characters, since many editors run in a terminal.
func describe(summary, detail string) string {
	return escape.Printable(summary) + "\n" + escape.Printable(strings.ReplaceAll(detail, "\n", " "))
}
