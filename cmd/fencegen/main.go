// Command fencegen compiles an HCL policy into a guarded MCP server, and helps to review it.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The exit statuses, as the help text explains them.
const (
	exitOK          = 0
	exitCheckFailed = 1
	exitError       = 2
)

// errCheckFailed is returned by a command that did its work, and has printed findings,
// drift, wider access, a refusal or a failed test. It sets the exit status and is not printed.
var errCheckFailed = errors.New("the check failed")

func main() {
	// A run is short and its heap small, so time matters more than memory.
	debug.SetGCPercent(300)
	os.Exit(run())
}

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	// The first interrupt cancels the context. Restoring the default handler lets a second one end the process at once.
	context.AfterFunc(ctx, stop)

	// Cobra calls this hook only once it has accepted the command line, so any earlier error is one of usage.
	usageIsValid := false
	root := newRoot()
	root.PersistentPreRun = func(*cobra.Command, []string) { usageIsValid = true }

	command, err := root.ExecuteContextC(ctx)
	_, policyIsInvalid := errors.AsType[*dsl.Error](err)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errCheckFailed):
		return exitCheckFailed
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "fencegen: interrupted")
		return exitError
	case !usageIsValid:
		fmt.Fprintf(os.Stderr, "fencegen: %s\nRun \"%s --help\" for usage.\n", strings.TrimSpace(err.Error()), command.CommandPath())
	case policyIsInvalid:
		fmt.Fprintln(os.Stderr, err)
	default:
		fmt.Fprintln(os.Stderr, "fencegen:", err)
	}
	if errors.Is(err, generator.ErrSuiteFailed) {
		return exitCheckFailed
	}
	return exitError
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "fencegen",
		Short: "Compile an HCL policy into a guarded MCP server",
		Long: `fencegen compiles an HCL policy into a Go MCP server that enforces it.

PATH is a policy file, or a folder whose policy.hcl and *.policy.hcl form one
policy. The default is the current folder.

Exit status: 0 all is well; 1 the answer is no (findings, drift, wider access, a
refusal, a failed test); 2 there is no answer (usage, an invalid policy).`,
		Example:       "  fencegen init --template coding --root .\n  fencegen build",
		Version:       generator.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate(versionLine)
	cobra.EnableCommandSorting = false
	root.AddCommand(newInit(), newLock(), newBuild(), newBundle(), newGenerate(), newFmt(), newLint(), newTest(), newExplain())
	root.AddCommand(newDiff(), newShow(), newVet(), newLSP(), newVersion())
	addStandardCommands(root)
	return root
}

// addStandardCommands adds cobra's help and completion commands, and makes them fail
// on an unknown topic or shell. By default they exit with status 0.
func addStandardCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		case "completion":
			command.Example = "  source <(fencegen completion bash)"
			command.RunE = func(*cobra.Command, []string) error { return command.Help() }
		}
	}
}

// withPath makes a command take the optional PATH of a policy.
func withPath(command *cobra.Command, run func(path string) error) *cobra.Command {
	command.Args = cobra.MaximumNArgs(1)
	command.ValidArgsFunction = completePolicy
	command.RunE = func(_ *cobra.Command, args []string) error { return run(pathIn(args)) }
	return command
}

// withPolicy is withPath for a command that needs the policy to be valid.
func withPolicy(command *cobra.Command, run func(path string, config *dsl.Config) error) *cobra.Command {
	return withPath(command, func(path string) error {
		config, err := dsl.Load(path)
		if err != nil {
			return err
		}
		return run(path, config)
	})
}

// pathIn returns the PATH argument, or the current folder if there is none.
func pathIn(args []string) string {
	if len(args) == 0 {
		return "."
	}
	return args[0]
}

// here returns this process's home folder and working folder, with a placeholder for one that is unknown.
func here() policy.Site {
	home, _ := os.UserHomeDir()
	dir, _ := os.Getwd()
	return policy.Site{Home: cmp.Or(home, policy.Nowhere.Home), Dir: cmp.Or(dir, policy.Nowhere.Dir)}
}
