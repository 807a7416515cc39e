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
	test := p.goCommand(ctx, "test", "-trimpath", "-json", "-count=1", "./"+commandFolder(build))
	test.Env = append(test.Env, "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	var report strings.Builder
	test.Stderr = &report
	events, err := test.Output()
	said, failed := map[string]string{}, false
	for line := range bytes.Lines(events) {
		var event struct{ Action, Test, Output string }
		switch _ = json.Unmarshal(line, &event); {
		case event.Action == "pass" && strings.Contains(event.Test, "/"):
			rows++
		case event.Action == "fail":
			report.WriteString(said[event.Test])
			failed = failed || event.Test != ""
		case !strings.HasPrefix(event.Output, "=== "):
			said[event.Test] += event.Output
		}
	}
	switch {
	case failed:
		return rows, fmt.Errorf("%w:\n%s", ErrSuiteFailed, strings.TrimSpace(report.String()))
	case err != nil:
		return rows, goError(err, report.String())
	}
	return rows, nil
}

// Compile writes a build's binary below bin, and returns its path.
func (p *Plan) Compile(ctx context.Context, build *dsl.Build) (string, error) {
	suffix, err := p.goCommand(ctx, "env", "GOEXE").Output()
	if err != nil {
		return "", goError(err, "")
	}
	binary := filepath.Join(p.Dir, "bin", build.Policy.Build+strings.TrimSpace(string(suffix)))
	if output, err := p.goCommand(ctx, "build", "-trimpath", "-o", binary, "./"+commandFolder(build)).CombinedOutput(); err != nil {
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
	command.Dir, command.Env = p.Dir, p.goEnv()
	return command
}

// goEnv turns cgo off unless the user has chosen, and leaves a workspace that the module is no part of.
func (p *Plan) goEnv() []string {
	env := slices.Concat([]string{"CGO_ENABLED=0"}, os.Environ(), []string{"PWD=" + p.Dir})
	list := exec.Command("go", "list", "-m", "-f", "{{.Dir}}")
	list.Dir = p.Dir
	members, err := list.Output()
	if err == nil && !slices.ContainsFunc(strings.Split(string(members), "\n"), p.module.isAt) {
		env = append(env, "GOWORK=off")
	}
	return env
}
