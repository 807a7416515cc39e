package files

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// formatProbe is how many bytes at the start of a file are examined to learn its format.
const formatProbe = 16 << 10

// Write serves write_file. It writes the bytes as they were sent. A model cannot see a file's
// encoding or line ends, so the reply says if they differ from those that the file had.
func Write(ctx context.Context, call *guard.Call) (guard.Result, error) {
	file := call.Arg("path").Writable()
	content := call.Arg("content").Text()
	notice := formatNotice(storedFormat(ctx, file.File), formatOf(content))
	reply := changeReply(call, "Successfully wrote to "+nameOf(file.File)+notice)
	return reply, file.Write(ctx, []byte(content))
}

// format describes a text's encoding and line ends for a reply. A field is empty if it cannot be told from the text.
type format struct {
	encoding string
	lineEnds string
}

func formatOf(text string) format {
	var f format
	start := guard.Cut(text, formatProbe)
	switch {
	case start == "" || strings.Contains(start, "\x00"):
		return f
	case !utf8.ValidString(start):
		f.encoding = "in an encoding other than UTF-8"
	case strings.HasPrefix(start, plaintext.ByteOrderMark):
		f.encoding = "UTF-8 with a byte order mark"
	default:
		f.encoding = "UTF-8 without a byte order mark"
	}
	crlf := strings.Count(start, plaintext.CRLF)
	lf := strings.Count(start, plaintext.LF) - crlf
	switch {
	case crlf > 0 && lf > 0:
		f.lineEnds = "both CRLF and LF"
	case crlf > 0:
		f.lineEnds = "CRLF"
	case lf > 0:
		f.lineEnds = "LF"
	}
	return f
}

// storedFormat returns the format that a file has now. It is empty if the file is missing
// or cannot be read. That is not an error, since such a file can still be written.
func storedFormat(ctx context.Context, file confine.File) format {
	content, err := file.Open()
	if err != nil {
		return format{}
	}
	defer content.Close()
	text := textOf(ctx, content)
	start, err := readString(io.NewSectionReader(text, 0, formatProbe+utf8.UTFMax), min(content.Size, formatProbe))
	if err != nil {
		return format{}
	}
	f := formatOf(start)
	if text.decoded != nil {
		f.encoding = "UTF-16"
	}
	return f
}

func formatNotice(old, written format) string {
	differs := func(a, b string) bool { return a != "" && b != "" && a != b }
	var changes []string
	if differs(old.encoding, written.encoding) {
		changes = append(changes, fmt.Sprintf("The file was %s, and is now %s.", old.encoding, written.encoding))
	}
	if differs(old.lineEnds, written.lineEnds) {
		changes = append(changes, fmt.Sprintf("Its lines ended in %s, and now end in %s.", old.lineEnds, written.lineEnds))
	}
	if len(changes) == 0 {
		return ""
	}
	return "\n[" + strings.Join(changes, " ") + "]"
}
