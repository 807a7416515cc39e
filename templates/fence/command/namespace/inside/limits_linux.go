package inside

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// backstopMargin is how many tasks a command can have beyond its limit before the kernel
// refuses it more. The margin is wide so that a check sees the limit passed first.
const backstopMargin = 4096

// watcher checks a command against its limits.
//
// It polls, because an rlimit at the limit itself would only make a call fail. The
// program could then exit like any other that fails, and have its changes applied.
type watcher struct {
	limits Limits
	proc   procFS
	disk   *diskMeter
	// mounts holds the ids of the overlays that have an upper folder.
	mounts map[uint64]bool
	// lastPID is the newest process id at the last check.
	lastPID int
	// burst is set if so many tasks started between two checks that the backstop may have refused one.
	burst bool
}

func newWatcher(limits Limits, t *tree) *watcher {
	w := &watcher{limits: limits, proc: t.proc, mounts: map[uint64]bool{}}
	for _, o := range t.staged {
		w.mounts[o.mount] = true
	}
	if limits.Disk > 0 {
		w.disk = newDiskMeter(limits.Disk, t)
	}
	return w
}

// setTaskBackstop bounds a fork bomb between two checks, unless root runs it. The next
// child inherits the bound. Init's threads count too, so makeRoom then gives init a little more.
func setTaskBackstop(limit int) (makeRoom func()) {
	const forInit = 64
	var inherited unix.Rlimit
	backstop := unix.Rlimit{Cur: uint64(limit) + backstopMargin + forInit, Max: uint64(limit) + backstopMargin + 2*forInit}
	if limit <= 0 || unix.Getrlimit(unix.RLIMIT_NPROC, &inherited) != nil || inherited.Cur < backstop.Max {
		return func() {}
	}
	// Neither call can fail, since neither raises the hard limit.
	_ = unix.Setrlimit(unix.RLIMIT_NPROC, &backstop)
	return func() { _ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: backstop.Max, Max: backstop.Max}) }
}

// check returns a limit that the running command has passed.
func (w *watcher) check() Limit {
	if w.limits == (Limits{}) {
		return noLimit
	}
	w.noteBurst()
	processes := w.proc.processes()
	tasks := 0
	for _, p := range processes {
		tasks += p.threads
	}
	if w.limits.Processes > 0 && tasks > w.limits.Processes {
		return processLimit
	}
	inMemory, onOverlays := w.proc.namelessFiles(processes, w.mounts)
	if w.limits.Memory > 0 && w.passesMemory(processes, inMemory+w.systemVMemory()) {
		return memoryLimit
	}
	if w.disk != nil && w.disk.passedSoFar(onOverlays) {
		return diskLimit
	}
	return noLimit
}

// afterEnd returns a limit that the command is known to have passed, once its processes are gone.
func (w *watcher) afterEnd(c *command) Limit {
	// The kernel starts the program's peak at init's, whose memory it ran in until its exec.
	if w.limits.Memory > 0 && c.peak > w.limits.Memory && c.peak > bytesAfter(readText(w.proc.fd, "self/status"), "VmHWM:") {
		return memoryLimit
	}
	if w.limits.Processes > 0 && c.status != 0 {
		w.noteBurst()
		if w.burst {
			return processLimit
		}
	}
	if w.disk != nil && w.disk.passedAtEnd() {
		return diskLimit
	}
	return noLimit
}

func (w *watcher) noteBurst() {
	last := w.proc.lastPID()
	if last-w.lastPID >= backstopMargin {
		w.burst = true
	}
	w.lastPID = last
}

// passesMemory is given the bytes of shared memory that exists whether or not it is mapped.
func (w *watcher) passesMemory(processes []process, standalone int64) bool {
	atMost := standalone
	for _, p := range processes {
		atMost += p.resident
	}
	if atMost <= w.limits.Memory {
		return false
	}
	// The processes are read one by one, so a page counts too often if one that
	// shares it ends meanwhile. The excess must therefore show three times running.
	for range 3 {
		if w.memoryInUse(processes, standalone) <= w.limits.Memory {
			return false
		}
	}
	return true
}

// memoryInUse divides each shared page among the processes that map it, which is slow.
func (w *watcher) memoryInUse(processes []process, standalone int64) int64 {
	var private, shared int64
	for _, p := range processes {
		if w.proc.sharesParentsMemory(p) {
			continue
		}
		text := readText(w.proc.fd, p.folder+"/smaps_rollup")
		if text == "" {
			// The process has ended, or runs a program that its user may not read.
			now, _ := w.proc.describe(p.pid, p.folder)
			private += now.resident
			continue
		}
		mapped := bytesAfter(text, "Pss_Shmem:")
		shared += mapped
		private += bytesAfter(text, "Pss:") - mapped
	}
	// The standalone memory may be what is mapped.
	return private + max(shared, standalone)
}

// systemVMemory returns the bytes in the namespace's shared memory segments.
func (w *watcher) systemVMemory() int64 {
	const residentColumn = 14
	var total int64
	for line := range strings.Lines(readText(w.proc.fd, "sysvipc/shm")) {
		if columns := strings.Fields(line); len(columns) > residentColumn {
			resident, _ := strconv.ParseInt(columns[residentColumn], 10, 64) // the heading counts as zero
			total += resident
		}
	}
	return total
}
