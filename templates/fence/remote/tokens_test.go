package remote_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestOnlyBearerAccessTokensAreAccepted(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	s := newService(t, i.config()).start(t)
	typed := func(kind jose.ContentType) string {
		return i.signedWith(t, jose.SigningKey{Algorithm: jose.ES256, Key: i.key.Load()}, new(jose.SignerOptions).WithType(kind), nil)
	}
	for name, tt := range map[string]struct {
		token string
		want  int
	}{
		"JWT":                     {token: typed("JWT"), want: 200},
		"at+jwt":                  {token: typed("at+jwt"), want: 200},
		"at+jwt in full":          {token: typed("application/AT+JWT"), want: 200},
		"Keycloak's access token": {token: i.token(t, claims{"typ": "Bearer"}), want: 200},
		"Cognito's access token":  {token: i.token(t, claims{"token_use": "access"}), want: 200},
		"logout+jwt":              {token: typed("logout+jwt"), want: 401},
		"secevent+jwt":            {token: typed("application/secevent+JWT"), want: 401},
		"an untyped logout token": {token: i.token(t, claims{"events": claims{"http://schemas.openid.net/event/backchannel-logout": claims{}}}), want: 401},
		"bound by DPoP":           {token: i.token(t, claims{"cnf": claims{"jkt": "thumbprint"}}), want: 401},
		"bound by mutual TLS":     {token: i.token(t, claims{"cnf": claims{"x5t#S256": "thumbprint"}}), want: 401},
		"Keycloak's ID token":     {token: i.token(t, claims{"typ": "ID"}), want: 401},
		"Cognito's ID token":      {token: i.token(t, claims{"token_use": "id"}), want: 401},
	} {
		if got := s.post(t, initialize, bearer(tt.token)); got.status != tt.want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAnIssuerIsFoundAtEveryWellKnownAddress(t *testing.T) {
	t.Parallel()
	for address, path := range map[string]string{
		"/.well-known/oauth-authorization-server":        "",
		"/.well-known/oauth-authorization-server/tenant": "/tenant",
		"/.well-known/openid-configuration/tenant":       "/tenant/",
		"/tenant/.well-known/oauth-authorization-server": "/tenant",
		"/tenant/.well-known/openid-configuration":       "/tenant",
	} {
		i := newIssuer(t)
		keysURL := i.url + "/keys"
		metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != address {
				http.NotFound(w, r)
				return
			}
			_ = json.NewEncoder(w).Encode(claims{"issuer": "http://" + r.Host + path, "jwks_uri": keysURL})
		}))
		t.Cleanup(metadata.Close)
		i.url = metadata.URL + path
		s := newService(t, i.config()).start(t)
		if got := s.post(t, initialize, bearer(i.token(t, nil))); got.status != 200 {
			t.Errorf("%s: %+v", address, got)
		}
	}
}

func TestAMissingScopeIsChallenged(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	s := newService(t, i.config())
	s.Policy.Audit = &policy.Audit{}
	token := i.token(t, claims{"scope": "notes"})
	const arguments = `{"path":"note","content":"x"}`
	for body, sent := range map[string]headers{
		callOf("write", arguments):                s.start(t).open(t, token),
		callOf("write", arguments+","+modernMeta): modernHeaders("write", bearer(token)),
	} {
		got := s.post(t, body, sent)
		want := `Bearer realm="mcp", error="insufficient_scope", resource_metadata="http://` + s.address() + `/.well-known/oauth-protected-resource/mcp", scope="notes:write notes"`
		if got.status != 403 || got.header.Get("WWW-Authenticate") != want || !json.Valid([]byte(got.body)) || !strings.Contains(got.body, "Refused (scope): write needs") {
			t.Errorf("%+v", got)
		}
	}
	if log := s.log.String(); strings.Count(log, `"verdict":"refused","reason":"scope"`) != 2 {
		t.Errorf("the log is %s", log)
	}
}

func TestAStubsScopesAreNotAskedFor(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	s := newService(t, i.config())
	s.Policy.Modes[0].Write = nil
	s.Policy.Tools[0].Scopes = []string{"notes:read"}
	if got := s.start(t).post(t, initialize, nil).header.Get("WWW-Authenticate"); !strings.HasSuffix(got, `scope="notes:read"`) {
		t.Errorf("the challenge is %s", got)
	}
	if got := s.send(t, http.MethodGet, "/.well-known/oauth-protected-resource", nil, nil); !strings.Contains(got.body, `"scopes_supported":["notes:read"]`) {
		t.Errorf("the metadata is %+v", got)
	}
	got := s.post(t, callOf("write", `{"path":"note","content":"x"}`), s.open(t, i.token(t, nil)))
	if got.status != 200 || !strings.Contains(got.body, "Refused (mode)") {
		t.Errorf("a call to the stub: %+v", got)
	}
}
