package generator

import (
	"maps"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/markdown"
)

// preset is a list of patterns that the language provides.
type preset struct {
	// address is the preset's name in a policy, such as "preset.secrets".
	address  string
	patterns []string
	// shown is whether the page names the preset, and so must spell it out.
	shown bool
}

// referencedPresets returns the presets that the policy refers to, by name.
func referencedPresets(config *dsl.Config) []*preset {
	all := dsl.Describe().Presets
	var presets []*preset
	for _, name := range slices.Sorted(maps.Keys(all)) {
		address := "preset." + name
		if config.Referenced[address] {
			presets = append(presets, &preset{address: address, patterns: all[name]})
		}
	}
	return presets
}

// patternFacts returns the patterns in order, with a preset's name in place of each run
// of its patterns. It marks those presets as shown.
func patternFacts(patterns []string, presets []*preset) factList {
	var facts factList
	for len(patterns) > 0 {
		leading, omitted := leadingPreset(patterns, presets)
		if leading == nil {
			facts = append(facts, fact{label: describePattern(patterns[0])})
			patterns = patterns[1:]
			continue
		}
		leading.shown = true
		label := leading.link()
		if len(omitted) > 0 {
			label += " **without** " + codeSpans(omitted)
		}
		count := len(leading.patterns) - len(omitted)
		facts = append(facts, fact{label: label + describeExceptions(patterns[:count])})
		patterns = patterns[count:]
	}
	return facts
}

func isException(pattern string) bool { return strings.HasPrefix(pattern, "!") }

// describeExceptions follows a preset's name, which alone would read as if all its patterns added to the list.
func describeExceptions(patterns []string) string {
	switch {
	case !slices.ContainsFunc(patterns, isException):
		return ""
	case isException(patterns[0]):
		return ", **exceptions** to the patterns above"
	}
	return ", which has **exceptions** that also apply to the patterns above"
}

func describePattern(pattern string) string {
	if isException(pattern) {
		return markdown.Code(pattern) + ", **an exception** to the patterns above"
	}
	return markdown.Code(pattern)
}

// leadingPreset returns the preset with most of which the patterns start, or nil.
// omitted are the preset's patterns that they leave out.
func leadingPreset(patterns []string, presets []*preset) (leading *preset, omitted []string) {
	for _, p := range presets {
		omitted := p.omittedFrom(patterns)
		if 2*len(omitted) < len(p.patterns) {
			return p, omitted
		}
	}
	return nil, nil
}

// omittedFrom returns the preset's patterns that are missing from the start of the list, if it is read in the preset's order.
func (p *preset) omittedFrom(patterns []string) []string {
	var omitted []string
	for _, pattern := range p.patterns {
		if len(patterns) > 0 && patterns[0] == pattern {
			patterns = patterns[1:]
		} else {
			omitted = append(omitted, pattern)
		}
	}
	return omitted
}

// link leads to the preset's section. It also tells the preset from a pattern that is spelled like its name.
func (p *preset) link() string {
	anchor := strings.ReplaceAll(p.address, ".", "")
	return "[" + markdown.Code(p.address) + "](#" + anchor + ")"
}

// patternsPerLine keeps a preset short. No change to a policy alters a preset, so its patterns need not have a line each.
const patternsPerLine = 8

// presetSections spells out each preset that the page names.
func presetSections(presets []*preset) []pageSection {
	var sections []pageSection
	for _, p := range presets {
		if !p.shown {
			continue
		}
		var lines []string
		for patterns := range slices.Chunk(p.patterns, patternsPerLine) {
			lines = append(lines, codeSpans(patterns))
		}
		paragraph := strings.Join(lines, ",\n")
		section := pageSection{Heading: markdown.Code(p.address), Lines: []string{paragraph}}
		if slices.ContainsFunc(p.patterns, isException) {
			section.Lines = append(section.Lines, "", "A pattern that starts with `!` frees what an earlier one in the same list matched.")
		}
		sections = append(sections, section)
	}
	return sections
}
