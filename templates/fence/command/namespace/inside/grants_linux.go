package inside

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const hostsFile = "/etc/hosts"

// grant is one mount of the tree: a root, or a path of the host.
type grant struct {
	path     string
	writable bool
	// root is the index in the plan's roots, or -1.
	root int
	// source is the path to bind, in init's own tree. A root has none.
	source string
}

// addGrants mounts the plan's paths and roots, outer ones first, and makes its links.
func (t *tree) addGrants(plan *Plan) error {
	const step = "binding a granted path"
	grants, links := chooseGrants(plan)
	if !plan.HostNetwork {
		var err error
		grants, err = replaceHosts(grants, plan)
		if err != nil {
			return failed("writing "+hostsFile, err)
		}
	}
	slices.SortStableFunc(grants, func(a, b grant) int { return strings.Compare(a.path, b.path) })

	// Every name is made before anything is mounted, so that none can be made on the host.
	var present []grant
	for _, g := range grants {
		found, err := t.makeMountPoint(g)
		if err != nil {
			return failedFor(g.root, step, err)
		}
		if found {
			present = append(present, g)
		}
	}
	for _, link := range links {
		if within(link.Path, "/dev", "/proc") {
			continue
		}
		if err := t.makeLink(link); err != nil && !errors.Is(err, unix.EEXIST) {
			return failed("making a link", err)
		}
	}
	for _, g := range present {
		var err error
		if g.root >= 0 {
			err = t.addRoot(plan.Roots, g.root)
		} else {
			err = failed(step, bindGrant(g))
		}
		if err != nil {
			return err
		}
		if g.writable {
			t.writable = append(t.writable, g.path)
		}
	}
	return nil
}

// chooseGrants returns the mounts and links that a plan needs. It leaves out the paths that others cover.
func chooseGrants(plan *Plan) ([]grant, []Link) {
	var grants []grant
	links := plan.Links
	// covered holds the folders whose content is settled.
	covered := map[string]bool{"/dev": true, "/proc": true}
	for i, root := range plan.Roots {
		grants = append(grants, grant{path: root.Path, writable: root.Layers != "", root: i})
		covered[root.Path] = true
	}
	var add func(hostPath string, writable bool)
	add = func(hostPath string, writable bool) {
		if covered[hostPath] || hasAncestorIn(covered, hostPath) || hostPath == Home {
			return
		}
		_, holdsHome := below(hostPath, Home)
		if !holdsHome && (hostPath != Temp || writable) {
			grants = append(grants, grant{path: hostPath, writable: writable, root: -1, source: hostTree + hostPath})
			covered[hostPath] = true
			return
		}
		// Bound whole, this folder would cover a private one.
		names, _ := listNames(unix.AT_FDCWD, hostTree+hostPath) // what cannot be listed is not granted
		for _, name := range names {
			entry := path.Join(hostPath, name)
			if target := readLink(unix.AT_FDCWD, hostTree+entry); target != "" {
				links = append(links, Link{Path: entry, Target: target})
			} else {
				add(entry, writable)
			}
		}
	}
	for _, hostPath := range slices.Sorted(slices.Values(plan.Write)) {
		add(hostPath, true)
	}
	for _, hostPath := range slices.Sorted(slices.Values(plan.Read)) {
		add(hostPath, false)
	}
	return grants, links
}

// replaceHosts grants a hosts file for the private network, in place of the host's.
func replaceHosts(grants []grant, plan *Plan) ([]grant, error) {
	if slices.ContainsFunc(plan.Roots, func(root Root) bool { return within(hostsFile, root.Path) }) {
		return grants, nil
	}
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return nil, err
	}
	const source = setupFolder + "/hosts"
	text := "127.0.0.1\tlocalhost\n::1\tlocalhost\n127.0.0.1\t" + unix.ByteSliceToString(system.Nodename[:]) + "\n"
	if err := os.WriteFile(source, []byte(text), 0o644); err != nil {
		return nil, err
	}
	grants = slices.DeleteFunc(grants, func(g grant) bool { return g.path == hostsFile })
	return append(grants, grant{path: hostsFile, root: -1, source: source}), nil
}

// makeMountPoint makes an empty file or folder for a grant, unless its source cannot be found.
func (t *tree) makeMountPoint(g grant) (found bool, err error) {
	if g.root >= 0 {
		return true, t.makeFolder(g.path)
	}
	source, err := locate(unix.AT_FDCWD, g.source, 0)
	if isMissing(err) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENAMETOOLONG) {
		return false, nil
	}
	if err != nil {
		return false, os.NewSyscallError("open", err)
	}
	defer unix.Close(source)
	info, err := lstat(source, "")
	if err != nil {
		return false, os.NewSyscallError("stat", err)
	}
	if isFolder(&info) {
		return true, t.makeFolder(g.path)
	}
	if err := t.makeFolder(path.Dir(g.path)); err != nil {
		return false, err
	}
	return true, createFile(t.base, "."+g.path, 0)
}

// bindGrant binds a path of the host. It skips one that has gone since its mount point was made.
func bindGrant(g grant) error {
	attributes := uint64(unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV)
	if !g.writable {
		attributes |= unix.MOUNT_ATTR_RDONLY
	}
	source, err := locate(unix.AT_FDCWD, g.source, 0)
	if err == nil {
		defer unix.Close(source)
		err = bindAt(source, g.path, attributes)
	}
	if isMissing(err) {
		return nil
	}
	return err
}
