package harness

import (
	"os"
	"path"
	"path/filepath"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// moveRoots makes an empty folder below temp for each root, and points the policy at it.
// Roots that are nested stay so. It returns a site that is below temp too.
func moveRoots(p *policy.Policy, temp string) (policy.Site, error) {
	moved := func(written string) string {
		expanded := policy.Nowhere.Expand(written)
		withoutVolume := filepath.ToSlash(expanded[len(filepath.VolumeName(expanded)):])
		// Joining it to a slash leaves no ".." that could lead out of temp.
		return filepath.Join(temp, "top", path.Join("/", withoutVolume))
	}
	for i := range p.Roots {
		root := &p.Roots[i]
		root.Env = ""
		if root.StoreKind() == policy.StoreFolder {
			root.Path = moved(root.Path)
		} else {
			root.Path = filepath.Join(temp, "stores", root.Name)
			root.Store = nil
		}
		if err := os.MkdirAll(root.Path, 0o700); err != nil {
			return policy.Site{}, err
		}
	}
	return policy.Site{Home: moved("~"), Dir: moved(".")}, nil
}

// Dir returns the temporary folder of the named root.
func (s *Server) Dir(root string) string {
	s.t.Helper()
	declared := s.policy.Root(root)
	if declared == nil {
		s.t.Fatalf("handlerstest: %s has no root %q", s.policy.Build, root)
		return ""
	}
	return declared.Path
}

// WriteFile makes a file in a root, and the folders above it. It does not pass the guard.
func (s *Server) WriteFile(root, name, content string) {
	s.t.Helper()
	folder, err := os.OpenRoot(s.Dir(root))
	s.must(err)
	defer folder.Close()
	s.must(folder.MkdirAll(filepath.Dir(name), 0o700))
	s.must(folder.WriteFile(name, []byte(content), 0o600))
}

// ReadFile returns the content of a file in a root. It does not pass the guard.
func (s *Server) ReadFile(root, name string) string {
	s.t.Helper()
	folder, err := os.OpenRoot(s.Dir(root))
	s.must(err)
	defer folder.Close()
	content, err := folder.ReadFile(name)
	s.must(err)
	return string(content)
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("handlerstest: %v", err)
	}
}
