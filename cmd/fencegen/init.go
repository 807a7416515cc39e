package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator"
)

func newInit() *cobra.Command {
	command := &cobra.Command{
		Use:   "init [DIR] [-- COMMAND... | URL]",
		Short: "Write a safe starter policy",
		Example: "  fencegen init my-tools\n  fencegen init --template coding --root .\n" +
			"  fencegen init ~/mcp/coder --template coding --root ~/work/shop\n  fencegen init notes --template memory\n" +
			"  fencegen init files --template upstream --root ~/work -- node /opt/mcp/server.js .\n" +
			"  fencegen init issues --template upstream https://mcp.example.com/mcp",
	}
	templates := []string{generator.TemplateFiles, generator.TemplateCoding, generator.TemplateMemory, generator.TemplateUpstream}
	template := &choice{kind: "name", value: generator.TemplateFiles, allowed: templates}
	template.addTo(command, "template", "one of "+strings.Join(templates, ", "))
	root := command.Flags().String("root", "", "the `folder` that the server works in")
	completeFlag(command, "root", completeFolder)

	command.Args = func(_ *cobra.Command, args []string) error {
		own, upstream := splitInitArgs(command, args, template.value)
		switch {
		case template.value == generator.TemplateUpstream && len(upstream) == 0:
			return errors.New("name the server after --, as in: fencegen init --template upstream -- node server.js")
		case len(own) > 1 && len(upstream) == 0 && command.ArgsLenAtDash() >= 0, slices.ContainsFunc(own, generator.IsURL):
			return errors.New("a server's command or URL needs --template upstream, and comes last")
		}
		return cobra.MaximumNArgs(1)(command, own)
	}
	command.RunE = func(_ *cobra.Command, args []string) error {
		own, upstream := splitInitArgs(command, args, template.value)
		dir := pathIn(own)
		if command.Flags().Changed("root") && *root == "" {
			return errors.New("--root is empty: name a folder")
		}
		if err := checkHasNoPolicy(dir); err != nil {
			return err
		}
		options := generator.StarterOptions{
			Template: template.value,
			Dir:      dir,
			Root:     *root,
			Site:     here(),
			Upstream: &generator.StarterUpstream{Words: upstream},
		}
		starter, err := generator.NewStarter(command.Context(), options)
		if err != nil {
			return err
		}
		if command.Flags().NFlag() == 0 {
			// A plain init is how a server's own repository starts, so there is nothing to point out.
			starter.Notes = nil
		}
		return writeStarter(dir, starter)
	}
	command.ValidArgsFunction = completeFolder
	return command
}

// splitInitArgs returns init's own arguments, and the command line or the URL of an upstream.
func splitInitArgs(command *cobra.Command, args []string, template string) (own, upstream []string) {
	dash := command.ArgsLenAtDash()
	last := len(args) - 1
	switch {
	case template != generator.TemplateUpstream:
		return args, nil
	case dash >= 0:
		return args[:dash], args[dash:]
	case last >= 0 && generator.IsURL(args[last]):
		return args[:last], args[last:]
	}
	return args, nil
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
	config, err := dsl.ParseUnlocked([]dsl.Source{{Name: name, Data: starter.Text}})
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
	if len(config.Builds[0].Upstreams) == 0 {
		fmt.Printf("Wrote %s. Read it, then run: fencegen build %s\n", name, shellWord(dir))
	} else {
		printUpstreamSteps(dir, name)
	}
	folder := lettersOf(filepath.Base(absolute))
	if folder == "" || !strings.HasPrefix(lettersOf(config.Server), folder) {
		fmt.Fprintf(os.Stderr, "fencegen: warning: the server is named %q, since the folder's name is too long or does not suit clients and Go.\n", config.Server)
	}
	printWarnings(config)
	return nil
}

func printUpstreamSteps(dir, name string) {
	fmt.Printf("Wrote %s. Read it, then add a block for each of the server's tools:\n", name)
	fmt.Printf("  %s >> %s\n", commandOn("lock", dir), shellWord(name))
	fmt.Println("Delete the blocks that you do not want, check read_only in the others, and run:")
	fmt.Printf("  %s\n  %s\n", commandOn("lock", dir), commandOn("build", dir))
}

// lettersOf returns a name's letters and digits, in lower case.
func lettersOf(name string) string {
	return regexp.MustCompile(`[^\pL\pN]`).ReplaceAllString(strings.ToLower(name), "")
}
