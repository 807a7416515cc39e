package confine

import "golang.org/x/sys/unix"

// identify returns the ID of the folder that has the path, with one walk of the kernel's. Every write asks.
func (d *fastDisk) identify(relative string) (fileID, error) {
	fd, err := d.openat(relative, unix.O_PATH)
	if err != nil {
		return fileID{}, err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	err = unix.Fstat(fd, &stat)
	return fileID{device: uint64(stat.Dev), inode: stat.Ino}, err //nolint:unconvert // the type of Dev differs between processors
}
