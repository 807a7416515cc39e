package namespace

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

var (
	allUsers  = sync.OnceValue(func() []syscall.SysProcIDMap { return identityMap("/proc/self/uid_map") })
	allGroups = sync.OnceValue(func() []syscall.SysProcIDMap { return identityMap("/proc/self/gid_map") })
)

// identityMap maps each id of the server's own namespace to itself. In a container, that is not every id.
func identityMap(ownMap string) []syscall.SysProcIDMap {
	text, _ := os.ReadFile(ownMap) // an empty map is refused, and the server's own id is mapped instead
	var identity []syscall.SysProcIDMap
	for line := range strings.Lines(string(text)) {
		var first, outside, count int
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil {
			identity = append(identity, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: count})
		}
	}
	return identity
}

// mapIDs maps the server's user and group to themselves in init's namespace.
func mapIDs(pid int) error {
	folder := "/proc/" + strconv.Itoa(pid) + "/"
	return cmp.Or(
		writeOnce(folder+"setgroups", "deny"),
		writeMap(folder+"uid_map", allUsers, os.Geteuid()),
		writeMap(folder+"gid_map", allGroups, os.Getegid()),
	)
}

// writeMap maps every id if the server may, since an overlay cannot copy up a file whose owner is not mapped.
func writeMap(file string, all func() []syscall.SysProcIDMap, own int) error {
	if os.Geteuid() == 0 {
		var text strings.Builder
		for _, ids := range all() {
			fmt.Fprintln(&text, ids.ContainerID, ids.HostID, ids.Size)
		}
		if writeOnce(file, text.String()) == nil {
			return nil
		}
	}
	return writeOnce(file, fmt.Sprintln(own, own, 1))
}

// writeOnce writes a file of /proc in one call.
func writeOnce(file, text string) error {
	fd, err := unix.Open(file, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	defer unix.Close(fd)
	_, err = unix.Write(fd, []byte(text))
	return os.NewSyscallError("write", err)
}
