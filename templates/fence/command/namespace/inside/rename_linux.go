package inside

import (
	"bytes"
	"errors"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
)

// opaqueAttribute marks a folder of the upper layer that hides all below it.
const opaqueAttribute = "user.overlay.opaque"

// renameHelper lets a command rename a folder that existed before it started.
//
// The overlay refuses that with EXDEV, and many programs then give up. So each rename waits while
// the helper rebuilds such a folder in the upper layer, and then goes on as it was made. The helper
// decides nothing and rebuilds with no more rights than the command, so misleading it gains nothing.
type renameHelper struct {
	listener int
	ruleset  *sandbox.Ruleset
	proc     procFS
	overlays []*overlay

	// stopping asks for a rebuild to be taken back, and for no other to start.
	stopping atomic.Bool
	// broken is set when a rebuild could not be taken back, so the overlay no longer holds what the command made.
	broken atomic.Bool
	// busy is held during a rebuild, and guards err.
	busy sync.Mutex
	err  error
}

// notification is struct seccomp_notif.
type notification struct {
	id        uint64
	thread    uint32
	_         uint32
	call      int32
	_         uint32
	_         uint64
	arguments [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	_     int32
	flags uint32
}

// serve answers the command's renames for as long as it has processes.
func (h *renameHelper) serve() {
	// This has the kernel switch straight between the caller and the helper. Linux before 6.6 does without.
	_ = unix.IoctlSetInt(h.listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for !h.stopping.Load() {
		var call notification
		// This fails if the caller was interrupted or killed.
		if h.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)) != 0 {
			continue
		}
		h.prepare(&call)
		answer := response{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		h.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer))
	}
}

func (h *renameHelper) ioctl(request uintptr, argument unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(h.listener), request, uintptr(argument))
	return errno
}

// stop returns once the helper changes nothing more. After an error, the command's changes must be discarded.
func (h *renameHelper) stop() error {
	h.stopping.Store(true)
	h.busy.Lock()
	defer h.busy.Unlock()
	return h.err
}

// operand is one of the two names of a rename.
type operand struct {
	parent int
	name   string
}

// prepare rebuilds the folders that a rename would move.
func (h *renameHelper) prepare(call *notification) {
	// The arguments are put in the order of renameat2: a folder and a path, another folder and path, and the flags.
	arguments := call.arguments
	switch {
	case !sandbox.RenamesAt(call.call):
		workingFolder := int64(unix.AT_FDCWD)
		arguments = [6]uint64{uint64(workingFolder), arguments[0], uint64(workingFolder), arguments[1]}
	case call.call != unix.SYS_RENAMEAT2:
		arguments[4] = 0
	}
	flags := uint32(arguments[4])
	exchange := flags&unix.RENAME_EXCHANGE != 0

	from, ok := h.find(call, arguments[0], arguments[1])
	if !ok {
		return
	}
	defer unix.Close(from.parent)
	source, err := lstat(from.parent, from.name)
	if err != nil || (!isFolder(&source) && !exchange) {
		return
	}
	to, ok := h.find(call, arguments[2], arguments[3])
	if !ok {
		return
	}
	defer unix.Close(to.parent)
	mount := mountOf(from.parent, "")
	if mountOf(to.parent, "") != mount || !canReplace(to, flags) {
		return
	}
	for _, o := range h.overlays {
		if o.mount != mount {
			continue
		}
		h.makeMovable(o, from)
		if exchange {
			h.makeMovable(o, to)
		}
	}
}

// find opens the folder that holds a name which the caller passed.
func (h *renameHelper) find(call *notification, descriptor, address uint64) (operand, bool) {
	// A read that runs into unmapped memory returns what came before it.
	var buffer [unix.PathMax]byte
	local := []unix.Iovec{{Base: &buffer[0], Len: unix.PathMax}}
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: unix.PathMax}}
	n, _ := unix.ProcessVMReadv(int(call.thread), local, remote, 0)
	text, _, ok := bytes.Cut(buffer[:max(n, 0)], []byte{0})
	folder, name := path.Split(strings.TrimRight(string(text), "/"))
	if !ok || name == "" || name == "." || name == ".." {
		return operand{}, false
	}
	start := unix.AT_FDCWD
	if !path.IsAbs(folder) {
		link := "/cwd"
		if fd := int(int32(descriptor)); fd != unix.AT_FDCWD {
			link = "/fd/" + strconv.Itoa(fd)
		}
		var err error
		start, err = unix.Openat(h.proc.fd, h.proc.folderOf(int(call.thread))+link, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return operand{}, false
		}
		defer unix.Close(start)
	}
	// The links of /proc/self would lead to init's own descriptors.
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	parent, err := unix.Openat2(start, folder+".", &how)
	return operand{parent: parent, name: name}, err == nil
}

// canReplace reports whether a folder could take this name. If not, the rename fails without help.
func canReplace(to operand, flags uint32) bool {
	_, err := lstat(to.parent, to.name)
	switch {
	case flags&unix.RENAME_EXCHANGE != 0:
		return err == nil
	case err != nil:
		return errors.Is(err, unix.ENOENT)
	case flags&unix.RENAME_NOREPLACE != 0:
		return false
	}
	names, err := listNames(to.parent, to.name)
	return err == nil && len(names) == 0
}

// makeMovable rebuilds a folder if it needs that. If it cannot, the rename fails with EXDEV as it would have.
func (h *renameHelper) makeMovable(o *overlay, folder operand) {
	parentPath := readLink(h.proc.fd, "self/fd/"+strconv.Itoa(folder.parent))
	entry, ok := below(o.path, path.Join(parentPath, folder.name))
	if !ok || o.pinned[entry] || !o.showsRealFolder(entry) {
		return
	}
	h.busy.Lock()
	defer h.busy.Unlock()
	if h.stopping.Load() || h.broken.Load() {
		return
	}
	work := rebuild{stopping: &h.stopping}
	_ = onRestrictedThread(h.ruleset, func() error { return work.run(folder.parent, folder.name) })
	if work.damage != nil {
		h.err = failedFor(o.index, "renaming a folder", work.damage)
		h.broken.Store(true)
	}
}

// showsRealFolder reports whether the overlay has, at this path, a folder of the real root.
func (o *overlay) showsRealFolder(entry string) bool {
	folder, err := locate(o.lower, entry, unix.O_DIRECTORY)
	if err != nil {
		return false
	}
	unix.Close(folder)
	for ; entry != "."; entry = path.Dir(entry) {
		upper, err := openFolder(o.upper, entry)
		if errors.Is(err, unix.ENOENT) {
			continue
		}
		if err != nil {
			return false
		}
		var value [1]byte
		_, err = unix.Fgetxattr(upper, opaqueAttribute, value[:])
		unix.Close(upper)
		if err == nil && value[0] == 'y' {
			return false
		}
	}
	return true
}
