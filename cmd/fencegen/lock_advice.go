package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lock/paste"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// mostOffers bounds the blocks for one upstream, and so the work of trying them.
const mostOffers = 500

// advise prints the blocks to paste, and says what to do next. The config has the new lock.
func (r *lockRun) advise(config *dsl.Config, sources []*upstreamSource) error {
	if paths := undeclaredPaths(config); len(paths) > 0 {
		say("These parameters look like paths, and the guard does not check them. If one is a path on this machine, declare it with type = path:")
		sayAll(paths)
	}
	usable := 0
	blocks := paste.Blocks(config, offersOf(sources))
	for _, block := range blocks {
		if _, err := fmt.Print(block.Text); err != nil {
			return err
		}
		if !block.CommentedOut {
			usable++
		}
	}
	if len(blocks) > usable {
		say("Tools that cannot be allowed as things stand: %d. A comment says why for each.", len(blocks)-usable)
	}
	if usable > 0 {
		say("Tools that are not allowed yet: %d. Keep in the policy the blocks that you want, check their read_only, and run: %s", usable, r.lockCommand())
	}
	if slices.ContainsFunc(sources, func(s *upstreamSource) bool { return len(s.Tools) > 0 }) {
		say("To serve the tools that are locked, review the lock and run: %s", commandOn("build", r.path))
	}
	return nil
}

// offersOf returns the listed tools that are not allowed. Where environments give
// an upstream several sources, a tool block binds them all, so each must list the tool.
func offersOf(sources []*upstreamSource) []paste.Offer {
	var offers []paste.Offer
	done := map[string]bool{}
	for _, source := range sources {
		if source.policy == nil || done[source.Name] {
			continue
		}
		done[source.Name] = true
		isAllowed := func(name string) bool { return slices.Contains(source.Tools, name) }
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(source.listed)), isAllowed)
		if len(names) > mostOffers {
			say("Only the first %d of the %d other tools of %s get a block.", mostOffers, len(names), source.title)
			names = names[:mostOffers]
		}
		for _, name := range names {
			tool, err := source.tool(name)
			for _, other := range sources {
				if other.Name == source.Name && other.policy != nil && other.listed[name] == nil {
					err = fmt.Errorf("%s does not list it", other.title)
				}
			}
			offers = append(offers, paste.Offer{Upstream: source.Name, Tool: tool, Err: err})
		}
	}
	return offers
}

// undeclaredPaths names the parameters that look like paths, that a call can give, and that are not declared as paths.
func undeclaredPaths(config *dsl.Config) []string {
	var found []string
	for _, build := range config.Builds {
		for _, tool := range build.Policy.Tools {
			if tool.Upstream == nil {
				continue
			}
			open := openStrings(tool.Params, "")
			for _, name := range dsl.PathLikeParams(tool.Upstream.Tool) {
				if slices.Contains(open, name) {
					found = append(found, fmt.Sprintf("tool %s: %.200q", tool.Name, name))
				}
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// openStrings names, as "edits.file", the parameters and fields that are neither paths nor held to a list of values.
func openStrings(params []policy.Param, prefix string) []string {
	var names []string
	for _, param := range params {
		if param.Type != policy.TypePath && len(param.Enum) == 0 {
			names = append(names, prefix+param.Name)
		}
		names = append(names, openStrings(param.Fields, prefix+param.Name+".")...)
	}
	return names
}
