package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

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
			say("  %.2000s", err.Error())
		}
	}
	if failed {
		return errors.New("an upstream did not list its tools, so the lock is left as it is")
	}
	return nil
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
