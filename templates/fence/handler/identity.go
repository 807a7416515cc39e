package handler

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Identity is who makes a call.
type Identity struct {
	// Remote is false for the user who started the server on stdio.
	Remote bool
	// Issuer and Subject are those of a verified OIDC token, and otherwise empty.
	Issuer, Subject string
	Scopes          []string
	// Roles names the policy's roles that the caller has. It is nil where roles bind nothing, as on stdio.
	Roles []string
	// Mode names the mode of the call: the server's, or the one that the caller's roles give.
	Mode   string
	Claims Claims
}

// Claims are those of a verified OIDC token. Any other caller has none.
// A name is that of a claim, or else a dotted path such as "realm_access.roles".
type Claims struct{ token policy.Token }

// String keeps the claims out of a log in which a handler prints the whole [Identity].
func (Claims) String() string { return "[claims]" }

// Values returns a claim as text, or each of its items if it is a list. An object is left out.
func (c Claims) Values(name string) []string { return c.token.Values(name) }

// Text returns a claim that has one value. It returns "" if there is none, or several.
func (c Claims) Text(name string) string {
	values := c.Values(name)
	if len(values) != 1 {
		return ""
	}
	return values[0]
}

// JSON returns a claim as the token has it, or nil.
func (c Claims) JSON(name string) json.RawMessage { return slices.Clone(c.token.Claim(name)) }

// identityOf copies the lists, so that a handler cannot change what the guard goes by.
func identityOf(call *guard.Call) Identity {
	return Identity{
		Remote:  call.Caller.Remote,
		Issuer:  call.Caller.Issuer,
		Subject: call.Caller.Subject,
		Scopes:  slices.Clone(call.Caller.Scopes),
		Roles:   slices.Clone(call.Roles()),
		Mode:    call.Mode(),
		Claims:  Claims{token: call.Caller.Token},
	}
}

// callerKey is the context key of the Identity.
type callerKey struct{}

// Caller returns who makes the call that ctx belongs to.
func Caller(ctx context.Context) Identity {
	identity, _ := ctx.Value(callerKey{}).(Identity)
	return identity
}
