package remote

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// site is the names by which the server is known, and the web pages that may call it.
// Without it, any page could call a local server, directly or by rebinding its own name.
type site struct {
	// public is the endpoint as clients know it, or nil.
	public     *url.URL
	listenHost string
	origins    []string
}

func newSite(config *policy.HTTP, address string) (*site, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: write HOST:PORT", address)
	}
	s := &site{listenHost: host}
	if config.PublicURL != "" {
		if s.public, err = parseWebURL(config.PublicURL); err != nil {
			return nil, fmt.Errorf("public_url %q: %w", config.PublicURL, err)
		}
		if s.public.Path == "" || s.public.Path == "/" {
			s.public.Path = endpointPath
		}
		s.origins = append(s.origins, originOf(s.public))
	}
	for _, text := range config.AllowedOrigins {
		origin, err := parseWebURL(text)
		if err == nil && origin.Path != "" && origin.Path != "/" {
			err = errors.New("an origin has no path")
		}
		if err != nil {
			return nil, fmt.Errorf("allowed_origins %q: %w", text, err)
		}
		s.origins = append(s.origins, originOf(origin))
	}
	return s, nil
}

// parseWebURL spells the scheme and host as a browser does.
func parseWebURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("write it like https://example.com")
	case u.User != nil || strings.ContainsAny(text, "?#*"):
		return nil, errors.New("it cannot have a user, query, fragment or wildcard")
	case strings.ContainsFunc(u.Host, func(r rune) bool { return r > unicode.MaxASCII }):
		return nil, errors.New("write the host in its ASCII (xn--) form")
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	return u, nil
}

func originOf(u *url.URL) string { return u.Scheme + "://" + u.Host }

// endpoint never trusts a forwarding header. The Host it falls back on has passed protect.
func (s *site) endpoint(r *http.Request) *url.URL {
	if s.public != nil {
		return s.public
	}
	return &url.URL{Scheme: "http", Host: r.Host, Path: endpointPath}
}

// protect turns away foreign hosts and origins, and answers CORS for the allowed ones.
func (s *site) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Vary", "Origin")
		host := (&url.URL{Host: r.Host}).Hostname()
		direct := s.isDirect(r, host)
		if !direct && (s.public == nil || !strings.EqualFold(host, s.public.Hostname())) {
			refuse(w, http.StatusForbidden, "the Host header is not a name of this server; its policy can add one as public_url")
			return
		}
		if sent := r.Header.Values("Origin"); len(sent) > 0 {
			origin := strings.ToLower(sent[0])
			own := direct && origin == "http://"+strings.ToLower(r.Host)
			if len(sent) > 1 || !own && !slices.Contains(s.origins, origin) {
				refuse(w, http.StatusForbidden, "the Origin header is not one of this server's allowed_origins")
				return
			}
			header.Set("Access-Control-Allow-Origin", sent[0])
			header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate, Retry-After")
			if r.Method == http.MethodOptions {
				preflight(w, r)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// isDirect reports whether host names this machine, as it does with no proxy in between.
func (s *site) isDirect(r *http.Request, host string) bool {
	ip := net.ParseIP(host)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return policy.IsLoopback(host) ||
		host != "" && strings.EqualFold(host, s.listenHost) ||
		ip != nil && local != nil && ip.Equal(local.IP)
}

// preflight allows the headers that are asked for, since the protocol's Mcp-* set is open-ended.
func preflight(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Add("Vary", "Access-Control-Request-Headers")
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
}
