package stage

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
)

// isSameButForModeAndTime reports whether a staged file or link equals the real one in all but its mode and times.
// It is false if either cannot be read.
func (c *Changes) isSameButForModeAndTime(ctx context.Context, relative string, staged, old fs.FileInfo) bool {
	if staged.Size() != old.Size() || ownerOf(staged) != ownerOf(old) {
		return false
	}
	if isLink(staged) {
		target, stagedErr := os.Readlink(c.hostPath(relative))
		oldTarget, oldErr := c.Scan.ReadLink(relative)
		return stagedErr == nil && oldErr == nil && target == oldTarget
	}
	file, err := os.Open(c.hostPath(relative))
	if err != nil {
		return false
	}
	defer file.Close()
	oldFile, err := c.Scan.Open(relative)
	if err != nil {
		return false
	}
	defer oldFile.Close()
	return c.Scan.HasAttributesOf(relative, file) && haveSameContent(ctx, file, oldFile, staged.Size())
}

func haveSameContent(ctx context.Context, a, b io.Reader, size int64) bool {
	const maxPiece = 256 << 10
	pieceOfA := make([]byte, min(size, maxPiece))
	pieceOfB := make([]byte, len(pieceOfA))
	for left := size; left > 0; left -= maxPiece {
		length := min(left, maxPiece)
		_, errOfA := io.ReadFull(a, pieceOfA[:length])
		_, errOfB := io.ReadFull(b, pieceOfB[:length])
		if errOfA != nil || errOfB != nil || ctx.Err() != nil || !bytes.Equal(pieceOfA[:length], pieceOfB[:length]) {
			return false
		}
	}
	return true
}
