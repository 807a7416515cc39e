package policy

import "slices"

// What programs need in order to start. All of /etc would give a root server's
// commands its passwords and keys, and /proc tells of other processes.
var (
	systemPaths = []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
		"/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/os-release",
		"/etc/gitconfig", "/etc/gitattributes", "/etc/ssl/openssl.cnf",
		"/dev/zero", "/dev/random", "/dev/urandom",
	}
	networkPaths = []string{
		"/etc/resolv.conf", "/etc/hosts", "/etc/host.conf", "/etc/gai.conf", "/etc/services", "/etc/protocols",
		"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ca-certificates", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/crypto-policies",
	}
)

// SystemPaths returns what every sandboxed command may read, less any root there.
func SystemPaths(network bool) []string {
	if network {
		return slices.Concat(systemPaths, networkPaths)
	}
	return slices.Clone(systemPaths)
}

// Sandboxed reports whether the tool is a command that runs in the sandbox.
func (t *Tool) Sandboxed() bool { return t.IsCommand() && (t.Exec == nil || !t.Exec.Unsandboxed) }

// Nested returns the roots that the policy's text puts inside the given one.
func (p *Policy) Nested(outer *Root) []string {
	var names []string
	for _, inner := range p.Roots {
		if inner.Name != outer.Name && inner.Path != "" && outer.Path != "" && Contains(Nowhere.Expand(outer.Path), Nowhere.Expand(inner.Path)) {
			names = append(names, inner.Name)
		}
	}
	return names
}
