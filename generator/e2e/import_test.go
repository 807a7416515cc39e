//go:build linux

package e2e

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
)

// setRuntime gives the example's policy a runtime attribute.
func setRuntime(t *testing.T, repo, runtime string) {
	t.Helper()
	policy := contentOf(t, "../../examples/server-repo/mcp/policy.hcl")
	edit := policyEdit{from: `server "style" {}`, to: `server "style" { runtime = "` + runtime + `" }`}
	plant(t, repo, "mcp/policy.hcl", edit.applyTo(t, policy))
}

func TestImportedRuntime(t *testing.T) {
	repo := repoWithToolDirective(t)
	setRuntime(t, repo, "import")
	followAdvice(t, typed(t, repo, "go generate ./..."))
	typedQuietly(t, repo, "go generate ./... && go tool fencegen generate mcp --check && go mod tidy -diff")

	expectImported := func(t *testing.T) {
		t.Helper()
		got := slices.Sorted(maps.Keys(filesBelow(t, repo+"/mcp/internal")))
		if want := []string{"fence/.gitattributes", "fence/manifest.json"}; !slices.Equal(got, want) {
			t.Errorf("internal holds %q, want %q", got, want)
		}
	}

	t.Run("passes its suite and serves", func(t *testing.T) {
		expectImported(t)
		printed := typed(t, repo, "go tool fencegen build mcp --env dev")
		if !regexp.MustCompile(`\n[1-9]\d+ cases passed`).MatchString(printed) {
			t.Errorf("the suite did not run:\n%s", printed)
		}
		s := expectStyleServer(t, repo)
		expect(t, s.call("check_style", `{"file": "../a.md"}`), "Refused (path): ")
		if linked := typed(t, repo, "go version -m mcp/bin/style-dev"); strings.Contains(linked, "hashicorp/hcl") {
			t.Errorf("the server links the generator:\n%s", linked)
		}
	})

	t.Run("vet finds an import of the runtime", func(t *testing.T) {
		typedQuietly(t, repo, "go tool fencegen vet mcp")
		plant(t, repo, "mcp/handlers/direct.go", "package handlers\n\nimport _ \"github.com/fencegen/fencegen/templates/fence/confine\"\n")
		printed := typed(t, repo, "go tool fencegen vet mcp || [ $? = 1 ]; rm mcp/handlers/direct.go")
		expect(t, printed, "", "direct.go:3:8: the runtime's packages can change")
	})

	t.Run("switches to a copy and back", func(t *testing.T) {
		setRuntime(t, repo, "copy")
		typedQuietly(t, repo, "go tool fencegen generate mcp")
		typed(t, repo, "go build -trimpath -o mcp/bin/style-dev ./mcp/cmd/style-dev")
		if linked := typed(t, repo, "go version -m mcp/bin/style-dev"); strings.Contains(linked, "fencegen/fencegen") {
			t.Errorf("the copy still links fencegen's module:\n%s", linked)
		}
		expectStyleServer(t, repo)

		setRuntime(t, repo, "import")
		typedQuietly(t, repo, "go tool fencegen generate mcp && go build -trimpath ./...")
		expectImported(t)
	})

	t.Run("does not compile against another version", func(t *testing.T) {
		// The overlay stands for a go.mod that was changed to a later fencegen.
		versionFile, err := filepath.Abs("../../templates/fenceversion/version.go")
		must(t, err)
		later := regexp.MustCompile(`\d+_\d+_\d+`).ReplaceAllString(contentOf(t, versionFile), "99_0_0")
		dir := folder(t, "version.go", later)
		overlay, err := json.Marshal(map[string]map[string]string{"Replace": {versionFile: dir + "/version.go"}})
		must(t, err)
		plant(t, dir, "overlay.json", string(overlay))
		printed, err := typeLine(t, repo, "go build -trimpath -overlay "+dir+"/overlay.json ./mcp/cmd/...")
		if err == nil {
			t.Error("the server compiles")
		}
		expect(t, printed, "", "undefined: fenceversion.RegenerateUnlessVersion")
	})
}

func TestImportedRuntimeWithVendoring(t *testing.T) {
	repo := repoWithToolDirective(t)
	setRuntime(t, repo, "import")
	followAdvice(t, typed(t, repo, "go mod vendor && fencegen generate mcp"))
	// With no module cache and no proxy, only the vendor folder can serve.
	offline := "export GOPROXY=off GOMODCACHE=" + folder(t) + "; "
	typedQuietly(t, repo, offline+"fencegen generate mcp --check")

	// The memory tool needs no new module, but a package of the runtime that is not vendored yet.
	const memory = "root \"notes\" {\n  path   = \"notes\"\n  mount  = \"/memories\"\n  create = true\n}\ntool \"memory\" { roots = [root.notes] }\n"
	plant(t, repo, "mcp/memory.policy.hcl", memory)
	printed := typed(t, repo, "fencegen generate mcp")
	expect(t, printed, "", "run:\n  go mod tidy && go mod vendor\n")
	followAdvice(t, printed)
	typed(t, repo, offline+"fencegen build mcp --env dev")
	s := expectStyleServer(t, repo)
	expect(t, s.call("memory", `{"command": "view", "path": "/memories"}`), "", "/memories")
}

// printRules is a test of the user's, in the server's own package.
const printRules = `package main

import (
	"encoding/json"
	"os"
	"testing"
)

func TestPrintRules(*testing.T) { json.NewEncoder(os.Stdout).Encode(rules) }
`

// The module's packages sort before fencegen's, so Go would initialize them first if it could.
func TestImportedRuntimeKeepsStdoutAndThePolicy(t *testing.T) {
	repo := repoWithToolDirective(t)
	policy := policyEdit{from: `server "noisy" {}`, to: `server "noisy" { runtime = "import" }`}.applyTo(t, noisyPolicy) + `
root "docs" { path = "docs" }
locals { both = [root.docs, root.work] }
tool "read_file" { roots = local.both }
tool "list_directory" { roots = [root.docs] }
`
	plant(t, repo,
		"noisy/policy.hcl", policy,
		"noisy/handlers/handlers.go", strings.ReplaceAll(noisyHandlers, "mcp.local/", "example.com/style/"),
		"noisy/handlers/banner/banner.go", noisyImport,
		"noisy/cmd/noisy/own_test.go", printRules)
	typed(t, repo, "rm -r mcp")
	followAdvice(t, typed(t, repo, "fencegen generate noisy"))
	typed(t, repo, "go build -trimpath -o server ./noisy/cmd/noisy")

	var stderr output
	s := startRaw(t, launch{argv: []string{repo + "/server"}, dir: folder(t, "docs/a.txt", "")}, &stderr)
	expect(t, s.call("fail", "{}"), `{"jsonrpc"`)
	must(t, s.stdin.Close())
	must(t, s.command.Wait())
	expect(t, stderr.String(), "from an import\nfrom the handlers\n")

	config, err := dsl.Load(repo + "/noisy")
	must(t, err)
	want, err := json.Marshal(config.Builds[0].Policy)
	must(t, err)
	// The compiled policy leaves out empty lists.
	resolved := strings.ReplaceAll(string(want), "[]", "null")
	expect(t, typed(t, repo, "go test -trimpath -v -run TestPrintRules ./noisy/cmd/noisy"), "", resolved)
}
