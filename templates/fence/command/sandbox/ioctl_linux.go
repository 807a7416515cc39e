package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"
)

// Requests that x/sys/unix does not name. They are the same on amd64 and arm64.
const (
	setNonBlocking   = 0x5421     // FIONBIO
	clearCloseOnExec = 0x5450     // FIONCLEX
	setCloseOnExec   = 0x5451     // FIOCLEX
	setAsync         = 0x5452     // FIOASYNC
	getBlockSize     = 0x2        // FIGETBSZ
	getExtents       = 0xc020660b // FS_IOC_FIEMAP
	getVersion       = 0x80087601 // FS_IOC_GETVERSION
	getAttributes    = 0x801c581f // FS_IOC_FSGETXATTR
	setAttributes    = 0x401c5820 // FS_IOC_FSSETXATTR
)

// Landlock does not see an ioctl on a file or folder, and each file system adds
// its own: one of btrfs copies a whole tree, denied files included. So only known
// requests pass.
var (
	harmlessIoctls = []uint32{
		// Whether a descriptor is a terminal, and what waits in it.
		unix.TCGETS, unix.TCGETS2, unix.TIOCGWINSZ, unix.TIOCGPGRP, unix.TIOCINQ, unix.TIOCOUTQ,
		// Settings of the descriptor itself.
		setNonBlocking, clearCloseOnExec, setCloseOnExec, setAsync,
		// Facts about a file that is open already.
		getBlockSize, getExtents, getVersion, getAttributes, unix.FS_IOC_GETFLAGS,
		// A copy from a file that is open for reading to one that is open for writing.
		unix.FICLONE, unix.FICLONERANGE,
	}
	// networkIoctls read the machine's interfaces and a socket's state.
	networkIoctls = []uint32{
		unix.SIOCGIFCONF, unix.SIOCGIFNAME, unix.SIOCGIFINDEX, unix.SIOCGIFFLAGS, unix.SIOCGIFADDR, unix.SIOCGIFDSTADDR,
		unix.SIOCGIFBRDADDR, unix.SIOCGIFNETMASK, unix.SIOCGIFMETRIC, unix.SIOCGIFMTU, unix.SIOCGIFHWADDR, unix.SIOCGIFMAP,
		unix.SIOCGIFTXQLEN, unix.SIOCATMARK, unix.SIOCGSTAMP, unix.SIOCGSTAMPNS, unix.SIOCOUTQNSD,
	}
	// terminalIoctls make and drive a pseudo-terminal. None of them types into one.
	terminalIoctls = []uint32{
		unix.TIOCGPTN, unix.TIOCSPTLCK, unix.TIOCGPTPEER, unix.TIOCPKT, unix.TIOCSCTTY, unix.TIOCNOTTY, unix.TIOCSPGRP, unix.TIOCGSID,
		unix.TCSETS, unix.TCSETSW, unix.TCSETSF, unix.TCSETS2, unix.TCSETSW2, unix.TCSETSF2, unix.TIOCSWINSZ,
		unix.TCFLSH, unix.TCSBRK, unix.TCXONC,
	}
	// metadataIoctls are what chattr uses. They work on a descriptor that is open only for reading.
	metadataIoctls = []uint32{unix.FS_IOC_SETFLAGS, setAttributes}
)

// ioctlFilter returns the instructions that decide an ioctl call by its request number.
func ioctlFilter(rights Rights) filter {
	passed := harmlessIoctls
	if rights.Network {
		passed = slices.Concat(passed, networkIoctls)
	}
	if rights.isolated {
		passed = slices.Concat(passed, terminalIoctls)
	}
	onMetadata := denied
	if rights.Metadata {
		onMetadata = allowed
	}
	return slices.Concat(
		load(argument1),
		when(verdict(allowed), passed...),
		when(verdict(onMetadata), metadataIoctls...),
		verdict(unsupported),
	)
}
