package confine

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// temporaryName returns a name that no other write uses. It says who made it, and when, because
// a lock could not tell a live one from a leftover: not every mount passes locks on.
func temporaryName() string {
	return fmt.Sprintf("%s-%s-%d-%d-%s", policy.TempPrefix, thisMachine(), os.Getpid(), time.Now().Unix(), rand.Text())
}

// thisMachine returns a text that is the same for all processes that can look up each other's process IDs.
var thisMachine = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	// These two exist only on Linux, where they tell containers, and machines of one name, apart.
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	sum := sha256.Sum256([]byte(host + string(boot) + namespace))
	return fmt.Sprintf("%x", sum[:8])
})

// serverNames matches what follows policy.TempPrefix in a name that a server made.
var serverNames = sync.OnceValue(func() *regexp.Regexp {
	forms := []string{
		// temporaryName makes this form. Its groups are the machine, the process and the time.
		`-([0-9a-f]{16})-([0-9]{1,9})-([0-9]{1,12})-[A-Z2-7]{26,}`,
		// This is the lock file of a turn, with the user's name if the root is per_user.
		`-turn-(?:local|[0-9a-f]{64})?`,
		// Version 0.1.0 used the prefix alone, and the prefix with a random text.
		``,
		`-[A-Z2-7]{26}`,
	}
	return regexp.MustCompile(`^(?:` + strings.Join(forms, "|") + `)$`)
})

// maker says which process made a name, and when. It is zero unless the name comes from temporaryName.
type maker struct {
	machine string
	process int
	at      time.Time
}

// parseServerName reports whether a server made the name. A user's file may start with the same prefix.
func parseServerName(name string) (by maker, ok bool) {
	rest, found := strings.CutPrefix(name, policy.TempPrefix)
	if !found {
		return maker{}, false
	}
	groups := serverNames().FindStringSubmatch(rest)
	if groups == nil {
		return maker{}, false
	}
	machine := groups[1]
	if machine == "" {
		return maker{}, true
	}
	// The pattern admits only numbers that fit.
	process, _ := strconv.Atoi(groups[2])
	seconds, _ := strconv.ParseInt(groups[3], 10, 64)
	return maker{machine: machine, process: process, at: time.Unix(seconds, 0)}, true
}

func madeByServer(name string) bool {
	_, ok := parseServerName(name)
	return ok
}

// newTemporary returns an unused name in the same folder as ref. What gets that name is removed if the attempt fails.
func (c *change) newTemporary(ref entryRef) entryRef {
	temporary := ref.withName(temporaryName())
	c.temporaries = append(c.temporaries, temporary)
	return temporary
}

// discard removes a temporary file or tree, which may hold copies of read-only folders.
func discard(folder *os.Root, name string) error {
	err := folder.RemoveAll(name)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// Even if some folder stays read-only, the rest can be removed.
	chmodErr := makeWritable(folder, name)
	removeErr := folder.RemoveAll(name)
	return cmp.Or(chmodErr, removeErr)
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
