package toolchain

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// variables are those of the server that say where a toolchain is, and which version is meant. Probes get them, and commands do not.
var variables = []string{
	"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "LD_LIBRARY_PATH",
	"ASDF_DIR", "ASDF_DATA_DIR", "ASDF_CONFIG_FILE",
	"ASDF_GOLANG_VERSION", "ASDF_JAVA_VERSION", "ASDF_NODEJS_VERSION", "ASDF_PYTHON_VERSION", "ASDF_RUST_VERSION",
	"MISE_DATA_DIR", "MISE_CONFIG_DIR", "MISE_GLOBAL_CONFIG_FILE",
	"MISE_GO_VERSION", "MISE_JAVA_VERSION", "MISE_NODE_VERSION", "MISE_PYTHON_VERSION", "MISE_RUST_VERSION",
	"GOROOT", "GOPATH", "GOBIN", "GOMODCACHE", "GOENV", "GOTOOLCHAIN", "GOENV_ROOT", "GOENV_VERSION",
	"NVM_DIR", "VOLTA_HOME", "FNM_DIR", "NODENV_ROOT", "NODENV_VERSION",
	"PYENV_ROOT", "PYENV_VERSION", "PYTHONUSERBASE", "UV_PYTHON_INSTALL_DIR",
	"CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN",
	"JAVA_HOME", "JENV_ROOT", "JENV_VERSION", "SDKMAN_DIR", "GRADLE_USER_HOME",
}

// machine is all that the search for a toolchain depends on, apart from the disk.
type machine struct {
	command.Surroundings
	// home is "" if the server has no home folder.
	home string
	// env has those of the variables that are set.
	env map[string]string
	// credentials are where users keep passwords and tokens. They hold no link, and need not exist.
	credentials []string
}

func newMachine(setup guard.Setup) (*machine, error) {
	surroundings, err := command.SurroundingsOf(setup)
	if err != nil {
		return nil, err
	}
	m := &machine{Surroundings: surroundings, home: setup.Site.Home, env: map[string]string{}}
	for _, name := range variables {
		if value := setup.Getenv(name); value != "" {
			m.env[name] = value
		}
	}
	for folder, names := range map[string][]string{
		m.home:          {".ssh", ".gnupg", ".aws", ".netrc", ".git-credentials", ".npmrc", ".yarnrc.yml", ".pypirc", ".pip", ".condarc"},
		m.inHome(".m2"): {"settings.xml", "settings-security.xml"},
		m.configHome():  {"go/env", "pip", "uv", "gh", "git"},
		m.dataHome():    {"keyrings"},
		m.cargoHome():   {"credentials.toml", "credentials", "config.toml", "config", "git"},
		m.gradleHome():  {"gradle.properties"},
	} {
		for _, name := range names {
			if folder != "" {
				m.credentials = append(m.credentials, resolve(filepath.Join(folder, name)))
			}
		}
	}
	slices.Sort(m.credentials)
	return m, nil
}

// inHome returns a path in the home folder, or "" if there is none.
func (m *machine) inHome(relative string) string { return join(m.home, relative) }

// folder returns the path that a variable names, or else the default.
func (m *machine) folder(variable, byDefault string) string {
	if value := m.env[variable]; filepath.IsAbs(value) {
		return filepath.Clean(value)
	}
	return byDefault
}

func (m *machine) configHome() string { return m.folder("XDG_CONFIG_HOME", m.inHome(".config")) }
func (m *machine) dataHome() string   { return m.folder("XDG_DATA_HOME", m.inHome(".local/share")) }
func (m *machine) cargoHome() string  { return m.folder("CARGO_HOME", m.inHome(".cargo")) }
func (m *machine) gradleHome() string { return m.folder("GRADLE_USER_HOME", m.inHome(".gradle")) }

// managedFolders returns where asdf and mise keep the versions of a language, given each one's name for it.
func (m *machine) managedFolders(asdf, mise string) []string {
	return []string{
		join(m.folder("ASDF_DATA_DIR", m.inHome(".asdf")), "installs", asdf),
		join(m.folder("MISE_DATA_DIR", join(m.dataHome(), "mise")), "installs", mise),
	}
}

// lookPath returns the first of the programs that is on the server's PATH. It passes over one that a tool could have put there.
func (m *machine) lookPath(names ...string) (string, error) {
	for _, folder := range m.Search {
		for _, name := range names {
			path, err := exec.LookPath(filepath.Join(folder, name))
			if err == nil && !m.InRoot(path) {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("%s is not on the server's PATH, outside every root", strings.Join(names, " or "))
}

// isShared reports whether an installation's prefix is one in which the user keeps other things too.
func (m *machine) isShared(prefix string) bool {
	prefix = resolve(prefix)
	return m.home != "" && (policy.Contains(prefix, resolve(m.home)) || prefix == resolve(m.inHome(".local")))
}

// whyWithheld says why a command must not read a host path, or returns "".
func (m *machine) whyWithheld(path string) string {
	resolved := resolve(path)
	overlaps := func(other string) bool { return policy.Contains(resolved, other) || policy.Contains(other, resolved) }
	switch {
	case m.InRoot(path) || slices.ContainsFunc(m.Roots, overlaps):
		return "overlaps a root"
	case slices.ContainsFunc(m.Private, overlaps):
		return "overlaps the server's own files"
	case m.home != "" && policy.Contains(resolved, resolve(m.home)):
		return "holds the home folder"
	case slices.ContainsFunc(m.credentials, overlaps):
		return "may hold credentials"
	}
	return ""
}

// join is filepath.Join, but returns "" for a folder that is not known.
func join(folder string, names ...string) string {
	if folder == "" {
		return ""
	}
	return filepath.Join(append([]string{folder}, names...)...)
}

// resolve returns a host path with as many of its links resolved as can be.
func resolve(path string) string {
	resolved, _, err := confine.RealPath(path)
	if err != nil {
		return path
	}
	return resolved
}

// anyContains reports whether the path is, or lies inside, one of the folders.
func anyContains(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return policy.Contains(folder, path) })
}
