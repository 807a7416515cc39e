package toolchain

import (
	"os"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

var remote = guard.Caller{Remote: true, Issuer: "https://id.test", Subject: "ann"}

// installFakeGo writes a go that answers the probe with the given GOROOT and GOBIN.
func (w *world) installFakeGo(goroot, gobin string) {
	w.script(goroot+"/bin/go", `if [ "$1" = env ]; then printf '%s\n' "~/`+goroot+`" ~/go/pkg/mod ~/go "`+gobin+`" auto; else echo go; fi`)
	w.prependPath(goroot + "/bin")
}

func TestCredentialsAreNeverReadable(t *testing.T) {
	for name, tt := range map[string]struct {
		toolchain string
		install   func(*world)
		// line shows that the toolchain was found, by printing want.
		line, want string
		files      []string
	}{
		"nvm": {
			toolchain: "node",
			install: func(w *world) {
				w.installNode(".nvm/versions/node/v1", "v1")
				w.prependPath(".nvm/versions/node/v1/bin")
			},
			line: "node", want: "v1",
			files: []string{".npmrc", ".nvm/versions/node/v1/etc/npmrc", ".npm/_cacache/index"},
		},
		"Node in ~/.local": {
			toolchain: "node",
			install:   func(w *world) { w.installNode(".local", "v1"); w.prependPath(".local/bin") },
			line:      "node", want: "v1",
			files: []string{".local/bin/deploy", ".local/lib/other/token", ".local/etc/npmrc", ".local/share/keyrings/login"},
		},
		"conda": {
			toolchain: "python",
			install:   func(w *world) { w.installPython("conda", "3"); w.prependPath("conda/bin") },
			line:      "python", want: "3",
			files: []string{"conda/pip.conf", "conda/.condarc", "conda/conda-meta/history", "conda/etc/conda/activate.d/env.sh"},
		},
		"Python in the home folder": {
			toolchain: "python",
			install:   func(w *world) { w.installPython(".", "3"); w.prependPath("bin") },
			line:      "python", want: "3",
			files: []string{".netrc", ".config/pip/pip.conf", "bin/deploy", "lib/token"},
		},
		"rustup": {
			toolchain: "rust",
			install:   (*world).installRustup,
			line:      "cargo", want: "stable",
			files: []string{".cargo/credentials.toml", ".cargo/config.toml", ".cargo/git/db/a/config", ".cargo/registry/index/a/.git/config"},
		},
		"sdkman": {
			toolchain: "java",
			install:   (*world).installSdkman,
			line:      "java", want: "21",
			files: []string{
				".m2/settings.xml", ".gradle/gradle.properties", ".sdkman/candidates/maven/3.9/conf/settings.xml",
				".sdkman/candidates/java/21/conf/management/jmxremote.password", ".sdkman/candidates/java/21/conf/net.properties",
			},
		},
		"Go unpacked into GOPATH": {
			toolchain: "go",
			install:   func(w *world) { w.installFakeGo("go", "~/bin"); w.write("go/pkg/mod/cache/download/a", "") },
			line:      "go", want: "go",
			files: []string{".config/go/env", ".netrc", "go/pkg/mod/cache/vcs/a/config", "bin/deploy"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachSandbox(t, tt.toolchain, func(t *testing.T, w *world) {
				tt.install(w)
				areHidden := w.plant(tt.files...)
				expectOutput(t, w.shell(tt.line), tt.want)
				areHidden()
			})
		})
	}
}

func TestAFolderThatHoldsTooMuchIsWithheld(t *testing.T) {
	for name, tt := range map[string]struct{ gobin, root, file, objection string }{
		"a root":          {gobin: "~/projects", root: "projects/work", file: "projects/notes", objection: "overlaps a root"},
		"the caches":      {gobin: "~/.cache", file: ".cache/fencegen/toolchains/other/cache/a", objection: "overlaps the server's own files"},
		"credentials":     {gobin: "~/.config", file: ".config/pip/pip.conf", objection: "may hold credentials"},
		"the home folder": {gobin: "~", root: "../work", file: "notes", objection: "holds the home folder"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "go")
			if tt.root != "" {
				w.policy.Roots[0].Path = w.path(tt.root)
				must(t, os.MkdirAll(w.path(tt.root), 0o755))
			}
			if tt.gobin == "~" {
				w.env["XDG_CACHE_HOME"] = w.path("../cache")
				w.env["XDG_STATE_HOME"] = w.path("../state")
			}
			w.installFakeGo("sdk/go", tt.gobin)
			w.plant(tt.file)()
			expectParts(t, w.log.String(), tt.objection)
		})
	}
}

func TestAToolchainCannotBeChanged(t *testing.T) {
	inEachSandbox(t, "python", func(t *testing.T, w *world) {
		w.installPyenv()
		w.write(".local/lib/python3.9/site-packages/a.py", "a\n")
		const line = `for f in ~/.pyenv/versions/3.9.1/lib/python3.9/version ~/.local/lib/python3.9/site-packages/a.py; do
			(echo changed >"$f") 2>/dev/null; cat "$f"; done`
		expectOutput(t, w.shell(line), "3.9.1\na")
	})
}

