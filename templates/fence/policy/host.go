package policy

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The limits of DNS.
const (
	maxHostName  = 253
	maxHostLabel = 63
)

// Host is one entry of a sandbox's network list. The zero value allows nothing.
type Host struct {
	name     string     // in lower case, without "*." and a trailing dot; empty for an address
	wildcard bool       // the entry allows the names below name, and not name itself
	address  netip.Addr // valid only if the entry is an address
	port     uint16     // 0 stands for 80 and 443
}

// ParseHost reads a name, "*." and a domain, an IPv4 address, or an IPv6 address in brackets.
// Each may be followed by a port. The error says what to write instead, and does not repeat text.
func ParseHost(text string) (Host, error) {
	switch {
	case strings.Contains(text, "://"):
		return Host{}, errors.New(`a host is not a URL: write only its name, such as "example.com" or "example.com:8443"`)
	case strings.ContainsAny(text, "/?#"):
		return Host{}, errors.New(`a host has no path, and cannot be a range of addresses: write one name or address, such as "example.com"`)
	case strings.Contains(text, "@"):
		return Host{}, errors.New(`a host has no user name or password: write only what follows the "@"`)
	}
	name, port, err := splitHostPort(text)
	if err != nil {
		return Host{}, err
	}
	host, err := parseHostWithoutPort(name)
	if err != nil {
		return Host{}, err
	}
	host.port = port
	return host, nil
}

// splitHostPort returns port 0 if text has none. An IPv6 address keeps its brackets.
func splitHostPort(text string) (name string, port uint16, err error) {
	if strings.Count(text, ":") > 1 && !strings.HasPrefix(text, "[") {
		return "", 0, errors.New(`a host has at most one port, and an IPv6 address goes in brackets, such as "[2001:db8::1]:443"`)
	}
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 || strings.HasPrefix(text, "[") && !strings.HasSuffix(text[:colon], "]") {
		return text, 0, nil
	}
	number, err := strconv.ParseUint(text[colon+1:], 10, 16)
	if err != nil || number == 0 {
		return "", 0, errors.New("a port is one number from 1 to 65535: list the host once for each port, or leave the port out for 80 and 443")
	}
	return text[:colon], uint16(number), nil
}

func parseHostWithoutPort(text string) (Host, error) {
	if strings.HasPrefix(text, "[") {
		address, err := netip.ParseAddr(strings.TrimSuffix(text[1:], "]"))
		if err != nil || !address.Is6() || !strings.HasSuffix(text, "]") {
			return Host{}, errors.New(`brackets hold an IPv6 address, such as "[2001:db8::1]" or "[2001:db8::1]:443"`)
		}
		return hostAt(address)
	}
	if address, err := netip.ParseAddr(text); err == nil {
		return hostAt(address)
	}
	if text == "*" {
		return Host{}, errors.New(`"*" would allow every host: list the hosts, or write network = true`)
	}
	domain, wildcard := strings.CutPrefix(text, "*.")
	name, err := canonicalHostName(domain)
	if err != nil {
		return Host{}, err
	}
	if wildcard && !strings.Contains(name, ".") {
		return Host{}, errors.New(`a wildcard cannot cover a whole top-level domain: write a domain below it, such as "*.example.com"`)
	}
	return Host{name: name, wildcard: wildcard}, nil
}

func hostAt(address netip.Addr) (Host, error) {
	switch {
	case address.Zone() != "":
		return Host{}, errors.New(`an address cannot have a zone: remove the "%" and what follows it`)
	case address.Is4In6():
		return Host{}, fmt.Errorf("this is an IPv4 address in IPv6 form: write %q", address.Unmap().String())
	case address.IsUnspecified():
		return Host{}, errors.New(`this address names no machine: write "localhost" for this one, or network = true for all`)
	case address.IsMulticast():
		return Host{}, errors.New("a multicast address takes no connections: write the address of one machine")
	}
	return Host{address: address}, nil
}

