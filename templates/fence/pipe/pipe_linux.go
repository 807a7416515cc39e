package pipe

import (
	"io"
	"io/fs"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// direct makes system calls that the scheduler does not hear of. Its descriptor must not block.
type direct struct {
	// Stream is the file. It is an interface so that none of the file's other ways to read or write is promoted.
	Stream
	raw syscall.RawConn
}

// Own returns a stream for an end of [os.Pipe], whose Fd method must not be called. Closing the stream closes the file.
func Own(file *os.File) Stream {
	raw, err := file.SyscallConn()
	if err != nil {
		return file
	}
	return direct{Stream: file, raw: raw}
}

// Borrow returns a stream for stdin or stdout, or the file itself if that is no pipe or socket. The caller
// must call restore, since another process may go on to use the same pipe, and would expect it to block.
//
// The stream waits in Go's poller. A thread that is blocked in a read can keep the runtime from noticing a child's answer for ten milliseconds.
func Borrow(file *os.File) (stream Stream, restore func()) {
	info, err := file.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return file, func() {}
	}
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return file, func() {}
	}
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil || unix.SetNonblock(fd, true) != nil {
		unix.Close(fd)
		return file, func() {}
	}
	borrowed := os.NewFile(uintptr(fd), file.Name())
	return Own(borrowed), func() {
		// Closing waits for a read that is under way, which must not find that the pipe blocks again.
		borrowed.Close()
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETFL, flags) // The flags came from this pipe.
	}
}

func (d direct) Read(buffer []byte) (int, error) {
	if len(buffer) == 0 {
		return 0, nil
	}
	var count int
	var errno syscall.Errno
	err := d.raw.Read(func(fd uintptr) (done bool) {
		count, errno = transfer(unix.SYS_READ, fd, buffer)
		return errno != unix.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, os.NewSyscallError("read", errno)
	case count == 0:
		return 0, io.EOF
	}
	return count, nil
}

func (d direct) Write(data []byte) (int, error) {
	var written int
	var errno syscall.Errno
	err := d.raw.Write(func(fd uintptr) (done bool) {
		errno = 0
		for written < len(data) && errno == 0 {
			var count int
			count, errno = transfer(unix.SYS_WRITE, fd, data[written:])
			written += count
		}
		return errno != unix.EAGAIN
	})
	if err == nil && errno != 0 {
		err = os.NewSyscallError("write", errno)
	}
	return written, err
}

// WriteWhatFits writes as much as the pipe takes at once. It leaves an error for the next Write to find.
func (d direct) WriteWhatFits(data []byte) (count int) {
	_ = d.raw.Write(func(fd uintptr) (done bool) {
		count, _ = transfer(unix.SYS_WRITE, fd, data)
		return true
	})
	return count
}

// transfer makes one read or write. It cannot be interrupted by a signal, since it never waits.
func transfer(call, fd uintptr, data []byte) (int, syscall.Errno) {
	count, _, errno := unix.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
	if errno != 0 {
		return 0, errno
	}
	return int(count), 0
}
