package toolchain

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestABareNameIsNotFoundInARoot(t *testing.T) {
	w := newWorld(t, "python")
	w.installPyenv()
	w.script("work/.venv/bin/python3", "echo planted")
	w.prependPath("work/.venv/bin")
	w.exec.Program = "python3"
	expectOutput(t, w.shell("ignored"), "3.9.1")
}

func TestEveryToolchainHasAFinder(t *testing.T) {
	for _, name := range policy.Toolchains() {
		if finders[name] == nil {
			t.Errorf("%s has none", name)
		}
	}
}

func TestPythonIsFoundUnderEachManager(t *testing.T) {
	for name, install := range map[string]func(*world){
		"pyenv": (*world).installPyenv,
		"a link from uv": func(w *world) {
			w.installPython(".local/share/uv/python/cpython-3.9.1-linux", "3.9.1")
			w.link(".local/bin/python3", "~/.local/share/uv/python/cpython-3.9.1-linux/bin/python3")
			w.prependPath(".local/bin")
		},
		"conda": func(w *world) {
			w.installPython("miniforge", "3.9.1")
			w.prependPath("miniforge/bin")
		},
		"a folder behind a link": func(w *world) {
			w.link("pythons", "disk/py[1] 2")
			must(w.t, os.MkdirAll(w.path("disk/py[1] 2"), 0o755))
			w.installPython("pythons/own", "3.9.1")
			w.prependPath("pythons/own/bin")
		},
		"~/.local as the prefix": func(w *world) {
			w.installPython(".local", "3.9.1")
			w.prependPath(".local/bin")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachSandbox(t, "python", func(t *testing.T, w *world) {
				install(w)
				expectOutput(t, w.shell("python3 && python"), "3.9.1\n3.9.1")
			})
		})
	}
}

func TestNodeIsFoundUnderEachManager(t *testing.T) {
	for name, tt := range map[string]struct{ prefix, shims string }{
		"nvm":                    {prefix: ".nvm/versions/node/v22.1.0"},
		"volta":                  {prefix: ".volta/tools/image/node/22.1.0", shims: ".volta/bin"},
		"asdf":                   {prefix: ".asdf/installs/nodejs/22.1.0", shims: ".asdf/shims"},
		"unpacked by hand":       {prefix: "opt/node"},
		"~/.local as the prefix": {prefix: ".local"},
	} {
		t.Run(name, func(t *testing.T) {
			inEachSandbox(t, "node", func(t *testing.T, w *world) {
				w.installNode(tt.prefix, "v22.1.0")
				if tt.shims == "" {
					w.prependPath(tt.prefix + "/bin")
				} else {
					w.script(tt.shims+"/node", `exec "~/`+tt.prefix+`/bin/node" "$@"`)
					w.prependPath(tt.shims)
				}
				expectOutput(t, w.shell("npm"), "npm on v22.1.0")
			})
		})
	}
}

func TestAPackageManagerUnderTheUsersOwnPrefixIsFound(t *testing.T) {
	w := newWorld(t, "node")
	w.installNode("opt/node", "v22.1.0")
	w.prependPath("opt/node/bin")
	w.write(".npm-global/lib/node_modules/pnpm/name", "pnpm\n")
	w.script(".npm-global/lib/node_modules/pnpm/bin/pnpm.cjs", "cat ~/.npm-global/lib/node_modules/pnpm/name")
	w.link(".npm-global/bin/pnpm", "../lib/node_modules/pnpm/bin/pnpm.cjs")
	w.prependPath(".npm-global/bin")
	expectOutput(t, w.shell("pnpm"), "pnpm")
}

// installRustup installs two toolchains behind rustup's proxies.
func (w *world) installRustup() {
	for _, name := range []string{"stable", "nightly"} {
		sysroot := ".rustup/toolchains/" + name
		w.script(sysroot+"/bin/rustc", `echo "~/`+sysroot+`"`)
		w.script(sysroot+"/bin/cargo", "echo "+name)
	}
	w.write(".rustup/settings.toml", "stable")
	w.script(".cargo/bin/rustup", `home=${RUSTUP_HOME:-$HOME/.rustup}
name=$(cat rust-toolchain 2>/dev/null || cat "$home/settings.toml")
exec "$home/toolchains/$name/bin/${0##*/}" "$@"`)
	w.link(".cargo/bin/rustc", "rustup")
	w.link(".cargo/bin/cargo", "rustup")
	w.prependPath(".cargo/bin")
}

func TestRustGoesThroughRustup(t *testing.T) {
	inEachSandbox(t, "rust", func(t *testing.T, w *world) {
		w.installRustup()
		expectOutput(t, w.shell("cargo && echo nightly >rust-toolchain && cargo"), "stable\nnightly")
	})
}

