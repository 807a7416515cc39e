package client

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	// smallMessage is the most of a message that is read without a place in the Room.
	smallMessage = 256 << 10
	roomPlaces   = 2
	// longestStay keeps a connection that stalls in a large message from shutting out the others.
	longestStay = time.Minute
)

// Room bounds the memory of the large messages that are being read from one upstream.
// Two are read at a time, and each has a minute to arrive.
type Room struct {
	places      chan struct{}
	longestStay time.Duration
}

// NewRoom returns a Room for all the connections to one upstream.
func NewRoom() *Room {
	return &Room{places: make(chan struct{}, roomPlaces), longestStay: longestStay}
}

// enter waits for a place. It calls evict, which must make the reading fail, if the place is kept too long.
func (r *Room) enter(ctx context.Context, evict func(cause error)) (leave func(), err error) {
	select {
	case r.places <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	timer := time.AfterFunc(r.longestStay, func() { evict(errTooSlow) })
	return func() {
		timer.Stop()
		<-r.places
	}, nil
}

// Noise is all that an upstream sends apart from the answers that are waited for. It is measured in bytes.
const (
	// maxNoise is the most noise between two answers, beyond what is forgiven.
	maxNoise = 100 << 20
	// leastNoise is what a shorter message counts for.
	leastNoise = 1 << 10
	// forgivenPerSecond lets a long call report progress for ever, at a rate that costs little.
	forgivenPerSecond = 1 << 20
)

// noiseMeter detects a flood in one stream.
type noiseMeter struct {
	level float64
	last  time.Time
}

// add counts a message, and returns errFlood if it is one too many.
func (n *noiseMeter) add(size int, now time.Time) error {
	forgiven := now.Sub(n.last).Seconds() * forgivenPerSecond
	n.level = max(n.level-forgiven, 0) + float64(max(size, leastNoise))
	n.last = now
	if n.level > maxNoise {
		return errFlood
	}
	return nil
}

func (n *noiseMeter) reset() { n.level = 0 }

const (
	maxLoggedText  = 4 << 10
	notesPerMinute = 20
)

// limitedLog logs an upstream's faults, at a bounded rate.
type limitedLog struct {
	out *slog.Logger

	mu sync.Mutex
	// count is the number of notes in the minute that began at since.
	count int
	since time.Time
}

// note logs the upstream's text whole, or else only its length. A cut could leave a part of a secret, which would not be blanked.
func (l *limitedLog) note(what string, text []byte) {
	if len(text) > maxLoggedText {
		l.noteLength(what, len(text))
	} else if l.admit() {
		l.out.Warn(what, "text", string(text))
	}
}

func (l *limitedLog) noteLength(what string, length int) {
	if l.admit() {
		l.out.Warn(what, "bytes", length)
	}
}

// admit reports whether there is room for a note. It says so in the log when it first finds none.
func (l *limitedLog) admit() bool {
	count := l.countNote(time.Now())
	if count == notesPerMinute+1 {
		l.out.Warn("more faults of the upstream are not logged for up to a minute")
	}
	return count <= notesPerMinute
}

func (l *limitedLog) countNote(now time.Time) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.since) >= time.Minute {
		l.since = now
		l.count = 0
	}
	l.count++
	return l.count
}
