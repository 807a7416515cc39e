package command

import "slices"

// Cause is a limit of the sandbox that probably made a command fail.
type Cause struct {
	// Text tells the model, so that it does not look for a bug in the code. It holds no host path.
	Text string
	// Advice tells the operator the least that would lift the limit. It is empty if nothing should.
	Advice string
}

// These causes are the same in the basic sandbox and in a named one.
var (
	FileDenied = Cause{
		Text: "the command was refused a file that the policy denies, or that is in a root out of its reach. Leave that file out.",
	}
	LibraryNotGranted = Cause{
		Text:   "the program's libraries are probably outside the folders that the command is granted.",
		Advice: "add the folder of the program's libraries to read_paths",
	}
	OtherArchitecture = Cause{
		Text: "a 32-bit program is killed.",
	}
)

var (
	fileOutside = Cause{
		Text:   "the command was refused a file outside the folders that it is granted. Temporary files belong in $TMPDIR.",
		Advice: "add the file that the output names to read_paths, unless it holds credentials; only a lasting file that the command must change belongs in write_paths",
	}
	fileOfKernel = Cause{
		Text: "the command has no access to /proc, /sys, /dev/shm or most devices.",
	}
	rootReadOnly = Cause{
		Text:   "the command may read this folder, but not change it. It can write in $TMPDIR.",
		Advice: "have the program write in $TMPDIR, or, if it must change the root, add that to writes",
	}
	pathReadOnly = Cause{
		Text:   "the command may read this path, but not change it. It can write in $TMPDIR.",
		Advice: "check whether the file that the output names belongs to read_paths or write_paths: only one that the command must change belongs to the second",
	}
	someFile = Cause{
		Text:   "the command was probably refused a file. It can use only the folders that it is granted, less what the policy denies. Temporary files belong in $TMPDIR.",
		Advice: "find the file with strace, and add it to read_paths or write_paths, whichever it needs; a denied file stays unreadable",
	}
	grantIsLink = Cause{
		Text:   "an entry of read_paths or write_paths has become a link since the server started, so it is not granted.",
		Advice: "check where the link leads, and restart the server",
	}
	interpreterNotGranted = Cause{
		Text:   "the program's interpreter is probably outside the folders that the command is granted.",
		Advice: "add the folder of the script's interpreter to read_paths",
	}
	programNotGranted = Cause{
		Text:   "a program that was not found is installed, but outside the folders that the command is granted.",
		Advice: "add the folder in which the program is installed to read_paths",
	}
	noNetwork = Cause{
		Text:   "the command has no network, not even loopback.",
		Advice: "a named sandbox has a private loopback, and takes a list of hosts; network = true grants the whole network",
	}
	noUnixSockets = Cause{
		Text: "a command can never use a Unix socket.",
	}
	noMetadata = Cause{
		Text:   "a command that writes no root cannot change a file's mode, owner or times, even in $TMPDIR.",
		Advice: "have the program leave modes and times alone; only a named sandbox, or a root in writes, lifts this limit",
	}
	oneProcessGroup = Cause{
		Text: "all of the command's processes stay in one group, so job control, setsid and kill 0 do not work. Signal a process by its id.",
	}
	noSuchIoctl = Cause{
		Text: "the command has no terminal, and only common ioctls are allowed.",
	}
	someCall = Cause{
		Text: `"operation not permitted" is probably the sandbox's answer to a system call that it does not allow.`,
	}
)

// Report logs the advice for each cause, and returns the lines that end the reply, as many as fit in room.
// The command's output stays out of the log, since it may quote users' files.
func (c *Command) Report(causes []Cause, room int) string {
	var lines string
	for i, found := range causes {
		if slices.Contains(causes[:i], found) {
			continue
		}
		line := "\nSandbox: " + found.Text
		limit := room
		if lines == "" {
			// The first line matters most, so it may take twice the room.
			limit = 2 * room
		}
		if len(lines)+len(line) <= limit {
			lines += line
		}
		if found.Advice == "" {
			continue
		}
		c.setup.Log.Warn("the sandbox may have stopped the command", "cause", found.Text, "hint", found.Advice)
	}
	return lines
}
