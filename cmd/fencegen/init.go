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
		Use:   "init [DIR]",
		Short: "Write a safe starter policy",
		Example: "  fencegen init my-tools\n  fencegen init --template coding --root .\n" +
			"  fencegen init ~/mcp/coder --template coding --root ~/work/shop\n  fencegen init notes --template memory",
	}
	templates := []string{generator.TemplateFiles, generator.TemplateCoding, generator.TemplateMemory}
	template := &choice{kind: "name", value: generator.TemplateFiles, allowed: templates}
	command.Flags().Var(template, "template", "one of "+strings.Join(templates, ", "))
	completeFlag(command, "template", cobra.FixedCompletions(templates, cobra.ShellCompDirectiveNoFileComp))
	root := command.Flags().String("root", "", "the `folder` that the server works in")
	completeFolder := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	completeFlag(command, "root", completeFolder)

	withPath(command, func(dir string) error {
		if command.Flags().Changed("root") && *root == "" {
			return errors.New("--root is empty: name a folder")
		}
		if err := checkHasNoPolicy(dir); err != nil {
			return err
		}
		options := generator.StarterOptions{Template: template.value, Dir: dir, Root: *root, Site: here()}
		starter, err := generator.NewStarter(command.Context(), options)
		if err != nil {
			return err
		}
		if command.Flags().NFlag() == 0 {
			// A plain init is how a server's own repository starts, so there is nothing to point out.
			starter.Notes = nil
		}
		return writeStarter(dir, starter)
	})
	command.ValidArgsFunction = completeFolder
	return command
}

func checkHasNoPolicy(dir string) error {
	existing, err := dsl.ReadSources(dir)
	switch {
	case err == nil:
		return fmt.Errorf("%s exists already: edit it, or choose another folder", existing[0].Name)
	case errors.Is(err, dsl.ErrNoPolicy):
		return nil
	}
	return err
}

func writeStarter(dir string, starter *generator.StarterPolicy) error {
	name := filepath.Join(dir, "policy.hcl")
	config, err := dsl.Parse([]dsl.Source{{Name: name, Data: starter.Text}})
	if err != nil {
		return err
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(name, starter.Text, 0o666); err != nil {
		return err
	}
	for _, note := range starter.Notes {
		fmt.Println(note)
	}
	fmt.Printf("Wrote %s. Read it, then run: fencegen build %s\n", name, shellWord(dir))
	folder := lettersOf(filepath.Base(absolute))
	if folder == "" || !strings.HasPrefix(lettersOf(config.Server), folder) {
		fmt.Fprintf(os.Stderr, "fencegen: warning: the server is named %q, since the folder's name is too long or does not suit clients and Go.\n", config.Server)
	}
	printWarnings(config)
	return nil
}

// lettersOf returns a name's letters and digits, in lower case.
func lettersOf(name string) string {
	return regexp.MustCompile(`[^\pL\pN]`).ReplaceAllString(strings.ToLower(name), "")
}
