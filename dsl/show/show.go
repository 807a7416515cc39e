// Package show prints the resolved builds of a policy as JSON, for a policy engine such as OPA.
//
// The format is described in docs/show.md, and is a promise. So it has structs of its own, and none of the model's.
// A Rego rule that meets a missing key or a null does not fail: it finds nothing. Three conventions guard against that.
//
//   - Every object of a kind has the same keys. A block that the build lacks is there, with "enabled": false.
//     Only the keys for resources, prompts and variables are left out, of all builds of a policy that has none.
//   - A list is never null.
//   - A limit that is not set is a number above every limit that is, and not zero.
package show

import (
	"io"
	"path"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/printjson"
	"github.com/fencegen/fencegen/dsl/internal/waiver"
)

// formatVersion rises when a key is removed or renamed, or changes its type or its meaning.
const formatVersion = 1

type document struct {
	FormatVersion int         `json:"format_version"`
	Imports       []imported  `json:"imports"`
	LintAllows    []lintAllow `json:"lint_allows"`
	Builds        []build     `json:"builds"`
}

// position is where something is written.
type position struct {
	// File is relative to the policy's folder, so that it is the same in every checkout.
	File string `json:"file"`
	Line int    `json:"line"`
}

type imported struct {
	Name string `json:"name"`
	position
	Source string   `json:"source"`
	Files  []string `json:"files"`
}

type lintAllow struct {
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
	position
}

// Write prints the build of the named environment, or every build for "". It writes nothing unless it has the whole document.
func Write(w io.Writer, config *dsl.Config, environment string) error {
	selected, err := config.Select(environment)
	if err != nil {
		return err
	}
	doc := document{
		FormatVersion: formatVersion,
		Imports:       importsOf(config),
		LintAllows:    each(waiver.Read(config), newLintAllow),
	}
	for _, b := range selected {
		shown, err := newBuild(config, b)
		if err != nil {
			return err
		}
		doc.Builds = append(doc.Builds, shown)
	}
	return printjson.Write(w, doc)
}

// positionOf takes a place in one of the policy's own files, which all lie in one folder.
func positionOf(at hcl.Range) position {
	return position{File: filepath.Base(at.Filename), Line: at.Start.Line}
}

func importsOf(config *dsl.Config) []imported {
	return each(config.Imports, func(i dsl.Import) imported {
		// Every build knows where each import is written.
		shown := imported{Name: i.Name, position: positionOf(config.Builds[0].Range("import." + i.Name)), Source: i.Source}
		// A valid import has at least one file.
		for _, source := range config.Sources {
			if source.Import == i.Name {
				shown.Files = append(shown.Files, path.Join(i.Source, filepath.Base(source.Name)))
			}
		}
		return shown
	})
}

func newLintAllow(w waiver.Waiver) lintAllow {
	return lintAllow{Rule: w.Rule, Reason: w.Reason, position: positionOf(w.At)}
}
