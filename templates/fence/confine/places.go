package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// findPlaces returns the places of the policy's roots on this machine. It makes the folders of roots with create = true.
func findPlaces(p *policy.Policy, host Host) ([]policy.Place, error) {
	if err := checkFolderSource(p, host); err != nil {
		return nil, err
	}
	var places []policy.Place
	for i := range p.Roots {
		root := &p.Roots[i]
		if !isFolderRoot(root) {
			places = append(places, policy.Place{Root: root})
			continue
		}
		if err := checkNotSplit(root, host); err != nil {
			return nil, err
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

// checkFolderSource fails if folders are given as arguments or in MCP_ROOTS, and it is not clear which root they are for.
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

// checkNotSplit fails if a root's variable is the path of one folder, and would be read as a list. "/a/b:c" would serve all of /a/b.
// Taking it as one folder is no safer, since a tool may be able to make a folder or a link of that name.
func checkNotSplit(root *policy.Root, host Host) error {
	if root.Env == "" {
		return nil
	}
	value := host.Getenv(root.Env)
	if len(filepath.SplitList(value)) < 2 || folderProblem(host.Site.Expand(value)) != "" {
		return nil
	}
	return fmt.Errorf("%s names the folder %q, but %q separates folders there: rename the folder, or give a link to it",
		root.Env, value, string(os.PathListSeparator))
}

// foldersOf returns a root's folders as the operator wrote them. The command line comes
// before the root's environment variable, and that before the path in the policy.
func foldersOf(root *policy.Root, host Host) []string {
	if len(host.Folders) > 0 {
		return host.Folders
	}
	if root.Env == "" {
		return []string{root.Path}
	}
	listed := filepath.SplitList(host.Getenv(root.Env))
	listed = slices.DeleteFunc(listed, func(folder string) bool { return folder == "" })
	if len(listed) == 0 {
		return []string{root.Path}
	}
	return listed
}

// findPlace resolves one folder of a root, and first makes it if the root has create = true.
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
	dir, _, err := RealPath(place.Alias)
	if err != nil {
		return place, err
	}
	place.Dir = dir
	warnIfTooWide(place, folder, host)
	return place, nil
}

// markMissing marks the folders that cannot be served. It must run after every
// folder has been made, since making one root also makes any root around it.
func markMissing(places []policy.Place, describing bool) {
	for i, place := range places {
		if !isFolderRoot(place.Root) {
			continue
		}
		problem := folderProblem(place.Dir)
		// With --describe nothing is made, but the answer must be that of a real start.
		if describing && problem == problemMissing && wouldBeMade(place.Dir, places) {
			continue
		}
		places[i].Missing = problem != ""
	}
}

// wouldBeMade reports whether dir is, or holds, the folder of a root with create = true.
func wouldBeMade(dir string, places []policy.Place) bool {
	return slices.ContainsFunc(places, func(inner policy.Place) bool {
		return inner.Root.Create && isFolderRoot(inner.Root) && policy.Contains(dir, inner.Dir)
	})
}

// warnIfTooWide warns of a relative root, such as ".", in a server that a desktop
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

// problemMissing is what folderProblem returns if nothing has the folder's name.
const problemMissing = "does not exist"

// folderProblem says why a folder cannot be served, or returns "" if it can.
func folderProblem(dir string) string {
	// With "/." the name is opened as a folder, so a FIFO cannot block.
	root, err := os.OpenRoot(dir + "/.")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return problemMissing
	case err != nil:
		return "cannot be opened: " + withoutPaths(err).Error()
	}
	root.Close()
	return ""
}
