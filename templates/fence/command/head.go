package command

import (
	"io"
	"strings"
)

// Head is a writer that keeps the start of a program's output.
type Head struct {
	// Limit is the most bytes that are kept.
	Limit int
	// StopsWriter makes a write past the limit fail, which closes the pipe and so ends the program.
	StopsWriter bool

	kept  strings.Builder
	isCut bool
}

func (h *Head) Write(data []byte) (int, error) {
	fits := min(len(data), h.Limit-h.kept.Len())
	// Grow doubles the buffer, where a plain write would leave many outgrown copies behind.
	h.kept.Grow(fits)
	h.kept.Write(data[:fits])
	h.isCut = h.isCut || fits < len(data)
	if h.isCut && h.StopsWriter {
		return 0, io.ErrShortWrite
	}
	return len(data), nil
}

// String returns what has been kept.
func (h *Head) String() string { return h.kept.String() }

// IsCut reports whether the output has passed the limit.
func (h *Head) IsCut() bool { return h.isCut }
