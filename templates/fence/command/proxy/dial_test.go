package proxy

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

// bothForms returns a CONNECT and a plain request for a host and port.
func bothForms(hostPort string) []string {
	return []string{connectTo(hostPort), get("http://" + hostPort + "/")}
}

func TestAHostThatIsNotListedIsNeitherResolvedNorDialled(t *testing.T) {
	tests := []struct {
		hosts           []string
		asked, reported string
	}{
		{hosts: nil, asked: "listed.test:80", reported: "listed.test:80"},
		{hosts: []string{listed}, asked: "OTHER.test.:80", reported: "other.test:80"},
		{hosts: []string{listed}, asked: "listed.test:22", reported: "listed.test:22"},
		{hosts: []string{listed}, asked: "x.listed.test:80", reported: "x.listed.test:80"},
		{hosts: []string{listed}, asked: public + ":80", reported: public + ":80"},
		{hosts: []string{listed}, asked: "localhost:80", reported: "localhost:80"},
		{hosts: []string{listed}, asked: "[::1]:80", reported: "[::1]:80"},
		{hosts: []string{listed}, asked: "listed.test:0", reported: `"listed.test:0"`},
		{hosts: []string{listed}, asked: "\uff4cisted.test:80", reported: `"\uff4cisted.test:80"`},
		{hosts: []string{"*.listed.test"}, asked: "listed.test:80", reported: "listed.test:80"},
		{hosts: []string{"*.listed.test"}, asked: "*.listed.test:80", reported: `"*.listed.test:80"`},
		{hosts: []string{"10.0.0.1"}, asked: "10.1:80", reported: `"10.1:80"`},
		{hosts: []string{listed}, asked: strings.Repeat("a", 999) + ":80", reported: `"` + strings.Repeat("a", 64) + `..."`},
	}
	for _, test := range tests {
		network := webServer(t, sayHost)
		w := newWorld(t, network, test.hosts...)
		for _, request := range bothForms(test.asked) {
			status, body := w.dial(0).ask(request)
			if status != http.StatusForbidden || !strings.HasPrefix(body, "the sandbox refused "+test.reported) {
				t.Errorf("%q with %q: %d %q", request, test.hosts, status, body)
			}
		}
		w.wantRefusals(Refusal{Host: test.reported, Cause: NotListed})
		if asked := slices.Concat(network.Resolved(), network.Dialled()); len(asked) > 0 {
			t.Errorf("%s with %q: the network was asked for %q", test.asked, test.hosts, asked)
		}
	}
}

func TestAPrivateAddressMustItselfBeListedForThePort(t *testing.T) {
	tests := []struct {
		answer, alsoListed, dialled string
	}{
		{answer: "10.0.0.1", alsoListed: "10.0.0.2"},
		{answer: "10.0.0.1", alsoListed: "10.0.0.1:443"},
		{answer: "127.0.0.1", alsoListed: "localhost:81"},
		{answer: "::ffff:10.0.0.1", alsoListed: "10.0.0.2"},
		{answer: "fd00::1", alsoListed: "[fd00::2]"},
		{answer: "10.0.0.1", alsoListed: "10.0.0.1", dialled: "10.0.0.1:80"},
		{answer: "::ffff:10.0.0.1", alsoListed: "10.0.0.1:80", dialled: "10.0.0.1:80"},
		{answer: "fd00::1", alsoListed: "[fd00::1]", dialled: "[fd00::1]:80"},
	}
	for _, test := range tests {
		for _, request := range bothForms(listed + ":80") {
			network := newNetwork()
			network.SetName(listed, test.answer)
			w := newWorld(t, network, listed, test.alsoListed)
			status, _ := w.dial(0).ask(request)
			if dialled := strings.Join(network.Dialled(), " "); dialled != test.dialled {
				t.Errorf("%+v: dialled %q", test, dialled)
			}
			if test.dialled != "" {
				continue
			}
			w.wantRefusals(Refusal{Host: listed + ":80", Cause: PrivateAddress})
			if status != http.StatusForbidden {
				t.Errorf("%+v: status %d", test, status)
			}
		}
	}
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	network := webServer(t, sayHost)
	network.SetName(listed, "10.0.0.1", "11.0.0.2", public)
	w := newWorld(t, network, listed)
	w.tunnel("Listed.Test.:80")
	if dialled := slices.Sorted(slices.Values(network.Dialled())); !slices.Equal(dialled, []string{public + ":80", "11.0.0.2:80"}) {
		t.Errorf("dialled %q", dialled)
	}
	if !slices.Equal(network.Resolved(), []string{listed}) {
		t.Errorf("resolved %q", network.Resolved())
	}

	network.SetName(listed, "10.0.0.1")
	w.dial(0).ask(connectTo(listed + ":80"))
	w.wantRefusals(Refusal{Host: listed + ":80", Cause: PrivateAddress})
}

func TestAnAddressThatHangsDoesNotHoldUpTheNext(t *testing.T) {
	network := webServer(t, sayHost)
	network.SetName(listed, "11.0.0.2", public)
	dial := func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
		if address.Addr().String() != public {
			<-ctx.Done()
		}
		return network.Dial(ctx, address)
	}
	w := newWorldOn(t, Network{Resolve: network.Resolve, Dial: dial}, listed)
	w.tunnel(listed + ":80")
}

func TestAListedHostThatFailsIsToldApart(t *testing.T) {
	w := newWorld(t, newNetwork(), listed, "missing.test")
	for _, request := range slices.Concat(bothForms("missing.test:80"), bothForms(listed+":80")) {
		status, body := w.dial(0).ask(request)
		if status != http.StatusBadGateway || !strings.Contains(body, "it is listed") {
			t.Errorf("%q: %d %q", request, status, body)
		}
	}
	w.wantRefusals(Refusal{Host: "missing.test:80", Cause: Unresolved}, Refusal{Host: listed + ":80", Cause: Unreachable})
}

func TestIsPublic(t *testing.T) {
	special := strings.Fields(`0.0.0.0 0.1.2.3 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 127.255.0.1 169.254.0.1
		172.16.0.0 172.31.255.255 192.0.0.8 192.0.2.1 192.88.99.1 192.168.1.1 198.19.255.255 198.51.100.1 203.0.113.1
		224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::11.0.0.1 ::ffff:0:b00:1 64:ff9b:1::b00:1 100::1 2001::1 2001:db8::1
		3fff::1 5f00::1 fc00::1 fd00::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1`)
	ordinary := strings.Fields(`9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 198.20.0.0
		223.255.255.255 2001:200::1 2a00::1`)
	for _, text := range slices.Concat(special, ordinary) {
		address := netip.MustParseAddr(text)
		forms := []netip.Addr{address}
		if address.Is4() {
			b := address.As4()
			forms = append(forms,
				netip.MustParseAddr("::ffff:"+text),
				netip.MustParseAddr("64:ff9b::"+text),
				netip.AddrFrom16([16]byte{0x20, 0x02, b[0], b[1], b[2], b[3], 15: 1}))
		}
		for _, form := range forms {
			if want := slices.Contains(ordinary, text); isPublic(form) != want {
				t.Errorf("isPublic(%s): want %t", form, want)
			}
		}
	}
	if isPublic(netip.Addr{}) {
		t.Error("the zero address is public")
	}
}
