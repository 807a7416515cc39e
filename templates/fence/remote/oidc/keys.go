package oidc

import (
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"
)

const (
	// refreshEvery is how long a withdrawn key goes on working.
	refreshEvery = 5 * time.Minute
	// trustFor is how long keys outlast an issuer that does not answer.
	trustFor = time.Hour
	// fetchGap keeps a stream of bad tokens from becoming a stream of requests to the issuer.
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
	// lastTry belongs to the one fetch in flight.
	lastTry time.Time
}

type fetched struct {
	keys *gooidc.StaticKeySet
	at   time.Time
}

// current is empty when no keys can be trusted.
func (k *keyring) current() *gooidc.StaticKeySet {
	if held := k.held.Load(); held != nil && time.Since(held.at) < trustFor {
		return held.keys
	}
	return &gooidc.StaticKeySet{}
}

// refresh waits out fetchGap and does not give up, so the first token of a new key is accepted.
func (k *keyring) refresh(ctx context.Context) (*gooidc.StaticKeySet, error) {
	outcome := k.flight.DoChan("", func() (any, error) {
		time.Sleep(time.Until(k.lastTry.Add(fetchGap)))
		k.lastTry = time.Now()
		// Others wait for this fetch too, so it does not end with the request that began it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTime)
		defer cancel()
		keys, err := k.fetch(ctx)
		if err == nil {
			k.held.Store(&fetched{&gooidc.StaticKeySet{PublicKeys: keys}, time.Now()})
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
	for ticks := time.Tick(refreshEvery); ; {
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
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && (key.Use == "" || key.Use == "sig") {
			keys = append(keys, key.Key)
		}
	}
	return keys
}

func newClient() *http.Client {
	return &http.Client{Transport: secureTransport{http.DefaultTransport}}
}

// secureTransport also sees redirects and jwks_uri, which the policy does not.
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
	loopback := strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
	return u.Scheme == "https" && host != "" || u.Scheme == "http" && loopback
}
