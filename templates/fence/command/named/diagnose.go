package named

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/command/namespace"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxDiagnosed is how many error messages are examined, since each may need a read of the disk.
const maxDiagnosed = 32

var (
	fileReadOnly = command.Cause{
		Text:   "the command tried to change a path that the policy protects, or that it may only read. It can write in $TMPDIR.",
		Advice: "if the program must write beside its input, add that root to scratch; a cache outside the roots belongs in write_paths",
	}
	gitReadOnly = command.Cause{
		Text: "git can only read this repository, so it cannot add, commit or stash. Leave that to the user.",
	}
	fileDenied = command.Cause{
		Text: command.FileDenied.Text + " A folder that holds one cannot be moved, copied or deleted whole.",
	}
	filePinned = command.Cause{
		Text: "a denied or protected path, a root, and a folder that holds one cannot be moved, replaced or deleted.",
	}
	fileOutside = command.Cause{
		Text:   "only the folders that the command is granted exist for it, and it looked for a path outside them.",
		Advice: "add the path that the output names to read_paths, unless it holds credentials",
	}
	ownerUnmapped = command.Cause{
		Text:   "a command cannot change a file of another user or group in place, or anything in such a folder. Use a file tool, or ask the user.",
		Advice: "give the files in the root to the server's user and its main group",
	}
	noNetwork = command.Cause{
		Text:   "the command has no network but a loopback of its own.",
		Advice: "if the program has no offline mode, list the hosts that it needs in network",
	}
	proxyIgnored = command.Cause{
		Text:   "the command reaches its listed hosts only through the proxy in $HTTPS_PROXY, which this program did not use.",
		Advice: "have the program use HTTP_PROXY and HTTPS_PROXY",
	}
	privateLoopback = command.Cause{
		Text:   "the command has a loopback of its own, so a service of the machine on localhost is out of its reach.",
		Advice: `if it needs a service of this machine, list that in network, as in "localhost:5432"`,
	}
	noUnixSockets = command.Cause{
		Text: "a command cannot use a Unix socket on this machine.",
	}
)

func (c *call) causesOfLeftOut() []command.Cause {
	var names []string
	for _, r := range c.roots {
		if r.use != written {
			continue
		}
		for _, path := range r.changes.LeftOut {
			names = append(names, c.nameOf(r, path))
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []command.Cause{{Text: "a socket or a FIFO does not outlast the command, so these were left out: " + listNames(names) + "."}}
}

// diagnose returns the limits that the command probably met. The kernel does not
// tell the server what it refused, so they are inferred from English error messages.
func (c *call) diagnose(outcome namespace.Outcome, lines []string) []command.Cause {
	var causes []command.Cause
	if command.IsOfOtherArchitecture(outcome.Status) {
		causes = append(causes, command.OtherArchitecture)
	}
	examined := 0
	for _, line := range lines {
		found, isError := c.causeOfLine(line)
		if found != (command.Cause{}) {
			causes = append(causes, found)
		}
		if isError {
			examined++
		}
		if examined == maxDiagnosed {
			break
		}
	}
	return causes
}

// causeOfLine reports whether the line is an error of a kind that the sandbox can
// give. The cause is zero if the sandbox cannot have given this one.
func (c *call) causeOfLine(line string) (found command.Cause, isError bool) {
	if lacking := c.command.CauseOfMissingToolchain(line); lacking != (command.Cause{}) {
		return lacking, true
	}
	lower := strings.ToLower(line)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(lower, part) })
	}
	switch {
	case has("read-only file system") && has(".git/") && has(".lock"):
		return c.command.CauseOfReadOnlyGit(gitReadOnly), true
	case has("fatal: not a git repository"):
		return causeIf(c.command.CauseOfHiddenGit(), c.mentionsHidden(".git")), true
	case has("read-only file system", "erofs"):
		return fileReadOnly, true
	case has("device or resource busy", "ebusy", "invalid cross-device link", "exdev"):
		return filePinned, true
	case has("value too large for defined data type", "eoverflow"):
		return ownerUnmapped, true
	case has("error while loading shared libraries"):
		return command.LibraryNotGranted, true
	case has("permission denied", "eacces", "accessdeniedexception"):
		return causeIf(fileDenied, c.mentionsHidden(line)), true
	case command.MayNameMissingProgram(line):
		return c.command.CauseOfMissingProgram(line), true
	case has("no such file or directory", "enoent"):
		return causeIf(fileOutside, c.failed && c.mentionsPathOutside(line)), true
	case has("operation not permitted", "eperm") && has("unix", ".sock", "socket"):
		return causeIf(noUnixSockets, !namespace.UnixSockets()), true
	case has("could not resolve host", "failure in name resolution", "eai_again", "enotfound",
		"unknownhostexception", "network is unreachable", "enetunreach", "dial tcp: lookup"):
		if c.hosts != nil {
			return proxyIgnored, true
		}
		return causeIf(c.command.WithOnlineShells(noNetwork), !c.exec.Network), true
	case has("connection refused", "econnrefused", "couldn't connect to server", "could not connect to server"):
		if has("localhost", "127.0.0.1", "::1") {
			return causeIf(privateLoopback, c.failed && !c.exec.Network), true
		}
		return causeIf(c.command.WithOnlineShells(noNetwork), !c.exec.Network && c.hosts == nil), true
	}
	return command.Cause{}, false
}

// causeIf returns the cause if it applies, and otherwise the zero one.
func causeIf(cause command.Cause, applies bool) command.Cause {
	if !applies {
		return command.Cause{}
	}
	return cause
}

// mentionsHidden reports whether the line has the name of an entry that the sandbox hides.
func (c *call) mentionsHidden(line string) bool {
	isNamed := func(entry confine.HiddenEntry) bool { return strings.Contains(line, entry.Info.Name()) }
	return slices.ContainsFunc(c.roots, func(r *root) bool {
		return r.layer.Scan != nil && slices.ContainsFunc(r.layer.Scan.Hidden, isNamed)
	})
}

// pathInMessage is compiled at its first use, which keeps it out of every sandbox's start.
var pathInMessage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?:^|[\\s'\"‘`(])((?:\\.\\.)?/[^\\s'\"’`:,)]+)")
})

// mentionsPathOutside reports whether the line has a path that lies outside the command's grants.
// It does not look at the disk, so that the reply cannot tell the model which paths exist there.
func (c *call) mentionsPathOutside(line string) bool {
	granted := slices.Concat(c.launch.Read, c.launch.Write, []string{namespace.Home, namespace.Temp, "/proc", "/dev"})
	for _, r := range c.roots {
		granted = append(granted, r.folder.HostPath())
	}
	for _, link := range c.links {
		granted = append(granted, link.Path)
	}
	for _, match := range pathInMessage().FindAllStringSubmatch(line, -1) {
		path := match[1]
		if !filepath.IsAbs(path) {
			path = filepath.Join(c.launch.Dir, path)
		}
		path = c.command.HostPath(path)
		if !slices.ContainsFunc(granted, func(folder string) bool { return policy.Contains(folder, path) }) {
			return true
		}
	}
	return false
}
