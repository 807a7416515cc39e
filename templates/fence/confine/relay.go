package confine

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"
)

// Relay carries a panic from a call's other goroutines, where it would end the
// server, to the call's own, where the guard makes a reply of it.
type Relay struct{ first atomic.Pointer[string] }

// Catch must be deferred directly.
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
