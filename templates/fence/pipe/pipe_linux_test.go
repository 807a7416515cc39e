package pipe

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPipe(t *testing.T) (reader, writer Stream) {
	readEnd, writeEnd, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { readEnd.Close() })
	t.Cleanup(func() { writeEnd.Close() })
	return Own(readEnd), Own(writeEnd)
}

func TestMoreThanAPipeHoldsArrivesWhole(t *testing.T) {
	reader, writer := newPipe(t)
	sent := bytes.Repeat([]byte("0123456789"), 100_000)
	go func() {
		defer writer.Close()
		if count, err := writer.Write(sent); count != len(sent) || err != nil {
			t.Errorf("wrote %d bytes: %v", count, err)
		}
	}()
	got, err := io.ReadAll(reader)
	if err != nil || !bytes.Equal(got, sent) {
		t.Errorf("read %d bytes: %v", len(got), err)
	}
}

func TestAWriteEndsAtItsDeadlineOrWithItsReader(t *testing.T) {
	reader, writer := newPipe(t)
	must(t, writer.SetWriteDeadline(time.Now().Add(10*time.Millisecond)))
	if count, err := writer.Write(make([]byte, 4<<20)); count == 4<<20 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("wrote %d bytes: %v", count, err)
	}
	must(t, writer.SetWriteDeadline(time.Time{}))
	reader.Close()
	if _, err := writer.Write([]byte("a")); !errors.Is(err, unix.EPIPE) {
		t.Errorf("got %v", err)
	}
}

func TestABorrowedPipeBlocksAgainAfterwards(t *testing.T) {
	var ends [2]int
	must(t, unix.Pipe2(ends[:], unix.O_CLOEXEC))
	defer unix.Close(ends[1])
	stdin := os.NewFile(uintptr(ends[0]), "stdin")
	defer stdin.Close()
	blocks := func() bool {
		flags, err := unix.FcntlInt(uintptr(ends[0]), unix.F_GETFL, 0)
		must(t, err)
		return flags&unix.O_NONBLOCK == 0
	}

	stream, restore := Borrow(stdin)
	ended := make(chan error)
	go func() {
		_, err := stream.Read(make([]byte, 1))
		ended <- err
	}()
	if blocks() {
		t.Error("the pipe blocks while it is borrowed")
	}
	restore()
	if err := <-ended; err == nil || !blocks() {
		t.Errorf("the read ended with %v, and the pipe blocks: %t", err, blocks())
	}
}

func TestAFileIsNotBorrowed(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	must(t, err)
	defer file.Close()
	if stream, _ := Borrow(file); stream != Stream(file) {
		t.Errorf("got a %T", stream)
	}
}

func TestWritingWhatFitsNeverWaits(t *testing.T) {
	_, writer := newPipe(t)
	data := make([]byte, 4<<20)
	first := writer.(direct).WriteWhatFits(data)
	second := writer.(direct).WriteWhatFits(data)
	if first == 0 || first == len(data) || second != 0 {
		t.Errorf("wrote %d bytes, and then %d", first, second)
	}
}
