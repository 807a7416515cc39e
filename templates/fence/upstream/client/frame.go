package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
)

// maxFraming allows for a line's ending and the name of an event's field, beside a message of the greatest size.
const maxFraming = len("data: \r\n")

// collector gathers the pieces of one message at a time, within MaxMessage and the Room.
type collector struct {
	ctx  context.Context
	room *Room
	// evict makes the reading fail.
	evict func(cause error)

	// full holds the blocks before the last one. A single growing buffer would leave several times the message as garbage.
	full [][]byte
	last []byte
	size int
	// leave is set while the collector has a place in the Room.
	leave func()
}

// add copies a piece. It may wait for the Room.
func (c *collector) add(piece []byte) error {
	c.size += len(piece)
	if c.size > MaxMessage+maxFraming {
		return errTooLarge
	}
	if c.size > smallMessage && c.leave == nil {
		leave, err := c.room.enter(c.ctx, c.evict)
		if err != nil {
			return err
		}
		c.leave = leave
	}
	if len(c.last)+len(piece) > max(cap(c.last), smallMessage) {
		c.full = append(c.full, c.last)
		c.last = make([]byte, 0, smallMessage)
	}
	c.last = append(c.last, piece...)
	return nil
}

// addLine adds the input up to and with the next newline.
func (c *collector) addLine(in *bufio.Reader) error {
	for {
		piece, readErr := in.ReadSlice('\n')
		if err := c.add(piece); err != nil {
			return err
		}
		if !errors.Is(readErr, bufio.ErrBufferFull) {
			return readErr
		}
	}
}

// message returns what was gathered, without its line ending. The caller may keep it.
func (c *collector) message() ([]byte, error) {
	text := c.last
	if c.full != nil {
		text = bytes.Join(append(c.full, c.last), nil)
	}
	text = bytes.TrimSuffix(text, []byte("\n"))
	text = bytes.TrimSuffix(text, []byte("\r"))
	if len(text) > MaxMessage {
		return nil, errTooLarge
	}
	return text, nil
}

// reset forgets the message, and leaves the Room.
func (c *collector) reset() {
	if c.leave != nil {
		c.leave()
	}
	*c = collector{ctx: c.ctx, room: c.room, evict: c.evict}
}
