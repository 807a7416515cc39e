package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// replyCopies is how many copies of its reply a read holds at most.
const replyCopies = 3

// span is the part of a file that a call asks for. Zero fields ask for nothing special.
type span struct {
	firstLine, firstByte int64
	lines, lastLines     int64
	// resumeWith starts the advice on how to go on, where that takes another tool.
	resumeWith string
}

// ReadText serves read_text_file and read_file.
func ReadText(ctx context.Context, call *guard.Call) (guard.Result, error) {
	head, tail := call.Arg("head").Int(), call.Arg("tail").Int()
	offset, limit, byteOffset := call.Arg("offset"), call.Arg("limit"), call.Arg("byteOffset")
	ranged := offset.Given() || limit.Given() || byteOffset.Int() > 0
	if head > 0 && tail > 0 || ranged && (head > 0 || tail > 0) || offset.Given() && byteOffset.Int() > 0 {
		return guard.Result{}, errors.New("give one of head, tail, offset with limit, or byteOffset with limit")
	}
	part := span{firstLine: offset.Int(), firstByte: byteOffset.Int(), lines: cmp.Or(head, limit.Int()), lastLines: tail}
	file := call.Arg("path").File()
	if replyCopies*call.MaxResult > unreserved {
		// A file that cannot be described fails again below, with the better error.
		if info, err := file.Stat(); err == nil {
			if err := reserve(ctx, call, replyCopies*min(info.Size(), int64(call.MaxResult))); err != nil {
				return guard.Result{}, err
			}
		}
	}
	text, err := part.read(ctx, file, call.MaxResult)
	return guard.Text(text), err
}

// read holds at most room bytes of the file in memory, however large it is.
func (s span) read(ctx context.Context, file confine.File, room int) (string, error) {
	content, err := file.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	source := textOf(ctx, content)
	start, err := s.start(ctx, source)
	if err != nil {
		return "", fmt.Errorf("%q: %w", file.Name(), err)
	}
	// Three bytes past the room show that there is more, even after a line end is dropped.
	end := start + int64(room) + 3
	if content.Size > 0 && source.decoded == nil {
		end = min(end, content.Size)
	}
	if s.lines > 0 {
		if end, err = skipLines(ctx, source, start, s.lines, end); err != nil {
			return "", err
		}
	}
	length := max(end-start, 0)
	text, err := readString(io.NewSectionReader(source, start, length), min(length, content.Size))
	switch {
	case err != nil:
		return "", fmt.Errorf("%q: %w", file.Name(), err)
	case text == "" && start > 0:
		return "", fmt.Errorf("%q ends before that offset", file.Name())
	case isBinaryText(text), !utf8.ValidString(guard.Cut(text, plaintext.BinaryProbe)) && startsBinary(source):
		return "", fmt.Errorf("%q is binary, or UTF-16 without a byte order mark; read_media_file can read it, if this server has that tool", file.Name())
	}
	if s.lines > 0 || s.lastLines > 0 {
		if line, ended := strings.CutSuffix(text, "\n"); ended {
			text = strings.TrimSuffix(line, "\r")
		}
	}
	return s.fit(text, start, room), nil
}

// startsBinary tells a few lines of a binary file from text in another encoding.
func startsBinary(file io.ReaderAt) bool {
	start, _ := readString(io.NewSectionReader(file, 0, plaintext.BinaryProbe), plaintext.BinaryProbe) // what cannot be read shows nothing
	return isBinaryText(start)
}

func (s span) start(ctx context.Context, source fileText) (int64, error) {
	switch {
	case s.lastLines > 0:
		size, err := source.size()
		if err != nil {
			return 0, err
		}
		return lastLines(ctx, source, size, s.lastLines)
	case s.firstLine > 1:
		return skipLines(ctx, source, 0, s.firstLine-1, math.MaxInt64)
	}
	return min(s.firstByte, math.MaxInt64/2), nil
}

// fit cuts the text to the room, at a line end if it can, and says how to go on.
func (s span) fit(text string, start int64, room int) string {
	const notUTF8 = "\n[Not UTF-8: \uFFFD stands for other bytes, so do not write this text back.]"
	warning := ""
	if shown := guard.Cut(text, room); !utf8.ValidString(shown) {
		// Each such byte grows to three.
		warning, room = notUTF8, room-len(notUTF8)
		room = max(room-(len(readable(shown))-len(strings.ToValidUTF8(shown, "?"))), room/3)
	}
	if len(text) > room {
		text = guard.Cut(text, max(room-noticeRoom, utf8.UTFMax))
		if end := strings.LastIndexByte(text, '\n') + 1; end > len(text)/2 {
			text = text[:end]
		}
		text += s.resume(text, start)
	}
	if warning != "" {
		return readable(text) + warning
	}
	return text
}

func (s span) resume(shown string, start int64) string {
	lines := int64(strings.Count(shown, "\n"))
	next := fmt.Sprintf("byteOffset=%d", start+int64(len(shown)))
	if strings.HasSuffix(shown, "\n") && s.firstByte == 0 && s.lastLines == 0 {
		next = fmt.Sprintf("offset=%d", max(s.firstLine, 1)+lines)
	}
	if s.lines > 0 {
		next += fmt.Sprintf(" limit=%d", s.lines-lines)
	}
	return cutNotice(s.resumeWith + next)
}
