package serve

import (
	"io"
	"runtime/debug"
	"time"
)

// ballast is never touched, so it takes no memory. The collector counts it all the same, and lets
// that much more garbage gather. Without it, the SDK's buffers would start a collection every few calls.
var ballast []byte

const (
	ballastSize = 16 << 20
	idleTime    = time.Second
	// startUpReads pass first, since making the ballast starts a collection itself.
	startUpReads = 4
)

// pacedInput spaces collections out while requests come, and gives memory back to the system when they stop.
type pacedInput struct {
	io.Reader
	reads int
	idle  *time.Timer
}

func (in *pacedInput) Read(buffer []byte) (int, error) {
	n, err := in.Reader.Read(buffer)
	if in.reads++; in.idle != nil {
		in.idle.Reset(idleTime)
	} else if in.reads > startUpReads {
		ballast, in.idle = make([]byte, ballastSize), time.AfterFunc(idleTime, debug.FreeOSMemory)
	}
	return n, err
}
