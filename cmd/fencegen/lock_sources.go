package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/upstream/survey"
)

// upstreamSource is an upstream with one argv or URL, which several builds may share. It has one entry in the lock.
type upstreamSource struct {
	// Upstream has the Tools that any of those builds allows.
	dsl.Upstream
	// title names it in messages.
	title string
	// policy is that of the first selected build that has it. It is nil if none does, and the upstream is then not contacted.
	policy *policy.Policy

	protocol string
	listed   map[string]json.RawMessage
}

// upstreamSources returns the distinct upstreams of all builds.
func upstreamSources(config *dsl.Config, selected []*dsl.Build) []*upstreamSource {
	var sources []*upstreamSource
	sourcesOfName := map[string]int{}
	firstEnvironment := map[*upstreamSource]string{}
	// The selected builds come first, so that an upstream is contacted with their settings.
	for _, build := range slices.Concat(selected, config.Builds) {
		for _, upstream := range build.Upstreams {
			index := slices.IndexFunc(sources, func(s *upstreamSource) bool { return s.is(upstream.Name, upstream.Argv, upstream.URL) })
			if index >= 0 {
				allowed := slices.Concat(sources[index].Tools, upstream.Tools)
				slices.Sort(allowed)
				sources[index].Tools = slices.Compact(allowed)
				continue
			}
			source := &upstreamSource{Upstream: upstream, title: "upstream " + upstream.Name}
			if slices.Contains(selected, build) {
				source.policy = build.Policy
			}
			sources = append(sources, source)
			sourcesOfName[upstream.Name]++
			firstEnvironment[source] = build.Environment
		}
	}
	for _, source := range sources {
		if sourcesOfName[source.Name] > 1 {
			source.title += " in " + firstEnvironment[source]
		}
	}
	return sources
}

func (s *upstreamSource) is(name string, argv []string, url string) bool {
	return s.Name == name && s.URL == url && slices.Equal(s.Argv, argv)
}

// listAll asks each selected upstream for its tools. It goes on after a failure, so that one run reports them all.
func listAll(ctx context.Context, sources []*upstreamSource) error {
	host := survey.Host{Site: here(), Getenv: os.Getenv, Stderr: os.Stderr}
	failed := false
	for _, source := range sources {
		if source.policy == nil {
			continue
		}
		say("Asking %s for its tools.", source.title)
		var err error
		source.protocol, source.listed, err = survey.List(ctx, source.policy, source.Probe, host)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			failed = true
			// A failure in a sandbox has a second line, about what the sandbox stopped.
			sayAll(strings.SplitN(fmt.Sprintf("%.2000s", err.Error()), "\n", 2))
			sayAll(source.pathsNotThere(host.Site))
		}
	}
	if failed {
		return errors.New("an upstream did not list its tools, so the lock is left as it is")
	}
	return nil
}

// pathsNotThere explains each path in argv that the user can see, but a child of lock cannot.
func (s *upstreamSource) pathsNotThere(site policy.Site) []string {
	var reasons []string
	for i, word := range s.Argv {
		if _, value, found := strings.Cut(word, "="); found && strings.HasPrefix(word, "-") {
			word = value
		}
		if i > 0 && strings.HasPrefix(word, "~/") {
			reasons = append(reasons, fmt.Sprintf(`argv has %q. A "~" is not expanded there, and the child has a home folder of its own.`, word))
		} else if root := s.rootAround(word, site); root != "" {
			reasons = append(reasons, fmt.Sprintf("argv has %q, inside root %s. For lock a root is an empty folder: "+
				"keep what the server needs to start outside it, in read_paths.", word, root))
		}
	}
	return reasons
}

// rootAround names the child's root below which a word of argv names something that exists, or returns "".
func (s *upstreamSource) rootAround(word string, site policy.Site) string {
	for _, name := range s.Probe.Roots {
		folder := site.Expand(s.policy.Root(name).Path)
		path := filepath.Clean(word)
		if !filepath.IsAbs(path) && name == s.Probe.Abilities().Exec.Dir {
			path = filepath.Join(folder, path)
		}
		if _, err := os.Stat(path); err == nil && path != folder && policy.Contains(folder, path) {
			return name
		}
	}
	return ""
}

// tool returns a listed tool as the lock would have it, or why it cannot be locked.
func (s *upstreamSource) tool(name string) (lock.Tool, error) {
	tool, err := lock.ToolFrom(s.listed[name])
	if err == nil {
		err = tool.Check()
	}
	if err != nil {
		return lock.Tool{Definition: policy.Definition{Name: name}}, fmt.Errorf("%.300s", err.Error())
	}
	return tool, nil
}
