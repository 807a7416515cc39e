package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lint"
	"github.com/fencegen/fencegen/dsl/lock/paste"
)

// mostOffers bounds the blocks for one upstream, and so the work of trying them.
const mostOffers = 500

// advise prints the blocks to paste, and says what to do next. The config has the new lock.
func (r *lockRun) advise(config *dsl.Config, sources []*upstreamSource) error {
	sayLockWarnings(config)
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
			if requiresTasks(source.listed[name]) {
				err = errors.New("it can be called only as a task of MCP, and tasks are not passed on")
			}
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

// requiresTasks reports whether a listed tool can be called only as a task, which a guarded server does not do.
func requiresTasks(listed json.RawMessage) bool {
	var tool struct {
		Execution struct {
			TaskSupport string `json:"taskSupport"`
		} `json:"execution"`
	}
	return json.Unmarshal(listed, &tool) == nil && tool.Execution.TaskSupport == "required"
}

// sayLockWarnings shows those of lint's warnings that a new lock can cause, so that what answers one command answers both.
func sayLockWarnings(config *dsl.Config) {
	for _, warning := range lint.Check(config, here()).Warnings {
		if warning.Rule == "undeclared-path" || warning.Rule == "disputed-read-only" {
			say("%s:%d:%d: %s", warning.File, warning.Line, warning.Column, warning.Message)
			say("  %s", warning.Fix)
		}
	}
}
