// Package serve starts a server: it reads how it was started, opens the roots,
// sets up the guard and speaks MCP. It knows no tool; the generated main hands them in.
package serve

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// Server is one build.
type Server struct {
	Policy *policy.Policy
	// Tools has a factory for each tool that is live in some mode, and for each of [policy.Policy.OfferTools].
	Tools map[string]guard.Factory
	// Offers is nil unless the policy has a resource or a prompt.
	Offers Offers
	// HTTP serves until ctx is done. It is nil unless the policy has an http block.
	HTTP func(ctx context.Context, remote Remote) error
	// State opens the state folder, and recovers from a crash. It is nil unless the policy uses that folder.
	// It returns nil and no error if the server can do without a folder that it cannot use.
	State func(ctx context.Context, started guard.Config) (State, error)
	// History serves --history and --undo. It is nil unless a root has history.
	History func(ctx context.Context, started guard.Config, command HistoryCommand) error
	// Memory serves --memory. It is nil unless the policy has the memory tool.
	Memory func(ctx context.Context, started guard.Config, command MemoryCommand) error
	// Replicas opens the state that replicas share. It is nil unless the policy has a state block.
	Replicas func(ctx context.Context, started guard.Config) (Replicas, error)
	// Telemetry starts to export traces and metrics. It is nil unless the policy has a telemetry block.
	Telemetry func(ctx context.Context, started guard.Config) (Telemetry, error)
}

// Remote is what a network transport needs of a started server.
type Remote struct {
	Policy *policy.Policy
	// Address is the one given with --http, or else the policy's.
	Address string
	Getenv  func(string) string
	Log     *slog.Logger
	Guard   *guard.Guard
	// Replicas is nil unless the policy has a state block.
	Replicas Replicas
	// Server takes only requests that come with an Exchange.
	Server *mcp.Server
	// RenewSubscriptions is nil unless the policy has a resource.
	RenewSubscriptions RenewSubscriptions
}

// Host is everything that a server takes from its process.
type Host struct {
	Args   []string
	Getenv func(string) string
	Site   policy.Site
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
	// Terminal is where --call asks the user for an approval. It is nil unless Stdin is a terminal.
	Terminal io.ReadWriter
	// StdoutIsTerminal makes --call escape whatever a terminal would act on.
	StdoutIsTerminal bool

	// process is set only by [Server.Main].
	process *processOutput
}

// Run serves until the input ends or ctx is done, and then answers the calls in flight.
func (s Server) Run(ctx context.Context, host Host) error {
	options, err := s.parseArgs(host.Args, host.Site)
	switch {
	case err != nil:
		return err
	case options.help:
		return s.printHelp(host.Stdout)
	case options.version:
		_, err := fmt.Fprintln(host.Stdout, s.Policy.Build, s.Policy.Version)
		return err
	}
	byRole := options.http && len(s.Policy.Roles) > 0
	if byRole && host.Getenv(policy.ModeEnv) != "" {
		return fmt.Errorf("%s is set, but with --http each caller's roles choose the mode: unset it", policy.ModeEnv)
	}
	grant, err := s.grant(host.Getenv)
	if err != nil {
		return err
	}
	log, err := s.openLog(host)
	if err != nil {
		return err
	}
	host.Getenv, err = secret.WithCredentials(s.Policy, host.Site, host.Getenv, options.http && !options.describe)
	if err != nil {
		return err
	}
	roots, err := confine.Open(s.Policy, confine.Host{
		Site:       host.Site,
		Getenv:     host.Getenv,
		Folders:    options.folders,
		Warn:       log.warn,
		Describing: options.onlyLooks(),
	})
	if err != nil {
		return err
	}
	defer roots.Close()
	secrets, err := secret.Read(s.Policy, host.Site, host.Getenv, slices.Concat(roots.Places(), roots.Missing()))
	if err != nil {
		return err
	}
	log.setSecrets(secrets)
	started := guard.Config{
		Policy:     s.Policy,
		Grant:      grant,
		ByRole:     byRole,
		Roots:      roots,
		Factories:  s.Tools,
		Site:       host.Site,
		Getenv:     host.Getenv,
		Log:        log.logger,
		Secrets:    secrets,
		Stderr:     host.Stderr,
		Describing: options.onlyLooks(),
	}
	if options.history.List {
		// A listing writes no audit log, so all that it writes to stderr is warnings.
		started.Stderr = log.plainWarnings()
	}
	if options.history.List || options.history.Undo != "" {
		out := secrets.Writer(host.Stdout)
		options.history.Out = out
		err := s.History(ctx, started, options.history)
		return secrets.ForLogs().BlankError(cmp.Or(err, out.Close()))
	}
	if options.memory.Action != "" {
		return secrets.ForLogs().BlankError(s.Memory(ctx, started, options.memory.withStreams(host, log)))
	}
	warnOfRestrictions(started)
	return secrets.ForLogs().BlankError(s.runTools(ctx, host, options, started))
}

func (s Server) grant(getenv func(string) string) (policy.Grant, error) {
	allowExec := getenv(policy.AllowExecEnv)
	if allowExec != "" && allowExec != "0" && allowExec != "1" {
		return policy.Grant{}, fmt.Errorf("%s is %q: set it to 1 to allow commands, or unset it", policy.AllowExecEnv, allowExec)
	}
	grant, err := s.Policy.Grant(getenv(policy.ModeEnv), allowExec == "1")
	if err != nil {
		return grant, fmt.Errorf("%s: %w", policy.ModeEnv, err)
	}
	return grant, nil
}

// LongestCall returns the longest time limit of a policy's tools, resources and prompts.
func LongestCall(p *policy.Policy) (longest time.Duration) {
	for _, tool := range p.Tools {
		longest = max(longest, tool.Timeout)
	}
	for _, tool := range p.OfferTools() {
		longest = max(longest, tool.Timeout)
	}
	return longest
}
