package namespace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/command/namespace/inside"
)

const (
	stepNamespaces = "making namespaces"
	stepMapping    = "mapping user ids"
)

// firstSteps are those at which a machine that restricts namespaces shows it. AppArmor
// lets them be made, and refuses whichever later step first needs a capability.
var firstSteps = []string{stepNamespaces, stepMapping, inside.StepTree, inside.StepLoopback}

// setupError returns the error of a step that concerns no root, with the remedy for this machine.
func setupError(step string, err error) *SetupError {
	failure := &SetupError{Step: step, Root: -1, Err: err}
	if step == stepNamespaces && errors.Is(err, unix.ENOSPC) {
		failure.Err = cause{text: "the kernel's limit on their number is zero, or has been reached", errno: unix.ENOSPC}
	}
	server, _ := os.Executable() // the profile then shows an empty path for the operator to fill in
	failure.Remedy = remedy(step, err, "/proc/sys", server)
	return failure
}

// remedy says how to let a server make namespaces, if the error suggests that it may not. The kernel's settings are in the folder sysctl.
func remedy(step string, err error, sysctl, server string) string {
	setting := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(sysctl, name)) // a kernel that lacks a setting does not apply it
		return strings.TrimSpace(string(text))
	}
	refused := errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES)
	switch {
	case !slices.Contains(firstSteps, step):
		return ""
	case refused && setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return appArmorRemedy(server)
	case step == stepNamespaces && errors.Is(err, unix.ENOSPC):
		return "Raise the limit, for example with: sudo sysctl -w user.max_user_namespaces=15000\n" +
			"The settings for mnt, pid, ipc and net namespaces beside it must not be zero either."
	case refused && setting("kernel/unprivileged_userns_clone") == "0":
		return "Allow user namespaces with: sudo sysctl -w kernel.unprivileged_userns_clone=1"
	case refused:
		return "A container's security profile, such as Docker's default, or a service's RestrictNamespaces forbids this. " +
			"Run the server outside it, allow it to make user namespaces and mounts, or set the sandbox's fallback."
	case step == stepNamespaces && errors.Is(err, unix.EINVAL):
		return "Use a kernel that was built with user, PID, IPC and network namespaces."
	}
	return ""
}

// appArmorRemedy gives a profile that lets one program use user namespaces, and changes nothing else.
func appArmorRemedy(server string) string {
	// A profile's path is a pattern.
	var pattern strings.Builder
	for _, char := range []byte(server) {
		switch {
		case char < ' ' || char > '~':
			fmt.Fprintf(&pattern, `\%03o`, char)
		case strings.IndexByte(`"\*?[]{}^@`, char) >= 0:
			fmt.Fprintf(&pattern, `\%c`, char)
		default:
			pattern.WriteByte(char)
		}
	}
	name := "fence-" + strings.Map(plainCharacter, filepath.Base(server))
	return fmt.Sprintf(`AppArmor keeps this server from using user namespaces. Save this profile as /etc/apparmor.d/%[1]s:

abi <abi/4.0>,
include <tunables/global>
profile %[1]s "%[2]s" flags=(unconfined) {
  userns,
}

Load it with: sudo apparmor_parser -r /etc/apparmor.d/%[1]s
Then start the server again. Whoever can replace that file can use user namespaces too.`, name, pattern.String())
}

// plainCharacter replaces what would need quoting in a profile's name or a shell command.
func plainCharacter(char rune) rune {
	if 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z' || '0' <= char && char <= '9' {
		return char
	}
	return '-'
}
