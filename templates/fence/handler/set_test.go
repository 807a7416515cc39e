package handler

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// start makes the set's handlers, as the first live tool would.
func start[H any](t *testing.T, set *Set[H]) {
	t.Helper()
	_, err := set.Tool(nil)(t.Context(), guard.Setup{
		Policy:     &policy.Policy{},
		ServerLog:  slog.New(slog.DiscardHandler),
		AtClose:    func(func()) {},
		CheckReady: func(string, func(context.Context) error) {},
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestWithoutCloseTheContextOfNewEnds(t *testing.T) {
	var lifetime context.Context
	set := &Set[struct{}]{New: func(ctx context.Context) (*struct{}, error) {
		lifetime = ctx
		return &struct{}{}, nil
	}}
	start(t, set)
	if err := errors.Join(lifetime.Err(), set.Ready(t.Context()), set.Close()); err != nil || lifetime.Err() == nil {
		t.Errorf("got %v, and the context has %v", err, lifetime.Err())
	}
}

// scripted has a Ready and a Close that a test chooses.
type scripted struct{ ready, closed func() }

func (s *scripted) Ready(context.Context) error {
	s.ready()
	return nil
}

func (s *scripted) Close() error {
	s.closed()
	return nil
}

func startScripted(t *testing.T, own *scripted) *Set[scripted] {
	set := &Set[scripted]{New: func(context.Context) (*scripted, error) { return own, nil }}
	start(t, set)
	return set
}

func TestCloseRunsOnceAndAfterARunningMethod(t *testing.T) {
	events := make(chan string, 4)
	set := startScripted(t, &scripted{
		ready: func() {
			events <- "start"
			time.Sleep(50 * time.Millisecond)
			events <- "end"
		},
		closed: func() { events <- "close" },
	})
	go func() { _ = set.Ready(t.Context()) }()
	<-events
	err := errors.Join(set.Close(), set.Close())
	if got := <-events + " " + <-events; err != nil || got != "end close" || len(events) > 0 {
		t.Errorf("got %q and %d more, %v", got, len(events), err)
	}
	if err := set.Ready(t.Context()); !errors.Is(err, errStopping) {
		t.Errorf("after Close, Ready gives %v", err)
	}
}

func TestAReadyThatEndsItsGoroutineIsNotReady(t *testing.T) {
	if startScripted(t, &scripted{ready: runtime.Goexit}).Ready(t.Context()) == nil {
		t.Error("it is ready")
	}
}

func TestAVariableIsNeverReadAsZeroByMistake(t *testing.T) {
	build := &settings{variables: []policy.Variable{{Name: "text", Value: `"a"`}}}
	for _, test := range []struct {
		ctx        context.Context
		name, want string
	}{
		{ctx: t.Context(), name: "text", want: "can be read only with the context"},
		{ctx: build.addTo(t.Context()), name: "other", want: "has no var.other"},
		{ctx: build.addTo(t.Context()), name: "text", want: "does not fit"},
	} {
		err := <-runAside(func() error {
			ReadVariable(test.ctx, test.name, new(int64))
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want a panic with %q", err, test.want)
		}
	}
}
