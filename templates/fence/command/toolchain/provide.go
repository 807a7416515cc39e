package toolchain

import (
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// provider sets the calls of one tool up to use its toolchains.
type provider struct {
	installations []*installation
	// key lacks the caller.
	key cacheKey
	// readableModes are the other modes from whose caches a command may read downloads.
	readableModes []string
	// caches is the folder of all caches. It is "" if none can be kept.
	caches string
	// online is whether the command can reach any other machine.
	online bool
	// declared are the names of the variables that the policy gives the command.
	declared []string
	log      *slog.Logger
}

func newProvider(setup guard.Setup, m *machine, installations []*installation) *provider {
	exec := setup.Tool.Abilities().Exec
	p := &provider{
		installations: installations,
		key:           cacheKey{build: setup.Policy.Build, sandbox: exec.Sandbox.Name, mode: setup.Grant.Mode.Name, roots: m.Roots, view: setup.View},
		readableModes: writingModes(setup),
		online:        exec.Network || len(exec.Hosts) > 0,
		declared:      declaredVariables(exec, setup.Getenv),
		log:           setup.Log,
	}
	if upstream := setup.Tool.Abilities().Upstream; upstream != nil {
		p.key.upstream = upstream.Name
	}
	caches, err := cachesOf(m)
	if err != nil {
		setup.Log.Warn("the toolchains have no cache that lasts, so each call starts from nothing",
			"cause", err, "remedy", "Set XDG_CACHE_HOME to a folder that the server may write, outside every root.")
		return p
	}
	p.caches = caches
	return p
}

func declaredVariables(exec *policy.Exec, getenv func(string) string) []string {
	names := slices.DeleteFunc(slices.Clone(exec.PassEnv), func(name string) bool { return getenv(name) == "" })
	for _, entry := range exec.Env {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	return names
}

// call is one call while its toolchains set it up.
type call struct {
	*provider
	request command.ToolchainRequest
	// cache is the folder that the command may write.
	cache string
	// settings is the folder that it may only read. It is "" if no cache can be kept.
	settings string
	// isLocal is whether the caller may read what the user has downloaded.
	isLocal bool
	// first and last are the folders that go before and after the rest of PATH.
	first, last []string
	provision   command.Provision
}

func (p *provider) provide(request command.ToolchainRequest) (command.Provision, error) {
	c := &call{provider: p, request: request, isLocal: !request.Caller.Remote}
	if err := c.grantCache(); err != nil {
		return command.Provision{}, err
	}
	// Linters and other programs that no toolchain knows keep their caches here.
	c.set("XDG_CACHE_HOME", c.inCache("xdg"))
	for _, in := range p.installations {
		if c.isLocal {
			c.provision.Read = append(c.provision.Read, in.downloads...)
		}
		if err := in.configure(c); err != nil {
			return command.Provision{}, err
		}
	}
	search := slices.Concat(c.provision.Chosen, c.first, filepath.SplitList(c.getenv("PATH")), c.last)
	c.set("PATH", strings.Join(search, string(filepath.ListSeparator)))
	return c.provision, nil
}

// grantCache gives the command the caller's cache, or else a part of its private folder.
func (c *call) grantCache() (err error) {
	if c.caches == "" {
		c.cache = filepath.Join(c.getenv("TMPDIR"), cacheName)
		return nil
	}
	c.cache, c.settings, err = c.makeFolders(c.request)
	c.provision.Write = []string{c.cache}
	c.provision.Read = []string{c.settings}
	return err
}

func (c *call) inCache(names ...string) string { return join(c.cache, names...) }

// getenv returns the value that a variable has without the toolchains.
func (c *call) getenv(name string) string {
	for _, entry := range slices.Backward(c.request.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// set gives the command a variable, unless the value is empty or the policy has its own.
func (c *call) set(name, value string) {
	if value != "" && !slices.Contains(c.declared, name) {
		c.override(name, value)
	}
}

func (c *call) override(name, value string) {
	c.provision.Env = append(c.provision.Env, name+"="+value)
}

// quote makes one word of a text, for the programs that split a variable as a shell would.
func quote(text string) string {
	if !strings.ContainsAny(text, " \t\n'\"\\") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'"
}
