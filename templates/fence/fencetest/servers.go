package fencetest

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/serve"
)

// madeUpSecret is the value of every secret. Without one, a tool that needs it would be a stub.
const madeUpSecret = "fencetest-made-up-secret"

// start is one way of starting the server.
type start struct {
	mode      string
	allowExec bool
}

// servers runs the server on the temporary folder, once for each way of starting it.
type servers struct {
	// test is the top-level test, with which the servers end.
	test   *testing.T
	server serve.Server
	site   policy.Site
	// folderLists has the value of each variable that lists a root's folders.
	folderLists map[string]string
	// stateHome takes the place of the user's state folder. It lies outside the temporary folder of the roots.
	stateHome string
	sessions  map[start]*session
	remotes   map[start]*remoteServer
	// runsScript is set once the commands of named sandboxes have the script as their program.
	runsScript bool
}

func newServers(t *testing.T, server serve.Server, disk *disk, keepSizeLimits bool) *servers {
	s := &servers{
		test:        t,
		server:      server,
		site:        policy.Site{Home: disk.hostPath(cross.Top + policy.Nowhere.Home), Dir: disk.hostPath(cross.Top + policy.Nowhere.Dir)},
		folderLists: map[string]string{},
		stateHome:   t.TempDir(),
		sessions:    map[start]*session{},
		remotes:     map[start]*remoteServer{},
	}
	if disk.world.Binary != "" {
		s.site.Binary = disk.hostPath(disk.world.Binary)
	}
	copied := *server.Policy
	copied.Roots = slices.Clone(copied.Roots)
	copied.Tools = slices.Clone(copied.Tools)
	copied.Resources = slices.Clone(copied.Resources)
	s.server.Policy = &copied
	s.moveRoots(disk)
	liftRunningLimits(&copied)
	disconnect(&copied)
	if !keepSizeLimits {
		liftSizeLimits(&copied)
	}
	return s
}

// moveRoots puts every root in the temporary folder.
func (s *servers) moveRoots(disk *disk) {
	for i := range s.server.Policy.Roots {
		root := &s.server.Policy.Roots[i]
		if root.Env == policy.StateEnv {
			// The suite sets that variable for the state folder, which must not move the root.
			root.Env = "FENCETEST_" + root.Env
		}
		if root.StoreKind() != policy.StoreFolder {
			// The probe serves the tool, so this database is never opened.
			root.Store = &policy.Store{Kind: policy.StoreSQLite, SQLitePath: disk.hostPath(cross.Temp + "/" + root.Name + ".db")}
			continue
		}
		var folders []string
		for _, place := range disk.world.Places[root.Name] {
			folders = append(folders, disk.throughAlias(place.Dir))
		}
		root.Path = folders[0]
		if len(folders) > 1 {
			s.folderLists[root.Env] = strings.Join(folders, string(os.PathListSeparator))
		}
	}
}

// liftRunningLimits takes out what would make a row depend on those before it, or on the machine's speed.
func liftRunningLimits(p *policy.Policy) {
	p.Audit = nil
	for i := range p.Roots {
		p.Roots[i].Quota = 0
		p.Roots[i].ExpireAfter = 0
	}
	for i := range p.Tools {
		p.Tools[i].Rate = policy.Rate{}
		p.Tools[i].Timeout = max(p.Tools[i].Timeout, time.Minute)
	}
	for i := range p.Resources {
		p.Resources[i].Timeout = max(p.Resources[i].Timeout, time.Minute)
	}
}

// disconnect takes out what would have the server contact a collector or a database.
func disconnect(p *policy.Policy) {
	p.Telemetry = false
	if p.HTTP != nil {
		http := *p.HTTP
		http.State = nil
		p.HTTP = &http
	}
}

func liftSizeLimits(p *policy.Policy) {
	const enough = 64 * policy.KiB
	p.Limits.MaxRequest = max(p.Limits.MaxRequest, enough)
	for i := range p.Roots {
		p.Roots[i].MaxFileSize = 0
	}
	for i := range p.Tools {
		p.Tools[i].MaxResult = max(p.Tools[i].MaxResult, enough)
	}
}

// client returns a remote caller if one is given, and otherwise a session on stdio.
func (s *servers) client(t *testing.T, how start, remote *cross.Remote) client {
	if remote != nil {
		return s.remoteServer(t, how).connect(t, remote)
	}
	return s.session(t, how)
}

// session starts a server and a client on first use.
func (s *servers) session(t *testing.T, how start) *session {
	if known := s.sessions[how]; known != nil {
		return known
	}
	opened := &session{tools: map[string]*mcp.Tool{}, shortfalls: map[string]guard.Shortfall{}}
	client := mcp.NewClient(&mcp.Implementation{Name: "fencetest"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			opened.asked.Store(true)
			if opened.approves.Load() {
				return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}, nil
			}
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
	})
	var err error
	opened.client, err = client.Connect(s.test.Context(), s.serve(how, opened), nil)
	if err != nil {
		t.Fatalf("the server did not start: %v", err)
	}
	for tool, err := range opened.client.Tools(t.Context(), nil) {
		must(t, err)
		opened.tools[tool.Name] = tool
	}
	s.sessions[how] = opened
	return opened
}

// withProbes returns the server with a probe in place of each tool that must not run.
func (s *servers) withProbes(client *session) serve.Server {
	server := s.server
	server.Tools = map[string]guard.Factory{}
	for name, factory := range s.server.Tools {
		switch tool := cmp.Or(server.Policy.Tool(name), server.Policy.OfferTool(name)); {
		case s.runsScript && cross.RunsScript(tool):
			server.Tools[name] = notingShortfall(factory, client)
		case cross.IsProbed(server.Policy, tool):
			server.Tools[name] = newProbe
		default:
			server.Tools[name] = unlessDry(factory, client)
		}
	}
	return server
}

// serve runs the server on a pair of pipes until the test ends.
func (s *servers) serve(how start, client *session) mcp.Transport {
	server := s.withProbes(client)
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	host := serve.Host{Getenv: s.environment(how), Site: s.site, Stdin: stdin, Stdout: stdout, Stderr: s.test.Output()}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err := server.Run(context.Background(), host)
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	}()
	s.test.Cleanup(func() {
		requests.Close()
		<-ended
	})
	return &mcp.IOTransport{Reader: replies, Writer: requests}
}

func (s *servers) environment(how start) func(string) string {
	return func(name string) string {
		switch {
		case name == policy.ModeEnv:
			return how.mode
		case name == policy.AllowExecEnv && how.allowExec:
			return "1"
		case name == policy.StateEnv:
			return s.stateHome
		case slices.ContainsFunc(s.server.Policy.Secrets, func(secret policy.Secret) bool { return secret.Env == name }):
			return madeUpSecret
		}
		return s.folderLists[name]
	}
}
