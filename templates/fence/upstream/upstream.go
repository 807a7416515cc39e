// Package upstream passes the calls that the guard has admitted on to another MCP server.
//
// Clients see only the lock's definition of a tool. Before a call is sent, that definition is compared
// with what the upstream lists (package drift), and a tool that no longer fits it is refused. The result is
// passed back as the JSON that the upstream sent, with secrets blanked and cut to the tool's limit.
//
// Nothing is started or contacted before the first call. A call that may have reached the upstream is never sent again.
//
// The package does not know what the upstream does with a call, and does not filter what a result tells the model.
//
// # Files
//
//	upstream.go  the factories, and what the tools of one upstream share
//	tool.go      one call
//	lasting.go   the life of a lasting child or a session
//	fitness.go   when one of those is replaced
//	callers.go   the link of each caller
//	link.go      one child or one session
//	listing.go   the check for drift
//	catalog.go   listing all tools, for the lock
//	stderr.go    what a child logs
//	failure.go   what the model is told if there is no answer
//	result.go    reading a result
//	cut.go       cutting a result to its limit
package upstream

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/child"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
	"github.com/fencegen/fencegen/templates/fence/upstream/client"
)

// Set makes the handlers of a server's upstream tools, so that those of one upstream share it.
// The zero value is ready for use, by one guard.
type Set struct {
	// servers are keyed by the upstream's name. Only factories use the map, and they run one at a time.
	servers map[string]*server
}

// Child returns the factory of a tool whose upstream is a child process.
func (s *Set) Child(prepare child.Factory) guard.Factory {
	return func(ctx context.Context, setup guard.Setup) (guard.Handler, error) {
		start, err := prepare(ctx, setup)
		if err != nil {
			return nil, err
		}
		return s.handler(setup, start), nil
	}
}

// Remote is the factory of a tool whose upstream is reached over HTTP.
func (s *Set) Remote(_ context.Context, setup guard.Setup) (guard.Handler, error) {
	return s.handler(setup, nil), nil
}

func (s *Set) handler(setup guard.Setup, start child.Starter) guard.Handler {
	upstream := setup.Tool.Abilities().Upstream
	shared := s.servers[upstream.Name]
	if shared == nil {
		shared = newServer(setup)
		shared.tools = liveTools(setup, upstream.Name)
		if s.servers == nil {
			s.servers = map[string]*server{}
		}
		s.servers[upstream.Name] = shared
		setup.AtClose(shared.callers.close)
	}
	t := &tool{server: shared, rules: setup.Tool, upstream: upstream, start: start}
	if upstream.PerCall {
		return t.callNewChild
	}
	return t.callLasting
}

// liveTools returns the named upstream's tools that a mode of the server allows.
func liveTools(setup guard.Setup, name string) []*policy.Tool {
	var live []*policy.Tool
	for i := range setup.Policy.Tools {
		tool := &setup.Policy.Tools[i]
		upstream := tool.Abilities().Upstream
		allows := func(grant policy.Grant) bool { return tool.Refused(grant) == nil }
		if upstream != nil && upstream.Name == name && slices.ContainsFunc(setup.Grants, allows) {
			live = append(live, tool)
		}
	}
	return live
}

// server is what the tools of one upstream share, for all modes and roles.
type server struct {
	name    string
	options client.Options
	secrets *secret.Set
	log     *slog.Logger
	// tools are those that are live for some caller. The list does not change, since calls read it while factories run.
	tools   []*policy.Tool
	callers *callers
	// exitGrace is how long a child has to exit once its input is closed.
	exitGrace time.Duration

	// mutex guards loggedDrift.
	mutex sync.Mutex
	// loggedDrift has, for each tool, the differences that were logged last.
	loggedDrift map[string]string
}

func newServer(setup guard.Setup) *server {
	upstream := setup.Tool.Abilities().Upstream
	log := setup.ServerLog.With("upstream", upstream.Name)
	return &server{
		name: upstream.Name,
		options: client.Options{
			Name:     setup.Policy.Build,
			Version:  setup.Policy.Version,
			Revision: upstream.Protocol,
			Log:      log,
			Room:     client.NewRoom(),
		},
		secrets:     setup.Secrets,
		log:         log,
		callers:     newCallers(idleTime),
		exitGrace:   time.Second,
		loggedDrift: map[string]string{},
	}
}
