package serve

import (
	"os"
	"runtime"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/pipe"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// processOutput is the stdout of a server that has its process to itself.
type processOutput struct {
	stdout *os.File
	// paced writes to stdout, and is the host's Stdout.
	paced *pacedOutput
}

// tuneForRelaying prepares the process for calls on stdio that wait for other processes, if the policy has any.
// It returns the host with the streams to use. The caller must call restore.
func tuneForRelaying(p *policy.Policy, host Host) (tuned Host, restore func()) {
	relays := func(t policy.Tool) bool { return t.Abilities().Upstream != nil }
	if host.process == nil || !slices.ContainsFunc(p.Tools, relays) {
		return host, func() {}
	}
	// With more processors, the runtime wakes a thread whenever a call passes from one goroutine to the next.
	if !slices.ContainsFunc(p.Tools, worksInParallel) && host.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	var restoreStdin, restoreStdout func()
	host.Stdin, restoreStdin = pipe.Borrow(os.Stdin)
	host.process.paced.Writer, restoreStdout = pipe.Borrow(host.process.stdout)
	return host, func() {
		restoreStdout()
		restoreStdin()
	}
}

// worksInParallel reports whether more processors make a tool's calls faster. A call
// to an upstream only waits, unless it has to scan the roots of a lasting child.
func worksInParallel(t policy.Tool) bool {
	can := t.Abilities()
	return can.Upstream == nil || can.Exec != nil && !can.Upstream.PerCall && len(t.Roots) > 0
}
