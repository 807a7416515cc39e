package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/upstream/upstreamtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"fencegen": main, "mock-notes": upstreamtest.Main})
}

func TestTranscripts(t *testing.T) {
	toolchain := goSettings(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"append":     appendStdout,
			"exits":      exits,
			"serve":      serveUpstream,
			"substitute": substitute,
		},
		Condition: func(name string) (bool, error) {
			if name != "sandbox" {
				return false, errors.New("unknown condition")
			}
			return sandbox.Available() == nil, nil
		},
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, toolchain...)
			// Git for Windows is installed with a setting that changes line ends.
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			return nil
		},
	})
}

// exits is "exec" for a program that must end with the status given first.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM [ARG...]")
	}
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

// goSettings lets a transcript, which has no home folder, use this machine's Go caches and module proxy.
func goSettings(t *testing.T) (vars []string) {
	listed, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPATH", "GOPROXY", "GOSUMDB", "GOFLAGS", "GOTOOLCHAIN").Output()
	var settings map[string]string
	if err := errors.Join(err, json.Unmarshal(listed, &settings)); err != nil {
		t.Fatal(err)
	}
	for name, value := range settings {
		vars = append(vars, name+"="+value)
	}
	network := regexp.MustCompile(`(?i)^(\w+_PROXY|SSL_CERT_\w+)=`)
	for _, variable := range os.Environ() {
		if network.MatchString(variable) {
			vars = append(vars, variable)
		}
	}
	return vars
}

func TestEveryCommandShowsAnExample(t *testing.T) {
	for _, command := range newRoot().Commands() {
		if command.Name() != "help" && !regexp.MustCompile(`fencegen `+command.Name()+`\b`).MatchString(command.Example) {
			t.Errorf("%s has the example %q", command.Name(), command.Example)
		}
	}
}
