package inside

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// masks are the two layers that lie on a real root and hide some of its entries.
//
// The upper layer has a stub for each hidden entry. A whiteout alone would make git
// take the entry for deleted. The lower layer has a whiteout for each absent entry, and
// under each stub that is a folder, which would otherwise be merged with the real one.
type masks struct {
	stubLayer, whiteoutLayer layer
	lower                    int
	// parents describes the real folders that hold a mask. One that is gone is nil.
	parents map[string]*unix.Stat_t
	// masked holds the entries that have a mask.
	masked map[string]bool
	cases  *caseChecker

	// stubs lists the stubs of hidden entries.
	stubs []string
	// existing lists the masked entries that the real root has.
	existing []string
}

// layer is one folder of masks. It is made when it is first needed.
type layer struct {
	path string
	fd   int
	// folders holds those that mirror a real folder.
	folders map[string]bool
}

// newMasks makes a root's masks in a new folder. It also masks the nested roots, so
// that their content can be reached only through their own overlays.
func newMasks(folder string, lower int, root *Root, nested []string) (*masks, error) {
	if err := unix.Mkdir(folder, 0o700); err != nil {
		return nil, os.NewSyscallError("mkdir", err)
	}
	m := &masks{
		stubLayer:     layer{path: folder + "/stubs"},
		whiteoutLayer: layer{path: folder + "/whiteouts"},
		lower:         lower,
		parents:       map[string]*unix.Stat_t{},
		masked:        map[string]bool{},
		cases:         newCaseChecker(lower),
	}
	// A nil stub stands for an absent entry.
	wanted := map[string]*Hidden{}
	for i := range root.Hidden {
		wanted[root.Hidden[i].Path] = &root.Hidden[i]
	}
	for _, entry := range root.Absent {
		wanted[entry] = nil
	}
	// passages are the folders that lead to a nested root, or are one.
	passages := map[string]bool{}
	for _, entry := range nested {
		wanted[entry] = nil
		for ; entry != "."; entry = path.Dir(entry) {
			passages[entry] = true
		}
	}
	for _, entry := range slices.Sorted(maps.Keys(wanted)) {
		if hasAncestorIn(m.masked, entry) {
			continue
		}
		if err := m.add(entry, wanted[entry], passages[entry]); err != nil {
			return nil, err
		}
	}
	for _, passage := range slices.Sorted(maps.Keys(passages)) {
		if !hasAncestorIn(m.masked, passage) {
			continue
		}
		if err := unix.Mkdirat(m.stubLayer.fd, passage, passageMode); err != nil {
			return nil, os.NewSyscallError("mkdir", err)
		}
	}
	// An overlay with no upper folder needs two layers, and shows the top one's mode as the root's.
	if root.Layers == "" {
		if err := cmp.Or(m.findParent("."), m.stubLayer.mirror(".")); err != nil {
			return nil, err
		}
	}
	return m, cmp.Or(m.stubLayer.finish(m.parents), m.whiteoutLayer.finish(m.parents))
}

// passageMode lets a stub be passed through, but not listed.
const passageMode = 0o111

// layers returns the paths of the layers that are in use, top first.
func (m *masks) layers() []string {
	var paths []string
	for _, l := range []layer{m.stubLayer, m.whiteoutLayer} {
		if l.folders != nil {
			paths = append(paths, l.path)
		}
	}
	return paths
}

// add masks one entry, unless its folder is gone: the mask would bring that back.
func (m *masks) add(entry string, stub *Hidden, isPassage bool) error {
	parent := path.Dir(entry)
	if err := m.findParent(parent); err != nil || m.parents[parent] == nil {
		return err
	}
	if err := m.cases.check(entry); err != nil {
		return err
	}
	m.masked[entry] = true
	if isPassage {
		passage := Hidden{Path: entry, Mode: fs.ModeDir, ModTime: time.Now()}
		if stub != nil {
			passage.ModTime = stub.ModTime
			m.stubs = append(m.stubs, entry)
		}
		m.existing = append(m.existing, entry)
		return m.addStub(&passage, passageMode)
	}
	if stub == nil {
		if _, err := lstat(m.lower, entry); !isMissing(err) {
			m.existing = append(m.existing, entry)
		}
		return m.addWhiteout(entry)
	}
	m.stubs = append(m.stubs, entry)
	m.existing = append(m.existing, entry)
	// Git compares a file's size, time and exec bit before it tries to read it.
	var mode uint32
	if stub.Mode.IsRegular() {
		mode = uint32(stub.Mode & 0o100)
	}
	return m.addStub(stub, mode)
}

