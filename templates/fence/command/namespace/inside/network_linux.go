package inside

import (
	"os"

	"golang.org/x/sys/unix"
)

// startNetwork brings up the private loopback, and hands the server a listener for each address.
func startNetwork(control *os.File, addresses []Address) error {
	if err := raiseLoopback(); err != nil {
		return failed(StepLoopback, err)
	}
	if len(addresses) == 0 {
		return nil
	}
	for _, address := range addresses {
		if err := sendListener(address); err != nil {
			return failed("listening on the private loopback", err)
		}
	}
	return awaitServer(control)
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return os.NewSyscallError("ioctl", unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request))
}

func sendListener(address Address) error {
	var family int
	var local unix.Sockaddr
	if ip := []byte(address.IP); len(ip) == 4 {
		family = unix.AF_INET
		local = &unix.SockaddrInet4{Addr: [4]byte(ip), Port: int(address.Port)}
	} else {
		family = unix.AF_INET6
		local = &unix.SockaddrInet6{Addr: [16]byte(ip), Port: int(address.Port)}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(fd)
	if err := unix.Bind(fd, local); err != nil {
		return os.NewSyscallError("bind", err)
	}
	if err := unix.Listen(fd, unix.SOMAXCONN); err != nil {
		return os.NewSyscallError("listen", err)
	}
	return os.NewSyscallError("sendmsg", unix.Sendmsg(controlFD, []byte{0}, unix.UnixRights(fd), nil, unix.MSG_NOSIGNAL))
}
