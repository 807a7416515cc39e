package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// defaultSubject is that of a remote caller for which the test gives none. A real token always has one.
const defaultSubject = "test-user"

// Caller is who makes a call. The zero value is the user on stdio, in the default mode.
// Any of Subject, Scopes, Roles and Claims makes it a remote caller with a verified token, which needs an oidc block.
type Caller struct {
	// Mode is the one that the server was started in. Leave it out for a remote caller of a policy with roles.
	Mode    string
	Subject string
	Scopes  []string
	// Roles adds the claims that give these roles. The caller also has any other role that its claims match.
	Roles  []string
	Claims map[string]any
	// Approve answers the question of a tool that needs approval. If it is nil, the client cannot ask.
	Approve func(question string) bool
}

func (c Caller) isRemote() bool {
	return c.Subject != "" || c.Scopes != nil || c.Roles != nil || c.Claims != nil
}

// verified returns the caller as the guard would get it from a transport.
func (c Caller) verified(p *policy.Policy) (guard.Caller, error) {
	if !c.isRemote() {
		return guard.Caller{}, nil
	}
	if p.HTTP == nil || p.HTTP.OIDC == nil {
		return guard.Caller{}, fmt.Errorf("%s has no oidc block, so no caller has a token: leave Subject, Scopes, Roles and Claims out", p.Build)
	}
	token, err := c.token(p)
	if err != nil {
		return guard.Caller{}, err
	}
	subject, err := c.addSubject(token, cmp.Or(p.HTTP.OIDC.SubjectClaim, "sub"))
	if err != nil {
		return guard.Caller{}, err
	}
	// The subject may have replaced a claim that a role reads.
	held := p.RolesOf(token)
	for _, name := range c.Roles {
		if !slices.Contains(held, name) {
			return guard.Caller{}, fmt.Errorf("the subject %q cannot have the role %q", subject, name)
		}
	}
	scopes, err := token.Scopes()
	if err != nil {
		return guard.Caller{}, fmt.Errorf("the caller's scopes: %w", err)
	}
	return guard.Caller{Remote: true, Issuer: p.HTTP.OIDC.Issuer, Subject: subject, Scopes: scopes, Token: token}, nil
}

// addSubject returns the caller's subject, and sees to it that the token has it in the given claim.
func (c Caller) addSubject(token policy.Token, claim string) (string, error) {
	if c.Subject != "" || token.Claim(claim) == nil {
		subject := cmp.Or(c.Subject, defaultSubject)
		setClaim(token, claim, subject)
		return subject, nil
	}
	claimed := token.Values(claim)
	if len(claimed) != 1 || claimed[0] == "" {
		return "", fmt.Errorf("the claim %q does not name one subject, so the server would not accept the token", claim)
	}
	return claimed[0], nil
}

// token returns the caller's claims, with those for its scopes and roles.
func (c Caller) token(p *policy.Policy) (policy.Token, error) {
	token := policy.Token{}
	for name, value := range c.Claims {
		encoded, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("the claim %q: %w", name, err)
		}
		token[name] = encoded
	}
	if c.Scopes != nil {
		setClaim(token, "scope", strings.Join(c.Scopes, " "))
	}
	for _, name := range c.Roles {
		role := p.Role(name)
		if role == nil {
			return nil, fmt.Errorf("%s has no role %q", p.Build, name)
		}
		if role.Claim != "" {
			setClaim(token, role.Claim, append(token.Values(role.Claim), role.AnyOf[0]))
		}
	}
	return token, nil
}

func setClaim[T string | []string](token policy.Token, name string, value T) {
	token[name], _ = json.Marshal(value) // Strings can always be encoded.
}