// installSdkman installs a JDK and Maven, each behind a link named "current".
func (w *world) installSdkman() {
	const candidates = ".sdkman/candidates/"
	w.write(candidates+"java/21/release", "21\n")
	w.script(candidates+"java/21/bin/java", `cat "$JAVA_HOME/release"`)
	w.write(candidates+"maven/3.9/conf/logging/name", "maven\n")
	w.script(candidates+"maven/3.9/bin/mvn", `cat "${JAVA_TOOL_OPTIONS##*-Dmaven.conf=}/${1:-logging/name}"`)
	w.link(candidates+"java/current", "21")
	w.link(candidates+"maven/current", "3.9")
	w.prependPath(candidates + "java/current/bin")
	w.prependPath(candidates + "maven/current/bin")
}

func TestJavaIsFoundUnderSdkman(t *testing.T) {
	inEachSandbox(t, "java", func(t *testing.T, w *world) {
		w.installSdkman()
		expectOutput(t, w.shell("java && mvn"), "21\nmaven")
	})
}

func TestJavaIsFoundBehindAShim(t *testing.T) {
	w := newWorld(t, "java")
	w.script("jdk/bin/java", "echo own")
	w.script(".jenv/shims/java", `printf 'Property settings:\n    java.home = ~/jdk\n' >&2`)
	w.prependPath(".jenv/shims")
	expectOutput(t, w.shell("java"), "own")
}

func TestJavaIsToldOfTheProxyAndOfItsFolders(t *testing.T) {
	w := newWorld(t, "java")
	w.installSdkman()
	w.exec.Hosts = []string{"packages.test"}
	const line = `for option in "https.proxyPort=${HTTPS_PROXY##*:}" "java.io.tmpdir=$TMPDIR" "user.home=$(dirname "$XDG_CACHE_HOME")/java"; do
		echo "$JAVA_TOOL_OPTIONS" | grep -c -- "-D$option "; done`
	expectOutput(t, w.shell(line), "1\n1\n1")
}

func TestAnotherInstalledVersionCanBeUsed(t *testing.T) {
	inEachSandbox(t, "python", func(t *testing.T, w *world) {
		w.installPython(".pyenv/versions/3.8.2", "3.8.2")
		w.installPython(".pyenv/versions/3.8.10", "3.8.10")
		w.installPython(".local/share/uv/python/cpython-3.12.1-linux", "3.12.1")
		w.installPyenv()
		w.link("work/.venv/bin/python", "~/.pyenv/versions/3.8.2/bin/python")
		tool := w.start()[0]
		expectOutput(t, w.call(tool, guard.Caller{}, ".venv/bin/python"), "3.8.2")

		for _, tt := range []struct{ file, content, want string }{
			{file: ".tool-versions", content: "nodejs 3.8\npython 3.12\n", want: "3.12.1"},
			{file: ".python-version", content: "# the oldest\n3.8\n", want: "3.8.10"},
			{file: ".python-version", content: "3.8.2", want: "3.8.2"},
			{file: ".python-version", content: "\ufeff3.8.2\r\n", want: "3.8.2"},
			{file: ".python-version", content: "\xff\xfe3\x00.\x008\x00\r\x00\n\x00", want: "3.8.10"},
			{file: ".python-version", content: "3.1", want: "3.9.1"},
			{file: ".python-version", content: "../../work", want: "3.9.1"},
		} {
			w.write("work/"+tt.file, tt.content)
			expectOutput(t, w.call(tool, guard.Caller{}, "python"), tt.want)
		}
	})
}

func TestADeclaredProgramFollowsTheNearestVersionFile(t *testing.T) {
	w := newWorld(t, "node")
	w.installNode(".nvm/versions/node/v18.0.0", "v18.0.0")
	w.installNode(".nvm/versions/node/v20.0.0", "v20.0.0")
	w.installNode(".nvm/versions/node/v22.1.0", "v22.1.0")
	w.prependPath(".nvm/versions/node/v22.1.0/bin")
	w.write("work/old/.nvmrc", "v20\n")
	w.write("work/old/web/src/index.js", "")
	w.write("work/old/older/.node-version", "18.0.0\n")
	w.write(".nvmrc", "18\n")
	*w.exec = policy.Exec{Program: "node", DirParam: "folder", Sandbox: w.exec.Sandbox, Toolchains: w.exec.Toolchains}
	w.policy.Tools[0].Builtin = ""
	w.policy.Tools[0].Params = []policy.Param{{Name: "folder", Type: policy.TypePath}}
	tool := w.start()[0]
	for folder, want := range map[string]string{".": "v22.1.0", "old/web/src": "v20.0.0", "old/older": "v18.0.0"} {
		reply := tool.Call(t.Context(), guard.Request{Arguments: []byte(`{"folder":"` + folder + `"}`)})
		expectOutput(t, reply.Text, want)
	}
}

