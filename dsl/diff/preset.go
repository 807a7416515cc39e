package diff

import (
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/fencegen/fencegen/dsl"
)

// preset is a list of patterns that a policy can name, such as preset.secrets.
type preset struct {
	name     string
	patterns []string
}

var allPresets = sync.OnceValue(func() []preset {
	described := dsl.Describe().Presets
	var all []preset
	for _, name := range slices.Sorted(maps.Keys(described)) {
		all = append(all, preset{name: "preset." + name, patterns: described[name]})
	}
	return all
})

// presetsIn returns the presets that the list holds whole. It goes by the patterns, so it also finds one that came through a local.
func presetsIn(list []string) []preset {
	return slices.DeleteFunc(slices.Clone(allPresets()), func(p preset) bool { return !isSubset(p.patterns, list) })
}

// namePatterns lists some of the patterns of a list. Where they are most of a preset that the list holds, it names
// the preset, and those of its patterns that are not meant. The whole form still has every pattern that is.
func namePatterns(patterns, list []string) phrase {
	var parts []phrase
	rest := patterns
	for _, p := range presetsIn(list) {
		// The exceptions of a preset that also has other patterns only say where those end.
		members := slices.DeleteFunc(slices.Clone(p.patterns), func(text string) bool { return isException(text) != isException(p.patterns[0]) })
		others := without(members, patterns)
		if 2*len(others) >= len(members) {
			continue
		}
		name := phrase{whole: p.name + " (" + quotedList(without(members, others)) + ")", brief: p.name}
		if len(others) > 0 {
			name = phrasef("%s other than %s", name, shortQuotedList(others))
		}
		parts = append(parts, name)
		rest = without(rest, p.patterns)
	}
	if len(rest) > 0 || len(parts) == 0 {
		parts = slices.Insert(parts, 0, shortQuotedList(rest))
	}
	return joinPhrases(parts, " and ")
}

// nameOrigins lists some of the patterns of a list, and names a preset in place of any that come from it.
func nameOrigins(patterns, list []string) phrase {
	var names []string
	for _, p := range presetsIn(list) {
		if overlap(patterns, p.patterns) {
			names = append(names, p.name)
			patterns = without(patterns, p.patterns)
		}
	}
	return shortList(slices.Concat(names, texts(patterns, strconv.Quote)))
}
