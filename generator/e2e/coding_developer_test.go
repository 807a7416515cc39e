//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// nobody is the user and group of a developer, when the test runs as root.
const nobody = "65534"

// developer is an ordinary user, whose toolchains are in the home folder as version managers leave them.
type developer struct {
	t    *testing.T
	home string
	// path has the folders that come before the system's on PATH.
	path []string
}

func newDeveloper(t *testing.T) *developer {
	t.Helper()
	needPrograms(t, "git", "tar")
	if os.Geteuid() == 0 {
		needPrograms(t, "setpriv")
	}
	// Another user could not enter t.TempDir.
	home, err := os.MkdirTemp("", "fencegen-home")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	home, err = filepath.EvalSymlinks(home)
	must(t, err)
	plant(t, home, ".gitconfig", "[user]\nname = Ann Developer\nemail = ann@example.com\n")
	d := &developer{t: t, home: home}
	d.own(home)
	return d
}

func needPrograms(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			lacking(t, name)
		}
	}
}

// own gives the developer a tree that the test has made.
func (d *developer) own(dir string) {
	if os.Geteuid() == 0 {
		run(d.t, dir, "chown", "-R", nobody+":"+nobody, ".")
	}
}

// launch returns how the developer would start a program, from the home folder.
func (d *developer) launch(argv []string, env ...string) launch {
	if os.Geteuid() == 0 {
		argv = slices.Concat([]string{"setpriv", "--reuid", nobody, "--regid", nobody, "--clear-groups"}, argv)
	}
	path := strings.Join(slices.Concat(d.path, []string{"/usr/bin", "/bin"}), ":")
	return launch{argv: argv, dir: d.home, env: append([]string{"PATH=" + path}, env...)}
}

// shell runs a command line as the developer, outside any sandbox, and returns what it prints.
func (d *developer) shell(dir, line string) string {
	d.t.Helper()
	command := d.launch([]string{"/bin/sh", "-ec", line}).command()
	command.Dir = dir
	printed, err := command.CombinedOutput()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", line, err, printed)
	}
	return string(printed)
}

// copyParts copies entries of a folder into another, without the tests and caches that would take most of the time.
func (d *developer) copyParts(from, to string, parts ...string) {
	d.t.Helper()
	must(d.t, os.MkdirAll(to, 0o755))
	const script = `to=$1; shift; tar -ch --exclude=testdata --exclude='*_test.go' --exclude=src/cmd --exclude=site-packages --exclude='python3*/test' "$@" | tar -xC "$to"`
	run(d.t, from, append([]string{"sh", "-c", script, "copy", to}, parts...)...)
}

// addShims makes programs that have a version manager choose the real ones, and puts only those on PATH.
func (d *developer) addShims(manager, installed string, names ...string) {
	d.t.Helper()
	script := func(name, line string) {
		plant(d.t, manager, name, "#!/bin/sh\n"+line+"\n")
		must(d.t, os.Chmod(filepath.Join(manager, name), 0o755))
	}
	plant(d.t, manager, "chosen", installed)
	script("libexec/exec", `name=$1; shift; exec "$(cat '`+manager+`/chosen')/bin/$name" "$@"`)
	for _, name := range names {
		script("shims/"+name, "exec '"+manager+"/libexec/exec' "+name+` "$@"`)
	}
	d.path = append(d.path, filepath.Join(manager, "shims"))
}

// installGo lays Go out as asdf does.
func (d *developer) installGo() {
	goroot := strings.TrimSpace(run(d.t, d.home, "go", "env", "GOROOT"))
	manager := filepath.Join(d.home, ".asdf")
	installed := filepath.Join(manager, "installs/golang/1.0.0/go")
	d.copyParts(goroot, installed, "bin", "src", "pkg/tool", "pkg/include", "lib", "VERSION", "go.env")
	d.addShims(manager, installed, "go", "gofmt")
}

// installNode lays Node out as nvm does.
func (d *developer) installNode() {
	needPrograms(d.t, "node", "npm")
	node := strings.TrimSpace(run(d.t, d.home, "node", "-p", "process.execPath"))
	npm, err := exec.LookPath("npm")
	must(d.t, err)
	npm, err = filepath.EvalSymlinks(npm)
	must(d.t, err)
	installed := filepath.Join(d.home, ".nvm/versions/node/v1.0.0")
	d.copyParts(filepath.Dir(node), filepath.Join(installed, "bin"), filepath.Base(node))
	// Debian's npm needs the packages beside it, so only one that came with Node is copied.
	if prefix, isBundled := strings.CutSuffix(npm, "/lib/node_modules/npm/bin/npm-cli.js"); isBundled {
		d.copyParts(prefix, installed, "lib/node_modules/npm")
		npm = "../lib/node_modules/npm/bin/npm-cli.js"
	}
	must(d.t, os.Symlink(npm, filepath.Join(installed, "bin/npm")))
	d.path = append(d.path, filepath.Join(installed, "bin"))
}

// installPython lays the system's Python out as pyenv does. Unlike one that pyenv built, it can be moved.
func (d *developer) installPython() {
	const system = "/usr/bin/python3"
	if exec.Command(system, "-c", "import ensurepip").Run() != nil {
		lacking(d.t, system+" with ensurepip, which Debian has in python3-venv")
	}
	name := strings.TrimSpace(run(d.t, d.home, system, "-c", `import sys; print("python%d.%d" % sys.version_info[:2])`))
	manager := filepath.Join(d.home, ".pyenv")
	installed := filepath.Join(manager, "versions/3.0.0")
	d.copyParts("/usr", installed, "bin/"+name, "lib/"+name)
	for _, link := range []string{"bin/python3", "bin/python"} {
		must(d.t, os.Symlink(name, filepath.Join(installed, link)))
	}
	d.addShims(manager, installed, "python3", "python")
}
