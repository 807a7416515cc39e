package toolchain

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// outside runs a line in the root as the user would, with no sandbox.
func (w *world) outside(line string) string {
	w.t.Helper()
	cmd := exec.Command("/bin/sh", "-c", w.expand(line))
	cmd.Dir = w.work
	cmd.Env = []string{"HOME=" + w.home, "GO_TELEMETRY_CHILD=2", "GOFLAGS=-modcacherw"}
	for name, value := range w.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

// installRealGo puts the test's own Go behind a shim, which no command can read.
func (w *world) installRealGo() {
	w.script(".asdf/shims/go", `exec "`+need(w.t, "go")+`" "$@"`)
	w.prependPath(".asdf/shims")
}

// downloadModule has the user download example.test/greet for the module in the root, from a proxy that is then gone.
func (w *world) downloadModule() {
	const goMod = "module example.test/greet\n"
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for name, content := range map[string]string{"go.mod": goMod, "greet.go": "package greet\n\nconst Text = \"hello\"\n"} {
		file, err := files.Create("example.test/greet@v1.0.0/" + name)
		must(w.t, err)
		_, err = file.Write([]byte(content))
		must(w.t, err)
	}
	must(w.t, files.Close())
	const versions = "proxy/example.test/greet/@v/"
	w.write(versions+"v1.0.0.zip", archive.String())
	w.write(versions+"v1.0.0.mod", goMod)
	w.write(versions+"v1.0.0.info", `{"Version":"v1.0.0"}`)
	w.outside("GOPROXY=file://~/proxy GOSUMDB=off go get example.test/greet@v1.0.0 && rm -r ~/proxy")
}

func TestGoBuildsOfflineWithTheUsersModules(t *testing.T) {
	inEachSandbox(t, "go", func(t *testing.T, w *world) {
		w.installRealGo()
		w.write("work/go.mod", "module app\n\ngo 1.21\n")
		w.write("work/app.go", "package app\n\nimport \"example.test/greet\"\n\nconst  Text = greet.Text\n")
		w.downloadModule()
		w.script("go/bin/linter", "echo linted")
		tool := w.start()[0]
		// The package imports nothing of the standard library, which would take long to compile.
		expectOutput(t, w.call(tool, guard.Caller{}, "go build -v . 2>&1 && gofmt -l . && linter"),
			"go: downloading example.test/greet v1.0.0\nexample.test/greet\napp\napp.go\nlinted")
		expectOutput(t, w.call(tool, guard.Caller{}, "go build -v . 2>&1 && echo cached"), "cached")
		expectParts(t, w.call(tool, remote, "go build ."), "Error: exit status 1.", "\nSandbox: the command has no network")
	})
}

func TestGoSwitchesToAnInstalledReleaseThatGoModNames(t *testing.T) {
	for name, goroot := range map[string]string{
		"sdk":        "sdk/go1.99.0",
		"downloaded": "go/pkg/mod/golang.org/toolchain@v0.0.1-go1.99.0.linux-amd64",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "go")
			w.installRealGo()
			w.env["GOTOOLCHAIN"] = "auto"
			w.write(goroot+"/VERSION", "go1.99.0\ntime 2050-01-01T00:00:00Z\n")
			w.script(goroot+"/bin/go", "echo newer")
			w.write("work/go.mod", "module app\n\ngo 1.21\n\ntoolchain go1.99.0\n")
			expectOutput(t, w.shell("go version"), "newer")
		})
	}
}

func TestPythonLeavesNoBytecodeInTheRoot(t *testing.T) {
	w := newWorld(t, "python")
	if !exists("/usr/bin/python3") {
		unavailable(t, "the system has no Python")
	}
	w.write("work/greet.py", "print('hello')\n")
	reply := w.shell("python3 -c 'import greet' && find \"$PYTHONPYCACHEPREFIX\" -name 'greet.*.pyc' | wc -l")
	expectOutput(t, reply, "hello\n1")
	expectParts(t, reply, "\nChanged: nothing")
}

func TestNpmStartsBesideTheNpmrcOfItsInstallation(t *testing.T) {
	inEachSandbox(t, "node", func(t *testing.T, w *world) {
		const prefix = ".nvm/versions/node/v1"
		program, err := os.ReadFile(need(t, "node"))
		must(t, err)
		w.write(prefix+"/bin/node", string(program))
		w.link(prefix+"/bin/npm", need(t, "npm"))
		w.write(prefix+"/etc/npmrc", "registry=https://"+secret+".test/\n")
		w.prependPath(prefix + "/bin")
		if !strings.HasPrefix(resolve(need(t, "npm")), "/usr/") || !strings.Contains(w.outside("npm config get registry"), secret) {
			unavailable(t, "this npm is not the system's, or does not read the npmrc of its prefix")
		}
		tool := w.start()[0]
		cache := filepath.Join(w.cacheOf(tool, guard.Caller{}), "npm")
		expectOutput(t, w.call(tool, guard.Caller{}, "npm config get registry && npm config get cache"), "https://registry.npmjs.org/\n"+cache)
	})
}