// canonicalHostName checks a DNS name, and returns it in lower case and without a trailing dot.
func canonicalHostName(text string) (string, error) {
	// This check comes first because some other letters have an ASCII letter as their lower case.
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return "", errors.New(`a host's name must be ASCII: write its "xn--" form (Punycode)`)
	}
	name := strings.ToLower(strings.TrimSuffix(text, "."))
	switch {
	case name == "":
		return "", errors.New(`the host's name is missing: write one such as "example.com"`)
	case len(name) > maxHostName:
		return "", fmt.Errorf("a host's name has at most %d characters", maxHostName)
	case strings.Contains(name, "*"):
		return "", errors.New(`a wildcard can only be the whole first part of a name, as in "*.example.com"`)
	case strings.HasPrefix(name, "."):
		return "", errors.New(`a host's name cannot start with a dot: for the names below a domain, write "*.example.com"`)
	case strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "":
		return "", errors.New(`a host's name has only letters, digits, "-", "_" and dots: write each host as its own entry`)
	case endsInNumber(name):
		return "", errors.New(`this looks like an address: write four decimal numbers without leading zeros, such as "192.0.2.1"`)
	}
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxHostLabel {
			return "", fmt.Errorf("each part of a host's name, between its dots, has 1 to %d characters", maxHostLabel)
		}
	}
	return name, nil
}

// endsInNumber reports whether a resolver could take name for an address, as it does "127.1" and "0x7f000001".
func endsInNumber(name string) bool {
	last := name[strings.LastIndexByte(name, '.')+1:]
	if digits, isHex := strings.CutPrefix(last, "0x"); isHex {
		return strings.Trim(digits, "0123456789abcdef") == ""
	}
	return last != "" && strings.Trim(last, "0123456789") == ""
}

// String returns the entry's canonical spelling, which ParseHost reads back.
func (h Host) String() string {
	text := h.name
	switch {
	case h.wildcard:
		text = "*." + h.name
	case h.address.Is4():
		text = h.address.String()
	case h.address.Is6():
		text = "[" + h.address.String() + "]"
	}
	if h.port == 0 {
		return text
	}
	return text + ":" + strconv.Itoa(int(h.port))
}

// Ports returns the ports that the entry allows.
func (h Host) Ports() []uint16 {
	if h.port == 0 {
		return []uint16{80, 443}
	}
	return []uint16{h.port}
}

// Addresses returns the addresses that the entry names without a lookup.
// "localhost" names 127.0.0.1 and ::1, and any other name has none.
func (h Host) Addresses() []netip.Addr {
	switch {
	case h.address.IsValid():
		return []netip.Addr{h.address}
	case h.name == "localhost":
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	return nil
}

// IsLoopback reports whether the entry is "localhost" or a loopback address.
func (h Host) IsLoopback() bool {
	return slices.ContainsFunc(h.Addresses(), netip.Addr.IsLoopback)
}

// Allows reports whether the entry allows a connection to name, which may be an address without brackets.
// Case and a trailing dot do not count. A name that is not well formed is never allowed.
func (h Host) Allows(name string, port uint16) bool {
	if address, err := netip.ParseAddr(name); err == nil {
		return h.covers(Host{address: address}, port)
	}
	canonical, err := canonicalHostName(name)
	return err == nil && h.covers(Host{name: canonical}, port)
}

// covers reports whether h allows every name and address of other, at port.
func (h Host) covers(other Host, port uint16) bool {
	switch {
	case !slices.Contains(h.Ports(), port):
		return false
	case other.address.IsValid():
		return slices.Contains(h.Addresses(), other.address)
	case h.name == other.name:
		return h.wildcard == other.wildcard
	}
	return h.wildcard && strings.HasSuffix(other.name, "."+h.name)
}

// HostsCover reports whether list allows all that entry allows.
// An entry that is not well formed covers nothing, and nothing covers it.
func HostsCover(list []string, entry string) bool {
	wanted, err := ParseHost(entry)
	if err != nil {
		return false
	}
	for _, port := range wanted.Ports() {
		covered := slices.ContainsFunc(list, func(text string) bool {
			host, err := ParseHost(text)
			return err == nil && host.covers(wanted, port)
		})
		if !covered {
			return false
		}
	}
	return true
}
