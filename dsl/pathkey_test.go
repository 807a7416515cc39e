package dsl

import (
	"runtime"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestKeysCompareAsTheServerComparesPaths(t *testing.T) {
	paths := []string{
		"/", "/work", "/work/", "/WORK/a", "/work-old", "/work/../work-old/a", "/work//a/.",
		"~", "~/work", ".", "..", "work", "./~", "/caf\u00e9", "/CAFE\u0301/a", "/stra\u00dfe", "/STRASSE/a",
	}
	// On Windows two slashes start the name of another machine.
	if runtime.GOOS != "windows" {
		paths = append(paths, "//work//a/.")
	}
	for _, outer := range paths {
		for _, inner := range paths {
			want := policy.Contains(Nowhere.Expand(outer), Nowhere.Expand(inner))
			if got := keyOf(outer).contains(keyOf(inner)); got != want {
				t.Errorf("%q contains %q: got %t, want %t", outer, inner, got, want)
			}
		}
		if keyOf("").overlaps(keyOf(outer)) {
			t.Errorf("no path at all overlaps %q", outer)
		}
	}
}
