package inside

import (
	"errors"
	"path"
	"slices"
	"strings"
	"testing"
)

// Few kernels can mount a local file system that ignores case, so the lookups are stand-ins.
func TestAFolderThatIgnoresCaseIsFound(t *testing.T) {
	tests := []struct {
		listed []string
		// folding is the one folder that ignores case.
		folding, hidden string
		refused         bool
	}{
		{listed: []string{".env"}, folding: ".", hidden: ".env", refused: true},
		{listed: []string{".Env"}, folding: ".", hidden: ".env", refused: true},
		{listed: []string{"é"}, folding: ".", hidden: "é", refused: true},
		{listed: []string{"sub", "sub/key"}, folding: "sub", hidden: "sub/key", refused: true},
		{listed: []string{"sub", "sub/123"}, folding: ".", hidden: "sub/123", refused: true},
		{listed: []string{"123"}, folding: ".", hidden: "123"},
		{listed: []string{".env", ".Env"}, hidden: ".env"},
		{listed: []string{"sub", "sub/a", ".env"}, folding: "sub", hidden: ".env"},
	}
	for _, test := range tests {
		checker := newCaseChecker(-1)
		checker.exists = func(entry string) bool {
			return slices.ContainsFunc(test.listed, func(listed string) bool {
				return listed == entry || (path.Dir(entry) == test.folding && strings.EqualFold(listed, entry))
			})
		}
		checker.names = func(folder string) (names []string, _ error) {
			for _, listed := range test.listed {
				if path.Dir(listed) == folder {
					names = append(names, path.Base(listed))
				}
			}
			return names, nil
		}
		if err := checker.check(test.hidden); errors.Is(err, caseError{}) != test.refused {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
