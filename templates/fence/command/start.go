package command

import (
	"fmt"
	"os"
	"path"
	"runtime"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

// startOf returns the folder in which a call starts, or nil for the private one.
func (c *Command) startOf(call *guard.Call, folders []confine.Folder) (*confine.File, error) {
	if c.exec.DirParam == "" {
		for _, folder := range folders {
			if folder.Root.Name == c.exec.Dir {
				return &folder.File, nil
			}
		}
		return nil, nil
	}
	start := call.Arg(c.exec.DirParam).File()
	info, err := start.Stat()
	if err != nil {
		return nil, fmt.Errorf("the command cannot start in %w", err)
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("the command cannot start in %q: it is not a folder", start.Name())
	}
	return &start, nil
}

// upToRoot returns the start folder, if there is one, and then each around it up to the top of its root.
func upToRoot(start *confine.File, roots []confine.Folder) []confine.File {
	if start == nil {
		return nil
	}
	folders := []confine.File{*start}
	for _, root := range roots {
		if root.Rules().Place() != start.Rules().Place() || start.Key() == "" {
			continue
		}
		for key := path.Dir(start.Key()); key != "."; key = path.Dir(key) {
			if folder, err := root.Join(key + "/"); err == nil {
				folders = append(folders, folder)
			}
		}
		folders = append(folders, root.File)
	}
	return folders
}

// pinFolder returns a name for a checked folder, such that a link which takes its place cannot lead a
// program elsewhere. The name is good until release is called. Only Linux has one: elsewhere it is the host path.
func pinFolder(folder confine.File) (name string, release func(), err error) {
	const descriptors = "/proc/self/fd"
	if _, err := os.Stat(descriptors); err != nil || runtime.GOOS != "linux" {
		return folder.HostPath(), func() {}, nil
	}
	opened, err := confine.Folder{File: folder}.OpenForSandbox()
	if err != nil {
		return "", nil, err
	}
	// A child changes its folder before it closes the descriptors that it was forked with.
	return fmt.Sprintf("%s/%d", descriptors, opened.Fd()), func() { opened.Close() }, nil
}
