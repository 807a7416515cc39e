package inside

import (
	"cmp"
	"errors"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

const (
	// setupFolder holds what only the set-up needs. It is unmounted, with all below it, before the program starts.
	setupFolder = "/dev/.workshop"
	// hostTree is where the host's files are until then.
	hostTree = setupFolder + "/host"
)

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

var deviceLinks = []Link{
	{Path: "/dev/fd", Target: "/proc/self/fd"},
	{Path: "/dev/stdin", Target: "/proc/self/fd/0"},
	{Path: "/dev/stdout", Target: "/proc/self/fd/1"},
	{Path: "/dev/stderr", Target: "/proc/self/fd/2"},
	{Path: "/dev/ptmx", Target: "pts/ptmx"},
}

var privateFolders = []string{Temp, Home, sharedMemory}

// The files of /proc that tell of the host's secrets, and those that tell root of the kernel's memory.
var (
	coveredInProc  = []string{"keys", "cmdline", "bootconfig"}
	coveredForRoot = []string{"kpageflags", "kpagecount", "kpagecgroup", "vmallocinfo", "timer_list"}
)

// tree is the file tree that the command sees. It is a tmpfs, with all that is granted mounted on it.
type tree struct {
	// base is the tmpfs, which also holds the private folders.
	base int
	// host is the host's root folder, during the set-up.
	host int
	proc procFS
	// folders are those that have been made on the tmpfs.
	folders map[string]bool
	// writable holds the paths at which something writable is mounted.
	writable []string
	// staged holds the overlays that have an upper folder.
	staged []*overlay
	// stubBinds counts the stubs that have been bound read-only.
	stubBinds int
}

// newTree moves init into an empty tree, and adds what every command gets.
func newTree() (*tree, error) {
	t := &tree{folders: map[string]bool{"/": true}}
	if err := t.enter(); err != nil {
		return nil, failed(StepTree, err)
	}
	if err := t.addDevices(); err != nil {
		return nil, failed("making /dev", err)
	}
	if err := t.addProc(); err != nil {
		return nil, failed("making /proc", err)
	}
	if err := t.addPrivateFolders(); err != nil {
		return nil, failed("making the private folders", err)
	}
	return t, nil
}

// enter makes a new tmpfs the root folder, and moves the host's to hostTree.
func (t *tree) enter() (err error) {
	// What the host mounts later must not appear here, where it would be writable.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	t.host, err = locate(unix.AT_FDCWD, "/", unix.O_DIRECTORY)
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	t.base, err = newTmpfs()
	if err != nil {
		return err
	}
	if err := attach(t.base, t.host); err != nil {
		return err
	}
	if err := unix.Fchdir(t.base); err != nil {
		return os.NewSyscallError("chdir", err)
	}
	if err := t.makeFolder(setupFolder); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", "."+setupFolder, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0700"); err != nil {
		return os.NewSyscallError("mount", err)
	}
	if err := unix.Mkdir("."+hostTree, 0o700); err != nil {
		return os.NewSyscallError("mkdir", err)
	}
	return os.NewSyscallError("pivot_root", unix.PivotRoot(".", "."+hostTree))
}

// newTmpfs returns a tmpfs that is not yet attached. Its size is left at the kernel's
// default: one as small as the disk limit would make passing that an ordinary error.
func newTmpfs() (int, error) {
	settings, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, os.NewSyscallError("fsopen", err)
	}
	defer unix.Close(settings)
	if err := cmp.Or(unix.FsconfigSetString(settings, "mode", "0755"), unix.FsconfigCreate(settings)); err != nil {
		return 0, os.NewSyscallError("fsconfig", err)
	}
	fd, err := unix.Fsmount(settings, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
	return fd, os.NewSyscallError("fsmount", err)
}

// makeFolder makes a folder and its parents on the tmpfs. It fails at a name that is something else.
func (t *tree) makeFolder(folder string) error {
	if t.folders[folder] {
		return nil
	}
	if err := t.makeFolder(path.Dir(folder)); err != nil {
		return err
	}
	if err := unix.Mkdirat(t.base, "."+folder, 0o755); err != nil {
		return os.NewSyscallError("mkdir", err)
	}
	t.folders[folder] = true
	return nil
}

