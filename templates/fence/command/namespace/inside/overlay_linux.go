package inside

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Each bind takes time, and the kernel allows 100,000 mounts. An entry that is not
// bound can be changed in the overlay, which the server then refuses to apply.
const (
	maxStubBinds     = 20_000
	maxReadOnlyBinds = 500
)

const zfsMagic = 0x2fc12fc1

// localFileSystems are those on which one entry has one name. A share or a FUSE
// mount may also open it under another spelling, which no mask covers.
var localFileSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
	unix.BCACHEFS_SUPER_MAGIC, zfsMagic, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC,
}

const stepFileSystem = "checking the root's file system"

const moveRootRemedy = "Keep the root on a local disk that tells letter case apart, such as ext4, XFS or Btrfs."

// overlay is one root's mount.
type overlay struct {
	// index is the root's place in the plan.
	index int
	path  string
	// lower is the root's folder on the host.
	lower int
	// upper and work are -1 for a read-only root.
	upper, work int
	// mount is the id of the mount.
	mount uint64
	// pinned holds the folders that cannot be renamed, since they hold a mask or a mount.
	pinned map[string]bool
}

// addRoot mounts the overlay of one of the roots.
func (t *tree) addRoot(roots []Root, index int) error {
	root := &roots[index]
	o := &overlay{index: index, path: root.Path, upper: -1, work: -1, pinned: map[string]bool{}}
	if err := o.openRoot(root); err != nil {
		return err
	}
	if root.Layers != "" {
		if err := o.openLayers(root.Layers); err != nil {
			return err
		}
	}
	var nested []string
	for _, other := range roots {
		if rest, ok := below(root.Path, other.Path); ok {
			nested = append(nested, rest)
		}
	}
	folder := setupFolder + "/" + strconv.Itoa(index)
	masks, err := newMasks(folder, o.lower, root, nested)
	if _, ok := errors.AsType[caseError](err); ok {
		return o.refuse(stepFileSystem, err, moveRootRemedy)
	}
	if err != nil {
		return failedFor(index, "hiding denied entries", err)
	}
	if err := o.mountOver(masks.layers()); err != nil {
		return err
	}
	if root.Layers == "" {
		return nil
	}
	t.staged = append(t.staged, o)
	for _, entry := range masks.existing {
		o.pin(entry)
	}
	stubs := masks.stubs[:min(len(masks.stubs), maxStubBinds-t.stubBinds)]
	t.stubBinds += len(stubs)
	readOnly := root.ReadOnly[:min(len(root.ReadOnly), maxReadOnlyBinds)]
	return failedFor(index, "making entries read-only", o.bindReadOnly(folder+"/view", stubs, readOnly))
}

// refuse is failedFor for an error that the operator can remedy.
func (o *overlay) refuse(step string, err error, remedy string) error {
	return &stepError{step: step, root: o.index, err: err, remedy: remedy}
}

// openRoot opens the root in this namespace, since an overlay takes no layer from another.
func (o *overlay) openRoot(root *Root) (err error) {
	const step = "opening the root"
	o.lower, err = locate(unix.AT_FDCWD, hostTree+root.Path, unix.O_DIRECTORY)
	if err != nil {
		return failedFor(o.index, step, err)
	}
	info, err := lstat(o.lower, "")
	if err != nil {
		return failedFor(o.index, step, err)
	}
	if idOf(&info) != (fileID{device: root.Device, inode: root.Inode}) {
		return failedFor(o.index, step, errors.New("another folder has taken its name"))
	}
	var system unix.Statfs_t
	if err := unix.Fstatfs(o.lower, &system); err != nil {
		return failedFor(o.index, step, err)
	}
	if !slices.Contains(localFileSystems, uint32(system.Type)) {
		err := fmt.Errorf("its type (%#x) is not a known local one, so a hidden file might open under another name", uint32(system.Type))
		return o.refuse(stepFileSystem, err, moveRootRemedy)
	}
	return nil
}

// openLayers opens the upper and work folders, and makes the upper one look like the root.
func (o *overlay) openLayers(layers string) (err error) {
	const step = StepLayers
	o.upper, err = openFolder(unix.AT_FDCWD, hostTree+layers+"/upper")
	if err != nil {
		return failedFor(o.index, step, err)
	}
	o.work, err = locate(unix.AT_FDCWD, hostTree+layers+"/work", unix.O_DIRECTORY)
	if err != nil {
		return failedFor(o.index, step, err)
	}
	if err := CheckLayers(o.upper); err != nil {
		return o.refuse(step, err, LayersRemedy)
	}
	info, err := lstat(o.lower, "")
	if err != nil {
		return failedFor(o.index, step, err)
	}
	return failedFor(o.index, step, copyMetadata(o.upper, ".", &info))
}

// LayersRemedy is what to do about an error of CheckLayers.
const LayersRemedy = "Keep the root and the state folder on ext4, XFS or Btrfs. In a container, put them on a volume."

