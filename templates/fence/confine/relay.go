package confine

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"
)

// Relay carries a panic from a goroutine that a call has started, where it would end the
// server, to the call's own goroutine, where the guard turns it into an error.
type Relay struct{ first atomic.Pointer[string] }

// Catch recovers from a panic, and keeps the first one with its stack. It must be deferred directly.
func (r *Relay) Catch() {
	if cause := recover(); cause != nil {
		r.first.CompareAndSwap(nil, new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
	}
}

// Repeat panics if Catch has caught a panic.
func (r *Relay) Repeat() {
	if caught := r.first.Load(); caught != nil {
		panic(*caught)
	}
}
