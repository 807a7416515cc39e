package namespace

import "testing"

const mebibyte = 1 << 20

func TestLimits(t *testing.T) {
	needs(t, "python3", "node")
	memory := Limits{Memory: 100 * mebibyte}
	processes := Limits{Processes: 10}
	disk := Limits{Disk: 10 * mebibyte}
	// A script that ends with this is stopped, or the test runs out of time.
	const wait = "; import time; time.sleep(600)"
	tests := []struct {
		name   string
		limits Limits
		script string
		want   Limit
	}{
		{name: "one large process", limits: memory, want: MemoryLimit, script: python(`a = b"x" * (150 << 20)` + wait)},
		{name: "several small ones", limits: memory, want: MemoryLimit, script: "for i in 1 2 3 4; do " + python(`a = b"x" * (40 << 20)`+wait) + " & done; wait"},
		{name: "a brief peak", limits: Limits{Memory: 20 * mebibyte}, want: MemoryLimit, script: "dd if=/dev/zero of=/dev/null bs=21M count=1; true"},
		{name: "a shared mapping", limits: memory, want: MemoryLimit, script: python(`import mmap; m = mmap.mmap(-1, 150 << 20); [m.write(b"x" * 4096) for _ in range(38400)]` + wait)},
		{name: "a memfd", limits: memory, want: MemoryLimit, script: python(`import os; os.posix_fallocate(os.memfd_create("m"), 0, 150 << 20)` + wait)},
		{name: "System V memory", limits: memory, want: MemoryLimit, script: python(`
import ctypes
c = ctypes.CDLL(None)
c.shmat.restype = ctypes.c_void_p
for _ in range(8):
    p = c.shmat(c.shmget(0, 20 << 20, 0o600), None, 0); ctypes.memset(p, 1, 20 << 20); c.shmdt(ctypes.c_void_p(p))
pass` + wait)},
		{name: "a process closed to its user", limits: memory, want: MemoryLimit, script: python(`import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); a = b"x" * (150 << 20)` + wait)},
		{name: "reserved memory", limits: memory, script: python(`import mmap, time; m = mmap.mmap(-1, 1 << 30); time.sleep(0.1)`) + "; node -e 'setTimeout(() => {}, 100)'"},
		{name: "pages shared by forks", limits: memory, script: python(`import os, time; a = b"x" * (50 << 20); os.fork(); os.fork(); time.sleep(0.3)`)},
		{name: "memory shared until exec", limits: memory, script: "mkfifo /tmp/f; (sleep 0.5; echo >/tmp/f) & " +
			python(`import os; a = b"x" * (60 << 20); os.posix_spawn("/bin/true", ["true"], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, "/tmp/f", 0, 0)])`)},
		{name: "less memory than init has", limits: Limits{Memory: 3 * mebibyte}, script: "true"},

		{name: "many processes", limits: processes, want: ProcessLimit, script: "for i in $(seq 10); do sleep 600 & done; wait"},
		{name: "many left behind", limits: processes, want: ProcessLimit, script: "for i in $(seq 11); do sleep 600 & done"},
		{name: "many threads", limits: processes, want: ProcessLimit, script: python(`import threading, time; [threading.Thread(target=time.sleep, args=(600,)).start() for _ in range(10)]`)},
		{name: "just enough processes", limits: processes, script: "for i in 1 2 3 4 5 6 7 8 9; do sleep 0.2 & done; wait"},
		{name: "many in turn", limits: processes, script: "for i in $(seq 100); do /bin/true; done"},

		{name: "a large file", limits: disk, want: DiskLimit, script: "head -c 11M /dev/zero >f; sleep 600"},
		{name: "a quick large file", limits: Limits{Disk: 8192}, want: DiskLimit, script: "head -c 20000 /dev/zero >f"},
		{name: "a closed folder", limits: disk, want: DiskLimit, script: "mkdir d; exec >d/f; chmod 0 d; head -c 11M /dev/zero"},
		{name: "a deleted file", limits: disk, want: DiskLimit, script: "exec >f; rm f; head -c 11M /dev/zero; sleep 600"},
		{name: "the private folders", limits: disk, want: DiskLimit, script: "for d in /tmp /dev/shm $HOME; do head -c 4M /dev/zero >$d/f; done; sleep 600"},
		{name: "a root and a private folder", limits: disk, want: DiskLimit, script: "head -c 6M /dev/zero >f; head -c 6M /dev/zero >/tmp/f; sleep 600"},
		{name: "links and holes", limits: disk, script: "head -c 6M /dev/zero >f; ln f g; truncate -s 1G h; sleep 0.1"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t)
			w.spec.Limits = test.limits
			output, outcome := w.run(test.script)
			if outcome.Passed != test.want || (test.want == NoLimit && outcome.Status != 0) {
				t.Errorf("got %+v, want limit %d\n%s", outcome, test.want, output)
			}
		})
	}
}

func TestAnotherProgramsFilesDoNotCount(t *testing.T) {
	w := newWorld(t)
	shared := tempFolder(t)
	w.spec.Write = []string{shared}
	w.spec.Limits.Disk = mebibyte
	// What goes to a granted path takes the same disk's free space, and is not staged.
	w.expect("echo >small; head -c 20M /dev/zero >"+shared+"/large; sleep 0.2", "")
}

func TestTheKernelBoundsTasksOnlyWellPastTheLimit(t *testing.T) {
	w := newWorld(t)
	if w.onHost("test $(ulimit -p) = unlimited || test $(ulimit -p) -gt 5000 && echo enough || true") != "enough" {
		unavailable(t, "this user's own limit on processes is lower")
	}
	w.spec.Limits.Processes = 100
	w.expect("ulimit -p", "4260")
}
