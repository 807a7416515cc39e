package lint

import (
	"net/url"
	"path/filepath"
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
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		FullDescription  sarifText `json:"fullDescription"`
		Help             sarifText `json:"help"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		Level     string          `json:"level"`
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

func newSARIF(findings []Finding) sarifLog {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: make([]sarifResult, len(findings))}
	driver := &run.Tool.Driver
	driver.Name = "fencegen"
	for _, r := range rules {
		driver.Rules = append(driver.Rules, sarifRule{r.id, sarifText{r.purpose}, sarifText{r.reason}, sarifText{r.fix}})
	}
	for i, f := range findings {
		var at sarifLocation
		at.Physical.Artifact.URI, at.Physical.Region = fileURI(f.File), sarifRegion{f.Line, f.Column, f.EndLine}
		run.Results[i] = sarifResult{f.Rule, "error", sarifText{sarifMessage.Replace(f.summary())}, []sarifLocation{at}}
	}
	return sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}
}

// fileURI keeps a relative name relative, so that it resolves in a checkout.
func fileURI(name string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(name))}
	if filepath.IsAbs(name) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
