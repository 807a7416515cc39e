package remote

import (
	"time"
)

// maxHeader leaves room for a token that lists many groups.
const maxHeader = 32 << 10

// bounds are the limits that a policy does not set.
type bounds struct {
	connections     int
	sessions        int
	sessionsPerUser int
	// streams is the most standing streams. Each holds one of the connections.
	streams int
	// headerTime is how long a request's headers may take to arrive.
	headerTime time.Duration
	// transferTime is how long a whole request may take to arrive, and each message of a reply to leave.
	transferTime time.Duration
	// idleTime is how long an unused connection stays open.
	idleTime time.Duration
	// sessionTime is how long an unused session stays open.
	sessionTime time.Duration
	// memoryTime is how long a large request waits for memory.
	memoryTime time.Duration
	// drainGrace is how much longer than its longest call a stopping server goes on answering.
	drainGrace time.Duration
	// stallTime is how long a client may read nothing while others wait for it.
	stallTime time.Duration
	// nextStallTime replaces stallTime just after a client was disconnected for stalling.
	nextStallTime time.Duration
	// outageTime is how long a question stays open while the database that would bring its answer is down.
	outageTime time.Duration
	// readyTime is how long /readyz waits for its checks, and readyAge is how long it repeats their result.
	readyTime time.Duration
	readyAge  time.Duration
}

var standardBounds = bounds{
	connections:     4096,
	sessions:        4096,
	sessionsPerUser: 128,
	streams:         1024,
	headerTime:      10 * time.Second,
	transferTime:    time.Minute,
	idleTime:        2 * time.Minute,
	sessionTime:     time.Hour,
	memoryTime:      30 * time.Second,
	drainGrace:      5 * time.Second,
	stallTime:       3 * time.Second,
	nextStallTime:   500 * time.Millisecond,
	outageTime:      5 * time.Second,
	readyTime:       800 * time.Millisecond,
	readyAge:        time.Second,
}