func TestToolchainsKeepTheOrderOfPath(t *testing.T) {
	w := newWorld(t, "node", "python")
	w.installNode(".nvm/versions/node/v22.1.0", "v22.1.0")
	w.installNode("miniforge", "conda's")
	w.installPython("miniforge", "3.9.1")
	w.prependPath("miniforge/bin")
	w.prependPath(".nvm/versions/node/v22.1.0/bin")
	expectOutput(t, w.shell("node && python3"), "v22.1.0\n3.9.1")
}

func TestAProgramInARootIsNotProbed(t *testing.T) {
	for name, plant := range map[string]func(*world){
		"on PATH":              func(w *world) { w.prependPath("work/.venv/bin") },
		"through a folder":     func(w *world) { w.link("bin", "work/.venv/bin"); w.prependPath("bin") },
		"through its own link": func(w *world) { w.link("bin/python3", "~/work/.venv/bin/python3"); w.prependPath("bin") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "python")
			w.installPyenv()
			w.installPython("work/.venv", "planted")
			plant(w)
			expectOutput(t, w.shell("python3"), "3.9.1")
		})
	}
}

func TestAProbeSeesNoProjectAndChangesNothing(t *testing.T) {
	w := newWorld(t, "python")
	w.write("work/.python-version", "from the root\n")
	w.script("bin/python3", `{ echo "[$(ls -A)]"; cat ~/work/.python-version; touch ~/made; } 2>/dev/null >&1 | cat >&2; exit 1`)
	w.prependPath("bin")
	w.start()
	expectParts(t, w.log.String(), `(exit status 1): []"`)
	if exists(w.path("made")) {
		t.Error("the probe has written in the home folder")
	}
}

func TestAMissingToolchainIsOneWarning(t *testing.T) {
	defer func(usual time.Duration) { probeTime = usual }(probeTime)
	for name, tt := range map[string]struct {
		script, cause string
		limit         time.Duration
	}{
		"not installed":   {cause: "rustc is not on the server's PATH"},
		"failing":         {script: "echo no default >&2; exit 1", cause: "failed (exit status 1): no default", limit: time.Minute},
		"stalled":         {script: "sleep 1000", cause: "did not answer within 200ms", limit: 200 * time.Millisecond},
		"naming nonsense": {script: "echo stable", cause: "which cannot be granted", limit: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			probeTime = tt.limit
			w := newWorld(t, "rust")
			w.link("bin/sleep", need(t, "sleep"))
			w.env["PATH"] = w.path("bin")
			if tt.script != "" {
				w.script("bin/rustc", tt.script)
			}
			second := w.policy.Tools[0]
			second.Name = "second"
			w.policy.Tools = append(w.policy.Tools, second)
			expectOutput(t, w.shell("echo live"), "live")
			expectParts(t, w.log.String(), "toolchain=rust", tt.cause)
			if count := strings.Count(w.log.String(), "a toolchain is missing"); count != 1 {
				t.Errorf("two tools gave %d warnings:\n%s", count, &w.log)
			}
		})
	}
}

func TestTheHintNamesTheToolchainToAdd(t *testing.T) {
	for name, tt := range map[string]struct{ program, line, toolchain string }{
		"a program that the shell does not find": {line: "cargo", toolchain: "rust"},
		"an interpreter that env does not find":  {line: "./script", toolchain: "node"},
		"a shim as the program":                  {program: "python3", toolchain: "python"},
		"a virtualenv's program":                 {program: ".venv/bin/pytest", toolchain: "python"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "go")
			// The system may have these programs too.
			w.env["PATH"] = ""
			w.installPyenv()
			w.installRustup()
			w.installNode("node", "v1")
			w.prependPath("node/bin")
			w.script(".pyenv/shims/python3", "exec ~/.pyenv/versions/3.9.1/bin/python3")
			w.write("work/script", "#!/usr/bin/env node\n")
			w.write("work/.venv/bin/pytest", w.expand("#!~/.pyenv/versions/3.9.1/bin/python3\n"))
			w.exec.Env = []string{"PATH=/nowhere"}
			arguments := `{"command":"` + tt.line + `"}`
			if tt.program != "" {
				*w.exec = policy.Exec{Program: tt.program, Dir: "work", Sandbox: w.exec.Sandbox}
				w.policy.Tools[0].Builtin = ""
				arguments = "{}"
			}
			reply := w.start()[0].Call(t.Context(), guard.Request{Arguments: []byte(arguments)})
			expectParts(t, reply.Text, "\nSandbox: ", `add "`+tt.toolchain+`" to a sandbox's toolchains`)
			expectParts(t, w.log.String(), `add \"`+tt.toolchain+`\" to the toolchains`)
		})
	}
}
