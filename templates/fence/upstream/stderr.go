package upstream

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/fencegen/fencegen/templates/fence/secret"
)

const (
	// maxStderrLine is the most bytes of a line that are logged.
	maxStderrLine = 1024
	// In each stderrPeriod, at most maxStderrLines are logged, and maxStderrBytes are read.
	// A child that prints more than that has to wait, so it cannot keep the server busy.
	stderrPeriod   = time.Second
	maxStderrLines = 50
	maxStderrBytes = 4 << 20
	// keptLines is how many lines are kept to explain a failure.
	keptLines = 32
	// stderrGrace is how long the rest is read once the child has ended. One with no sandbox can leave the pipe open.
	stderrGrace = 200 * time.Millisecond
)

// stderrLog puts what a child prints on stderr into the server's log. The model never sees it.
type stderrLog struct {
	pipe *os.File
	log  *slog.Logger
	// finishing is closed when the child has ended, and done when the reading has.
	finishing chan struct{}
	done      chan struct{}

	// The rest belongs to the goroutine that reads, until done is closed.

	line []byte
	last []string
	// periodEnd is when the next two counts start again.
	periodEnd time.Time
	lines     int
	bytes     int
}

// logStderr reads the pipe to its end, and closes it. The caller must call finish.
func logStderr(pipe *os.File, secrets *secret.Set, log *slog.Logger) *stderrLog {
	s := &stderrLog{pipe: pipe, log: log, finishing: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(s.done)
		// Secrets are blanked before a line is cut.
		blanked := secrets.Writer(s)
		_, _ = io.Copy(blanked, pipe) // It fails only when finish has closed the pipe.
		blanked.Close()
		s.endLine()
	}()
	return s
}

func (s *stderrLog) Write(data []byte) (int, error) {
	s.pace(len(data))
	for line := range bytes.Lines(data) {
		room := maxStderrLine - len(s.line)
		s.line = append(s.line, line[:min(len(line), room)]...)
		if bytes.HasSuffix(line, []byte("\n")) {
			s.endLine()
		}
	}
	return len(data), nil
}

// pace counts bytes, and waits for the next period if there have been too many in this one.
func (s *stderrLog) pace(size int) {
	s.bytes += size
	if s.bytes > maxStderrBytes {
		select {
		case <-time.After(time.Until(s.periodEnd)):
		case <-s.finishing:
		}
	}
	if now := time.Now(); !now.Before(s.periodEnd) {
		s.periodEnd = now.Add(stderrPeriod)
		s.lines = 0
		s.bytes = 0
	}
}

func (s *stderrLog) endLine() {
	text := strings.TrimSpace(string(s.line))
	s.line = s.line[:0]
	if text == "" {
		return
	}
	if len(s.last) == keptLines {
		s.last = s.last[1:]
	}
	s.last = append(s.last, text)
	s.lines++
	switch {
	case s.lines <= maxStderrLines:
		s.log.Info("the upstream logged a line", "line", text)
	case s.lines == maxStderrLines+1:
		s.log.Warn("the upstream logs too much, so some lines are left out")
	}
}

// finish reads what is left, once the child has ended.
func (s *stderrLog) finish() {
	close(s.finishing)
	select {
	case <-s.done:
	case <-time.After(stderrGrace):
	}
	s.pipe.Close()
	<-s.done
}

// lastLines returns the last lines that the child printed. It may be called only after finish.
func (s *stderrLog) lastLines() []string { return s.last }
