// Package serve starts a server: it reads how it was started, opens the roots,
// sets up the guard and speaks MCP. It knows no tool; the generated main hands them in.
package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Server is one build.
type Server struct {
	Policy *policy.Policy
	// Tools has a factory for each tool that is live in some mode.
	Tools map[string]guard.Factory
	// HTTP serves until ctx is done. It is nil unless the policy has an http block.
	HTTP func(ctx context.Context, remote Remote) error
}

// Remote is what a network transport needs of a started server.
type Remote struct {
	Policy *policy.Policy
	// Address is the one given with --http, or else the policy's.
	Address string
	Getenv  func(string) string
	Log     *slog.Logger
	// NewServer makes the MCP server, which asks identify who makes each call.
	NewServer func(identify func(*mcp.RequestExtra) guard.Caller) *mcp.Server
}

// Host is everything that a server takes from its process.
type Host struct {
	Args           []string
	Getenv         func(string) string
	Site           policy.Site
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Main runs the server as this process, and exits 2 if it cannot start.
func (s Server) Main() {
	if err := s.main(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", s.Policy.Build, err)
		os.Exit(2)
	}
}

func (s Server) main() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal does not wait
	stdout, err := claimStdout()
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return fmt.Errorf("the server cannot find its own file, to protect it: %w", err)
	}
	home, _ := os.UserHomeDir() // only a path that needs it is an error
	return s.Run(ctx, Host{os.Args[1:], os.Getenv, policy.Site{Home: home, Dir: dir, Binary: binary}, os.Stdin, pace(stdout), os.Stderr})
}

// Run serves until the input ends or ctx is done, and then answers the calls in flight.
func (s Server) Run(ctx context.Context, host Host) error {
	options, err := s.parseArgs(host.Args)
	switch {
	case err != nil:
		return err
	case options.help:
		return s.printHelp(host.Stdout)
	case options.version:
		_, err := fmt.Fprintln(host.Stdout, s.Policy.Build, s.Policy.Version)
		return err
	}
	grant, err := s.grant(host.Getenv)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(host.Stderr, nil))
	warn := func(text string) { fmt.Fprintf(host.Stderr, "%s: %s\n", s.Policy.Build, text) }
	roots, err := confine.Open(s.Policy, confine.Host{Site: host.Site, Getenv: host.Getenv, Folders: options.folders, Warn: warn, Describing: options.describe})
	if err != nil {
		return err
	}
	defer roots.Close()
	// What the tools open must outlast the calls that are still answered after ctx is done.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	guarded, err := guard.New(life, guard.Config{
		Policy: s.Policy, Grant: grant, Roots: roots, Factories: s.Tools,
		Site: host.Site, Getenv: host.Getenv, Log: log, Stderr: host.Stderr, Describing: options.describe,
	})
	switch {
	case err != nil:
		return err
	case options.describe:
		return describe(host.Stdout, s.Policy, grant, roots, guarded)
	case options.http:
		return s.HTTP(ctx, Remote{s.Policy, options.address, host.Getenv, log, func(identify func(*mcp.RequestExtra) guard.Caller) *mcp.Server {
			return (&bridge{guarded, identify, ctx}).server(s.Policy)
		}})
	}
	return s.serveStdio(ctx, host, guarded)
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

func (s Server) serveStdio(ctx context.Context, host Host, guarded *guard.Guard) error {
	listening, deafen := context.WithCancel(ctx)
	defer deafen()
	conn := newStdio(host.Stdin, host.Stdout, int(s.Policy.Limits.MaxRequest), deafen)
	local := func(*mcp.RequestExtra) guard.Caller { return guard.Caller{} }
	session, err := (&bridge{guarded, local, listening}).server(s.Policy).Connect(context.WithoutCancel(ctx), conn, nil)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- session.Wait() }()
	select {
	case err = <-ended:
	case <-ctx.Done():
		conn.drain()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}
