package confine

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// MaxLoad is the largest file that is read into memory whole.
const MaxLoad = 64 * policy.MiB

// Content is an open regular file.
type Content struct {
	// source is nil after Close.
	source interface {
		io.ReaderAt
		io.Closer
	}
	// Size is the file's length when it was opened.
	Size int64
	// offset is where the next Read starts.
	offset int64
}

// ReadAt implements [io.ReaderAt].
func (c *Content) ReadAt(buffer []byte, offset int64) (int, error) {
	if c.source == nil {
		return 0, fs.ErrClosed
	}
	n, err := c.source.ReadAt(buffer, offset)
	return n, withoutPaths(err)
}

// Read reads up to Size, or to the end of a file that, like those in /proc, reports none.
func (c *Content) Read(buffer []byte) (int, error) {
	if c.Size > 0 {
		if c.offset >= c.Size {
			return 0, io.EOF
		}
		buffer = buffer[:min(int64(len(buffer)), c.Size-c.offset)]
	}
	n, err := c.ReadAt(buffer, c.offset)
	c.offset += int64(n)
	return n, err
}

// Close closes the file. Closing it again does nothing.
func (c *Content) Close() error {
	source := c.source
	if source == nil {
		return nil
	}
	c.source = nil
	return withoutPaths(source.Close())
}

// load reads the whole file, and allocates its size once.
// Only a file that reports no size makes the buffer grow.
func (c *Content) load() ([]byte, error) {
	if c.Size > int64(MaxLoad) {
		return nil, fmt.Errorf("the file has %d bytes, and at most %s can be loaded whole", c.Size, MaxLoad)
	}
	data := bytes.NewBuffer(make([]byte, 0, c.Size+bytes.MinRead))
	_, err := data.ReadFrom(io.LimitReader(c, int64(MaxLoad)))
	return data.Bytes(), err
}
