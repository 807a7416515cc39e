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
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// replyCopies is how many copies of its reply a read holds at most.
const replyCopies = 3

// span is the part of a file that a call asks for. The zero value is the whole file.
type span struct {
	// At most one of firstLine, firstByte and lastLines says where to start.
	firstLine int64
	firstByte int64
	lastLines int64
	// lines is the most lines to read.
	lines int64
	// resumeWith goes before the arguments in the notice of a cut, if the rest must be read with another tool.
	resumeWith string
	// secrets are blanked here, since a span may start or end inside one.
	secrets *secret.Set
}

// ReadText serves read_text_file and read_file.
func ReadText(ctx context.Context, call *guard.Call) (guard.Result, error) {
	part, err := spanOf(call)
	if err != nil {
		return guard.Result{}, err
	}
	file := call.Arg("path").File()
	content, err := openWithMemory(ctx, call, file)
	if err != nil {
		return guard.Result{}, err
	}
	defer content.Close()
	text, err := part.read(ctx, file, content, call.MaxResult)
	return guard.Text(text), err
}

// spanOf returns the span that a call's arguments select.
func spanOf(call *guard.Call) (span, error) {
	head := call.Arg("head").Int()
	tail := call.Arg("tail").Int()
	offset := call.Arg("offset")
	limit := call.Arg("limit")
	byteOffset := call.Arg("byteOffset").Int()

	hasRange := offset.Given() || limit.Given() || byteOffset > 0
	bothEnds := head > 0 && tail > 0
	endAndRange := (head > 0 || tail > 0) && hasRange
	bothOffsets := offset.Given() && byteOffset > 0
	if bothEnds || endAndRange || bothOffsets {
		return span{}, errors.New("give one of head, tail, offset with limit, or byteOffset with limit")
	}
	return span{
		firstLine: offset.Int(),
		firstByte: byteOffset,
		lastLines: tail,
		lines:     cmp.Or(head, limit.Int()),
		secrets:   call.Secrets(),
	}, nil
}

// openWithMemory opens the file once the call has the memory that its reply may take.
func openWithMemory(ctx context.Context, call *guard.Call, file confine.File) (*confine.Content, error) {
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	needed := replyCopies * min(content.Size, int64(call.MaxResult))
	if needed <= unreserved {
		return content, nil
	}
	// The file may change during the wait, so it is opened again afterwards.
	content.Close()
	if err := call.Reserve(ctx, needed); err != nil {
		return nil, err
	}
	return file.Open()
}

// read returns the span's text, cut to room bytes. It holds no more than that in memory, however large the file is.
func (s span) read(ctx context.Context, file confine.File, content *confine.Content, room int) (string, error) {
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
		end, err = skipLines(ctx, source, start, s.lines, end)
		if err != nil {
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
	case isFromBinary(text, source):
		return "", fmt.Errorf("%q is binary, or UTF-16 without a byte order mark; read_media_file can read it, if this server has that tool", file.Name())
	}
	if s.lines > 0 || s.lastLines > 0 {
		if line, ended := strings.CutSuffix(text, "\n"); ended {
			text = strings.TrimSuffix(line, "\r")
		}
	}
	shown, notice, isUTF8 := s.fit(text, start, room)
	shown, err = s.blank(shown, source, start)
	if err != nil {
		return "", fmt.Errorf("%q: %w", file.Name(), err)
	}
	if !isUTF8 {
		return readable(shown) + notice + notUTF8, nil
	}
	return shown + notice, nil
}

// blank blanks a text that was read at the offset. It reads what is around that too, to find a secret that lies only partly in it.
func (s span) blank(shown string, source io.ReaderAt, start int64) (string, error) {
	margin := int64(s.secrets.Longest())
	if margin == 0 {
		return shown, nil
	}
	before, err := readString(io.NewSectionReader(source, max(start-margin, 0), min(start, margin)), margin)
	if err != nil {
		return "", err
	}
	after, err := readString(io.NewSectionReader(source, start+int64(len(shown)), margin), margin)
	return s.secrets.BlankPart(before+shown+after, len(before), len(before)+len(shown)), err
}

// isFromBinary reports whether text was read from a binary file. A few lines of such a file
// may have no NUL. So if they are not UTF-8, the start of the file decides.
func isFromBinary(text string, file io.ReaderAt) bool {
	if plaintext.IsBinary([]byte(text[:min(len(text), plaintext.BinaryProbe)])) {
		return true
	}
	if utf8.ValidString(guard.Cut(text, plaintext.BinaryProbe)) {
		return false
	}
	start := make([]byte, plaintext.BinaryProbe)
	n, _ := file.ReadAt(start, 0) // After an error, the bytes that were read decide.
	return plaintext.IsBinary(start[:n])
}

// start returns the offset in the text at which the span starts.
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

const notUTF8 = "\n[Not UTF-8: \uFFFD stands for other bytes, so do not write this text back.]"

// fit cuts the text, at a line end if it can, so that the reply has at most room bytes. If it cuts, the notice says how to continue.
func (s span) fit(text string, start int64, room int) (shown, notice string, isUTF8 bool) {
	shown = guard.Cut(text, room)
	isUTF8 = utf8.ValidString(shown)
	if !isUTF8 {
		room -= len(notUTF8)
		// U+FFFD takes three bytes and may replace a single one, so the text can grow to three times its size.
		growth := len(readable(shown)) - len(strings.ToValidUTF8(shown, "?"))
		room = max(room-growth, room/3)
	}
	if len(text) > room {
		text = guard.Cut(text, max(room-noticeRoom, utf8.UTFMax))
		if end := strings.LastIndexByte(text, '\n') + 1; end > len(text)/2 {
			text = text[:end]
		}
		notice = s.resume(text, start)
	}
	return text, notice, isUTF8
}

// resume returns the notice that gives the arguments for reading the rest.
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