func TestOnlyTheLocalCallerReadsTheUsersDownloads(t *testing.T) {
	for name, tt := range map[string]struct {
		toolchain string
		install   func(*world)
		// file is the download, and line reads it in the way in which the toolchain is told to.
		file, line string
	}{
		"Go modules": {
			toolchain: "go", install: func(w *world) { w.installFakeGo("sdk/go", "") },
			file: "go/pkg/mod/cache/download/a", line: `cat "$(echo "$GOPROXY" | sed 's|^file://||; s|,.*||')/a"`,
		},
		"pip's": {
			toolchain: "python", install: (*world).installPyenv,
			file: ".local/lib/python3.9/site-packages/a", line: `cat "$PYTHONUSERBASE/lib/python3.9/site-packages/a"`,
		},
		"crates": {
			toolchain: "rust", install: (*world).installRustup,
			file: ".cargo/registry/cache/site/a.crate", line: `cat "$CARGO_HOME/registry/cache/site/a.crate"`,
		},
		"cargo's index": {
			toolchain: "rust", install: (*world).installRustup,
			file: ".cargo/registry/index/site/.cache/1/a", line: `cat "$CARGO_HOME/registry/index/site/.cache/1/a"`,
		},
		"Maven's": {
			toolchain: "java", install: (*world).installSdkman,
			file: ".m2/repository/a", line: `cat "$(mvn settings.xml | sed -n 's|.*<url>file://\(.*\)</url>.*|\1|p' | head -1)/a"`,
		},
		"Gradle's": {
			toolchain: "java", install: (*world).installSdkman,
			file: ".gradle/caches/modules-2/a", line: `cat "$GRADLE_RO_DEP_CACHE/modules-2/a"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachSandbox(t, tt.toolchain, func(t *testing.T, w *world) {
				tt.install(w)
				w.write(".cargo/registry/cache/site/other.crate", "")
				w.write(".cargo/registry/index/site/config.json", "")
				w.write(tt.file, "package\n")
				tool := w.start()[0]
				expectOutput(t, w.call(tool, guard.Caller{}, tt.line), "package")
				for _, caller := range []guard.Caller{remote, {Remote: true}} {
					expectOutput(t, w.call(tool, caller, "{ "+tt.line+"; cat ~/"+tt.file+"; } 2>/dev/null; echo done"), "done")
				}
			})
		})
	}
}

func TestALinkInACacheDoesNotLeadTheServerOutOfIt(t *testing.T) {
	w := newWorld(t, "rust")
	w.installRustup()
	w.write("elsewhere/kept", "")
	expectOutput(t, w.shell(`mkdir -p "$CARGO_HOME" && ln -s ~/elsewhere "$CARGO_HOME/registry" && echo planted`), "planted")
	w.write(".cargo/registry/cache/site/a.crate", "")
	w.write(".cargo/registry/index/site/config.json", "")
	// The first start's search lasts until the test ends, unless the environment differs.
	w.env["RUSTUP_TOOLCHAIN"] = "stable"
	expectOutput(t, w.shell("cargo"), "stable")
	expectParts(t, w.log.String(), "cannot use all the crates")
	if names := namesIn(w.path("elsewhere")); len(names) != 1 {
		t.Errorf("the server has made %q", names)
	}
}

func TestCargosIndexIsCopiedWithoutGitsFolder(t *testing.T) {
	w := newWorld(t, "rust")
	w.installRustup()
	w.write(".cargo/registry/cache/site/a.crate", "")
	w.write(".cargo/registry/index/site/config.json", "")
	w.write(".cargo/registry/index/site/.git/config", secret)
	expectOutput(t, w.shell(`ls -A "$CARGO_HOME/registry/index/site"`), "config.json")
}

func TestThePolicysVariablesWin(t *testing.T) {
	w := newWorld(t, "go", "node")
	w.installFakeGo("sdk/go", "")
	w.installNode("node", "v1")
	w.prependPath("node/bin")
	w.write("go/pkg/mod/cache/download/a", "")
	w.env["GOPROXY"] = "https://proxy.test"
	w.env["npm_config_registry"] = "https://user:" + secret + "@npm.test"
	w.exec.PassEnv = []string{"GOPROXY", "GO_TELEMETRY_CHILD"}
	w.exec.Env = []string{"GOFLAGS=-race", "NPM_CONFIG_CACHE=/tmp/npm"}
	const line = `echo "$GOFLAGS $GOPROXY $GO_TELEMETRY_CHILD [$npm_config_cache$npm_config_registry]"`
	expectOutput(t, w.shell(line), w.expand("-race file://~/go/pkg/mod/cache/download,https://proxy.test 2 []"))
	w.exec.Hosts = []string{"proxy.test"}
	expectOutput(t, w.shell(line), "-race https://proxy.test 2 []")
}
