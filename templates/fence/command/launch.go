package command

import (
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

// This file has what a named sandbox needs to know of a command.

// Proxy holds a command to its list of hosts. Package proxy has the one that servers use.
type Proxy interface {
	// Listen returns the loopback addresses to listen on inside the sandbox.
	Listen() []netip.AddrPort
	// Env returns the variables, as NAME=value, that lead the command's clients there.
	Env() []string
	// Start serves one call's listeners, in the order of Listen. stop closes them, and names the hosts that were not reached.
	Start(listeners []net.Listener) (stop func() []Cause)
}

// Grants are what one call may use. Every path is a host path that holds no link.
type Grants struct {
	// Folders are the tool's places that can be used.
	Folders []confine.Folder
	// Dir is where the program starts, or "" for its private folder.
	Dir string
	// Read has the system's paths, the program and read_paths. Write has write_paths.
	Read, Write []string
}

// Grants checks that a call's folders can be used, and returns all that the call may use.
func (c *Command) Grants(folders []confine.Folder) (Grants, error) {
	usable, err := c.usableFolders(folders)
	if err != nil {
		return Grants{}, err
	}
	if err := c.checkRootsStayOutside(); err != nil {
		return Grants{}, err
	}
	if !c.setup.Describing {
		c.remakeWritePaths()
	}
	return Grants{
		Folders: usable,
		Dir:     c.startFolder(usable),
		Read:    slices.Concat(c.system, c.declared.read),
		Write:   c.declared.write,
	}, nil
}

// SpelledPaths returns the names by which a program may look for what it is granted. They may lead through links.
func (c *Command) SpelledPaths() []string {
	paths := slices.Concat(wantedSystemPaths(c.setup.Tool.Abilities().Network), c.declared.spelled, c.search)
	for _, place := range c.roots {
		// The other name of a mounted root is a host path, which no client may learn.
		if place.Alias != "" && place.Root.Mount == "" && slices.Contains(c.setup.Tool.Roots, place.Root.Name) {
			paths = append(paths, place.Alias)
		}
	}
	return append(paths, c.program.name)
}

// Invocation returns the program's file, its whole argv, and its variables
// other than HOME and TMPDIR. Of two variables with one name, the later counts.
func (c *Command) Invocation(call *guard.Call) (program string, argv, env []string) {
	in := c.withLiteralPaths(call)
	return c.program.file, append([]string{c.program.name}, in.args...), slices.Concat(in.env, c.env)
}

// HostPath undoes the renaming of a mount's folder in the output.
func (c *Command) HostPath(path string) string {
	for _, place := range c.roots {
		if place.Root.Mount == "" {
			continue
		}
		if rest, ok := strings.CutPrefix(path+"/", place.Root.Mount+"/"); ok {
			return filepath.Join(place.Dir, rest)
		}
	}
	return filepath.Clean(path)
}
