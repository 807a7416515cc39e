package diff

import "slices"

// without returns the items that are not among the others, each once and in their order.
func without[T comparable](items, others []T) []T {
	skip := make(map[T]bool, len(others))
	for _, other := range others {
		skip[other] = true
	}
	var kept []T
	for _, item := range items {
		if !skip[item] {
			skip[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}

// unique returns each item once, in their order.
func unique[T comparable](items []T) []T { return without(items, nil) }

func isSubset[T comparable](items, others []T) bool { return len(without(items, others)) == 0 }

func sameSet[T comparable](a, b []T) bool {
	return slices.Equal(a, b) || isSubset(a, b) && isSubset(b, a)
}

// overlap reports whether the two lists have a text in common.
func overlap(a, b []string) bool { return len(without(a, b)) < len(unique(a)) }

// texts returns the text of each item.
func texts[T any](items []T, text func(T) string) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = text(item)
	}
	return all
}
