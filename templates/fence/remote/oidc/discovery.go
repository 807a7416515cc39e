package oidc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Discovery is written by hand because go-oidc tries only OpenID Connect's address, and an issuer for MCP may publish at others.

// mismatchError reports metadata of another issuer, or of one that the policy misspells.
type mismatchError struct{ discovered string }

func (e *mismatchError) Error() string {
	return fmt.Sprintf("the issuer calls itself %q", e.discovered)
}

// metadataURLs returns where an issuer may publish its metadata. OpenID Connect puts
// the well-known name after the issuer's path, RFC 8414 before it, and issuers mix the two.
func metadataURLs(issuer *url.URL) []string {
	const (
		openID = "/.well-known/openid-configuration"
		oauth  = "/.well-known/oauth-authorization-server"
	)
	origin := issuer.Scheme + "://" + issuer.Host
	path := strings.TrimSuffix(issuer.EscapedPath(), "/")
	if path == "" {
		return []string{origin + openID, origin + oauth}
	}
	return []string{origin + path + openID, origin + oauth + path, origin + openID + path, origin + path + oauth}
}

// discover returns the address of the issuer's keys.
func (k *keyring) discover(ctx context.Context) (string, error) {
	issuer, err := url.Parse(k.issuer)
	if err != nil {
		return "", err
	}
	var failures []error
	for _, address := range metadataURLs(issuer) {
		var metadata struct {
			Issuer  string `json:"issuer"`
			KeysURL string `json:"jwks_uri"`
		}
		err := getJSON(ctx, k.client, address, &metadata)
		switch {
		case err != nil:
			failures = append(failures, err)
		case metadata.Issuer == "" || metadata.KeysURL == "":
			failures = append(failures, fmt.Errorf("%s names no issuer or no jwks_uri", address))
		case metadata.Issuer != k.issuer:
			failures = append(failures, &mismatchError{discovered: metadata.Issuer})
		default:
			return metadata.KeysURL, nil
		}
	}
	return "", errors.Join(failures...)
}

func getJSON[T any](ctx context.Context, client *http.Client, address string, into *T) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Cache-Control", "no-cache")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", address, response.Status)
	}
	if err := json.NewDecoder(response.Body).Decode(into); err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	return nil
}
