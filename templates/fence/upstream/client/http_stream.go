package client

import (
	"bufio"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"time"
)

const (
	bodyBuffer = 16 << 10
	// drainTimeout is the time that a server has to end a response after the answer, for the connection to be reused.
	drainTimeout = time.Second
	// These bound the wait before a stream is resumed.
	defaultRetry = time.Second
	leastRetry   = 100 * time.Millisecond
)

// stream reads the response to one request, with any responses that resume it.
type stream struct {
	web *web
	// request is nil for the stream on which an older server announces changes.
	request *request
	ctx     context.Context
	abort   context.CancelCauseFunc
	noise   noiseMeter
	// lastEvent and retry say from where and when an older server lets the stream be resumed.
	lastEvent string
	retry     time.Duration
}

func (w *web) newStream(r *request) *stream {
	s := &stream{web: w, request: r, retry: defaultRetry}
	s.ctx, s.abort = context.WithCancelCause(w.open)
	return s
}

func (s *stream) newCollector() *collector {
	return &collector{ctx: s.ctx, room: s.web.conn.options.Room, evict: s.abort}
}

func (s *stream) isAnswered() bool { return s.request != nil && s.request.isAnswered() }

// read reads the response to the request, and closes it. It returns nil once the request has its answer.
func (s *stream) read(response *http.Response) error {
	if !isSuccess(response) {
		defer response.Body.Close()
		// The request is not running, so there is nothing to cancel.
		s.request.sent = response.StatusCode >= http.StatusInternalServerError
		return s.web.statusError(response, s.request)
	}
	if s.request.method == methodInitialize {
		if err := s.web.keepSession(response); err != nil {
			response.Body.Close()
			return err
		}
	}
	err := s.readBody(response)
	for s.canResume(err) {
		select {
		case <-time.After(s.retry):
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		}
		err = s.get()
	}
	return err
}

// canResume reports whether an older server, which may close a stream and let the client poll, has more to send.
func (s *stream) canResume(err error) bool {
	hasEnded := errors.Is(err, errNoAnswer) || errors.Is(err, errCutOff)
	return hasEnded && s.lastEvent != "" && !s.web.conn.isModern()
}

// get reads a stream that it opens with GET. That never repeats a request.
func (s *stream) get() error {
	header := http.Header{}
	if s.lastEvent != "" {
		header.Set("Last-Event-Id", s.lastEvent)
	}
	// The call was taken, so no error from here may say that it can be made again.
	response, err := s.web.do(s.ctx, http.MethodGet, header, nil)
	if err != nil {
		return errNotResumed
	}
	if !isSuccess(response) || mediaType(response) != eventStream {
		response.Body.Close()
		return errNotResumed
	}
	return s.readBody(response)
}

const eventStream = "text/event-stream"

func mediaType(response *http.Response) string {
	name, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return name
}

// readBody reads a successful response up to the answer, and closes it.
func (s *stream) readBody(response *http.Response) error {
	var err error
	switch name := mediaType(response); {
	case name == eventStream:
		err = s.readEvents(bufio.NewReaderSize(response.Body, bodyBuffer))
	case name == "application/json":
		err = s.readJSON(response)
	case response.StatusCode == http.StatusAccepted || response.StatusCode == http.StatusNoContent:
		err = errNoAnswer
	default:
		err = errContentType
	}
	if s.isAnswered() {
		go s.drain(response.Body)
		return nil
	}
	response.Body.Close()
	return err
}

// drain reads the end of a response, without which its connection is not reused.
func (s *stream) drain(body io.ReadCloser) {
	timer := time.AfterFunc(drainTimeout, func() { s.abort(nil) })
	_, _ = io.CopyN(io.Discard, body, bodyBuffer) // A failure only costs the connection.
	body.Close()
	timer.Stop()
	s.abort(nil)
}

// readJSON reads a body that is one message. It returns the error that applies if that was not the answer.
func (s *stream) readJSON(response *http.Response) error {
	if response.ContentLength > int64(MaxMessage+maxFraming) {
		return errTooLarge
	}
	body := s.newCollector()
	defer body.reset()
	buffer := make([]byte, bodyBuffer)
	for {
		count, readErr := response.Body.Read(buffer)
		if err := body.add(buffer[:count]); err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) {
			break
		}
		if readErr != nil {
			return errCutOff
		}
	}
	text, err := body.message()
	if err != nil {
		return err
	}
	s.web.conn.receive(text)
	return errNoAnswer
}
