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

// pacedOutput wraps stdout to tune the garbage collector. It makes collections rarer while replies
// are written, and returns memory to the system once nothing has been written for idleTime.
type pacedOutput struct {
	io.Writer
	idle *time.Timer
	// ballast is never read or written, so it takes no physical memory. The collector still counts it as
	// live, and so runs less often. Without it, the SDK's buffers would start a collection every few calls.
	// BenchmarkBallast shows the difference.
	ballast []byte
}

// newPacedOutput must be called at start-up. Later, the ballast could be given memory that was
// used before, which the runtime would clear and thereby make resident.
func newPacedOutput(out io.Writer) *pacedOutput {
	postponeFirstCollection()
	return &pacedOutput{
		Writer:  out,
		ballast: make([]byte, ballastSize),
		idle:    time.AfterFunc(idleTime, releaseMemory),
	}
}

// postponeFirstCollection keeps the ballast from starting a collection while the server starts.
// Until the first collection, the heap may grow to 4MiB for each 100 of the collector's percentage.
// This raises that to twice the ballast, which is the limit afterwards too, and then puts the percentage back.
func postponeFirstCollection() {
	const firstLimit = 4 << 20
	usual := debug.SetGCPercent(100 * 2 * ballastSize / firstLimit)
	// Nothing refers to this object, so the first collection runs its cleanup.
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// releaseMemory collects twice, since the contents of a sync.Pool survive one collection.
func releaseMemory() {
	runtime.GC()
	debug.FreeOSMemory()
}

func (out *pacedOutput) Write(data []byte) (int, error) {
	defer out.idle.Reset(idleTime)
	return out.Writer.Write(data)
}
