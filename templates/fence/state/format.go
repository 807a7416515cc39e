package state

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// Journals and entries have one format, so that a rename turns the one into the other.
// It is JSON, one value a line: a header, and then records.

// formatVersion is the newest format that this server reads, and the one that it writes.
const formatVersion = 1

// ErrNewerFormat is the error of reading what a newer server wrote. Such a file is never removed.
var ErrNewerFormat = errors.New("it was written by a newer version of fencegen; upgrade this server to use it")

// errDamaged is the error of reading a file that is cut short or is not in the format.
var errDamaged = errors.New("its file is damaged")

// header is the first line of a file.
type header struct {
	Format int       `json:"format"`
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Origin Origin    `json:"origin"`
	Undoes string    `json:"undoes,omitempty"`
}

// fileRecord is each later line. It has one of its fields.
type fileRecord struct {
	// Actions are one round of a batch, or all that a file tool did.
	Actions []confine.Action `json:"actions,omitempty"`
	// Opening is of use only in a journal.
	Opening confine.Opening `json:"opening,omitzero"`
}

// contents is a file that has been read.
type contents struct {
	header
	rounds   [][]confine.Action
	openings []confine.Opening
	// starts has the offset of each round's line.
	starts []int64
	// size is the length of the whole lines. A crash may have left a part of one more.
	size int64
}

func encodeLine[T header | fileRecord](value T) ([]byte, error) {
	line, err := json.Marshal(value)
	return append(line, '\n'), err
}

// parseHeader reads the version first, since a newer format may give the other fields other types.
func parseHeader(line []byte) (header, error) {
	var version struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(line, &version) != nil || version.Format < 1 {
		return header{}, errDamaged
	}
	if version.Format > formatVersion {
		return header{}, fmt.Errorf("%w (format %d)", ErrNewerFormat, version.Format)
	}
	var h header
	if json.Unmarshal(line, &h) != nil {
		return header{}, errDamaged
	}
	return h, nil
}

// parse reads a file. It leaves out a last line that is not whole, since nothing is done until its line is synced.
func parse(data []byte) (contents, error) {
	var c contents
	for line := range bytes.Lines(data) {
		var next fileRecord
		var err error
		if c.size == 0 {
			c.header, err = parseHeader(line)
		} else if json.Unmarshal(line, &next) != nil {
			err = errDamaged
		}
		isLast := c.size+int64(len(line)) == int64(len(data))
		isWhole := err == nil && bytes.HasSuffix(line, []byte("\n"))
		if isLast && !isWhole && !errors.Is(err, ErrNewerFormat) {
			break
		}
		if err != nil {
			return contents{}, err
		}
		if len(next.Actions) > 0 {
			c.rounds = append(c.rounds, next.Actions)
			c.starts = append(c.starts, c.size)
		}
		if next.Opening != (confine.Opening{}) {
			c.openings = append(c.openings, next.Opening)
		}
		c.size += int64(len(line))
	}
	return c, nil
}

// readHeader reads no more of a file than its first line.
func readHeader(path string) (header, error) {
	file, err := os.Open(path)
	if err != nil {
		return header{}, err
	}
	defer file.Close()
	line, err := bufio.NewReader(file).ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return header{}, err
	}
	return parseHeader(line)
}
