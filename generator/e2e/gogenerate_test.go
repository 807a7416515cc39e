//go:build linux

package e2e

import (
	"debug/pe"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// installedCLI is the folder of a fencegen that was compiled from this checkout.
var installedCLI = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(scratch, "installed")
	command := exec.Command("go", "build", "-o", dir+"/", "../../cmd/fencegen")
	command.Stderr = os.Stderr
	return dir, command.Run()
})

// typeLine runs a line as a user would who has fencegen on the PATH.
func typeLine(t *testing.T, dir, line string) (printed string, err error) {
	t.Helper()
	bin, err := installedCLI()
	must(t, err)
	command := exec.CommandContext(t.Context(), "sh", "-ec", line)
	command.Dir = dir
	command.Env = append(os.Environ(), "PWD="+dir, "PATH="+bin+":"+os.Getenv("PATH"))
	output, err := command.CombinedOutput()
	return string(output), err
}

// typed is typeLine for a line that must succeed.
func typed(t *testing.T, dir, line string) string {
	t.Helper()
	printed, err := typeLine(t, dir, line)
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, printed)
	}
	return printed
}

func typedQuietly(t *testing.T, dir, line string) {
	t.Helper()
	if printed := typed(t, dir, line); printed != "" {
		t.Errorf("%s is not quiet:\n%s", line, printed)
	}
}

// followAdvice runs the "go get" or "go mod" line that fencegen printed, where it says to.
func followAdvice(t *testing.T, printed string) {
	t.Helper()
	advice := regexp.MustCompile(`In (.*), run:\n  (go (?:get|mod) .*)`).FindStringSubmatch(printed)
	if advice == nil {
		t.Fatalf("no go get line in:\n%s", printed)
	}
	typed(t, advice[1], advice[2])
}

// bareModule has the example's import path, so that Go compiles the runtime once for all of these tests.
const bareModule = "module example.com/style\n\ngo 1.24\n"

// copyServerRepo copies what is committed of the example, whether or not it has been built in place.
func copyServerRepo(t *testing.T, dir string) string {
	t.Helper()
	for _, name := range strings.Fields(`go.mod go.sum glossary/glossary.go mcp/generate.go mcp/policy.hcl
		mcp/handlers/handlers.go mcp/handlers/check_style_tool.go mcp/handlers/check_style_tool_test.go mcp/handlers/export_test.go`) {
		plant(t, dir, name, contentOf(t, "../../examples/server-repo", name))
	}
	return dir
}

// expectStyleServer calls the example's handler, which has its glossary from New.
func expectStyleServer(t *testing.T, repo string) *server {
	t.Helper()
	s := launch{argv: []string{repo + "/mcp/bin/style-dev"}, dir: folder(t, "docs/a.md", "Hello.\nWe utilize it.\n")}.start(t)
	expect(t, s.call("check_style", `{"file": "a.md"}`), `{"findings":[{"line":2,"word":"utilize","better":"use"}]}`)
	return s
}

// repoWithToolDirective returns a copy of the example whose module has this checkout's fencegen as a tool.
func repoWithToolDirective(t *testing.T) string {
	t.Helper()
	repo := copyServerRepo(t, folder(t))
	clone, err := filepath.Abs("../..")
	must(t, err)
	plant(t, repo, "go.mod", bareModule, "mcp/generate.go", "package mcp\n\n//go:generate go tool fencegen generate\n")
	run(t, repo, "go", "mod", "edit", "-tool", "github.com/fencegen/fencegen/cmd/fencegen",
		"-require", "github.com/fencegen/fencegen@v0.0.0", "-replace", "github.com/fencegen/fencegen="+clone)
	run(t, repo, "go", "mod", "tidy")
	return repo
}

func TestGoGenerateWithAToolDirective(t *testing.T) {
	repo := repoWithToolDirective(t)
	followAdvice(t, run(t, repo, "go", "generate", "./..."))
	typedQuietly(t, repo, "go generate ./... && go tool fencegen generate mcp --check")
	run(t, repo, "go", "tool", "fencegen", "build", "mcp", "--env", "dev")
	expectStyleServer(t, repo)
}

func TestGoGenerateWithVendoring(t *testing.T) {
	repo := copyServerRepo(t, folder(t))
	plant(t, repo, "go.mod", bareModule, "vendor/modules.txt", "")
	followAdvice(t, typed(t, repo, "go generate ./..."))
	// With no module cache and no proxy, only the vendor folder can serve.
	offline := "export GOPROXY=off GOMODCACHE=" + folder(t) + "; "
	typedQuietly(t, repo, offline+"go generate ./...")
	typed(t, repo, offline+"fencegen build mcp --env dev")
	expectStyleServer(t, repo)
}

func TestGoGenerateInAWorkspace(t *testing.T) {
	top := folder(t, "go.work", "go 1.26.0\n\nuse ./style\nuse ./glossary\n")
	repo := copyServerRepo(t, top+"/style")
	// The handlers' dependency becomes a module that only the workspace can find.
	must(t, os.Rename(repo+"/glossary", top+"/glossary"))
	plant(t, top, "glossary/go.mod", "module example.com/style/glossary\n\ngo 1.26.0\n")
	typedQuietly(t, top, "go generate ./style/...")
	typed(t, top, "fencegen build style/mcp --env dev")
	expectStyleServer(t, repo)

	// A module that the workspace does not use builds all the same, even as a second checkout of one that it does.
	apart := copyServerRepo(t, top+"/apart")
	typed(t, top, "fencegen build apart/mcp --env dev")
	expectStyleServer(t, apart)
}

func TestCrossCompiling(t *testing.T) {
	repo := copyServerRepo(t, folder(t))
	printed := typed(t, repo, "GOOS=windows GOARCH=arm64 fencegen build mcp --env prod")
	expect(t, printed, "", "in PowerShell:\n  code --add-mcp "+`'{\"name\":\"style-prod\",\"command\":\"`+repo+`/mcp/bin/style-prod.exe\"}'`)
	if !regexp.MustCompile(`\n[1-9]\d+ cases passed`).MatchString(printed) {
		t.Errorf("the suite did not run on the host:\n%s", printed)
	}
	built, err := pe.Open(repo + "/mcp/bin/style-prod.exe")
	must(t, err)
	defer built.Close()
	if built.Machine != pe.IMAGE_FILE_MACHINE_ARM64 {
		t.Errorf("the binary is for machine %#x", built.Machine)
	}
}
