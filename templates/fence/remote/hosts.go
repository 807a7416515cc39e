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

// hostRules checks the Host and Origin headers against the server's names and the web pages that may call it.
// Without it, any page could call a local server, directly or by rebinding its own name.
type hostRules struct {
	// public is the endpoint as clients know it, or nil.
	public     *url.URL
	listenHost string
	origins    []string
}

func newHostRules(config *policy.HTTP, address string) (*hostRules, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: write HOST:PORT", address)
	}
	h := &hostRules{listenHost: host}
	if config.PublicURL != "" {
		h.public, err = parseWebURL(config.PublicURL)
		if err != nil {
			return nil, fmt.Errorf("public_url %q: %w", config.PublicURL, err)
		}
		if h.public.Path == "" || h.public.Path == "/" {
			h.public.Path = endpointPath
		}
		h.origins = append(h.origins, originOf(h.public))
	}
	for _, text := range config.AllowedOrigins {
		origin, err := parseWebURL(text)
		if err == nil && origin.Path != "" && origin.Path != "/" {
			err = errors.New("an origin has no path")
		}
		if err != nil {
			return nil, fmt.Errorf("allowed_origins %q: %w", text, err)
		}
		h.origins = append(h.origins, originOf(origin))
	}
	return h, nil
}

// parseWebURL parses an http or https URL, and normalizes its scheme and host as a browser does.
func parseWebURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https"):
		return nil, errors.New("write it like https://example.com")
	case u.User != nil || strings.ContainsAny(text, "?#*"):
		return nil, errors.New("it cannot have a user, query, fragment or wildcard")
	case strings.ContainsFunc(u.Host, func(r rune) bool { return r > unicode.MaxASCII }):
		return nil, errors.New("write the host in its ASCII (xn--) form")
	}
	defaultPort := ":80"
	if u.Scheme == "https" {
		defaultPort = ":443"
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	return u, nil
}

func originOf(u *url.URL) string { return u.Scheme + "://" + u.Host }

// endpoint returns the URL by which the client knows the server. It never trusts a
// forwarding header. Without a public_url it uses the Host header, which protect has checked.
func (h *hostRules) endpoint(r *http.Request) *url.URL {
	if h.public != nil {
		return h.public
	}
	return &url.URL{Scheme: "http", Host: r.Host, Path: endpointPath}
}

// protect turns away foreign hosts and origins, and answers CORS for the allowed ones.
func (h *hostRules) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Vary", "Origin")
		host := (&url.URL{Host: r.Host}).Hostname()
		direct := h.isDirect(r, host)
		isPublic := h.public != nil && strings.EqualFold(host, h.public.Hostname())
		if !direct && !isPublic {
			refuse(w, http.StatusForbidden, "the Host header is not a name of this server; its policy can add one as public_url")
			return
		}
		if sent := r.Header.Values("Origin"); len(sent) > 0 {
			origin := strings.ToLower(sent[0])
			isOwn := direct && origin == "http://"+strings.ToLower(r.Host)
			allowed := isOwn || slices.Contains(h.origins, origin)
			if len(sent) > 1 || !allowed {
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
func (h *hostRules) isDirect(r *http.Request, host string) bool {
	if policy.IsLoopback(host) {
		return true
	}
	if host != "" && strings.EqualFold(host, h.listenHost) {
		return true
	}
	ip := net.ParseIP(host)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ip != nil && local != nil && ip.Equal(local.IP)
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
