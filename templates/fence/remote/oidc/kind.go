package oidc

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

// kindClaims are the claims that mark a token as something other than a bearer access token.
// An issuer signs all of its kinds with the same keys, and some may have the server's audience.
type kindClaims struct {
	// Confirmation binds a token to a key or a certificate (RFC 7800), as DPoP and mutual TLS do.
	Confirmation *json.RawMessage `json:"cnf"`
	// Events marks a logout token or another security event (RFC 8417).
	Events *json.RawMessage `json:"events"`
	// Type is Keycloak's name for the kind, and Use is Amazon Cognito's.
	Type string `json:"typ"`
	Use  string `json:"token_use"`
}

// otherKinds are values of those two claims, in lower case.
var otherKinds = []string{"id", "refresh", "offline", "logout", "dpop"}

// checkKind refuses a verified token that is not meant to be sent as a bearer token.
func checkKind(raw string, claims kindClaims) error {
	signed, err := jose.ParseSignedCompact(raw, signatureAlgorithms())
	if err != nil {
		return err
	}
	// Most issuers type an access token as plain JWT, or not at all. One that names a kind must name this one (RFC 9068).
	declared, _ := signed.Signatures[0].Protected.ExtraHeaders[jose.HeaderType].(string)
	mediaType := strings.TrimPrefix(strings.ToLower(declared), "application/")
	switch {
	case strings.Contains(mediaType, "+") && mediaType != "at+jwt":
		return fmt.Errorf("the token's type is %q, not that of an access token", declared)
	case claims.Confirmation != nil:
		return errors.New("the token is bound to its sender by a cnf claim, which this server cannot check")
	case claims.Events != nil:
		return errors.New("the token reports an event, such as a logout, and is no access token")
	}
	for _, kind := range []string{claims.Type, claims.Use} {
		if slices.Contains(otherKinds, strings.ToLower(kind)) {
			return fmt.Errorf("the token's kind is %q, not a bearer access token", kind)
		}
	}
	return nil
}

func signatureAlgorithms() []jose.SignatureAlgorithm {
	typed := make([]jose.SignatureAlgorithm, len(algorithms))
	for i, name := range algorithms {
		typed[i] = jose.SignatureAlgorithm(name)
	}
	return typed
}
