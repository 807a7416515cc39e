package confine

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// sweepInterval is the least time between two searches of one folder for leftovers.
	sweepInterval = time.Minute
	// maxSwept bounds how many folders are remembered as searched.
	maxSwept = 4096
	// abandonedAfter is the age at which a temporary file is a leftover even if its server cannot be shown to have ended.
	abandonedAfter = 24 * time.Hour
)

// temporaryName returns a name that no other write uses. It says who made it, and when, because
// a lock could not tell a live one from a leftover: not every mount passes locks on.
func temporaryName() string {
	return fmt.Sprintf("%s-%s-%d-%d-%s", policy.TempPrefix, thisMachine(), os.Getpid(), time.Now().Unix(), rand.Text())
}

// thisMachine is the same for the processes that can look up each other's process IDs.
var thisMachine = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	// These two exist only on Linux, where they tell containers, and machines of one name, apart.
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	sum := sha256.Sum256([]byte(host + string(boot) + namespace))
	return fmt.Sprintf("%x", sum[:8])
})

// serverNames matches what follows policy.TempPrefix in a name that a server made. The groups are the
// machine, process and time of temporaryName. The other forms are a turn's lock file, and the two
// temporary names of version 0.1.0: the prefix alone, and the prefix with a random text.
var serverNames = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:-([0-9a-f]{16})-([0-9]{1,9})-([0-9]{1,12})-[A-Z2-7]{26,}|-turn-(?:local|[0-9a-f]{64})?||-[A-Z2-7]{26})$`)
})

// parseServerName returns nil for a name that no server made. A user's file may start with the same prefix.
func parseServerName(name string) []string {
	rest, found := strings.CutPrefix(name, policy.TempPrefix)
	if !found {
		return nil
	}
	return serverNames().FindStringSubmatch(rest)
}

func madeByServer(name string) bool { return parseServerName(name) != nil }

// isLeftover reports whether the entry is a temporary file or tree that no server is still filling. The folder is locked.
func isLeftover(s site) bool {
	parts := parseServerName(s.name)
	switch {
	case parts == nil, strings.HasPrefix(s.name, turnPrefix):
		return false
	case s.name == policy.TempPrefix:
		return true // it is used only under the folder's lock
	case parts[1] == "":
		info, err := s.Lstat(s.name)
		return err == nil && time.Since(info.ModTime()) > abandonedAfter
	}
	// The pattern admits only numbers that fit.
	process, _ := strconv.Atoi(parts[2])
	made, _ := strconv.ParseInt(parts[3], 10, 64)
	return parts[1] == thisMachine() && hasEnded(process) || time.Since(time.Unix(made, 0)) > abandonedAfter
}

// temporary returns a new name beside the site's, which is cleared if the attempt fails.
func (c *change) temporary(s site) site {
	temporary := s.named(temporaryName())
	c.temporaries = append(c.temporaries, temporary)
	return temporary
}

// sweeps remembers when each folder was last searched for leftovers, so that a write need not list its folder.
type sweeps struct {
	mu   sync.Mutex
	last map[string]time.Time
}

// due reports whether the folder is to be searched, and if so notes that it has been.
func (s *sweeps) due(folder string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.last[folder]) < sweepInterval {
		return false
	}
	if s.last == nil || len(s.last) >= maxSwept {
		s.last = map[string]time.Time{}
	}
	s.last[folder] = time.Now()
	return true
}

// sweep now and then clears what killed servers left in a locked folder. No write depends on it, so it ignores errors.
func (c *change) sweep(ctx context.Context, s site) {
	if !c.shared.sweeps.due(s.hostFolder()) {
		return
	}
	_ = eachName(ctx, s.Root, func(name string) error {
		if isLeftover(s.named(name)) {
			_ = clearTemporary(ctx, s.named(name))
		}
		return ctx.Err()
	})
}

// clearTemporary removes what another change made. It renames it first: if that change
// is running after all, it then fails, and cannot put a part of a tree in place.
func clearTemporary(ctx context.Context, s site) error {
	name := temporaryName()
	if err := s.Rename(s.name, name); err != nil {
		return err
	}
	// The removal may outlast the call, and with it the site's handle.
	folder, err := s.OpenRoot(".")
	if err != nil {
		return err
	}
	cleanUp(ctx, func() {
		defer folder.Close()
		_ = discard(folder, name) // a later sweep tries again
	})
	return nil
}

// discard removes a temporary file or tree, which may hold copies of read-only folders.
func discard(folder *os.Root, name string) error {
	err := folder.RemoveAll(name)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return cmp.Or(makeWritable(folder, name), folder.RemoveAll(name))
}

// makeWritable gives the owner all rights to every folder of a tree. It enters no link.
func makeWritable(parent *os.Root, name string) error {
	info, err := parent.Lstat(name)
	if err != nil || !info.IsDir() {
		return err
	}
	if err := parent.Chmod(name, 0o700); err != nil {
		return err
	}
	folder, err := openFolder(parent, name)
	if err != nil {
		return err
	}
	defer folder.Close()
	return eachName(context.Background(), folder, func(name string) error { return makeWritable(folder, name) })
}

// eachName visits every name in a folder, hidden ones too, in no order.
func eachName(ctx context.Context, folder *os.Root, visit func(name string) error) error {
	handle, err := openHandle(folder)
	if err != nil {
		return err
	}
	defer handle.Close()
	for {
		names, err := handle.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for _, name := range names {
			if err := visit(name); err != nil {
				return err
			}
		}
	}
}
