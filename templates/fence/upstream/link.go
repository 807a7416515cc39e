package upstream

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/child"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/pipe"
	"github.com/fencegen/fencegen/templates/fence/upstream/client"
)

// link is one child with its pipes, or one session over HTTP.
type link struct {
	conn *client.Conn
	// process and stderr are nil over HTTP.
	process child.Process
	stderr  *stderrLog
	// listing is set once the link is open.
	listing listing
}

// connect starts the child, if the upstream is one. It sends nothing yet.
func (t *tool) connect(ctx context.Context, call *guard.Call) (*link, error) {
	if t.start == nil {
		// The guard has made the tool a stub if its secret is missing.
		token, _ := t.secrets.Value(t.upstream.Token)
		return &link{conn: client.OverHTTP(t.upstream.URL, token, t.options)}, nil
	}
	ours, theirs, err := newPipes()
	if err != nil {
		return nil, err
	}
	defer closeStreams(theirs)
	process, err := t.start(ctx, call, theirs)
	if err != nil {
		closeStreams(ours)
		return nil, err
	}
	return &link{
		conn:    client.OverPipes(pipe.Own(ours.Stdin), pipe.Own(ours.Stdout), t.options),
		process: process,
		stderr:  logStderr(ours.Stderr, t.secrets, t.log),
	}, nil
}

// newPipes returns the server's ends and the child's ends of the three streams.
func newPipes() (ours, theirs child.Streams, err error) {
	var stdinErr, stdoutErr, stderrErr error
	theirs.Stdin, ours.Stdin, stdinErr = os.Pipe()
	ours.Stdout, theirs.Stdout, stdoutErr = os.Pipe()
	ours.Stderr, theirs.Stderr, stderrErr = os.Pipe()
	err = errors.Join(stdinErr, stdoutErr, stderrErr)
	if err != nil {
		closeStreams(ours)
		closeStreams(theirs)
	}
	return ours, theirs, err
}

// closeStreams closes the files. Closing a nil file does nothing.
func closeStreams(streams child.Streams) {
	streams.Stdin.Close()
	streams.Stdout.Close()
	streams.Stderr.Close()
}

// open shakes hands with the upstream, and checks its tools.
func (s *server) open(ctx context.Context, l *link) error {
	if err := l.conn.Open(ctx); err != nil {
		return err
	}
	return s.list(ctx, l)
}

// hasEnded reports whether the connection can carry no more calls.
func (l *link) hasEnded() bool {
	select {
	case <-l.conn.Done():
		return true
	default:
		return false
	}
}

// stop ends the session or the child, and returns how the child ended. It is called once.
// The child's process must still be concluded or released.
func (l *link) stop(ctx context.Context, grace time.Duration) child.Ending {
	defer l.conn.Close()
	if l.process == nil {
		return child.Ending{}
	}
	l.conn.CloseInput()
	ending := l.process.Stop(ctx, grace)
	l.stderr.finish()
	return ending
}
