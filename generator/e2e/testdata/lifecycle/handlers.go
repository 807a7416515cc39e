package handlers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"mcp.local/kit/handlers/settings"
)

type Handlers struct {
	lifetime context.Context
	token    string
	health   atomic.Value
}

func event(text string) { fmt.Fprintln(os.Stderr, "event:", text) }

func New(ctx context.Context) (*Handlers, error) {
	if os.Getenv("NEW") == "fail" {
		return nil, errors.New("no database")
	}
	h := &Handlers{lifetime: ctx}
	h.token, _ = settings.SecretAPI(ctx)
	// This is how handlers had to clean up before the server called Close.
	context.AfterFunc(ctx, func() { _ = h.Close() })
	event("new")
	return h, nil
}

func (h *Handlers) Work(_ context.Context, in WorkArgs) (Result, error) {
	event("start")
	time.Sleep(time.Duration(in.Milliseconds) * time.Millisecond)
	event("end")
	return Text("done"), nil
}

func (h *Handlers) Become(_ context.Context, in BecomeArgs) (Result, error) {
	h.health.Store(in.How)
	return Text("done"), nil
}

func (h *Handlers) Ready(ctx context.Context) error {
	switch h.health.Load() {
	case "failing":
		return fmt.Errorf("%s refuses %s", settings.VarGreeting(ctx), h.token)
	case "panicking":
		panic("lost " + h.token)
	}
	return nil
}

func (h *Handlers) Close() error {
	// The server would be gone by now if it did not wait.
	time.Sleep(100 * time.Millisecond)
	if h.lifetime.Err() != nil {
		event("context ended")
	}
	event("close")
	switch os.Getenv("CLOSE") {
	case "fail":
		return errors.New("cannot flush with " + h.token)
	case "panic":
		panic("lost " + h.token)
	case "hang":
		time.Sleep(time.Hour)
	}
	return nil
}
