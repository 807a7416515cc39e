package memory

import (
	"context"
	"sync"
)

// Turns queues one server's changes by name, so that those which would wait for
// the same lock hold nothing that other calls need. The zero value is ready for use.
type Turns struct {
	mutex  sync.Mutex
	queues map[string]*queue
}

type queue struct {
	// turn holds a value while a call has the turn.
	turn chan struct{}
	// calls counts the calls that have the turn or wait for it.
	calls int
}

// Take waits for the name's turn. If it succeeds, the caller must call release.
func (t *Turns) Take(ctx context.Context, name string) (release func(), err error) {
	q := t.join(name)
	select {
	case q.turn <- struct{}{}:
		return func() {
			<-q.turn
			t.leave(name, q)
		}, nil
	case <-ctx.Done():
		t.leave(name, q)
		return nil, ctx.Err()
	}
}

func (t *Turns) join(name string) *queue {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.queues == nil {
		t.queues = map[string]*queue{}
	}
	q := t.queues[name]
	if q == nil {
		q = &queue{turn: make(chan struct{}, 1)}
		t.queues[name] = q
	}
	q.calls++
	return q
}

func (t *Turns) leave(name string, q *queue) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	q.calls--
	if q.calls == 0 {
		delete(t.queues, name)
	}
}
