// Command fencebench measures a generated server beside other MCP file servers and ripgrep.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator"
)

//go:embed policy.hcl
var policyText []byte

type options struct {
	peers []*peer
	// ripgrep is the program, or "" to leave it out.
	ripgrep string
	only    *regexp.Regexp
	rounds  int
}

func main() {
	o := options{only: regexp.MustCompile("")}
	flag.Func("peer", "a server as `NAME=COMMAND`, split at spaces; it gets its folders as arguments (repeatable)", func(value string) error {
		name, line, _ := strings.Cut(value, "=")
		argv := strings.Fields(line)
		if len(argv) == 0 {
			return errors.New("write NAME=COMMAND")
		}
		o.peers = append(o.peers, &peer{name: name, argv: argv})
		return nil
	})
	flag.Func("only", "run the rows that match this `regexp`", func(value string) (err error) {
		o.only, err = regexp.Compile(value)
		return err
	})
	flag.StringVar(&o.ripgrep, "rg", "", "the ripgrep `program` to compare searches with")
	flag.IntVar(&o.rounds, "rounds", 21, "turns that each server takes at each row")
	flag.Parse()
	if flag.NArg() > 0 || o.rounds < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(context.Background(), o); err != nil {
		fmt.Fprintln(os.Stderr, "fencebench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	scratch, err := os.MkdirTemp("", "fencebench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	binary, err := build(ctx, filepath.Join(scratch, "server"))
	if err != nil {
		return err
	}
	goRoot, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	files, err := newFixture(filepath.Join(scratch, "files"), filepath.Join(strings.TrimSpace(string(goRoot)), "src"))
	if err != nil {
		return err
	}
	o.peers = append([]*peer{{name: "fencegen", argv: []string{binary}}}, o.peers...)
	return compare(os.Stdout, o, files)
}

// build generates and compiles the server of policy.hcl in dir.
func build(ctx context.Context, dir string) (binary string, err error) {
	config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: policyText}})
	if err != nil {
		return "", err
	}
	plan, err := generator.NewPlan(config, dir)
	if err != nil {
		return "", err
	}
	if err := plan.Apply(); err != nil {
		return "", err
	}
	return plan.Compile(ctx, config.Builds[0])
}
