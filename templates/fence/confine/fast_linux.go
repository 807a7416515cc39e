package confine

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// fastDisk does the reading of a disk with openat2, which opens a whole path in one call that follows no link.
type fastDisk struct {
	root *os.File
	fd   int
}

// openFastDisk returns nil on a kernel, or in a container, without openat2.
func openFastDisk(root *os.Root) *fastDisk {
	file, err := root.Open(".")
	if err != nil {
		return nil
	}
	d := &fastDisk{root: file, fd: int(file.Fd())}
	if _, works := d.typeWithoutLinks(""); !works {
		d.close()
		return nil
	}
	return d
}

func (d *fastDisk) close() { d.root.Close() }

// openat opens a path below the disk, and fails with errLink if any element is a link.
func (d *fastDisk) openat(relative string, flags uint64) (int, error) {
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	fd, err := retryInterrupted(func() (int, error) { return unix.Openat2(d.fd, cmp.Or(relative, "."), &how) })
	// The garbage collector closes a disk that has been replaced, and must not do so while d.fd is in use.
	runtime.KeepAlive(d.root)
	if errors.Is(err, unix.ELOOP) {
		err = errLink
	}
	return fd, err
}

// retryInterrupted repeats a system call for as long as a signal interrupts it.
func retryInterrupted(call func() (int, error)) (int, error) {
	for {
		n, err := call()
		if !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

// stat describes the entry at the path, and does not open its content.
func (d *fastDisk) stat(relative string) (unix.Stat_t, error) {
	var stat unix.Stat_t
	fd, err := d.openat(relative, unix.O_PATH)
	if err != nil {
		return stat, err
	}
	defer unix.Close(fd)
	err = unix.Fstat(fd, &stat)
	return stat, err
}

func (d *fastDisk) typeWithoutLinks(relative string) (fileType fs.FileMode, known bool) {
	stat, err := d.stat(relative)
	if err != nil {
		return 0, false
	}
	fileType = typeOfMode(stat.Mode)
	return fileType, fileType.IsRegular() || fileType.IsDir()
}

// identify returns the ID of the entry at the path.
func (d *fastDisk) identify(relative string) (fileID, error) {
	stat, err := d.stat(relative)
	return fileID{device: uint64(stat.Dev), inode: stat.Ino}, err //nolint:unconvert // the type of Dev differs between processors
}

func (d *fastDisk) openFile(relative string) (*Content, error) {
	// The type is known only after the open. These flags keep a FIFO from blocking it,
	// and a terminal from becoming the server's controlling terminal.
	fd, err := d.openat(relative, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(fd, &stat)
	if err == nil {
		err = requireRegular(typeOfMode(stat.Mode))
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	return &Content{source: descriptor(fd), Size: stat.Size}, nil
}

// descriptor is an open file. Making an os.File takes system calls, which a search would pay for every file.
type descriptor int

func (d descriptor) Close() error { return unix.Close(int(d)) }

func (d descriptor) ReadAt(buffer []byte, offset int64) (total int, err error) {
	for total < len(buffer) {
		n, err := retryInterrupted(func() (int, error) { return unix.Pread(int(d), buffer[total:], offset+int64(total)) })
		if n <= 0 {
			return total, cmp.Or(err, io.EOF)
		}
		total += n
	}
	return total, nil
}

// direntBuffer takes the records of one getdents call.
type direntBuffer [32 << 10]byte

var direntBuffers = sync.Pool{New: func() any { return new(direntBuffer) }}

// list is [disk.list]. It calls getdents itself, since a folder that was opened through an os.Root
// stats every entry that it lists. It fails with errors.ErrUnsupported if the file system lists no types.
func (d *fastDisk) list(relative string, afterBatch func(count int) error) ([]Entry, error) {
	fd, err := d.openat(relative, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	buffer := direntBuffers.Get().(*direntBuffer)
	defer direntBuffers.Put(buffer)
	var entries []Entry
	for {
		n, err := retryInterrupted(func() (int, error) { return unix.Getdents(fd, buffer[:]) })
		if n <= 0 {
			return entries, err
		}
		entries, err = appendDirents(entries, buffer[:n])
		if err != nil {
			return nil, err
		}
		if err := afterBatch(len(entries)); err != nil {
			return nil, err
		}
	}
}

// These are the offsets of the fields in the kernel's linux_dirent64, which starts with the inode.
const (
	lengthOffset = 16
	typeOffset   = 18
	nameOffset   = 19
)

// appendDirents appends an entry for each of the kernel's linux_dirent64 records, except "." and "..".
func appendDirents(entries []Entry, records []byte) ([]Entry, error) {
	const (
		// usualLength is the length of the record of a short name.
		usualLength = 32
		// typeShift turns a record's type into the type bits of a mode.
		typeShift = 12
	)
	// All names are slices of this one copy.
	text := string(records)
	entries = slices.Grow(entries, len(records)/usualLength)
	for start := 0; start < len(records); {
		length := int(binary.NativeEndian.Uint16(records[start+lengthOffset:]))
		record := text[start : start+length]
		start += length

		if record[typeOffset] == unix.DT_UNKNOWN {
			return nil, errors.ErrUnsupported
		}
		name, _, _ := strings.Cut(record[nameOffset:], "\x00")
		if name == "." || name == ".." {
			continue
		}
		mode := uint32(record[typeOffset]) << typeShift
		entries = append(entries, Entry{Name: name, Type: typeOfMode(mode)})
	}
	return entries, nil
}

// typeOfMode converts the type bits of the kernel's mode. Every special file becomes fs.ModeIrregular.
func typeOfMode(mode uint32) fs.FileMode {
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		return 0
	case unix.S_IFDIR:
		return fs.ModeDir
	case unix.S_IFLNK:
		return fs.ModeSymlink
	}
	return fs.ModeIrregular
}