// CheckLayers fails if the file system of an open folder cannot hold an overlay's changes.
func CheckLayers(folder int) error {
	var system unix.Statfs_t
	if err := unix.Fstatfs(folder, &system); err != nil {
		return err
	}
	if uint32(system.Type) == unix.OVERLAYFS_SUPER_MAGIC {
		return errors.New("it is on an overlay, which cannot hold the changes of another")
	}
	if _, err := unix.Fgetxattr(folder, opaqueAttribute, nil); errors.Is(err, unix.EOPNOTSUPP) {
		return errors.New("its file system has no extended attributes")
	}
	return nil
}

// mountOver mounts the overlay, with the masks on top of the real root.
func (o *overlay) mountOver(masks []string) error {
	const step = "mounting the overlay"
	// With xino, a file's inode number would change when it is first written.
	options := "userxattr,xino=off,lowerdir=" + strings.Join(append(masks, pathOf(o.lower)), ":")
	flags := uintptr(unix.MS_NOSUID | unix.MS_NODEV)
	if o.upper < 0 {
		flags |= unix.MS_RDONLY
	} else {
		// Without volatile, every unmount would sync the whole file system.
		options += ",volatile,upperdir=" + pathOf(o.upper) + ",workdir=" + pathOf(o.work)
	}
	target, err := locate(unix.AT_FDCWD, o.path, unix.O_DIRECTORY)
	if err != nil {
		return failedFor(o.index, step, err)
	}
	defer unix.Close(target)
	err = unix.Mount("overlay", pathOf(target), "overlay", flags, options)
	switch {
	case errors.Is(err, unix.EINVAL) && holdsMount(o.lower):
		remedy := "Unmount what is mounted inside the root, such as a volume on node_modules, or choose a root that does not hold it."
		return o.refuse(step, errors.New("another file system is mounted inside the root"), remedy)
	case errors.Is(err, unix.ENODEV):
		return o.refuse(step, errors.New("this kernel has no overlay file system"), "Load it with: sudo modprobe overlay")
	case err != nil:
		return failedFor(o.index, step, err)
	}
	o.mount = mountOf(unix.AT_FDCWD, o.path)
	// The kernel falls back on a read-only mount if it cannot use the work folder.
	var system unix.Statfs_t
	if err := unix.Statfs(o.path, &system); err != nil {
		return failedFor(o.index, step, err)
	}
	if o.upper >= 0 && system.Flags&unix.ST_RDONLY != 0 {
		return failedFor(o.index, step, errors.New("the folder for staged changes cannot be written; its disk may be full"))
	}
	return nil
}

// pathOf names an open folder in a way that needs no escaping, and keeps its path out of /proc/self/mountinfo.
func pathOf(fd int) string { return hostTree + "/proc/self/fd/" + strconv.Itoa(fd) }

// holdsMount reports whether the host has mounted something inside a folder. The kernel
// then refuses to copy the folder's mount alone, which would show what is covered.
func holdsMount(folder int) bool {
	clone, err := unix.OpenTree(folder, "", unix.AT_EMPTY_PATH|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err == nil {
		unix.Close(clone)
	}
	return errors.Is(err, unix.EINVAL)
}

// bindReadOnly binds the stubs and the other entries onto themselves. It binds them
// from a second view of the overlay, since each bind walks all mounts on its source.
func (o *overlay) bindReadOnly(viewPath string, stubs, others []string) error {
	if len(stubs)+len(others) == 0 {
		return nil
	}
	merged, err := locate(unix.AT_FDCWD, o.path, unix.O_DIRECTORY)
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	defer unix.Close(merged)
	if err := cmp.Or(unix.Mkdir(viewPath, 0o700), bindAt(merged, viewPath, unix.MOUNT_ATTR_RDONLY)); err != nil {
		return err
	}
	view, err := locate(unix.AT_FDCWD, viewPath, unix.O_DIRECTORY)
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	defer unix.Close(view)

	// bound holds the entries that are read-only already, with all that is in them.
	bound := map[string]bool{}
	bindEntry := func(entry string, flags int) error {
		if hasAncestorIn(bound, entry) || bound[entry] {
			return nil
		}
		err := bindBetween(view, merged, entry, flags)
		if isMissing(err) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENAMETOOLONG) {
			return nil
		}
		bound[entry] = true
		o.pin(entry)
		return err
	}
	for _, entry := range slices.Sorted(slices.Values(others)) {
		if err := bindEntry(entry, 0); err != nil {
			return err
		}
	}
	for _, entry := range stubs {
		if err := bindEntry(entry, unix.O_NOFOLLOW); err != nil {
			return err
		}
	}
	return nil
}

// bindBetween binds an entry of one folder onto the same entry of another.
func bindBetween(from, to int, entry string, flags int) error {
	source, err := locate(from, entry, flags)
	if err != nil {
		return err
	}
	defer unix.Close(source)
	target, err := locate(to, entry, flags)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return bind(source, target, unix.MOUNT_ATTR_RDONLY)
}

// pin records that an entry and the folders around it must stay where they are.
func (o *overlay) pin(entry string) {
	for ; !o.pinned[entry]; entry = path.Dir(entry) {
		o.pinned[entry] = true
	}
}
