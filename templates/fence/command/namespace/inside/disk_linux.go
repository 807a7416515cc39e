package inside

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// blockSize is the unit in which stat counts blocks.
const blockSize = 512

// diskMeter measures the space that a command takes in the private folders and the upper folders.
//
// Only a walk tells the size of an upper folder. The disk's free space, which other programs
// change too, only says when a walk is urgent. Walks run beside the checks, which they must not hold up.
type diskMeter struct {
	limit int64
	// tmpfs holds the private folders, and tmpfsStart is what it held before the program started.
	tmpfs      int
	tmpfsStart int64
	overlays   []*overlay
	// disks holds an upper folder for each file system.
	disks []int

	last    atomic.Pointer[measurement]
	walking atomic.Bool
}

// measurement is the result of one walk.
type measurement struct {
	size int64
	// free is the disks' free space when the walk began.
	free int64
	end  time.Time
	took time.Duration
}

func newDiskMeter(limit int64, t *tree) *diskMeter {
	m := &diskMeter{limit: limit, tmpfs: t.base, overlays: t.staged}
	m.tmpfsStart, _ = space(m.tmpfs)
	seen := map[uint64]bool{}
	for _, o := range t.staged {
		info, _ := lstat(o.upper, "")
		if device := idOf(&info).device; !seen[device] {
			seen[device] = true
			m.disks = append(m.disks, o.upper)
		}
	}
	m.last.Store(&measurement{free: m.free(), end: time.Now()})
	return m
}

// space returns the used and the free bytes of a file system.
func space(fd int) (used, free int64) {
	var system unix.Statfs_t
	if unix.Fstatfs(fd, &system) != nil {
		return 0, 0
	}
	unit := uint64(system.Bsize)
	return int64((system.Blocks - system.Bfree) * unit), int64(system.Bfree * unit)
}

func (m *diskMeter) free() int64 {
	var total int64
	for _, disk := range m.disks {
		_, free := space(disk)
		total += free
	}
	return total
}

func (m *diskMeter) private() int64 {
	used, _ := space(m.tmpfs)
	return used - m.tmpfsStart
}

// passedSoFar is given the bytes in open files that were deleted from the overlays. It starts a walk if one is due.
func (m *diskMeter) passedSoFar(deleted int64) bool {
	last := m.last.Load()
	room := m.limit - m.private() - deleted
	if room < 0 || last.size > m.limit {
		return true
	}
	// What the last walk saw may have been moved or deleted since, so only a new walk can add it to the rest.
	if last.size > room && m.walk(room) > m.limit-m.private()-deleted {
		return true
	}
	idle := time.Since(last.end)
	urgent := last.size+last.free-m.free() > room && idle > last.took
	// Space that another program frees can hide the command's growth.
	due := idle > max(time.Second, 20*last.took)
	if (urgent || due || last.size > room) && len(m.overlays) > 0 && m.walking.CompareAndSwap(false, true) {
		go m.measure()
	}
	return false
}

func (m *diskMeter) measure() {
	defer m.walking.Store(false)
	began := time.Now()
	free := m.free()
	size := m.walk(m.limit)
	m.last.Store(&measurement{size: size, free: free, end: time.Now(), took: time.Since(began)})
}

// passedAtEnd measures what the command has left.
func (m *diskMeter) passedAtEnd() bool {
	room := m.limit - m.private()
	return m.last.Load().size > m.limit || m.walk(room) > room
}

// walk returns the size of the upper folders, or a part of it that is more than enough.
func (m *diskMeter) walk(enough int64) int64 {
	w := sizeWalk{enough: enough, seen: map[fileID]bool{}}
	for _, o := range m.overlays {
		w.add(o.upper)
	}
	return w.size
}

// sizeWalk adds up the blocks of trees that may be changing.
type sizeWalk struct {
	size, enough int64
	// seen keeps a file from counting twice, because it has two names or was moved during the walk.
	seen map[fileID]bool
}

func (w *sizeWalk) add(folder int) {
	names, _ := listNames(folder, ".") // a folder that is gone takes no space
	for _, name := range names {
		if w.size > w.enough {
			return
		}
		info, err := lstat(folder, name)
		if err != nil || w.seen[idOf(&info)] {
			continue
		}
		w.seen[idOf(&info)] = true
		w.size += info.Blocks * blockSize
		if !isFolder(&info) {
			continue
		}
		child, err := locate(folder, name, unix.O_DIRECTORY)
		if err == nil {
			w.add(child)
			unix.Close(child)
		} else if !isMissing(err) {
			// A tree that is too deep to measure must not pass for a small one.
			w.size = w.enough + 1
		}
	}
}
