//go:build unix

package main

import (
	"bytes"
	"debug/pe"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/cmd/fencegen/internal/bundle"
	"github.com/fencegen/fencegen/dsl"
)

func TestBundleServesTheChosenFoldersAndNoOthers(t *testing.T) {
	host := installPolicy(t, examplePolicy(t, "filesystem"))
	first := folderWith(t, filepath.Join(host.home, "My notes"), "a.txt", "first")
	second := folderWith(t, filepath.Join(host.home, "10:30 $& 日本"), "a.txt", "second")
	policysOwn := folderWith(t, filepath.Join(host.home, "work"), "a.txt", "not chosen")
	folderWith(t, host.home, "a.txt", "not chosen")
	in := func(folder string) toolArguments { return toolArguments{"path": filepath.Join(folder, "a.txt")} }
	write := toolArguments{"path": "new.txt", "content": "x"}

	session := host.start(t, hostSettings{"MCP_ROOTS": []string{first, second}})
	session.expect(t, "read_text_file", in(first), "first")
	session.expect(t, "read_text_file", in(second), "second")
	session.expect(t, "read_text_file", in(policysOwn), "Refused (path)")
	session.expect(t, "read_text_file", in(host.home), "Refused (path)")
	session.expect(t, "read_text_file", toolArguments{"path": filepath.Join(host.folder, "POLICY.md")}, "Refused (path)")
	session.expect(t, "write_file", write, "Successfully wrote")

	session = host.start(t, hostSettings{"MCP_ROOTS": []string{first}, "MCP_MODE": "readonly"})
	session.expect(t, "read_text_file", in(second), "Refused (path)")
	session.expect(t, "write_file", write, "Refused (mode)")

	for _, empty := range []hostSettings{{}, {"MCP_ROOTS": ""}, {"MCP_ROOTS": []string{}}, {"MCP_ROOTS": []string{""}}} {
		if launch := host.resolve(t, empty); launch != nil {
			t.Errorf("with %v the host would start %v", empty, launch)
		}
	}
	page, err := os.ReadFile(filepath.Join(host.folder, "POLICY.md"))
	if err != nil || !bytes.Contains(page, []byte("append_file")) {
		t.Errorf("the review page is %q: %v", page, err)
	}
}

func TestBundleOfTheMemoryServerMakesItsFolder(t *testing.T) {
	host := installPolicy(t, examplePolicy(t, "memory"))
	session := host.start(t, hostSettings{"MEMORY_DIR": "~/.local/state/agent-memory"})
	session.expect(t, "memory", toolArguments{"command": "create", "path": "/memories/a.md", "file_text": "kept"}, "File created")
	kept, err := os.ReadFile(filepath.Join(host.home, ".local/state/agent-memory/a.md"))
	if err != nil || string(kept) != "kept" {
		t.Errorf("the memory is %q: %v", kept, err)
	}
}

const policyWithEverySetting = `
server "desk" { instructions = "$${user_config.API_TOKEN}" }
root "notes" {
  path = "."
  env  = "NOTES_DIR"
}
root "drafts" {
  path   = "~/drafts"
  env    = "DRAFTS_DIR"
  create = true
}
root "fixed" { path = "~/$${HOME}" }
secret "api" { env = "API_TOKEN" }
mode "readonly" { exec = "opt_in" }
mode "write" { write = [root.drafts] }
tool "read_text_file" { description = "Costs $${user_config.API_TOKEN} in $${__dirname}." }
tool "write_file" {}
prompt "sum_up" {
  description = "Sum up a topic."
  param "topic" { type = string }
  text = "Sum up ${param.topic}."
}
tool "greet" {
  description = "Greet."
  exec {
    argv     = ["sh", "-c", "echo \"$${GREETING-unset} $${HOME:+home}\""]
    pass_env = ["GREETING", "HOME"]
    sandbox  = false
  }
  annotations { read_only = true }
}
tool "token" {
  description = "Measure the token."
  exec {
    argv    = ["sh", "-c", "echo $${#TOKEN} bytes"]
    env     = { TOKEN = secret.api }
    sandbox = false
  }
  annotations { read_only = true }
}
`

