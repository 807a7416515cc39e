package remote_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const audience = "https://notes.example/mcp"

type claims map[string]any

// issuer is an OIDC issuer on loopback, with one key at a time.
type issuer struct {
	url  string
	key  atomic.Pointer[jose.JSONWebKey]
	down atomic.Bool
}

func newIssuer(t testing.TB) *issuer {
	t.Helper()
	i := &issuer{}
	i.rotate(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case i.down.Load():
			http.Error(w, "internal detail", http.StatusBadGateway)
		case r.URL.Path == "/keys":
			_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{i.key.Load().Public()}})
		default:
			_ = json.NewEncoder(w).Encode(claims{"issuer": "http://" + r.Host, "jwks_uri": "http://" + r.Host + "/keys"})
		}
	}))
	t.Cleanup(server.Close)
	i.url = server.URL
	return i
}

func (i *issuer) config() policy.HTTP {
	return policy.HTTP{OIDC: &policy.OIDC{Issuer: i.url, Audience: audience}}
}

func (i *issuer) rotate(t testing.TB) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	i.key.Store(&jose.JSONWebKey{Key: key, KeyID: rand.Text(), Use: "sig"})
}

// token is a valid one of ann's, but for the changes. A nil value removes a claim.
func (i *issuer) token(t testing.TB, changes claims) string {
	t.Helper()
	return i.signedWith(t, jose.SigningKey{Algorithm: jose.ES256, Key: i.key.Load()}, nil, changes)
}

func (i *issuer) signedWith(t testing.TB, key jose.SigningKey, options *jose.SignerOptions, changes claims) string {
	t.Helper()
	all := claims{"iss": i.url, "aud": audience, "sub": "ann", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	payload, err := json.Marshal(all)
	if err != nil {
		t.Fatal(err)
	}
	signer, err := jose.NewSigner(key, options)
	if err != nil {
		t.Fatal(err)
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		t.Fatal(err)
	}
	token, err := signed.CompactSerialize()
	if err != nil {
		t.Fatal(err)
	}
	return token
}
