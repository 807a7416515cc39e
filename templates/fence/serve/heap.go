package serve

import (
	"io"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	ballastSize = 16 << 20
	idleTime    = time.Second
)

// pacedOutput spaces collections out while replies are sent, and gives memory back to the system when they stop.
type pacedOutput struct {
	io.Writer
	idle *time.Timer
	// ballast is never touched, so it takes no memory. The collector counts it all the same, and lets
	// that much more garbage gather. Without it, the SDK's buffers would start a collection every few calls.
	ballast []byte
}

// pace must be called at start-up: memory that has been used before would be cleared, and so touched.
func pace(out io.Writer) io.Writer {
	return &pacedOutput{Writer: out, ballast: make([]byte, ballastSize), idle: time.AfterFunc(idleTime, func() {
		runtime.GC() // what waits in a sync.Pool outlives one collection
		debug.FreeOSMemory()
	})}
}

func (out *pacedOutput) Write(data []byte) (int, error) {
	defer out.idle.Reset(idleTime)
	return out.Writer.Write(data)
}