func TestBundleSettingsReachTheServer(t *testing.T) {
	const printed = "Exit status 0.\nstdout:\n"
	host := installPolicy(t, policyWithEverySetting)
	notes := folderWith(t, filepath.Join(host.home, "notes"), "a.txt", "a note")
	drafts := filepath.Join(host.home, "chosen")
	fixed := folderWith(t, filepath.Join(host.home, "${HOME}"), "a.txt", "fixed")
	folderWith(t, host.home, "a.txt", "not chosen")
	write := toolArguments{"path": filepath.Join(drafts, "new.txt"), "content": "x"}
	with := func(settings hostSettings) hostSettings {
		settings["NOTES_DIR"] = notes
		settings["DRAFTS_DIR"] = drafts
		return settings
	}

	for _, untouched := range []hostSettings{{}, {"MCP_MODE": "", "MCP_ALLOW_EXEC": "", "API_TOKEN": "", "GREETING": ""}} {
		session := host.start(t, with(untouched))
		session.expect(t, "read_text_file", toolArguments{"path": "a.txt"}, "a note")
		session.expect(t, "read_text_file", toolArguments{"path": filepath.Join(fixed, "a.txt")}, "fixed")
		session.expect(t, "read_text_file", toolArguments{"path": filepath.Join(host.home, "a.txt")}, "Refused (path)")
		session.expect(t, "write_file", write, "Refused (mode)")
		session.expect(t, "greet", toolArguments{}, "Refused (exec)")
	}

	session := host.start(t, with(hostSettings{"MCP_ALLOW_EXEC": 1}))
	session.expect(t, "greet", toolArguments{}, printed+"unset home")
	session.expect(t, "token", toolArguments{}, "Refused (secret)")

	session = host.start(t, with(hostSettings{"MCP_ALLOW_EXEC": 1, "API_TOKEN": "twelve-bytes", "GREETING": "hello"}))
	session.expect(t, "greet", toolArguments{}, printed+"hello home")
	session.expect(t, "token", toolArguments{}, printed+"12 bytes")
	listed, err := session.ListTools(t.Context(), nil)
	mustSucceed(t, err)
	descriptions := []string{}
	for _, tool := range listed.Tools {
		descriptions = append(descriptions, tool.Description)
	}
	if !slices.Contains(descriptions, "Costs ${user_config.API_TOKEN} in ${__dirname}.") {
		t.Errorf("the policy's text did not stay text: %q", descriptions)
	}

	session = host.start(t, with(hostSettings{"MCP_MODE": "write"}))
	session.expect(t, "write_file", write, "Successfully wrote")

	for _, empty := range []hostSettings{{"DRAFTS_DIR": drafts}, {"DRAFTS_DIR": drafts, "NOTES_DIR": ""}, {"NOTES_DIR": notes, "DRAFTS_DIR": ""}} {
		if launch := host.resolve(t, empty); launch != nil {
			t.Errorf("with %v the host would start %v", empty, launch)
		}
	}
}

func TestBundleIsForTheSystemThatGOOSNames(t *testing.T) {
	host := installPolicy(t, examplePolicy(t, "filesystem"), "GOOS=windows", "GOARCH=amd64")
	launch := host.resolve(t, hostSettings{"MCP_ROOTS": []string{`C:\Notes`}})
	if launch == nil || !strings.HasSuffix(launch.Command, "/server/filesystem.exe") {
		t.Fatalf("the host would start %v", launch)
	}
	binary, err := pe.Open(launch.Command)
	mustSucceed(t, err)
	defer binary.Close()
	if binary.Machine != pe.IMAGE_FILE_MACHINE_AMD64 {
		t.Errorf("the binary is for the machine %#x", binary.Machine)
	}
}

// The validator does not look at the binary, so any file stands in for it here, and nothing is compiled.
func TestValidatorAcceptsTheManifestOfEachExample(t *testing.T) {
	library := mcpbLibrary(t)
	for name, system := range map[string]string{
		"coding-agent": "linux",
		"commands":     "linux",
		"file-tools":   "windows",
		"gateway":      "linux",
		"git":          "darwin",
		"team-memory":  "darwin",
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("../../examples", name, "policy.hcl")
			config, err := dsl.Load(path)
			mustSucceed(t, err)
			b, err := bundle.New(config.Builds[0].Policy, bundle.Target{OS: system, Arch: "arm64"})
			mustSucceed(t, err)
			archive, err := b.Pack(path, path)
			mustSucceed(t, err)
			folder := folderWith(t, t.TempDir(), "example.mcpb", string(archive))
			installFile(t, library, filepath.Join(folder, "example.mcpb"))
		})
	}
}

func TestBundleHasTheSameBytesEachTime(t *testing.T) {
	policy := examplePolicy(t, "filesystem")
	plain := folderWith(t, t.TempDir(), "policy.hcl", policy)
	outputIn(t, plain, "sh", "-c", "umask 022 && TZ=UTC fencegen bundle")
	first, err := os.ReadFile(bundleIn(t, plain))
	mustSucceed(t, err)

	// A zip file keeps times to two seconds.
	time.Sleep(2 * time.Second)
	// With its default for -buildvcs, Go would record a repository's state in the binary.
	checkout := folderWith(t, filepath.Join(t.TempDir(), "another name"), "policy.hcl", policy)
	outputIn(t, checkout, "git", "init", "--quiet")
	// The second run finds the output of the first.
	for range 2 {
		outputIn(t, "/", "sh", "-c", `umask 077 && TZ=Asia/Tokyo GOFLAGS=-buildvcs=auto fencegen bundle "$0"`, checkout)
		again, err := os.ReadFile(bundleIn(t, checkout))
		mustSucceed(t, err)
		if !bytes.Equal(first, again) {
			t.Fatalf("the bundles differ: they have %d and %d bytes", len(first), len(again))
		}
	}
}
