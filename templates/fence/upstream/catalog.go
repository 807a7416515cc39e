package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/child"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

// Catalog is what an upstream offers. Secrets are blanked in it.
type Catalog struct {
	// Protocol is the revision that was agreed.
	Protocol string
	// Tools has each entry of its list, by name.
	Tools map[string]json.RawMessage
}

// Lister returns a handler that lists the tools of its upstream into the catalog, and calls none.
// It speaks the tool's Protocol, and gives the handshake at most patience. start is nil for an upstream over HTTP.
func Lister(setup guard.Setup, start child.Starter, patience time.Duration, into *Catalog) guard.Handler {
	t := &tool{server: newServer(setup), rules: setup.Tool, upstream: setup.Tool.Abilities().Upstream, start: start}
	return func(ctx context.Context, call *guard.Call) (guard.Result, error) {
		l, err := t.connect(ctx, call)
		if err != nil {
			return guard.Result{}, err
		}
		*into, err = t.catalog(ctx, l, patience)
		ending := l.stop(ctx, t.exitGrace)
		var outcome child.Outcome
		if err != nil {
			outcome.Reply = guard.Result{Text: describeFailure(cmp.Or(ending.Err, err), ending), IsError: true}
		}
		if l.process == nil {
			return outcome.Reply, nil
		}
		outcome.ErrorLines = l.stderr.lastLines()
		return l.process.Conclude(ctx, call, outcome)
	}
}

func (s *server) catalog(ctx context.Context, l *link, patience time.Duration) (Catalog, error) {
	opening, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := l.conn.Open(opening)
	if errors.Is(err, context.DeadlineExceeded) {
		return Catalog{}, fmt.Errorf("it did not answer within %s", patience)
	}
	if err != nil {
		return Catalog{}, err
	}
	listed, err := l.conn.ListTools(ctx)
	if err != nil {
		return Catalog{}, err
	}
	catalog := Catalog{Protocol: l.conn.Revision(), Tools: map[string]json.RawMessage{}}
	for name, definition := range listed {
		catalog.Tools[s.secrets.Blank(name)] = s.secrets.BlankJSON(definition)
	}
	return catalog, nil
}
