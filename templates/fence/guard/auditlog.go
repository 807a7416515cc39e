package guard

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

const (
	// auditTimeout is how long a call waits for its line to be written.
	auditTimeout = 2 * time.Second
	// maxQueuedLines is how many lines are kept for a log that is not being read.
	maxQueuedLines = 1024
	// maxQueuedBytes bounds those lines together.
	maxQueuedBytes = 8 << 20
)

var errAuditStalled = errors.New("it does not take more lines; is anything reading it?")

// auditLog writes lines on a goroutine of its own, so that an output which
// nobody reads holds up no call for long, and does not keep the server from stopping.
type auditLog struct {
	// calls is the number of the latest call.
	calls       atomic.Uint64
	queue       chan queuedLine
	queuedBytes atomic.Int64
	// stalled is set from when a call gives up on its line until the output takes one.
	stalled atomic.Bool
}

// queuedLine is a line that waits to be written.
type queuedLine struct {
	text []byte
	// written receives the outcome. It has a buffer, since the call may have stopped waiting.
	written chan error
}

// openAudit returns nil if the policy has no audit block. The log is written until ctx is done.
func openAudit(ctx context.Context, c Config) (*auditLog, error) {
	if c.Policy.Audit == nil || c.Describing {
		return nil, nil
	}
	log := &auditLog{queue: make(chan queuedLine, maxQueuedLines)}
	if c.Policy.Audit.Path == "" {
		go log.copyTo(ctx, c.Stderr)
		return log, nil
	}
	out := &auditFile{path: c.Site.Expand(c.Policy.Audit.Path)}
	if err := out.reopen(); err != nil {
		return nil, err
	}
	go func() {
		log.copyTo(ctx, out)
		out.file.Close()
	}()
	return log, nil
}

// write queues a line, and returns nil once it is written. It fails if the queue is full
// or the line is late. A late line is still written if the output recovers.
func (l *auditLog) write(text []byte) error {
	if l.queuedBytes.Load() > maxQueuedBytes {
		return errAuditStalled
	}
	line := queuedLine{text: text, written: make(chan error, 1)}
	select {
	case l.queue <- line:
		l.queuedBytes.Add(int64(len(text)))
	default:
		return errAuditStalled
	}
	// An earlier call has already waited in vain, so this one does not.
	if l.stalled.Load() {
		return errAuditStalled
	}
	select {
	case err := <-line.written:
		return err
	case <-time.After(auditTimeout):
		l.stalled.Store(true)
		return errAuditStalled
	}
}

// copyTo writes the queued lines to out until ctx is done.
func (l *auditLog) copyTo(ctx context.Context, out io.Writer) {
	// torn is set after a partial write, so that the next record starts a line of its own.
	torn := false
	for {
		select {
		case <-ctx.Done():
			return
		case line := <-l.queue:
			text := line.text
			if torn {
				text = append([]byte{'\n'}, text...)
			}
			n, err := out.Write(text)
			if n > 0 {
				torn = text[n-1] != '\n'
			}
			l.queuedBytes.Add(-int64(len(line.text)))
			l.stalled.Store(false)
			line.written <- err
		}
	}
}

// auditFile appends to whichever file has the path, so a log that is renamed or deleted starts afresh.
type auditFile struct {
	path string
	file *os.File
	// identity tells the open file from another that has taken its name.
	identity os.FileInfo
}

func (f *auditFile) Write(line []byte) (int, error) {
	named, err := os.Stat(f.path)
	if err != nil || !os.SameFile(named, f.identity) {
		if err := f.reopen(); err != nil {
			return 0, err
		}
	}
	return f.file.Write(line)
}

// reopen opens or creates the file at the path, and closes the one that was open.
func (f *auditFile) reopen() error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	file, err := openToAppend(f.path)
	if err != nil {
		return err
	}
	identity, err := file.Stat()
	if err != nil {
		file.Close()
		return err
	}
	if f.file != nil {
		f.file.Close()
	}
	f.file = file
	f.identity = identity
	return nil
}
