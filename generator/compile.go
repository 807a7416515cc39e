package generator

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
)

// ErrSuiteFailed is the error of a suite that ran, and had a row fail.
var ErrSuiteFailed = errors.New("the generated suite failed")

// RunSuite runs a build's generated tests on this machine, whatever GOOS says, and counts the rows that pass.
func (p *Plan) RunSuite(ctx context.Context, build *dsl.Build) (rows int, err error) {
	// The rows grow with tools times roots, so a large policy may need more than Go's ten minutes.
	test := p.goCommand(ctx, "test", "-trimpath", "-json", "-count=1", "-timeout=0", "./"+commandFolder(build))
	test.Env = append(test.Env, "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	var stderr strings.Builder
	test.Stderr = &stderr
	events, err := test.Output()
	result := readTestEvents(events)
	report := stderr.String() + result.failures
	switch {
	case result.hasFailedTest:
		return result.passedRows, fmt.Errorf("%w:\n%s", ErrSuiteFailed, strings.TrimSpace(report))
	case err != nil:
		return result.passedRows, goError(err, report)
	}
	return result.passedRows, nil
}

// suiteResult is what "go test -json" reported.
type suiteResult struct {
	passedRows int
	// hasFailedTest is false if only the package failed, as when it does not compile.
	hasFailedTest bool
	// failures is the output of all that failed.
	failures string
}

func readTestEvents(events []byte) suiteResult {
	var result suiteResult
	var failures strings.Builder
	// outputs are keyed by the name of the test, which is empty for the package.
	outputs := map[string]string{}
	for line := range bytes.Lines(events) {
		var event struct{ Action, Test, Output string }
		if err := json.Unmarshal(line, &event); err != nil {
			continue
		}
		isRow := strings.Contains(event.Test, "/")
		switch {
		case event.Action == "pass" && isRow:
			result.passedRows++
			delete(outputs, event.Test)
		case event.Action == "fail":
			failures.WriteString(outputs[event.Test])
			result.hasFailedTest = result.hasFailedTest || event.Test != ""
		case !strings.HasPrefix(event.Output, "=== "):
			outputs[event.Test] += event.Output
		}
	}
	result.failures = failures.String()
	return result
}

// Compile writes a build's binary below bin, and returns its path.
func (p *Plan) Compile(ctx context.Context, build *dsl.Build) (string, error) {
	suffix, err := p.goCommand(ctx, "env", "GOEXE").Output()
	if err != nil {
		return "", goError(err, "")
	}
	binary := filepath.Join(p.Dir, "bin", build.Policy.Build+strings.TrimSpace(string(suffix)))
	output, err := p.goCommand(ctx, "build", "-trimpath", "-o", binary, "./"+commandFolder(build)).CombinedOutput()
	if err != nil {
		return "", goError(err, string(output))
	}
	return binary, nil
}

func goError(err error, output string) error {
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("building a server needs Go, and \"go\" is not on the PATH: see https://go.dev/dl")
	}
	return fmt.Errorf("go failed (%w):\n%s", err, strings.TrimSpace(output))
}

func (p *Plan) goCommand(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir = p.Dir
	command.Env = p.module.goEnv(p.Dir)
	return command
}

// goEnv returns the environment for running Go in dir. It turns cgo off
// unless the user has chosen, and leaves a workspace that the module is no part of.
func (m enclosing) goEnv(dir string) []string {
	env := slices.Concat([]string{"CGO_ENABLED=0"}, os.Environ(), []string{"PWD=" + dir})
	list := exec.Command("go", "list", "-m", "-f", "{{.Dir}}")
	list.Dir = dir
	members, err := list.Output()
	if err == nil && !slices.ContainsFunc(strings.Split(string(members), "\n"), m.isAt) {
		env = append(env, "GOWORK=off")
	}
	return env
}
