package inside

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// procFS is init's view of the command's processes.
type procFS struct {
	fd int
	// own is false for the host's /proc, which numbers processes differently and lists all others too.
	own bool
}

// process is one process of the command.
type process struct {
	// pid and parent are numbered as in the procFS.
	pid, parent int
	threads     int
	// folder is that of a thread that is still alive. The first thread's shows no memory once it has ended.
	folder string
	// resident counts shared pages in full, and is in bytes.
	resident int64
}

// processes lists all in the namespace but init.
func (p procFS) processes() []process {
	names, _ := listNames(p.fd, ".")
	self := readLink(p.fd, "self")
	namespace := readLink(p.fd, "self/ns/pid")
	var found []process
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil || name == self {
			continue
		}
		if !p.own && readLink(p.fd, name+"/ns/pid") != namespace {
			continue
		}
		if described, ok := p.describe(pid, name); ok {
			found = append(found, described)
		}
	}
	return found
}

// describe reads a process's stat file. It reports false if the process is gone.
func (p procFS) describe(pid int, folder string) (process, bool) {
	// The places of the fields that follow the program's name, which may hold anything.
	const (
		stateField    = 0
		parentField   = 1
		threadsField  = 17
		residentField = 21
	)
	text := readText(p.fd, folder+"/stat")
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	if len(fields) <= residentField {
		return process{}, false
	}
	parent, _ := strconv.Atoi(fields[parentField])
	threads, _ := strconv.Atoi(fields[threadsField])
	pages, _ := strconv.ParseInt(fields[residentField], 10, 64)
	if fields[stateField] == "Z" && threads > 1 && !strings.Contains(folder, "/") {
		tasks, _ := listNames(p.fd, folder+"/task")
		if len(tasks) > 1 {
			if alive, ok := p.describe(pid, folder+"/task/"+tasks[1]); ok {
				return alive, true
			}
		}
	}
	return process{pid: pid, parent: parent, threads: max(threads, 1), folder: folder, resident: pages * int64(unix.Getpagesize())}, true
}

// lastPID returns the id that the namespace gave out last.
func (p procFS) lastPID() int {
	text := strings.TrimSpace(readText(p.fd, "loadavg"))
	pid, _ := strconv.Atoi(text[strings.LastIndexByte(text, ' ')+1:])
	return pid
}

// folderOf returns the folder of the thread that has this id in the namespace.
func (p procFS) folderOf(thread int) string {
	if p.own {
		return strconv.Itoa(thread)
	}
	// Before Linux 6.9, only a process's first thread can be found this way.
	const anyThread = unix.O_EXCL // PIDFD_THREAD
	fd, err := unix.PidfdOpen(thread, anyThread)
	if err != nil {
		fd, err = unix.PidfdOpen(thread, 0)
	}
	if err != nil {
		return "0"
	}
	defer unix.Close(fd)
	return strconv.FormatInt(numberAfter(readText(p.fd, "self/fdinfo/"+strconv.Itoa(fd)), "Pid:"), 10)
}

// sharesParentsMemory reports whether a process runs in its parent's memory, as it does between vfork and exec.
func (p procFS) sharesParentsMemory(child process) bool {
	const compareMemory = 1 // KCMP_VM
	if !p.own {
		child.pid = p.innerPID(child.pid)
		child.parent = p.innerPID(child.parent)
	}
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(child.pid), uintptr(child.parent), compareMemory, 0, 0, 0)
	return errno == 0 && order == 0
}

// innerPID turns the host's id of a process into the namespace's.
func (p procFS) innerPID(pid int) int {
	_, rest, _ := strings.Cut(readText(p.fd, strconv.Itoa(pid)+"/status"), "\nNSpid:")
	line, _, _ := strings.Cut(rest, "\n")
	inner, _ := strconv.Atoi(line[strings.LastIndexByte(line, '\t')+1:])
	return inner
}

// namelessFiles returns the bytes in the files that the processes hold open but that have no name:
// those made by memfd_create, and those deleted from one of the mounts.
func (p procFS) namelessFiles(processes []process, mounts map[uint64]bool) (inMemory, onMounts int64) {
	seen := map[fileID]bool{}
	for _, holder := range processes {
		descriptors, _ := listNames(p.fd, holder.folder+"/fd")
		for _, descriptor := range descriptors {
			link := holder.folder + "/fd/" + descriptor
			target := readLink(p.fd, link)
			if !strings.HasSuffix(target, " (deleted)") {
				continue
			}
			var info unix.Statx_t
			if unix.Statx(p.fd, link, unix.AT_STATX_DONT_SYNC, unix.STATX_BASIC_STATS|unix.STATX_MNT_ID, &info) != nil {
				continue
			}
			id := fileID{device: unix.Mkdev(info.Dev_major, info.Dev_minor), inode: info.Ino}
			// A real file that the command has deleted still has its link, and takes no new space.
			if info.Nlink > 0 || seen[id] {
				continue
			}
			seen[id] = true
			if mounts[info.Mnt_id] {
				onMounts += int64(info.Blocks) * blockSize
			} else if strings.HasPrefix(target, "/memfd:") {
				inMemory += int64(info.Blocks) * blockSize
			}
		}
	}
	return inMemory, onMounts
}