func (t *tree) makeLink(link Link) error {
	if err := t.makeFolder(path.Dir(link.Path)); err != nil {
		return err
	}
	return os.NewSyscallError("symlink", unix.Symlinkat(link.Target, t.base, "."+link.Path))
}

func (t *tree) addDevices() error {
	for _, device := range devices {
		source, err := locate(t.host, "."+device, 0)
		if isMissing(err) {
			continue
		}
		if err != nil {
			return os.NewSyscallError("open", err)
		}
		// A device can be written on a read-only mount, but its mode and times cannot be changed.
		err = cmp.Or(createFile(t.base, "."+device, 0), bindAt(source, device, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOSUID))
		unix.Close(source)
		if err != nil {
			return err
		}
	}
	for _, link := range deviceLinks {
		if err := t.makeLink(link); err != nil {
			return err
		}
	}
	if err := t.makeFolder("/dev/pts"); err != nil {
		return err
	}
	// Few commands need a terminal. The cap leaves the machine's supply to others.
	_ = unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620,max=256")
	return nil
}

func (t *tree) addProc() (err error) {
	if err := t.makeFolder("/proc"); err != nil {
		return err
	}
	// The kernel refuses this where part of the host's /proc is covered, as in a container.
	// The command then has none, and init watches it through the host's.
	if unix.Mount("proc", "/proc", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "") != nil {
		t.proc.fd, err = locate(t.host, "proc", unix.O_DIRECTORY)
		return os.NewSyscallError("open", err)
	}
	covered := coveredInProc
	if os.Geteuid() == 0 {
		covered = append(covered, coveredForRoot...)
	}
	for _, name := range covered {
		err := unix.Mount("/dev/null", "/proc/"+name, "", unix.MS_BIND, "")
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return os.NewSyscallError("mount", err)
		}
	}
	t.proc.own = true
	t.proc.fd, err = locate(t.base, "proc", unix.O_DIRECTORY)
	return os.NewSyscallError("open", err)
}

// addPrivateFolders binds each onto itself, so that it stays writable when the rest of the tmpfs is made read-only.
func (t *tree) addPrivateFolders() error {
	for _, folder := range privateFolders {
		mode := uint32(unix.S_ISVTX | 0o777)
		if folder == Home {
			mode = 0o700
		}
		if err := cmp.Or(
			t.makeFolder(folder),
			os.NewSyscallError("chmod", unix.Chmod(folder, mode)),
			os.NewSyscallError("mount", unix.Mount(folder, folder, "", unix.MS_BIND, "")),
		); err != nil {
			return err
		}
		t.writable = append(t.writable, folder)
	}
	return nil
}

// finish adds what the plan grants, and then takes the host's files away.
func (t *tree) finish(plan *Plan) error {
	if err := t.addGrants(plan); err != nil {
		return err
	}
	readOnly := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	return failed("leaving the host's files", cmp.Or(
		os.NewSyscallError("close", unix.Close(t.host)),
		os.NewSyscallError("umount", unix.Unmount(setupFolder, unix.MNT_DETACH)),
		os.NewSyscallError("rmdir", unix.Rmdir(setupFolder)),
		os.NewSyscallError("mount_setattr", unix.MountSetattr(t.base, "", unix.AT_EMPTY_PATH, &readOnly)),
	))
}

// bindAt is bind for a target that is given by its path in the tree.
func bindAt(source int, targetPath string, attributes uint64) error {
	target, err := locate(unix.AT_FDCWD, targetPath, 0)
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	defer unix.Close(target)
	return bind(source, target, attributes)
}

// bind shows the source, and all that is mounted below it, at the target. It adds the attributes to those mounts.
func bind(source, target int, attributes uint64) error {
	const whole = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	clone, err := unix.OpenTree(source, "", whole|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("open_tree", err)
	}
	defer unix.Close(clone)
	if err := unix.MountSetattr(clone, "", whole, &unix.MountAttr{Attr_set: attributes}); err != nil {
		return os.NewSyscallError("mount_setattr", err)
	}
	return attach(clone, target)
}

func attach(mount, target int) error {
	return os.NewSyscallError("move_mount", unix.MoveMount(mount, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH))
}
