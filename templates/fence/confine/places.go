package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// findPlaces turns the policy's roots into folders of this machine, and makes those with create = true.
func findPlaces(p *policy.Policy, host Host) ([]policy.Place, error) {
	if err := checkFolderSource(p, host); err != nil {
		return nil, err
	}
	var places []policy.Place
	for i := range p.Roots {
		root := &p.Roots[i]
		if root.Store != nil {
			places = append(places, policy.Place{Root: root})
			continue
		}
		folders := foldersOf(root, host)
		if len(folders) > 1 && root.Mount != "" {
			return nil, fmt.Errorf("root %q is mounted, so it takes one folder, not %d", root.Name, len(folders))
		}
		for _, folder := range folders {
			place, err := findPlace(root, folder, host)
			if err != nil {
				return nil, fmt.Errorf("root %q: %w", root.Name, err)
			}
			if !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}
	markMissing(places, host.Describing)
	return places, nil
}

// checkFolderSource refuses a list of folders that the policy has no root to take.
func checkFolderSource(p *policy.Policy, host Host) error {
	takesList := slices.ContainsFunc(p.Roots, func(r policy.Root) bool { return r.Env == policy.RootsEnv })
	switch {
	case !takesList && host.Getenv(policy.RootsEnv) != "":
		return fmt.Errorf("%s is set, but no root of this policy has env = %[1]q: unset it", policy.RootsEnv)
	case len(host.Folders) > 0 && (!takesList || len(p.Roots) > 1):
		return fmt.Errorf("folders can be given as arguments only if the policy has one root, with env = %q", policy.RootsEnv)
	case len(host.Folders) > 0 && host.Getenv(policy.RootsEnv) != "":
		return fmt.Errorf("folders are given both as arguments and in %s: use one of the two", policy.RootsEnv)
	}
	return nil
}

func foldersOf(root *policy.Root, host Host) []string {
	if len(host.Folders) > 0 {
		return host.Folders
	}
	if root.Env == "" {
		return []string{root.Path}
	}
	if listed := slices.DeleteFunc(filepath.SplitList(host.Getenv(root.Env)), func(f string) bool { return f == "" }); len(listed) > 0 {
		return listed
	}
	return []string{root.Path}
}

func findPlace(root *policy.Root, folder string, host Host) (policy.Place, error) {
	place := policy.Place{Root: root, Alias: host.Site.Expand(folder)}
	if folder == "" {
		return place, errors.New("a folder's name is empty")
	}
	if strings.HasPrefix(folder, "~") && host.Site.Home == "" {
		return place, fmt.Errorf("%s needs a home folder, and none is set", folder)
	}
	if root.Create {
		if err := MakeFolder(place.Alias, host.Describing); err != nil {
			return place, err
		}
	}
	var err error
	if place.Dir, _, err = RealPath(place.Alias); err != nil {
		return place, err
	}
	warnIfTooWide(place, folder, host)
	return place, nil
}

// markMissing runs after every folder has been made, since making one root also makes a root around it.
func markMissing(places []policy.Place, describing bool) {
	for i, place := range places {
		if place.Root.Store != nil {
			continue
		}
		problem := unusable(place.Dir)
		wouldBeMade := describing && problem == isMissing && slices.ContainsFunc(places, func(inner policy.Place) bool {
			return inner.Root.Create && inner.Root.Store == nil && policy.Contains(place.Dir, inner.Dir)
		})
		places[i].Missing = problem != "" && !wouldBeMade
	}
}

// warnIfTooWide catches a relative root, such as ".", in a server that a desktop
// client has started in the top folder or the home folder.
func warnIfTooWide(place policy.Place, folder string, host Host) {
	isRelative := host.Site.Expand(folder) == filepath.Join(host.Site.Dir, folder) && !filepath.IsAbs(folder)
	if !isRelative {
		return
	}
	home, err := filepath.EvalSymlinks(host.Site.Home)
	var what string
	switch {
	case filepath.Dir(place.Dir) == place.Dir:
		what = "the whole file system"
	case host.Site.Home != "" && err == nil && policy.Contains(place.Dir, home):
		what = "the whole home folder"
	default:
		return
	}
	remedy := "give the root an absolute path"
	if place.Root.Env != "" {
		remedy = "set " + place.Root.Env + " to it"
	}
	host.warn("root %q is %q and the server was started in %s, so it serves %s: start it in the folder that you mean, or %s",
		place.Root.Name, folder, host.Site.Dir, what, remedy)
}

// MakeFolder makes a private folder and those above it. With rehearse it makes
// nothing, and returns the error that the attempt would most likely give.
func MakeFolder(path string, rehearse bool) error {
	if !rehearse {
		return os.MkdirAll(path, 0o700)
	}
	existing := path
	for filepath.Dir(existing) != existing {
		if _, err := os.Lstat(existing); err == nil {
			break
		}
		existing = filepath.Dir(existing)
	}
	info, err := os.Stat(existing)
	switch {
	case err != nil:
		// The name exists and leads nowhere, so it is a broken link.
		return &fs.PathError{Op: "mkdir", Path: existing, Err: syscall.EEXIST}
	case !info.IsDir():
		return &fs.PathError{Op: "mkdir", Path: existing, Err: syscall.ENOTDIR}
	case existing == path:
		return nil
	}
	if err := checkCanAddTo(existing); err != nil {
		return &fs.PathError{Op: "mkdir", Path: path, Err: err}
	}
	return nil
}

const isMissing = "does not exist"

// unusable says why a folder cannot be served, or returns "".
func unusable(dir string) string {
	// With "/." the name is opened as a folder, so a FIFO cannot block.
	root, err := os.OpenRoot(dir + "/.")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return isMissing
	case err != nil:
		return "cannot be opened: " + withoutPaths(err).Error()
	}
	root.Close()
	return ""
}

// RealPath resolves the links in as much of an absolute path as exists and may be entered.
func RealPath(path string) (resolved string, missing bool, err error) {
	resolved, err = filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); parent != path && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR)) {
		resolved, _, err = RealPath(parent)
		return filepath.Join(resolved, filepath.Base(path)), true, err
	}
	return resolved, false, err
}
