package harness

import (
	"path/filepath"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestNoRootStaysOutsideTheTemporaryFolder(t *testing.T) {
	const up = "/../../../../../../../../../../../.."
	p := &policy.Policy{}
	for _, path := range []string{"/", ".", "~", "." + up, "~" + up, "/srv" + up + "/x", "C:" + up + "/x", "//host/share/x"} {
		p.Roots = append(p.Roots, policy.Root{Name: path, Path: path})
	}
	// The folder is deep, so that even a root that left it would stay in the test's own.
	temp := filepath.Join(t.TempDir(), "a/b/c/d/e/f/g/h/i/j/k/l")
	site, err := moveRoots(p, temp)
	if err != nil {
		t.Fatal(err)
	}
	for _, root := range append(p.Roots, policy.Root{Name: "home", Path: site.Home}, policy.Root{Name: "start", Path: site.Dir}) {
		if relative, err := filepath.Rel(temp, root.Path); err != nil || !filepath.IsLocal(relative) {
			t.Errorf("%s is at %s", root.Name, root.Path)
		}
	}
}
