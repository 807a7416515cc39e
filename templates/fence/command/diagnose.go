package command

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// diagnosedBytes is how much of each stream is searched for errors that the sandbox may have caused.
	diagnosedBytes = 64 << 10
	// maxDiagnosed is how many error messages are examined, since each may need a read of the disk.
	maxDiagnosed = 32
	// npmDeniedStatus is -EACCES as an exit status. npm gives it, and no message, when it cannot read its settings.
	npmDeniedStatus = 256 - 13
)

// finished is a sandboxed command that has run. The kernel does not tell the
// server what it refused, so the causes of a failure are inferred from the output.
type finished struct {
	*Command
	folders []confine.Folder
	// written are the paths outside the roots that it may change.
	written []string
	dir     string
	temp    scratch
}

// causes returns the limits that the command probably met. state is nil if it was stopped.
func (f finished) causes(state *os.ProcessState, lines []string, failed bool) []Cause {
	var causes []Cause
	examined := 0
	for i, line := range lines {
		if examined == maxDiagnosed {
			break
		}
		// A stack trace names the call a few lines above the error.
		found, isError := f.causeOfLine(line, lines[max(i-3, 0):i])
		if isError {
			examined++
		}
		if found != (Cause{}) {
			causes = append(causes, found)
		}
	}
	if state != nil && failed {
		silent := strings.TrimSpace(strings.Join(lines, "")) == ""
		causes = append(causes, causesOfStatus(state, silent)...)
	}
	if slices.Contains(causes, fileOutside) && f.grantHasBecomeLink() {
		causes[slices.Index(causes, fileOutside)] = grantIsLink
	}
	return causes
}

// causesOfStatus judges how a failed command ended. silent is whether it printed nothing.
func causesOfStatus(state *os.ProcessState, silent bool) []Cause {
	status, _ := state.Sys().(syscall.WaitStatus)
	switch {
	case status.Signaled() && status.Signal() == syscall.SIGTERM:
		return []Cause{oneProcessGroup}
	case IsOfOtherArchitecture(status):
		return []Cause{OtherArchitecture}
	case silent && state.ExitCode() == npmDeniedStatus:
		return []Cause{someFile}
	}
	return nil
}

// IsOfOtherArchitecture reports whether a program ended by SIGSYS, with which the seccomp filter kills one that
// makes the system calls of another architecture. The signal is told by its text, since Windows has no such constant.
func IsOfOtherArchitecture(status syscall.WaitStatus) bool {
	return status.Signaled() && status.Signal().String() == "bad system call"
}

// causeOfLine reports whether the line is an error of a kind that the sandbox can
// give. The cause is zero if the sandbox cannot have given this one.
func (f finished) causeOfLine(line string, before []string) (found Cause, isError bool) {
	if lacking := f.CauseOfMissingToolchain(line); lacking != (Cause{}) {
		return lacking, true
	}
	lower := strings.ToLower(line)
	switch {
	case containsAny(lower, "permission denied", "eacces", "accessdeniedexception"):
		if strings.Contains(lower, "(publickey") {
			return Cause{}, true // this is how an SSH server turns down a key
		}
		if containsAny(line+strings.Join(before, ""), "SemLock", "mounted file systems") {
			return fileOfKernel, true
		}
		if strings.Contains(line, ".git/") && strings.Contains(line, ".lock") {
			return f.CauseOfReadOnlyGit(f.causeOfDenial(line)), true
		}
		return f.causeOfDenial(line), true
	case containsAny(lower, "mount -t proc", "/proc must be mounted", "meminfo structure"):
		return fileOfKernel, true
	case containsAny(lower, "operation not permitted", "eperm"):
		if found := f.causeOfRefusedCall(lower); found != someCall {
			return found, true
		}
		return f.causeOfRefusedCall(strings.ToLower(strings.Join(before, "\n"))), true
	case strings.Contains(lower, "error while loading shared libraries"):
		return LibraryNotGranted, true
	case strings.Contains(lower, "inappropriate ioctl for device"):
		return noSuchIoctl, true
	case !f.exec.Network && containsAny(lower, "could not resolve host", "failure in name resolution", "eai_again",
		"unknownhostexception", "couldn't connect to server", "could not connect to server"):
		return f.WithOnlineShells(noNetwork), true
	case MayNameMissingProgram(line):
		return f.CauseOfMissingProgram(line), true
	}
	return Cause{}, false
}

