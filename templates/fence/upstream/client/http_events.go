package client

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"
)

const (
	// maxEventID is the longest id from which a stream is resumed.
	maxEventID = 1 << 10
	// lineNoise is what a line counts for beyond its text, so that a flood of short lines is soon ended.
	lineNoise = 16
)

// eventReader reads server-sent events. The SDK's reader is not exported.
type eventReader struct {
	stream *stream
	in     *bufio.Reader
	data   *collector
	// id is that of the event being read. It counts once the event is whole.
	id string
	// isOtherType is set for an event that is not a message.
	isOtherType bool
	// afterReturn is set if the last line ended with CR, to which an LF may still belong.
	afterReturn bool
}

// readEvents handles events until the request has its answer.
func (s *stream) readEvents(in *bufio.Reader) error {
	e := eventReader{stream: s, in: in, data: s.newCollector(), id: s.lastEvent}
	defer e.data.reset()
	if start, _ := in.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		_, _ = in.Discard(len(byteOrderMark)) // These bytes are in the buffer.
	}
	uncounted := 0
	for !s.isAnswered() {
		size, err := e.readLine()
		if errors.Is(err, io.EOF) {
			return e.finish()
		}
		if err != nil {
			return err
		}
		// An event counts as one message, however many lines it has.
		uncounted += size + lineNoise
		if size > 0 && uncounted < smallMessage {
			continue
		}
		if err := s.noise.add(uncounted, time.Now()); err != nil {
			return err
		}
		uncounted = 0
	}
	return nil
}

// readLine handles one line, and returns its length. It keeps only data, so a long comment takes no memory.
func (e *eventReader) readLine() (int, error) {
	piece, isLast, err := e.readPiece(true)
	if err != nil {
		return 0, err
	}
	if len(piece) == 0 {
		return 0, e.dispatch()
	}
	size := len(piece)
	name, value, _ := bytes.Cut(piece, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	isData := string(name) == "data"
	// The start of a long name is enough to tell that an event is not a message.
	if !isData && (isLast || string(name) == "event") {
		e.setField(string(name), string(value))
	}
	for {
		if isData {
			if err := e.data.add(value); err != nil {
				return 0, err
			}
		}
		if isLast {
			break
		}
		value, isLast, err = e.readPiece(false)
		if err != nil {
			return 0, err
		}
		size += len(value)
		if size > MaxMessage+maxFraming {
			return 0, errTooLarge
		}
	}
	if isData {
		return size, e.data.add([]byte("\n"))
	}
	return size, nil
}

// readPiece returns the rest of a line, or a buffer full of it. A line ends with LF, CRLF, CR or the stream.
// The piece is valid until the next read.
func (e *eventReader) readPiece(isFirst bool) (piece []byte, isLast bool, err error) {
	if e.afterReturn {
		e.afterReturn = false
		if next, _ := e.in.Peek(1); string(next) == "\n" {
			_, _ = e.in.Discard(1)
		}
	}
	searched := 0
	for {
		_, err := e.in.Peek(searched + 1)
		piece, _ = e.in.Peek(e.in.Buffered())
		if end := lineEnd(piece[searched:]); end >= 0 {
			end += searched
			e.afterReturn = piece[end] == '\r'
			_, _ = e.in.Discard(end + 1)
			return piece[:end], true, nil
		}
		searched = len(piece)
		switch {
		case err == nil:
			continue
		case errors.Is(err, io.EOF) && isFirst && len(piece) == 0:
			return nil, false, io.EOF
		case errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull):
			_, _ = e.in.Discard(len(piece))
			return piece, errors.Is(err, io.EOF), nil
		}
		return nil, false, errCutOff
	}
}

// lineEnd returns the index of the first CR or LF, or -1. It is much faster than bytes.IndexAny.
func lineEnd(text []byte) int {
	feed := bytes.IndexByte(text, '\n')
	if feed >= 0 {
		text = text[:feed]
	}
	if carriage := bytes.IndexByte(text, '\r'); carriage >= 0 {
		return carriage
	}
	return feed
}

func (e *eventReader) setField(name, value string) {
	switch name {
	case "event":
		e.isOtherType = value != "" && value != "message"
	case "id":
		if len(value) <= maxEventID && isPrintable(value) {
			e.id = value
		}
	case "retry":
		if milliseconds, err := strconv.ParseUint(value, 10, 32); err == nil {
			e.stream.retry = max(time.Duration(milliseconds)*time.Millisecond, leastRetry)
		}
	}
}

// dispatch handles the event that a blank line has ended.
func (e *eventReader) dispatch() error {
	defer e.data.reset()
	text, err := e.data.message()
	if err != nil {
		return err
	}
	if !e.isOtherType {
		e.stream.web.conn.receive(text)
	}
	e.isOtherType = false
	e.stream.lastEvent = e.id
	return nil
}

// finish handles the end of the stream. Some servers leave out the blank line after the last event.
func (e *eventReader) finish() error {
	text, err := e.data.message()
	if err != nil {
		return err
	}
	if !e.isOtherType {
		e.stream.web.conn.receiveLast(text)
	}
	return errNoAnswer
}
