package namespace

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/command/namespace/inside"
)

const stepSpec = "checking the sandbox's settings"

// newPlan checks a spec, and puts it into the form that init takes.
func newPlan(spec *Spec, hostNetwork bool) (*inside.Plan, error) {
	plan := &inside.Plan{
		Program:     spec.Program,
		Args:        spec.Args,
		Env:         spec.Env,
		Dir:         spec.Dir,
		Read:        cleanAll(spec.Read),
		Write:       cleanAll(spec.Write),
		HostNetwork: hostNetwork,
		Limits:      inside.Limits(spec.Limits),
		Lasting:     spec.Lasting,
	}
	hostPaths := slices.Concat(plan.Read, plan.Write)
	for _, link := range spec.Links {
		link.Path = path.Clean(link.Path)
		plan.Links = append(plan.Links, inside.Link(link))
		hostPaths = append(hostPaths, link.Path)
	}
	if slices.ContainsFunc(hostPaths, func(hostPath string) bool { return !path.IsAbs(hostPath) }) {
		return nil, setupError(stepSpec, errors.New("a granted path is not absolute"))
	}
	if spec.Limits.Memory < 0 || spec.Limits.Disk < 0 || spec.Limits.Processes < 0 {
		return nil, setupError(stepSpec, errors.New("a limit is negative"))
	}
	for _, address := range spec.Listen {
		if hostNetwork || spec.Accept == nil || !address.Addr().IsLoopback() {
			return nil, setupError(stepSpec, errors.New("a listener needs a private network, a loopback address and an Accept function"))
		}
		plan.Listen = append(plan.Listen, inside.Address{IP: string(address.Addr().Unmap().AsSlice()), Port: address.Port()})
	}
	for i, root := range spec.Roots {
		planned, err := planRoot(&root)
		if err == nil && slices.ContainsFunc(plan.Roots, func(other inside.Root) bool { return other.Path == planned.Path }) {
			err = errors.New("two roots have the same folder")
		}
		if err != nil {
			return nil, &SetupError{Step: stepSpec, Root: i, Err: err}
		}
		plan.Roots = append(plan.Roots, planned)
	}
	return plan, nil
}

func planRoot(root *Root) (inside.Root, error) {
	if !path.IsAbs(root.Path) || (root.Layers != "" && !path.IsAbs(root.Layers)) {
		return inside.Root{}, errors.New("a path of the root is not absolute")
	}
	info, err := root.Folder.Stat()
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	if err != nil {
		return inside.Root{}, err
	}
	id := info.Sys().(*syscall.Stat_t)
	planned := inside.Root{
		Path:     path.Clean(root.Path),
		Device:   uint64(id.Dev), //nolint:unconvert // The type differs between processors.
		Inode:    id.Ino,
		Layers:   root.Layers,
		Hidden:   make([]inside.Hidden, len(root.Hidden)),
		Absent:   root.Absent,
		ReadOnly: root.ReadOnly,
	}
	valid := !slices.ContainsFunc(root.Absent, isInvalidEntry)
	for i, hidden := range root.Hidden {
		planned.Hidden[i] = inside.Hidden(hidden)
		valid = valid && !isInvalidEntry(hidden.Path)
	}
	for _, entry := range root.ReadOnly {
		valid = valid && (entry == "." || !isInvalidEntry(entry))
	}
	if !valid {
		return inside.Root{}, errors.New("the path of an entry is not a clean path inside the root")
	}
	return planned, nil
}

// isInvalidEntry reports whether a path fails to name something strictly inside a root. It may hold any bytes but NUL.
func isInvalidEntry(entry string) bool {
	for name := range strings.SplitSeq(entry, "/") {
		if name == "" || name == "." || name == ".." || strings.Contains(name, "\x00") {
			return true
		}
	}
	return false
}

func cleanAll(paths []string) []string {
	cleaned := make([]string, len(paths))
	for i, hostPath := range paths {
		cleaned[i] = path.Clean(hostPath)
	}
	return cleaned
}
