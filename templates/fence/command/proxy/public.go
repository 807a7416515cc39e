package proxy

import (
	"net/netip"
	"slices"
	"sync"
)

// specialRanges are the ranges that lead to no host on the internet. They are parsed on
// first use, because the server's binary starts again for each command.
var specialRanges = sync.OnceValue(func() []netip.Prefix {
	var ranges []netip.Prefix
	for _, text := range []string{
		"0.0.0.0/8",        // this network
		"10.0.0.0/8",       // private
		"100.64.0.0/10",    // carrier-grade NAT
		"127.0.0.0/8",      // loopback
		"168.63.129.16/32", // Azure's platform services, which answer only its own machines
		"169.254.0.0/16",   // link-local
		"172.16.0.0/12",    // private
		"192.0.0.0/24",     // protocol assignments
		"192.0.2.0/24",     // documentation
		"192.88.99.0/24",   // 6to4 relays
		"192.168.0.0/16",   // private
		"198.18.0.0/15",    // benchmarks
		"198.51.100.0/24",  // documentation
		"203.0.113.0/24",   // documentation
		"224.0.0.0/3",      // multicast, reserved and broadcast
		"::/3",             // below global unicast: loopback, local NAT64 and others
		"2001::/23",        // protocol assignments, such as Teredo
		"2001:db8::/32",    // documentation
		"3fff::/20",        // documentation
		"4000::/2",         // above global unicast
		"8000::/1",         // above global unicast: unique local, link-local and multicast
	} {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
})

// isPublic reports whether address is that of a host on the internet.
func isPublic(address netip.Addr) bool {
	// No range contains an address with a zone, so those must be ruled out first.
	if !address.IsValid() || address.Zone() != "" {
		return false
	}
	address = embeddedIPv4(address)
	return !slices.ContainsFunc(specialRanges(), func(special netip.Prefix) bool { return special.Contains(address) })
}

// embeddedIPv4 returns the IPv4 address to which an IPv4-mapped, NAT64 or 6to4 address leads.
// It returns any other address unchanged.
func embeddedIPv4(address netip.Addr) netip.Addr {
	bytes := address.As16()
	switch {
	case netip.MustParsePrefix("64:ff9b::/96").Contains(address):
		return netip.AddrFrom4([4]byte(bytes[12:16]))
	case netip.MustParsePrefix("2002::/16").Contains(address):
		return netip.AddrFrom4([4]byte(bytes[2:6]))
	}
	return address.Unmap()
}
