package generator

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// starterPlace is where a first policy and its root are.
type starterPlace struct {
	// namedDir is the policy's folder by the name that the user gave it, and dir is its real path.
	namedDir string
	dir      string
	// rootText is the root's path as the policy states it, and root is its real path. Both are empty if no root was named.
	rootText string
	root     string
	home     string
	// repository and module are the folders of those that hold dir, or empty.
	repository string
	module     string
}

func locateStarter(options StarterOptions) (starterPlace, error) {
	site := options.Site
	place := starterPlace{namedDir: filepath.Clean(options.Dir), home: realPathOf(site.Home)}
	if !filepath.IsAbs(place.namedDir) {
		place.namedDir = filepath.Join(site.Dir, place.namedDir)
	}
	place.dir = realPathOf(place.namedDir)
	place.repository = nearestRepository(place.dir)
	place.module = nearest(place.dir, "go.mod")
	if options.Root == "" {
		return place, nil
	}
	// A relative path would mean another folder to each client, since they start a server in different places.
	absolute := site.Expand(options.Root)
	place.root = realPathOf(absolute)
	place.rootText = absolute
	if strings.HasPrefix(options.Root, "~/") {
		place.rootText = options.Root
	}
	if !isQuotable(place.rootText) {
		return place, fmt.Errorf("a policy cannot name %q, which has a control character or is not UTF-8: rename it, or name a link to it", place.rootText)
	}
	return place, nil
}

// realPathOf follows the links in as much of an absolute path as it can.
func realPathOf(hostPath string) string {
	resolved, _, err := confine.RealPath(hostPath)
	if err != nil {
		return hostPath
	}
	return resolved
}

// nearestRepository returns dir, or the first folder above it, that has a .git. It returns "" if none has.
func nearestRepository(dir string) string {
	return nearestWhere(dir, func(folder string) bool {
		_, err := os.Lstat(filepath.Join(folder, ".git"))
		return err == nil
	})
}

func (p starterPlace) rootOverlapsDir() bool {
	return p.root != "" && (policy.Contains(p.root, p.dir) || policy.Contains(p.dir, p.root))
}

// needsHiddenDir reports whether output beside the policy would be in the server's reach, or in a project's way.
// Without a root of the user's choosing, the policy is the plain one that is meant to be committed with its output.
func (p starterPlace) needsHiddenDir() bool {
	return p.root != "" && (p.rootOverlapsDir() || p.repository != "" || p.module != "")
}

// checkHiddenDirIsNew fails if the output would join files that are there already.
// A cloned project could bring Go files of its own, which the build would compile and run.
func (p starterPlace) checkHiddenDirIsNew(hidden bool) error {
	dir := filepath.Join(p.dir, HiddenDir)
	if _, err := os.Lstat(dir); hidden && err == nil {
		return fmt.Errorf("%s exists already, and the server would be built from what it holds: delete it, or choose another folder", dir)
	}
	return nil
}

// note says where the server's source will land, if that is inside something of the user's. Otherwise it is empty.
func (p starterPlace) note(hidden bool) string {
	var around []string
	if p.repository != "" {
		around = append(around, "the git repository at "+p.repository)
	}
	if p.module != "" {
		around = append(around, "the Go module at "+p.module)
	}
	if len(around) == 0 && hidden && policy.Contains(p.root, p.dir) {
		around = append(around, "the folder that it serves")
	}
	if len(around) == 0 {
		return ""
	}
	inside := strings.Join(around, " and ")
	const elsewhere = "To keep it elsewhere, delete the policy and name another folder: fencegen init DIR, with the same flags."
	if hidden {
		return fmt.Sprintf("The server's source will be inside %s.\n"+
			"So it goes in %s, a module of its own that git ignores and no tool can change.\n%s", inside, HiddenDir, elsewhere)
	}
	return fmt.Sprintf("The server's source will be inside %s, beside the policy.\n%s", inside, elsewhere)
}
