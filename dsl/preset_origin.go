package dsl

import "slices"

// FromPreset reports, for each pattern of a root's list, whether it is part of a whole preset in that list.
// It goes by the patterns themselves, so it also finds a preset that came by way of a local or a variable.
func FromPreset(patterns []string) []bool {
	found := make([]bool, len(patterns))
	for _, preset := range presets {
		for start := 0; start+len(preset) <= len(patterns); start++ {
			if !slices.Equal(patterns[start:start+len(preset)], preset) {
				continue
			}
			for i := range preset {
				found[start+i] = true
			}
		}
	}
	return found
}
