//go:build linux

package e2e

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// offersOf returns the URIs, the templates and the prompts that a client is listed.
func offersOf(t *testing.T, s *server) (uris, templates, prompts []string) {
	t.Helper()
	for template, err := range s.ResourceTemplates(t.Context(), nil) {
		must(t, err)
		templates = append(templates, template.URITemplate)
	}
	for prompt, err := range s.Prompts(t.Context(), nil) {
		must(t, err)
		prompts = append(prompts, prompt.Name)
	}
	return s.listURIs(""), templates, prompts
}

func TestRolesDecideWhichOffersACallerGets(t *testing.T) {
	t.Parallel()
	inBothEras(t, func(t *testing.T, protocol string) {
		l := offersLaunch(t, "", "docs/ops/plan", "plan", "docs/board/minutes", "minutes", "payroll/june", "june")
		listening := l.listen(t)
		as := func(groups ...string) *server {
			return listening.connect(protocol, serviceClaims{"groups": groups, "scope": "compare"}.token(t))
		}
		// The caller with the most comes first, so that a view which was wrongly shared would show.
		both := as("sre", "hr")
		uris, templates, prompts := offersOf(t, both)
		expectSame(t, "the URIs of both roles", uris, []string{"all:///ops/plan", "pay:///june", "ops:///ops/plan"})
		expectSame(t, "their templates", len(templates), 5)
		expectSame(t, "their prompts", prompts, []string{"greet", "compare", "page"})
		expectSame(t, "their attachment", both.promptText("compare", "uri", "pay:///june", "name", "x"), `Error: "all:///x": no such file`)

		sre := as("sre")
		expectSame(t, "a resource of the role", sre.readURI("ops:///ops/plan"), "plan")
		expectSame(t, "a prompt of the role", sre.promptText("page"), "Page the owner.")

		staff := as("other")
		uris, templates, prompts = offersOf(t, staff)
		expectSame(t, "the URIs of neither role", uris, []string{"all:///ops/plan"})
		expectSame(t, "their templates", templates, []string{"notes:///{+path}", "all:///{+path}", "scoped:///{+path}"})
		expectSame(t, "their prompts", prompts, []string{"greet", "compare"})
		expect(t, staff.readURI("ops:///ops/plan"), "Refused (scope): ")
		expect(t, staff.readURI("pay:///june"), "Refused (scope): ")
		expect(t, staff.readURI("all:///board/minutes"), "Refused (path): ")
		expect(t, staff.promptText("page"), "Refused (scope): ")
		expect(t, staff.promptText("compare", "uri", "pay:///june", "name", "x"), "Refused (scope): ")
		_, err := staff.ListResources(t.Context(), &mcp.ListResourcesParams{Cursor: base64.RawURLEncoding.EncodeToString([]byte("pay:"))})
		expect(t, problemOf(t, err).Message, "Refused (argument): the cursor")
		if want := "ann resource.pay [pay:///june] refused scope"; !slices.Contains(offerLines(t, l), want) {
			t.Errorf("the audit log lacks %q", want)
		}
	})
}

func TestAnOfferAsksForItsScopes(t *testing.T) {
	t.Parallel()
	s := offersLaunch(t, "", "docs/a.txt", "first").listen(t)
	const read = `"uri":"scoped:///a.txt"`
	const get = `"name":"compare","arguments":{"uri":"scoped:///a.txt","name":"a.txt"}`
	const listen = `"notifications":{"resourceSubscriptions":["scoped:///a.txt"]}`
	for _, tt := range []struct{ granted, method, name, members, asked string }{
		{granted: "compare", method: "resources/read", name: "scoped:///a.txt", members: read, asked: "docs:read"},
		{granted: "compare", method: "subscriptions/listen", members: listen, asked: "docs:read"},
		{granted: "docs:read", method: "prompts/get", name: "compare", members: get, asked: "compare"},
		{granted: "compare", method: "prompts/get", name: "compare", members: get, asked: "compare docs:read"},
	} {
		reply := s.ask(serviceClaims{"scope": tt.granted}.token(t), tt.method, tt.name, tt.members)
		expectSame(t, "the status of "+tt.method, reply.status, http.StatusForbidden)
		expect(t, reply.header.Get("WWW-Authenticate"), "Bearer ", `error="insufficient_scope"`, `scope="`+tt.asked+`"`)
		expect(t, reply.body, "{", "Refused (scope): ")
	}

	granted := serviceClaims{"scope": "compare docs:read"}.token(t)
	expect(t, s.ask(granted, "resources/read", "scoped:///a.txt", read).body, "", `"text":"first"`)
	expect(t, s.ask(granted, "prompts/get", "compare", get).body, "", `"text":"first"`)
	expectSame(t, "the list with the scope", s.connect(modern, granted).listURIs("scoped:"), []string{"scoped:///a.txt"})
	expectSame(t, "the list without it", s.connect(modern, serviceToken(t, "ann")).listURIs(""), []string{"all:///a.txt"})
	expect(t, s.send(http.MethodGet, "/.well-known/oauth-protected-resource", "").body, "{", `"scopes_supported":["compare","docs:read"]`)
}

func TestTheHeadersAndTheCachingOfOffers(t *testing.T) {
	t.Parallel()
	s := offersLaunch(t, "", "docs/é.md", "first").listen(t)
	token := serviceToken(t, "ann")
	const uri = "notes:///é.md"
	const read = `"uri":"` + uri + `"`
	encoded := "=?base64?" + base64.StdEncoding.EncodeToString([]byte(uri)) + "?="
	expect(t, s.ask(token, "resources/read", encoded, read).body, "", `"text":"first"`, `"cacheScope":"private"`)
	for _, method := range []string{"resources/list", "resources/templates/list", "prompts/list"} {
		expect(t, s.ask(token, method, "", "").body, "", `"cacheScope":"private"`, `"ttlMs":0`)
	}
	for method, members := range map[string]string{"resources/read": read, "prompts/get": `"name":"greet","arguments":{"name":"Ann"}`} {
		for _, name := range []string{"", "other"} {
			reply := s.ask(token, method, name, members)
			expectSame(t, "the status for a wrong Mcp-Name", reply.status, http.StatusBadRequest)
			expect(t, reply.body, "{", "Mcp-Name")
		}
	}
}

func TestTelemetryHoldsNoURI(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	l := offersLaunch(t, "telemetry {}", "docs/"+canary+".md", canary)
	l.env = append(l.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.url)
	l.protocol = legacy
	s := l.start(t)
	uri := "notes:///" + canary + ".md"
	must(t, s.Subscribe(t.Context(), &mcp.SubscribeParams{URI: uri}))
	for _, reply := range []string{
		strings.Join(s.listURIs(""), " "),
		s.readURI(uri),
		s.readURI("notes:///" + canary + ".key"),
		s.readURI(canary + ":///a"),
		s.promptText("compare", "uri", uri, "name", canary+".md"),
		s.promptText(canary),
	} {
		expect(t, reply, "", canary)
	}
	must(t, s.Close())
	expectNotExported(t, c, "prompts/get compare")
	expectNotExported(t, c, "resource.notes")
}
