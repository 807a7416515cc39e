package lint

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// The part of SARIF 2.1.0 that code scanning reads.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		ColumnKind string        `json:"columnKind"`
		Results    []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID               string             `json:"id"`
		ShortDescription sarifText          `json:"shortDescription"`
		FullDescription  sarifText          `json:"fullDescription"`
		Help             sarifText          `json:"help"`
		Default          sarifConfiguration `json:"defaultConfiguration"`
	}
	sarifConfiguration struct {
		Level level `json:"level"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		Level     level           `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region sarifRegion `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifRegion struct {
		StartLine   int `json:"startLine"`
		StartColumn int `json:"startColumn"`
		EndLine     int `json:"endLine"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

// sarifMessage escapes what a viewer would take for a placeholder or a link.
var sarifMessage = strings.NewReplacer("{", "{{", "}", "}}", "[", `\[`, "]", `\]`)

func newSARIF(entries []entry) sarifLog {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name = "fencegen"
	driver.Rules = slices.Concat(
		describeRules(levelError, rules...),
		describeRules(levelWarning, warningRules...),
		describeRules(levelError, invalidPolicy),
		describeRules(levelError, ceilingRules...),
	)
	for _, e := range entries {
		var at sarifLocation
		at.Physical.Artifact.URI = fileURI(e.File)
		at.Physical.Region = sarifRegion{StartLine: e.Line, StartColumn: e.Column, EndLine: e.EndLine}
		message := e.summary()
		if e.Rule == invalidPolicy.id {
			// Each error has a fix of its own, which the rule's help cannot give.
			message += ". " + e.Fix
		}
		if e.Rule == ceilingEnforce.id {
			// The fix is that of the enforced rule.
			message += " " + e.Fix
		}
		run.Results = append(run.Results, sarifResult{
			RuleID:    e.Rule,
			Level:     e.level,
			Message:   sarifText{Text: sarifMessage.Replace(message)},
			Locations: []sarifLocation{at},
		})
	}
	return sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}
}

func describeRules(level level, rules ...rule) []sarifRule {
	var described []sarifRule
	for _, r := range rules {
		described = append(described, sarifRule{
			ID:               r.id,
			ShortDescription: sarifText{Text: r.purpose},
			FullDescription:  sarifText{Text: r.reason},
			Help:             sarifText{Text: r.fix},
			Default:          sarifConfiguration{Level: level},
		})
	}
	return described
}

// fileURI keeps a relative name relative, so that it resolves in a checkout.
func fileURI(name string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(name))}
	if filepath.IsAbs(name) {
		uri.Scheme = "file"
		// A Windows path starts with its drive, and the path of a URI with a slash.
		uri.Path = "/" + strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
