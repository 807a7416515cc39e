package bundle

import "github.com/fencegen/fencegen/templates/fence/policy"

// Target is the system that a binary is compiled for, as GOOS and GOARCH name it.
type Target struct {
	OS   string
	Arch string
}

var (
	platforms   = map[string]string{"darwin": "darwin", "linux": "linux", "windows": "win32"}
	systemNames = map[string]string{"darwin": "macOS", "linux": "Linux", "windows": "Windows"}
)

// platform returns the system as a manifest names it, or "" if a manifest has no name for it.
func (t Target) platform() string { return platforms[t.OS] }

// system returns the system as people name it.
func (t Target) system() string { return systemNames[t.OS] }

func (t Target) isWindows() bool { return t.OS == "windows" }

// listSeparator returns the character between the folders in a root's variable.
func (t Target) listSeparator() string {
	if t.isWindows() {
		return ";"
	}
	return ":"
}

func (t Target) hasSandbox() bool { return t.OS == "linux" }

// canRun reports whether the system has the sandbox, or the tool does not need it.
func (t Target) canRun(tool *policy.Tool) bool { return t.hasSandbox() || !tool.Sandboxed() }