// findParent fills in m.parents for a folder and those around it.
func (m *masks) findParent(folder string) error {
	if _, known := m.parents[folder]; known {
		return nil
	}
	m.parents[folder] = nil
	fd, err := locate(m.lower, folder, unix.O_DIRECTORY)
	// What init cannot enter, the overlay cannot enter either.
	if isMissing(err) || errors.Is(err, unix.EACCES) {
		return nil
	}
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	defer unix.Close(fd)
	info, err := lstat(fd, "")
	if err != nil {
		return os.NewSyscallError("stat", err)
	}
	m.parents[folder] = &info
	return m.findParent(path.Dir(folder))
}

func (m *masks) addWhiteout(entry string) error {
	if err := m.whiteoutLayer.mirror(path.Dir(entry)); err != nil {
		return err
	}
	return os.NewSyscallError("mknod", unix.Mknodat(m.whiteoutLayer.fd, entry, unix.S_IFCHR, 0))
}

func (m *masks) addStub(stub *Hidden, mode uint32) error {
	if err := m.stubLayer.mirror(path.Dir(stub.Path)); err != nil {
		return err
	}
	fd := m.stubLayer.fd
	var err error
	switch stub.Mode.Type() {
	case fs.ModeDir:
		err = cmp.Or(os.NewSyscallError("mkdir", unix.Mkdirat(fd, stub.Path, mode)), m.addWhiteout(stub.Path))
	case fs.ModeSymlink:
		// The target has the real one's length, and lies where nothing can be made.
		target := "/" + strings.Repeat("?", int(min(max(stub.Size, 2), unix.PathMax-1))-1)
		err = os.NewSyscallError("symlink", unix.Symlinkat(target, fd, stub.Path))
	default:
		err = createSparse(fd, stub.Path, mode, stub.Size)
	}
	if err != nil {
		return err
	}
	modified, _ := unix.TimeToTimespec(stub.ModTime) // a time that does not fit becomes 1970
	return copyTimes(fd, stub.Path, &unix.Stat_t{Atim: modified, Mtim: modified})
}

func createSparse(folder int, name string, mode uint32, size int64) error {
	fd, err := unix.Openat(folder, name, unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY|unix.O_CLOEXEC, mode)
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	defer unix.Close(fd)
	return os.NewSyscallError("truncate", unix.Ftruncate(fd, size))
}

// mirror makes a folder of the layer, and those around it.
func (l *layer) mirror(folder string) (err error) {
	if l.folders[folder] {
		return nil
	}
	if folder == "." {
		l.folders = map[string]bool{".": true}
		if err := unix.Mkdir(l.path, 0o700); err != nil {
			return os.NewSyscallError("mkdir", err)
		}
		l.fd, err = locate(unix.AT_FDCWD, l.path, unix.O_DIRECTORY)
		return os.NewSyscallError("open", err)
	}
	if err := l.mirror(path.Dir(folder)); err != nil {
		return err
	}
	l.folders[folder] = true
	return os.NewSyscallError("mkdir", unix.Mkdirat(l.fd, folder, 0o700))
}

// finish makes the layer's folders look like the real ones, since the overlay shows the topmost of each.
func (l *layer) finish(lower map[string]*unix.Stat_t) error {
	if l.folders == nil {
		return nil
	}
	defer unix.Close(l.fd)
	for folder := range l.folders {
		if lower[folder] == nil {
			return errors.New("a folder was moved meanwhile")
		}
		if err := copyMetadata(l.fd, folder, lower[folder]); err != nil {
			return err
		}
	}
	return nil
}

// copyMetadata gives a folder the owner, mode and times of another.
func copyMetadata(parent int, folder string, original *unix.Stat_t) error {
	// An ordinary user has only one user and one group to give, and the folder has those.
	_ = unix.Fchownat(parent, folder, int(original.Uid), int(original.Gid), unix.AT_SYMLINK_NOFOLLOW)
	return cmp.Or(
		os.NewSyscallError("chmod", unix.Fchmodat(parent, folder, permissions(original), 0)),
		copyTimes(parent, folder, original),
	)
}

// hasAncestorIn reports whether a folder around a clean path is in the set.
func hasAncestorIn(set map[string]bool, entry string) bool {
	for entry != "." && entry != "/" {
		entry = path.Dir(entry)
		if set[entry] {
			return true
		}
	}
	return false
}
