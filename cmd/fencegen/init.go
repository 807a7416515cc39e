package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator"
)

func newInit() *cobra.Command {
	command := &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Write a safe starter policy",
		Example: "  fencegen init my-tools",
	}
	withPath(command, initPolicy)
	command.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	return command
}

func initPolicy(dir string) error {
	existing, err := dsl.ReadSources(dir)
	if err == nil {
		return fmt.Errorf("%s exists already: edit it, or choose another folder", existing[0].Name)
	}
	if !errors.Is(err, dsl.ErrNoPolicy) {
		return err
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	starter, err := generator.Starter(filepath.Base(absolute))
	if err != nil {
		return err
	}
	name := filepath.Join(dir, "policy.hcl")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(name, starter, 0o666); err != nil {
		return err
	}
	fmt.Printf("Wrote %s. Read it, then run: fencegen build %s\n", name, shellWord(dir))
	config, err := dsl.Parse([]dsl.Source{{Name: name, Data: starter}})
	if err != nil {
		return err
	}
	if lettersOf(config.Server) != lettersOf(filepath.Base(absolute)) {
		fmt.Fprintf(os.Stderr, "fencegen: warning: the server is named %q, since the folder's name is too long or does not suit clients and Go.\n", config.Server)
	}
	printWarnings(config)
	return nil
}

// lettersOf returns a name's letters and digits, in lower case.
func lettersOf(name string) string {
	return regexp.MustCompile(`[^\pL\pN]`).ReplaceAllString(strings.ToLower(name), "")
}