// causeOfRefusedCall tells by the words around it which call got EPERM.
func (f finished) causeOfRefusedCall(lower string) Cause {
	switch {
	case containsAny(lower, "setsid", "setpgid", "process group", "kill", "fork/exec", "spawn", "_execute_child"):
		return oneProcessGroup
	case containsAny(lower, "dial unix", "listen unix", "af_unix", "unix socket", ".sock ", ".sock:"):
		return noUnixSockets
	case containsAny(lower, "socket", "dial ", "listen", "connect"):
		if f.exec.Network {
			return noUnixSockets
		}
		return f.WithOnlineShells(noNetwork)
	case containsAny(lower, "chmod", "chown", "chtimes", "utime", "mtime", "permissions", "change mode", "ownership", " times"):
		if writesAny(f.folders) {
			return Cause{} // the file is another user's
		}
		return noMetadata
	}
	return someCall
}

// The patterns are compiled at their first use, which keeps them out of every launcher's start.
var (
	// deniedPath finds the file in messages such as "cat: FILE: Permission denied" and "open 'FILE'".
	deniedPath = sync.OnceValue(func() []*regexp.Regexp {
		return []*regexp.Regexp{
			regexp.MustCompile("(?:^|[ (])['\"‘`]([^'\"’`]+)['\"’`]"),
			regexp.MustCompile(`(?i)([^\s:]+)(?::| \(| -) ?permission denied`),
			regexp.MustCompile(`AccessDeniedException: (\S+)`),
		}
	})
	missingProgram = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`([^\s:/]+): (?:command )?not found$|env: ['‘]?([^\s:/'’]+)['’]?: No such file or directory$`)
	})
)

// causeOfDenial judges the file that a "permission denied" names.
func (f finished) causeOfDenial(line string) Cause {
	for _, pattern := range deniedPath() {
		match := pattern.FindStringSubmatch(line)
		if match == nil || strings.HasSuffix(match[1], "EACCES") {
			continue
		}
		path := match[1]
		if !filepath.IsAbs(path) {
			path = filepath.Join(f.dir, path)
			// The word may be no file at all, or the command may have changed its folder.
			_, err := os.Lstat(path)
			mayBeNew := containsAny(line, "create", "touch", "mkdir", "open", "Errno", ": line ")
			if err != nil && !mayBeNew {
				continue
			}
		}
		return f.causeOfPath(f.HostPath(path))
	}
	return someFile
}

// causeOfPath says why the sandbox would refuse a host path. The cause is zero if it would not.
func (f finished) causeOfPath(path string) Cause {
	if anyContains([]string{"/proc", "/sys", "/dev"}, path) && rootAround(f.knownRoots, path) == nil {
		return fileOfKernel
	}
	if resolved, _, err := confine.RealPath(path); err == nil {
		path = resolved
	}
	if anyContains(f.written, path) || policy.Contains(string(f.temp), path) {
		// The sandbox grants this path, so the file's own mode is the cause. That is the
		// sandbox's doing only if it kept the command from changing the mode, as a linker must.
		if writesAny(f.folders) {
			return Cause{}
		}
		return noMetadata
	}
	readable := false
	for _, folder := range f.folders {
		relative, isInside := relativeTo(folder, path)
		if !isInside {
			continue
		}
		if folder.Writable {
			return Cause{}
		}
		readable = readable || canRead(folder, relative)
	}
	switch {
	case readable:
		return rootReadOnly
	case rootAround(f.knownRoots, path) != nil:
		return FileDenied
	case anyContains(f.declared.read, path), anyContains(f.system, path):
		return pathReadOnly
	}
	return fileOutside
}

func canRead(folder confine.Folder, relative string) bool {
	if relative == "." {
		return true
	}
	_, err := folder.Join(filepath.ToSlash(relative))
	return err == nil
}

// MayNameMissingProgram reports whether a line is how a shell, or the env of a script's first line, says that it found no program.
func MayNameMissingProgram(line string) bool {
	return strings.HasSuffix(line, "not found") || strings.Contains(line, "env: ") && strings.HasSuffix(line, "No such file or directory")
}

// CauseOfMissingProgram takes a line that MayNameMissingProgram accepts. It looks for the
// program in the part of the server's PATH that the command does not get.
func (c *Command) CauseOfMissingProgram(line string) Cause {
	match := missingProgram().FindStringSubmatch(line)
	if match == nil {
		return Cause{}
	}
	name := cmp.Or(match[1], match[2])
	for _, folder := range c.ungrantedSearch {
		if _, err := exec.LookPath(filepath.Join(folder, name)); err == nil && rootAround(c.roots, folder) == nil {
			return c.causeOfProgram(name, programNotGranted)
		}
	}
	return Cause{}
}

func (f finished) grantHasBecomeLink() bool {
	return slices.ContainsFunc(slices.Concat(f.declared.read, f.declared.write), func(path string) bool {
		current, _, err := confine.RealPath(path)
		return err == nil && current != path
	})
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
