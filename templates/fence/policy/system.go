package policy

import "slices"

// These are the paths that programs need in order to start. The rest of /etc is left
// out, because it holds passwords, keys and the tokens of package managers. /proc is
// left out because it tells of other processes.
var (
	systemPaths = []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
		"/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/os-release",
		"/etc/gitconfig", "/etc/gitattributes", "/etc/ssl/openssl.cnf",
		"/dev/zero", "/dev/random", "/dev/urandom",
		// Tables that libraries read.
		"/etc/timezone", "/etc/locale.alias", "/etc/mime.types", "/etc/magic", "/etc/magic.mime", "/etc/terminfo", "/etc/fonts",
		"/etc/services", "/etc/protocols", "/etc/debian_version", "/etc/lsb-release", "/etc/ld.so.conf", "/etc/ld.so.conf.d",
		// The bundles of public authorities. The folders around them sometimes hold a server's key.
		"/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs/java/cacerts", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem",
		"/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/ca-trust/extracted", "/etc/pki/tls/openssl.cnf", "/etc/crypto-policies",
		// Parts of a program that distributions keep in /etc.
		"/etc/maven/m2.conf", "/etc/maven/logging", "/etc/maven/toolchains.xml", "/etc/groff", "/etc/manpath.config",
	}
	networkPaths = []string{
		"/etc/resolv.conf", "/etc/hosts", "/etc/host.conf", "/etc/gai.conf",
		"/etc/ssl/certs", "/etc/ca-certificates", "/etc/pki/tls/certs", "/etc/pki/ca-trust",
	}
)

// SystemPaths returns what every sandboxed command may read, less any root there.
func SystemPaths(network bool) []string {
	if network {
		return slices.Concat(systemPaths, networkPaths)
	}
	return slices.Clone(systemPaths)
}
