//go:build linux

package e2e

import (
	"maps"
	"strings"
	"testing"
)

const testHandlers = "CGO_ENABLED=0 go test -trimpath -count=1 -v ./handlers"

// testedModule generates a module from a folder of testdata, with REAL in its files replaced.
func testedModule(t *testing.T, name, realDir string) string {
	t.Helper()
	content := func(file string) string {
		return strings.ReplaceAll(contentOf(t, "testdata", name, file), "REAL", realDir)
	}
	dir := folder(t,
		"policy.hcl", content("policy.hcl"),
		"handlers/handlers.go", content("handlers.go"),
		"handlers/handlers_test.go", content("handlers_test.go"))
	typedQuietly(t, dir, "fencegen generate && fencegen generate --check")
	return dir
}

func TestHandlerstest(t *testing.T) {
	realDir := folder(t, "work/real.txt", "real", "home/.profile", "")
	before := filesBelow(t, realDir)
	dir := testedModule(t, "tested", realDir)
	typedQuietly(t, dir, "fencegen vet")

	// Only the test's binary gets these variables, since Go needs the true home folder.
	env := strings.ReplaceAll("env HOME=REAL/home XDG_STATE_HOME=REAL/state MCP_ROOTS=REAL/work MCP_MODE=write API_TOKEN=real", "REAL", realDir)
	printed := typed(t, dir, testHandlers+" -exec '"+env+"'")
	if passed := strings.Count(printed, "--- PASS"); passed != 6 {
		t.Errorf("%d tests passed:\n%s", passed, printed)
	}
	if after := filesBelow(t, realDir); !maps.Equal(before, after) {
		t.Errorf("the real folders now hold %q", after)
	}

	linked := typed(t, dir, "go list -deps ./cmd/...")
	if !strings.Contains(linked, "/handlers/settings\n") || strings.Contains(linked, "handlerstest") || strings.Contains(linked, "harness") {
		t.Errorf("the servers link:\n%s", linked)
	}

	plant(t, dir, "handlers/typo.go", "package handlers\n\nimport s \"mcp.local/kit/handlers/settings\"\n\nvar _, _ = s.VarLimt, s.SecretApy\n")
	printed, _ = typeLine(t, dir, testHandlers)
	expect(t, printed, "", "undefined: s.VarLimt", "undefined: s.SecretApy")
}

func TestHandlerstestRunsReadyAndClose(t *testing.T) {
	printed, _ := typeLine(t, testedModule(t, "lifecycle", ""), testHandlers)
	expect(t, printed, "", "--- PASS: TestReadyAndClose", "handlers.Close: cannot flush", "--- FAIL: TestCloseFailsAtTheEnd")
	expectEvents(t, printed, "new, close, new, close")
}

func TestHandlerstestWithAnImportedAndVendoredRuntime(t *testing.T) {
	repo := repoWithToolDirective(t)
	setRuntime(t, repo, "import")
	followAdvice(t, typed(t, repo, "fencegen generate mcp"))
	typed(t, repo, "go mod tidy && go mod vendor")
	expect(t, typed(t, repo+"/mcp", testHandlers), "", "--- PASS: TestCheckStyleFindsWords")

	// With a folder of the user's in its place, nothing needs the harness, so Go does not vendor it.
	typed(t, repo, "rm -r mcp/handlers/handlerstest mcp/handlers/*_test.go")
	plant(t, repo, "mcp/handlers/handlerstest/own.go", "package handlerstest\n")
	typed(t, repo, "fencegen generate mcp && go mod vendor && fencegen generate mcp --check")
}
