package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func newExplain() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain [PATH] (--tool TOOL | --uri URI | --prompt PROMPT)",
		Short: "Give the verdict on one call, and the policy line that decides it",
		Long: "Give the verdict on one call, and the policy line that decides it.\n\n" +
			"It judges the policy's text: it assumes no links and a working sandbox, and reads no root.",
		Example: `  fencegen explain --tool write_file --mode write --args '{"path": ".env", "content": ""}'` + "\n" +
			`  fencegen explain --tool read_file --caller '{"groups": ["dev"], "scope": "read"}' --args '{"path": "a.txt"}'` + "\n" +
			"  fencegen explain --uri runbooks:///db/failover.md",
	}
	var call dsl.Test
	flags := command.Flags()
	flags.StringVar(&call.Tool, "tool", "", "the `tool` to call")
	uri := flags.String("uri", "", "in place of --tool: the `URI` of a resource to read")
	prompt := flags.String("prompt", "", "in place of --tool: the `prompt` to get")
	flags.StringVar(&call.Mode, "mode", "", "as with MCP_MODE (default: the build's default `mode`)")
	flags.BoolVar(&call.AllowExec, "allow-exec", false, "as with MCP_ALLOW_EXEC=1")
	caller := flags.String("caller", "", "in place of --mode: the claims of a remote caller's token, as a `JSON` object")
	args := flags.String("args", "{}", "the arguments, as a `JSON` object")
	environment := envFlag(command, "judge only this `environment` (default: each that has the tool and the mode)")
	command.MarkFlagsMutuallyExclusive("tool", "uri", "prompt")
	command.MarkFlagsMutuallyExclusive("uri", "args")
	completeFromPolicy(command, "tool", toolNames)
	completeFromPolicy(command, "prompt", promptNames)
	completeFromPolicy(command, "mode", modeNames)
	completeFromPolicy(command, "caller", exampleCallers)
	return withPolicy(command, func(_ string, config *dsl.Config) error {
		if !json.Valid([]byte(*args)) {
			return errors.New(`--args is not JSON: write an object in single quotes, as in '{"path": "a.txt"}'`)
		}
		call.Args = policy.JSON(*args)
		if flags.Changed("caller") {
			if err := checkCaller(*caller, flags.Changed("mode")); err != nil {
				return err
			}
			call.Caller = policy.JSON(*caller)
		}
		builds, err := config.Select(*environment)
		if err != nil {
			return err
		}
		if err := checkMode(config, call.Mode); err != nil {
			return err
		}
		switch {
		case flags.Changed("uri"):
			call.Tool, err = toolOfURI(builds, *uri)
			call.Args = policy.JSON(policy.URIArguments(*uri))
		case flags.Changed("prompt"):
			call.Tool, err = toolOfPrompt(builds, *prompt)
		default:
			err = checkTool(builds, call.Tool)
		}
		if err != nil {
			return err
		}
		return explain(config, builds, call)
	})
}

func checkCaller(claims string, hasMode bool) error {
	if hasMode {
		return errors.New("--caller takes the place of --mode, since a remote caller does not choose its mode: give one of the two")
	}
	if !json.Valid([]byte(claims)) {
		return errors.New(`--caller is not JSON: write the token's claims as an object in single quotes, as in '{"groups": ["dev"]}'`)
	}
	return nil
}

// checkMode returns an error if no build at all has the mode.
func checkMode(config *dsl.Config, mode string) error {
	modes := sortedNames(config.Builds, modeNames)
	isCalledMode := func(name string) bool { return strings.EqualFold(name, mode) }
	if mode != "" && !slices.ContainsFunc(modes, isCalledMode) {
		return fmt.Errorf("--mode %q names no mode of the policy. %s", mode, dsl.Suggest(mode, modes))
	}
	return nil
}

// checkTool returns an error if none of the builds has the tool.
func checkTool(builds []*dsl.Build, tool string) error {
	tools := sortedNames(builds, toolNames)
	if tool == "" && len(tools) == 0 {
		return errors.New("the build has no tool: name a resource with --uri, or a prompt with --prompt")
	}
	if tool == "" {
		return fmt.Errorf("name a tool with --tool: %s", strings.Join(tools, ", "))
	}
	if !slices.Contains(tools, tool) {
		return fmt.Errorf("--tool %q names no tool of the build. %s", tool, dsl.Suggest(tool, tools))
	}
	return nil
}

// toolOfURI returns the name of the tool that reads the URI.
func toolOfURI(builds []*dsl.Build, uri string) (string, error) {
	for _, build := range builds {
		if resource := build.Policy.ResourceOf(uri); resource != nil {
			return build.Policy.ResourceTool(resource).Name, nil
		}
	}
	prefixes := sortedNames(builds, func(build *dsl.Build) []string { return dsl.URIPrefixes(build.Policy) })
	if len(prefixes) == 0 {
		return "", errors.New("--uri reads a resource, and the build has no resource block")
	}
	return "", fmt.Errorf("--uri %q names no resource of the build: start it with %s", uri, strings.Join(prefixes, " or "))
}

// toolOfPrompt returns the name of the tool that fills in the prompt.
func toolOfPrompt(builds []*dsl.Build, name string) (string, error) {
	for _, build := range builds {
		if prompt := build.Policy.Prompt(name); prompt != nil {
			return build.Policy.PromptTool(prompt).Name, nil
		}
	}
	return "", fmt.Errorf("--prompt %q names no prompt of the build. %s", name, dsl.Suggest(name, sortedNames(builds, promptNames)))
}

// explain prints the verdict of each build that has the call's tool, and its mode or a use for its caller.
// If none has, it returns the last build's error.
func explain(config *dsl.Config, builds []*dsl.Build, call dsl.Test) error {
	var lastErr error
	answered := false
	refused := false
	for _, build := range builds {
		explanation, err := config.Explain(build, here(), call)
		if err != nil {
			lastErr = err
			continue
		}
		if answered {
			fmt.Println()
		}
		fmt.Print(explanation)
		answered = true
		if explanation.Verdict == dsl.Refused {
			refused = true
		}
	}
	if !answered {
		return lastErr
	}
	if refused {
		return errCheckFailed
	}
	return nil
}
