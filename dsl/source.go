package dsl

import (
	"bytes"
	"errors"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// MaxSize is the most that the files of one policy may hold together, with those that it imports.
const MaxSize = policy.MiB

// Source is one file of a policy.
type Source struct {
	Name string
	Data []byte
	// Err is why the lock or an imported folder could not be read.
	// [Parse] reports that of the lock only for a policy that needs it.
	Err error
	// Import is the name of the import block that the file is read for. It is empty for a file of the policy itself.
	Import string
}

// Text returns the file as UTF-8, with no byte order mark and with LF line ends, so that a heredoc means the same in any checkout.
// The byte offsets of ranges count in this text. Its lines are those of the file.
func (s Source) Text() ([]byte, error) {
	// A byte order mark chooses UTF-8 or UTF-16, and is dropped. Without one, the bytes stay as they are.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), s.Data)
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	// Viewers disagree on whether a lone CR ends a comment, so a reviewer could see another policy.
	if bytes.ContainsRune(data, '\r') {
		return nil, errors.New("it has a CR with no LF after it: save it as UTF-8, with LF or CRLF line ends")
	}
	return data, err
}
