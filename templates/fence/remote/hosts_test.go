package remote_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestHostAndOrigin(t *testing.T) {
	t.Parallel()
	local := newService(t, policy.HTTP{}).start(t)
	proxied := newService(t, policy.HTTP{TokenEnv: "TOKEN", PublicURL: "https://notes.example", AllowedOrigins: []string{"https://App.example:443/"}}).start(t)
	for _, tt := range []struct {
		sent           headers
		local, proxied int
	}{
		{headers{}, 200, 200},
		{headers{"Host": "LocalHost:1"}, 200, 200},
		{headers{"Host": "[::1]:1"}, 200, 200},
		{headers{"Host": "localhost:1", "Origin": "http://localhost:1"}, 200, 200},
		{headers{"Host": "localhost:1", "Origin": "http://localhost:2"}, 403, 403},
		{headers{"Host": "other.example"}, 403, 403},
		{headers{"Host": "other.example", "Origin": "http://other.example"}, 403, 403},
		{headers{"Host": "other.example", "X-Forwarded-Host": "notes.example"}, 403, 403},
		{headers{"Host": "localhost.other.example"}, 403, 403},
		{headers{"Host": "Notes.Example"}, 403, 200},
		{headers{"Host": "notes.example", "Origin": "https://notes.example"}, 403, 200},
		{headers{"Host": "notes.example", "Origin": "http://notes.example"}, 403, 403},
		{headers{"Origin": "https://app.example"}, 403, 200},
		{headers{"Origin": "https://app.example:8443"}, 403, 403},
		{headers{"Origin": "https://app.example.other.example"}, 403, 403},
		{headers{"Origin": "null"}, 403, 403},
		{headers{"Origin": ""}, 403, 403},
	} {
		tt.sent["Authorization"] = "Bearer " + secret
		a := local.post(t, initialize, tt.sent)
		b := proxied.post(t, initialize, tt.sent)
		if a.status != tt.local || b.status != tt.proxied {
			t.Errorf("%v: got %d and %d", tt, a.status, b.status)
		}
	}
	if got := local.send(t, http.MethodGet, "/healthz", nil, headers{"Host": "replica-1"}); got.status != 200 {
		t.Errorf("a probe: %+v", got)
	}
}

func TestCORS(t *testing.T) {
	t.Parallel()
	const page = "https://app.example"
	s := newService(t, policy.HTTP{TokenEnv: "TOKEN", AllowedOrigins: []string{page}}).start(t)
	asks := headers{"Origin": page, "Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,mcp-name"}
	got := s.send(t, http.MethodOptions, "/mcp", nil, asks)
	if got.status != 204 || got.header.Get("Access-Control-Allow-Origin") != page || got.header.Get("Access-Control-Allow-Headers") != "authorization,mcp-name" {
		t.Errorf("preflight: %+v", got)
	}
	for token, needed := range map[string]string{secret: "Mcp-Session-Id", "wrong": "WWW-Authenticate"} {
		got := s.post(t, initialize, headers{"Origin": page, "Authorization": "Bearer " + token}).header
		if got.Get("Access-Control-Allow-Origin") != page || got.Get(needed) == "" || !strings.Contains(got.Get("Access-Control-Expose-Headers"), needed) {
			t.Errorf("the page cannot read %s: %v", needed, got)
		}
	}
	asks["Origin"] = "https://other.example"
	if got := s.send(t, http.MethodOptions, "/mcp", nil, asks); got.status != 403 || got.header.Get("Access-Control-Allow-Origin") != "" {
		t.Errorf("a foreign preflight: %+v", got)
	}
}
