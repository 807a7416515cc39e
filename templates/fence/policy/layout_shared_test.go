package policy

import "testing"

func TestOnlyPlacesOfOneRootSharePatterns(t *testing.T) {
	shared := &Root{Name: "shared", Deny: []string{"denied"}, Protect: []string{"protected"}, Ignore: []string{"ignored"}}
	other := &Root{Name: "other"}
	layout, err := NewLayout("/home", []Place{{Root: shared, Dir: "/a"}, {Root: other, Dir: "/b"}, {Root: shared, Dir: "/c"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, place := range layout.places {
		for name, list := range map[string]*Patterns{"denied": place.deny, "protected": place.protect, "ignored": place.ignore} {
			matches := list.Match(name) != nil
			if matches != (place.Root == shared) {
				t.Errorf("in %s, %q matches: %t", place.Dir, name, matches)
			}
		}
	}
}
