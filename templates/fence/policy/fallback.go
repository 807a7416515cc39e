package policy

// InBasicSandbox returns a staged command as it runs where its named sandbox cannot be had.
// It has no list of hosts and no limits, and only reads the roots that were scratch.
func (t *Tool) InBasicSandbox() *Tool {
	exec := *t.Abilities().Exec
	exec.Sandbox = nil
	exec.Hosts = nil
	basic := *t
	basic.Exec = &exec
	return &basic
}
