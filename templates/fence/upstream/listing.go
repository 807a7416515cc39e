package upstream

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/upstream/drift"
)

// listingLife is how long an upstream's list is trusted. Not every upstream announces a change.
const listingLife = time.Minute

// listing is how an upstream's tools compared with the lock when they were listed last.
type listing struct {
	at time.Time
	// drifted has the refusal of each tool that no longer fits, by the tool's name in the policy.
	drifted map[string]*policy.Refusal
}

// refusalOf returns nil if the tool may be called.
func (l listing) refusalOf(tool *policy.Tool) error {
	if refusal := l.drifted[tool.Name]; refusal != nil {
		return refusal
	}
	return nil
}

// needsListing reports whether the upstream's tools may have changed since they were listed.
func (l *link) needsListing() bool {
	return l.conn.ToolsChanged() || time.Since(l.listing.at) > listingLife
}

// list has the upstream list its tools, and compares each live one with the lock.
func (s *server) list(ctx context.Context, l *link) error {
	// A failed attempt must not leave the earlier listing trusted.
	l.listing.at = time.Time{}
	listed, err := l.conn.ListTools(ctx)
	if err != nil {
		return err
	}
	drifted := map[string]*policy.Refusal{}
	for _, tool := range s.tools {
		upstream := tool.Abilities().Upstream
		var fixed []string
		for _, constant := range upstream.Fixed {
			fixed = append(fixed, constant.Name)
		}
		// The lock was written with secrets blanked.
		definition := listed[upstream.Tool.Name]
		if definition != nil {
			definition = s.secrets.BlankJSON(definition)
		}
		breaking, other := drift.Compare(upstream.Tool, fixed, definition)
		s.logDrift(tool.Name, breaking, other)
		if len(breaking) > 0 {
			drifted[tool.Name] = &policy.Refusal{
				Reason: policy.ReasonUpstream,
				Cause:  fmt.Sprintf("%s has changed on upstream %q since it was locked: %s", tool.Name, s.name, breaking[0]),
				Next:   `Do not retry: tell the user, who can review the change with "fencegen lock".`,
				Rule:   tool.Address() + ".upstream",
			}
		}
	}
	l.listing = listing{at: time.Now(), drifted: drifted}
	return nil
}

// logDrift logs how a tool differs from the lock, unless that is what was logged last time.
func (s *server) logDrift(tool string, breaking, other []string) {
	const maxLogged = 4096
	changes := guard.Cut(strings.Join(slices.Concat(breaking, other), "; "), maxLogged)
	s.mutex.Lock()
	isNew := s.loggedDrift[tool] != changes
	s.loggedDrift[tool] = changes
	s.mutex.Unlock()
	if isNew && changes != "" {
		s.log.Warn("a tool differs from the lock", "tool", tool, "refused", len(breaking) > 0, "changes", changes)
	}
}
