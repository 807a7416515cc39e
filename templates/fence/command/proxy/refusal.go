package proxy

import (
	"net/http"
	"strconv"
)

// Cause is why a command did not get through to a host.
type Cause int

// The first three causes are the sandbox's decisions. The others befall a host that is listed.
const (
	// NotListed means that the list does not have the host with that port.
	NotListed Cause = iota + 1
	// PrivateAddress means that a listed name has only addresses that are neither public nor listed.
	PrivateAddress
	// OtherTLSName means that a tunnel to a listed host began with a TLS hello for another
	// name, or with one that could not be read.
	OtherTLSName
	// Unresolved means that no address was found for a listed name.
	Unresolved
	// Unreachable means that no address of a listed host took the connection.
	Unreachable
)

// String returns a clause whose subject is the host.
func (c Cause) String() string {
	switch c {
	case NotListed:
		return "it is not in the sandbox's network list"
	case PrivateAddress:
		return "it has a private address, which is not in the sandbox's network list"
	case OtherTLSName:
		return "it was not the host that the TLS handshake named"
	case Unresolved:
		return "it is listed, but its name could not be resolved"
	case Unreachable:
		return "it is listed, but the connection failed"
	}
	return "cause " + strconv.Itoa(int(c))
}

// Refusal is a host that a command asked for and did not get.
type Refusal struct {
	// Host is host:port, in printable ASCII. One that is not well formed is cut short and quoted.
	Host  string
	Cause Cause
}

// String returns a sentence that has neither a capital nor a full stop, such as
// "refused example.com:443: it is not in the sandbox's network list".
func (r Refusal) String() string {
	if r.status() == http.StatusForbidden {
		return "refused " + r.Host + ": " + r.Cause.String()
	}
	return "could not reach " + r.Host + ": " + r.Cause.String()
}

func (r Refusal) status() int {
	if r.Cause == Unresolved || r.Cause == Unreachable {
		return http.StatusBadGateway
	}
	return http.StatusForbidden
}

// refusedError carries a refusal through functions that return errors.
type refusedError struct{ Refusal }

func (e refusedError) Error() string { return "the sandbox " + e.String() }
