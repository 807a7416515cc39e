package proxy

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxMalformedHost is how many bytes of a malformed host a refusal shows.
const maxMalformedHost = 64

// target is one host and port that a command asks for.
type target struct {
	// name is a name or an address, in its canonical spelling and without brackets.
	name string
	port uint16
}

// parseTarget reads host:port. What a list could not hold is refused as not listed.
func parseTarget(hostPort string) (target, error) {
	host, err := policy.ParseHost(hostPort)
	if err != nil || strings.HasPrefix(hostPort, "*") {
		return target{}, malformed(hostPort)
	}
	name, _, err := net.SplitHostPort(host.String())
	if err != nil {
		return target{}, malformed(hostPort)
	}
	return target{name: name, port: host.Ports()[0]}, nil
}

func malformed(hostPort string) error {
	if len(hostPort) > maxMalformedHost {
		hostPort = hostPort[:maxMalformedHost] + "..."
	}
	return refusedError{Refusal{Host: strconv.QuoteToASCII(hostPort), Cause: NotListed}}
}

func (t target) String() string {
	return net.JoinHostPort(t.name, strconv.Itoa(int(t.port)))
}

// addresses returns the addresses that the target names without a lookup.
func (t target) addresses() []netip.Addr {
	host, err := policy.ParseHost(t.String())
	if err != nil {
		return nil
	}
	return host.Addresses()
}

// hasName reports whether name is another spelling of the target's.
func (t target) hasName(name string) bool {
	other, err := parseTarget(target{name: name, port: t.port}.String())
	return err == nil && other == t
}

func (t target) refuse(cause Cause) error {
	return refusedError{Refusal{Host: t.String(), Cause: cause}}
}
