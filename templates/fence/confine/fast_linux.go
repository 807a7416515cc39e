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

// fastDisk has the kernel walk a whole path in one call that follows no link.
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
	if _, works := d.plain(""); !works {
		d.close()
		return nil
	}
	return d
}

func (d *fastDisk) close() { d.root.Close() }

func (d *fastDisk) openat(relative string, flags uint64) (int, error) {
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	fd, err := uninterrupted(func() (int, error) { return unix.Openat2(d.fd, cmp.Or(relative, "."), &how) })
	// The handle of a replaced root is closed by the garbage collector.
	runtime.KeepAlive(d.root)
	if errors.Is(err, unix.ELOOP) {
		err = errLink
	}
	return fd, err
}

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

func (d *fastDisk) plain(relative string) (fs.FileMode, bool) {
	fd, err := d.openat(relative, unix.O_PATH)
	if err != nil {
		return 0, false
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	err = unix.Fstat(fd, &stat)
	return typeOfMode(stat.Mode), err == nil && typeOfMode(stat.Mode)&^fs.ModeDir == 0
}

func (d *fastDisk) open(relative string) (*Content, error) {
	fd, err := d.openat(relative, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err := cmp.Or(unix.Fstat(fd, &stat), notRegular(typeOfMode(stat.Mode))); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return &Content{source: descriptor(fd), Size: stat.Size}, nil
}

// descriptor spares each file of a search the system calls that make an os.File.
type descriptor int

func (d descriptor) Close() error { return unix.Close(int(d)) }

func (d descriptor) ReadAt(buffer []byte, offset int64) (total int, err error) {
	for total < len(buffer) {
		n, err := uninterrupted(func() (int, error) { return unix.Pread(int(d), buffer[total:], offset+int64(total)) })
		if n <= 0 {
			return total, cmp.Or(err, io.EOF)
		}
		total += n
	}
	return total, nil
}

var direntBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// Offsets in the kernel's linux_dirent64.
const direntLength, direntType, direntName = 16, 18, 19

// usualDirent is the size of the record of a short name.
const usualDirent = 32

// list fails with errors.ErrUnsupported on a file system that lists no types.
func (d *fastDisk) list(relative string, grown func(count int) error) ([]Entry, error) {
	fd, err := d.openat(relative, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	buffer := direntBuffers.Get().(*[32 << 10]byte)
	defer direntBuffers.Put(buffer)
	var entries []Entry
	for {
		n, err := uninterrupted(func() (int, error) { return unix.Getdents(fd, buffer[:]) })
		if n <= 0 {
			return entries, err
		}
		// All names share one copy of the records.
		records := string(buffer[:n])
		entries = slices.Grow(entries, n/usualDirent)
		for at := 0; at < n; {
			record := records[at:][:binary.NativeEndian.Uint16(buffer[at+direntLength:])]
			at += len(record)
			name, _, _ := strings.Cut(record[direntName:], "\x00")
			if record[direntType] == unix.DT_UNKNOWN {
				return nil, errors.ErrUnsupported
			}
			if name != "." && name != ".." {
				// A directory entry's type is the top four bits of a mode.
				entries = append(entries, Entry{Name: name, Type: typeOfMode(uint32(record[direntType]) << 12)})
			}
		}
		if err := grown(len(entries)); err != nil {
			return nil, err
		}
	}
}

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

// renameExclusive fails with errors.ErrUnsupported on a file system that cannot.
func renameExclusive(fromFolder int, from string, toFolder int, to string) error {
	err := unix.Renameat2(fromFolder, from, toFolder, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	return err
}

// hold keeps the file open while it is replaced, so that its blocks are freed in the background and not within the call.
// A network file system would refuse to replace an open file, or keep it under another name.
func (o *original) hold() (release func()) {
	if file, err := o.folder.OpenFile(o.name, os.O_RDONLY|unix.O_NONBLOCK, 0); err == nil {
		var system unix.Statfs_t
		local := []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.OVERLAYFS_SUPER_MAGIC}
		if unix.Fstatfs(int(file.Fd()), &system) == nil && slices.Contains(local, uint32(system.Type)) {
			return func() { go file.Close() }
		}
		file.Close()
	}
	return func() {}
}
