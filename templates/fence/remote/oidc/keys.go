package oidc

import (
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// refreshEvery is how often the keys are fetched, and so how long a withdrawn key goes on working.
	refreshEvery = 5 * time.Minute
	// trustFor is how long the last keys are trusted while the issuer does not answer.
	trustFor = time.Hour
	// fetchGap is the least time between two fetches, so that many bad tokens do not become many requests to the issuer.
	fetchGap    = time.Second
	fetchTime   = 10 * time.Second
	maxDocument = 1 << 20
)

// keyring holds an issuer's public keys. go-oidc's own remote set keeps a withdrawn
// key until it meets an unknown one, and asks the issuer again for every bad token.
type keyring struct {
	issuer string
	client *http.Client
	held   atomic.Pointer[fetched]
	flight singleflight.Group
	// lastTry needs no lock, since only one fetch runs at a time.
	lastTry time.Time
}

type fetched struct {
	keys *gooidc.StaticKeySet
	at   time.Time
}

// current returns the keys that can be trusted, which may be none.
func (k *keyring) current() *gooidc.StaticKeySet {
	if held := k.held.Load(); held != nil && time.Since(held.at) < trustFor {
		return held.keys
	}
	return &gooidc.StaticKeySet{}
}

// refresh fetches the keys. Within fetchGap of the last fetch it waits, and does not
// skip the fetch, so that the first token signed with a new key is accepted.
func (k *keyring) refresh(ctx context.Context) (*gooidc.StaticKeySet, error) {
	outcome := k.flight.DoChan("", func() (any, error) {
		time.Sleep(time.Until(k.lastTry.Add(fetchGap)))
		k.lastTry = time.Now()
		// Others wait for this fetch too, so it does not end with the request that began it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTime)
		defer cancel()
		keys, err := k.fetch(ctx)
		if err == nil {
			k.held.Store(&fetched{keys: &gooidc.StaticKeySet{PublicKeys: keys}, at: time.Now()})
		}
		return nil, err
	})
	select {
	case result := <-outcome:
		return k.current(), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (k *keyring) keepFresh(ctx context.Context, log *slog.Logger) {
	ticks := time.Tick(refreshEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if _, err := k.refresh(ctx); err != nil && ctx.Err() == nil {
			log.Warn("the issuer's keys were not refreshed", "issuer", k.issuer, "error", err)
		}
	}
}

func (k *keyring) fetch(ctx context.Context) ([]crypto.PublicKey, error) {
	keysURL, err := k.discover(ctx)
	if err != nil {
		return nil, err
	}
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := getJSON(ctx, k.client, keysURL, &set); err != nil {
		return nil, err
	}
	if set.Keys == nil {
		return nil, fmt.Errorf("%s is not a key set", keysURL)
	}
	return signingKeys(set.Keys), nil
}

// signingKeys skips what it cannot use, so a key of a new kind does not spoil the rest.
func signingKeys(set []json.RawMessage) (keys []crypto.PublicKey) {
	for _, text := range set {
		var key jose.JSONWebKey
		if err := key.UnmarshalJSON(text); err != nil {
			continue
		}
		if key.IsPublic() && (key.Use == "" || key.Use == "sig") {
			keys = append(keys, key.Key)
		}
	}
	return keys
}

func newClient() *http.Client {
	return &http.Client{Transport: secureTransport{next: http.DefaultTransport}}
}

// secureTransport refuses insecure URLs and bounds the size of a response. As a transport, it
// also checks the targets of redirects and the jwks_uri, which do not appear in the policy.
type secureTransport struct{ next http.RoundTripper }

func (t secureTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !isSecure(request.URL) {
		return nil, errors.New("keys are fetched only over https, or http on loopback")
	}
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxDocument)
	}
	return response, err
}

func isSecure(u *url.URL) bool {
	host := u.Hostname()
	return (u.Scheme == "https" && host != "") || (u.Scheme == "http" && policy.IsLoopback(host))
}
