package oidc

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/remote"
)

var config = policy.OIDC{Issuer: "https://issuer.example", Audience: "notes"}

// memoryIssuer answers with no network, so that these tests can run on a fake clock.
type memoryIssuer struct {
	mu            sync.Mutex
	keysURL, keys string
	fetches       int
}

func (m *memoryIssuer) RoundTrip(r *http.Request) (*http.Response, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := httptest.NewRecorder()
	if r.URL.Path == "/keys" {
		m.fetches++
		fmt.Fprint(w, m.keys)
	} else {
		fmt.Fprintf(w, `{"issuer":%q,"jwks_uri":%q}`, config.Issuer, m.keysURL)
	}
	return w.Result(), nil
}

func (m *memoryIssuer) publish(keys string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.keys = keys
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newKey returns a key set and a token that it verifies.
func newKey(algorithm jose.SignatureAlgorithm, private any) (keys, token string) {
	key := jose.JSONWebKey{Key: private}
	payload := fmt.Appendf(nil, `{"iss":%q,"aud":"notes","sub":"ann","exp":4000000000}`, config.Issuer)
	signed := must(must(jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, nil)).Sign(payload))
	return fmt.Sprintf(`{"keys":[{"kty":"future"},%s]}`, must(json.Marshal(key.Public()))), must(signed.CompactSerialize())
}

func TestKeysOverTime(t *testing.T) {
	keys, token := newKey(jose.RS256, must(rsa.GenerateKey(rand.Reader, 2048)))
	otherKeys, otherToken := newKey(jose.EdDSA, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	synctest.Test(t, func(t *testing.T) {
		issuer := &memoryIssuer{keysURL: config.Issuer + "/keys", keys: keys}
		ring := &keyring{issuer: config.Issuer, client: &http.Client{Transport: secureTransport{issuer}}}
		go ring.keepFresh(t.Context(), slog.New(slog.DiscardHandler))
		expect := func(step, token, want string) {
			got := "valid"
			if _, err := verify(t.Context(), config, ring, token); errors.Is(err, remote.ErrUnavailable) {
				got = "unavailable"
			} else if err != nil {
				got = "invalid"
			}
			if got != want {
				t.Errorf("%s: %s", step, got)
			}
		}
		expect("at first", token, "valid")

		var flood sync.WaitGroup
		for range 50 {
			flood.Go(func() { expect("an unknown key", otherToken, "invalid") })
		}
		flood.Wait()
		if issuer.fetches != 2 {
			t.Errorf("the keys were fetched %d times", issuer.fetches)
		}

		issuer.publish(otherKeys)
		time.Sleep(refreshEvery)
		expect("withdrawn, with no sight of the new key", token, "invalid")

		issuer.publish("<html>maintenance</html>")
		time.Sleep(trustFor / 2)
		expect("a known key in an outage", otherToken, "valid")
		expect("an unknown key in an outage", token, "unavailable")
		time.Sleep(trustFor)
		expect("a long outage", otherToken, "unavailable")

		issuer.publish(otherKeys)
		expect("afterwards", otherToken, "valid")
	})
}

func TestUnsafeKeySets(t *testing.T) {
	for want, issuer := range map[string]*memoryIssuer{
		"only over https": {keysURL: "http://issuer.example/keys", keys: `{"keys":[]}`},
		"too large":       {keysURL: config.Issuer + "/keys", keys: strings.Repeat(" ", maxDocument) + `{"keys":[]}`},
		"not a key set":   {keysURL: config.Issuer + "/keys", keys: `{"error":"busy"}`},
	} {
		ring := &keyring{issuer: config.Issuer, client: &http.Client{Transport: secureTransport{issuer}}}
		if _, err := ring.refresh(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
