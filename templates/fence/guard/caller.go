package guard

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Caller is who makes a call. The zero value is the user who started the server on stdio.
type Caller struct {
	// Remote marks a call over HTTP.
	Remote bool
	// Issuer and Subject are those of a verified OIDC token, and otherwise empty.
	Issuer, Subject string
	Scopes          []string
	// Token has all claims of that token, and is otherwise nil.
	Token policy.Token
}

// User returns a name that is the same for all calls of one user, and is safe
// as a file name or key however the subject is spelled. Stored data is filed under it.
func (c Caller) User() string {
	if c.Issuer == "" && c.Subject == "" {
		return confine.LocalUser
	}
	// The length keeps the issuer "ab" with the subject "c" apart from "a" with "bc".
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(c.Issuer), c.Issuer, c.Subject))
	return hex.EncodeToString(sum[:])
}

// Expiry returns when the caller's token ends. Only an OIDC token has an end.
func (c Caller) Expiry() (expiry time.Time, expires bool) {
	if c.Token == nil {
		return time.Time{}, false
	}
	var seconds json.Number
	_ = json.Unmarshal(c.Token.Claim("exp"), &seconds) // A token whose end cannot be read has ended.
	whole, _ := seconds.Float64()
	return time.Unix(int64(whole), 0), true
}

// HasExpired reports whether the caller's token has ended.
func (c Caller) HasExpired() bool {
	expiry, expires := c.Expiry()
	return expires && time.Now().After(expiry)
}

// checkScopes refuses a remote caller whose token lacks one of the tool's scopes.
func (t *Tool) checkScopes(_ context.Context, call *Call) error {
	if !t.LacksScopes(call.Caller) {
		return nil
	}
	return t.rules.RefusedScopes(call.Caller.Scopes)
}

// Scopes returns the scopes that a remote caller's token needs for the tool. A stub needs none.
func (t *Tool) Scopes() []string {
	if t.Refusal != nil {
		return nil
	}
	return t.rules.Scopes
}

// LacksScopes reports whether the caller's token lacks a scope that the tool needs. It is
// false for the local user, who has no token and could start the server with any policy.
func (t *Tool) LacksScopes(caller Caller) bool {
	return caller.Remote && t.Refusal == nil && t.rules.RefusedScopes(caller.Scopes) != nil
}
