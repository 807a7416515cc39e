package command

import "strings"

// hints pair the words of a failed program with what it may lack.
var hints = []struct{ sign, advice string }{
	{"permission denied", "add the file that it names, or a script's interpreter, to read_paths or write_paths, or its root to writes; a denied file stays unreadable"},
	{"error while loading shared libraries", "add the folder of the program's libraries to read_paths"},
	{"operation not permitted", "sockets need network = true, and changing a file's mode, owner or times needs a root in writes"},
	{"could not resolve host", "set network = true"},
	{"temporary failure in name resolution", "set network = true"},
}

// hint tells the operator what to grant. The output stays out of the log, since it may quote users' files.
func (c *command) hint(output string) {
	if c.exec.Unsandboxed {
		return
	}
	output = strings.ToLower(output)
	for _, h := range hints {
		if !strings.Contains(output, h.sign) {
			continue
		}
		if c.setup.Tool.Exec == nil {
			h.advice = "run_command gets only its roots and the system's programs; for more, declare a tool with an exec block"
		}
		c.setup.Log.Warn("the sandbox may have stopped the command", "saw", h.sign, "hint", h.advice)
		return
	}
}
