//go:build linux

package e2e

import (
	"crypto/ed25519"
	"debug/buildinfo"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// serviceTools show who calls, and stay in flight for as long as a test wants.
const serviceTools = `
tool "whoami" {
  description = "Name the caller."
  rate        = "2/1h"
  annotations { read_only = true }
  handler {}
}

tool "ask" {
  description = "Name the caller, once they agree."
  approval    = true
  annotations { read_only = true }
  handler {}
}

tool "hold" {
  description = "Wait for a file named release."
  annotations { read_only = true }
  handler {}
}
`

const serviceHandlers = `package handlers

import (
	"context"
	"fmt"
	"os"
	"time"
)

type Handlers struct{}

func New(context.Context) (*Handlers, error) { return &Handlers{}, nil }

func (h *Handlers) Whoami(ctx context.Context, _ WhoamiArgs) (Result, error) {
	return Text(fmt.Sprintf("%+v", Caller(ctx))), nil
}

func (h *Handlers) Ask(ctx context.Context, _ AskArgs) (Result, error) {
	return Text("approved by " + Caller(ctx).Subject), nil
}

func (h *Handlers) Hold(ctx context.Context, _ HoldArgs) (Result, error) {
	fmt.Fprintln(os.Stderr, "holding")
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat("release"); err == nil {
			return Text("released"), nil
		}
	}
	return Result{}, ctx.Err()
}
`

const serviceTokenPolicy = `
server "team-memory" {}

root "notes" {
  path  = "."
  mount = "/notes"
}

tool "read_file" {}

http {
  token_env = "NOTES_TOKEN"
}

audit {}
`

// serviceBinary has serviceTools too if the store is a folder.
func serviceBinary(t testing.TB, store string) string {
	t.Helper()
	if store == "folder" {
		return binary(t, servicePolicy(t, store)+serviceTools, "handlers/handlers.go", serviceHandlers)
	}
	return binary(t, servicePolicy(t, store))
}

func onServiceStores(t *testing.T, test func(*testing.T, *service)) {
	for _, store := range []string{"folder", "sqlite", "postgres"} {
		t.Run(store, func(t *testing.T) {
			var env []string
			if store == "postgres" {
				env = append(env, "DATABASE_URL="+serviceDatabase(t).String())
			}
			test(t, spawnService(t, serviceBinary(t, store), env...).ready())
		})
	}
}

// audited stops the server, and returns its audit log as "caller tool verdict reason".
func (s *service) audited(issuer string) (records []string) {
	s.t.Helper()
	must(s.t, s.command.Process.Signal(syscall.SIGTERM))
	s.exitCode()
	for line := range strings.Lines(s.stderr.String()) {
		var record struct{ Caller, Issuer, Tool, Verdict, Reason string }
		if json.Unmarshal([]byte(line), &record) != nil {
			continue
		}
		if record.Issuer != issuer {
			s.t.Errorf("want the issuer %q in %s", issuer, line)
		}
		records = append(records, strings.TrimSpace(strings.Join([]string{record.Caller, record.Tool, record.Verdict, record.Reason}, " ")))
	}
	return records
}

func TestServiceTurnsAwayBadTokens(t *testing.T) {
	valid := serviceToken(t, "ann")
	parts := strings.Split(valid, ".")
	others := strings.Split(serviceToken(t, "bob"), ".")
	invalid := map[string]string{
		"no token":          "",
		"not a JWT":         "opaque",
		"expired":           serviceClaims{"exp": time.Now().Add(-time.Minute).Unix()}.token(t),
		"no expiry":         serviceClaims{"exp": nil}.token(t),
		"not yet valid":     serviceClaims{"nbf": time.Now().Add(time.Hour).Unix()}.token(t),
		"wrong audience":    serviceClaims{"aud": "https://other.example.com/mcp"}.token(t),
		"no audience":       serviceClaims{"aud": nil}.token(t),
		"wrong issuer":      serviceClaims{"iss": serviceIssuer() + "/other"}.token(t),
		"no subject":        serviceClaims{"sub": nil}.token(t),
		"alg none":          base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + parts[1] + ".",
		"public key as MAC": serviceClaims{}.signedWith(t, jose.HS256, []byte(serviceKey.Public().(ed25519.PublicKey))),
		"another's claims":  parts[0] + "." + parts[1] + "." + others[2],
	}
	onServiceStores(t, func(t *testing.T, s *service) {
		t.Parallel() // a bad signature waits for its turn to ask the issuer
		const create = `"arguments":{"command":"create","path":"/memories/note","file_text":"x"}`
		ann := s.connect(legacy, valid)
		for _, session := range []string{ann.ID(), ""} {
			for name, token := range invalid {
				want := `Bearer realm="mcp", error="invalid_token", resource_metadata="https://memory.example.com/.well-known/oauth-protected-resource/mcp", scope="memory"`
				if token == "" {
					want = strings.Replace(want, ` error="invalid_token",`, "", 1)
				}
				if got := s.post(session, token, "memory", create); got.status != http.StatusUnauthorized || got.header.Get("WWW-Authenticate") != want {
					t.Errorf("%s, in session %q: %+v", name, session, got)
				}
			}
			for _, scope := range []any{nil, "memory:read other"} {
				got := s.post(session, serviceClaims{"scope": scope}.token(t), "memory", create)
				expect(t, got.body, "", "Refused (scope): memory needs a token with the scopes memory", `"isError":true`)
			}
		}
		// Had any of them got through, the name would be taken.
		expect(t, s.post(ann.ID(), valid, "memory", create).body, "", "File created")
		want := append(slices.Repeat([]string{"ann memory refused scope"}, 4), "ann memory started", "ann memory allowed")
		if diff := cmp.Diff(want, s.audited(serviceIssuer())); diff != "" {
			t.Error(diff)
		}
		if strings.Contains(s.stderr.String(), parts[1]) {
			t.Errorf("a token is in the log:\n%s", s.stderr)
		}
	})
}

func TestServiceKeepsUsersApart(t *testing.T) {
	subjects := []string{"ann", "bob", "Ann", "ann ", "ann/", "bob/../ann", "..", ".", "%", "a_n", "ann\x00", "shared", "local", "café", "cafe\u0301", strings.Repeat("x", 2000)}
	onServiceStores(t, func(t *testing.T, s *service) {
		users := make([]*server, len(subjects))
		for n, subject := range subjects {
			users[n] = s.connect([]string{legacy, modern}[n%2], serviceToken(t, subject))
			expect(t, users[n].call("memory", `{"command":"create","path":"/memories/note","file_text":"secret %d."}`, n), "File created")
			expect(t, users[n].call("memory", `{"command":"create","path":"/memories/own-%d/file","file_text":""}`, n), "File created")
		}
		bob := users[1]
		for _, arguments := range []string{
			`{"command":"view","path":"/memories/own-0/file"}`,
			`{"command":"insert","path":"/memories/own-0/file","insert_line":0,"insert_text":"x"}`,
			`{"command":"rename","old_path":"/memories/own-0","new_path":"/memories/taken"}`,
			`{"command":"delete","path":"/memories/own-0"}`,
		} {
			expect(t, bob.call("memory", arguments), "Error: ", "does not exist")
		}
		expect(t, bob.call("memory", `{"command":"view","path":"/memories/.."}`), "Refused (path)")
		if got := s.post(users[0].ID(), serviceToken(t, "bob"), "memory", `"arguments":{"command":"view","path":"/memories/note"}`); got.status != http.StatusForbidden {
			t.Errorf("bob, in ann's session: %+v", got)
		}
		// Each deletes names that the next still has to find.
		for n, user := range users {
			listing := user.call("memory", `{"command":"view","path":"/memories"}`)
			own := fmt.Sprintf("/memories/own-%d/", n)
			if diff := cmp.Diff([]string{"/memories/note", own, own + "file"}, regexp.MustCompile(`/memories/\S+`).FindAllString(listing, -1)); diff != "" {
				t.Errorf("%.20q: %s", subjects[n], diff)
			}
			expect(t, user.call("memory", `{"command":"view","path":"/memories/note"}`), "Here's", fmt.Sprintf("\tsecret %d.", n))
			expect(t, user.call("memory", `{"command":"delete","path":"/memories/note"}`), "Successfully deleted")
		}
	})
}

func TestServiceKnowsTheCaller(t *testing.T) {
	s := spawnService(t, serviceBinary(t, "folder")).ready()
	ann := serviceToken(t, "ann")
	bob := serviceClaims{"sub": "bob", "scope": nil, "scp": []string{"a", "b"}}.token(t)
	identity := "{Remote:true Issuer:" + serviceIssuer() + " Subject:"
	expect(t, s.connect(legacy, ann).call("whoami", `{}`), identity+"ann Scopes:[memory] Roles:[] Mode:write Claims:[claims]}")
	expect(t, s.connect(modern, ann).call("whoami", `{}`), identity+"ann Scopes:[memory] Roles:[] Mode:write Claims:[claims]}")
	// Neither a new token nor a new session renews the rate.
	expect(t, s.connect(legacy, serviceClaims{"jti": "2"}.token(t)).call("whoami", `{}`), "Refused (limit)")
	expect(t, s.connect(modern, bob).call("whoami", `{}`), identity+"bob Scopes:[a b] Roles:[] Mode:write Claims:[claims]}")

	approveAs := func(token string) string {
		asked := s.post("", ann, "ask", `"arguments":{}`).body
		state := regexp.MustCompile(`"requestState":"[^"]+"`).FindString(asked)
		if state == "" {
			t.Fatalf("no question in %s", asked)
		}
		return s.post("", token, "ask", `"arguments":{},`+state+`,"inputResponses":{"approval":{"action":"accept","content":{"confirm":true}}}`).body
	}
	expect(t, approveAs(bob), "", "Refused (approval)")
	expect(t, approveAs(ann), "", "approved by ann")

	want := []string{
		"ann whoami allowed", "ann whoami allowed", "ann whoami refused limit", "bob whoami allowed",
		"ann ask asked", "bob ask refused approval", "ann ask asked", "ann ask allowed",
	}
	if diff := cmp.Diff(want, s.audited(serviceIssuer())); diff != "" {
		t.Error(diff)
	}
}

func TestServiceBehindAProxy(t *testing.T) {
	s := spawnService(t, serviceBinary(t, "folder")).ready()
	for _, tt := range []struct {
		host, origin string
		want         int
	}{
		{"memory.example.com", "", http.StatusOK},
		{"memory.example.com", "https://memory.example.com", http.StatusOK},
		{"memory.example.com", "https://other.example.com", http.StatusForbidden},
		{"other.example.com", "", http.StatusForbidden},
	} {
		got := s.post("", serviceToken(t, "ann"), "memory", `"arguments":{"command":"view","path":"/memories"}`, "Host", tt.host, "Origin", tt.origin)
		if got.status != tt.want {
			t.Errorf("%v: %+v", tt, got)
		}
	}
	expect(t, s.send(http.MethodGet, "/healthz", "", "Host", "replica-1").body, "ok")
	expect(t, s.send(http.MethodGet, "/.well-known/oauth-protected-resource/mcp", "", "Host", "memory.example.com").body,
		`{"resource":"`+serviceAudience+`"`, `"authorization_servers":["`+serviceIssuer()+`"]`, `"scopes_supported":["memory"]`)
}

// A server would refuse to start with these, and by then it is being deployed.
func TestServiceAddressesAreCheckedWhenGenerating(t *testing.T) {
	for line, want := range map[string]string{
		`public_url = "https://*.example.com"`:       "no wildcard",
		`public_url = "https://mémoire.example"`:     "xn--",
		`allowed_origins = ["https://café.example"]`: "xn--",
	} {
		_, err := generate(strings.Replace(serviceTokenPolicy, "http {", "http {\n"+line, 1), folder(t))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestServiceWithASharedToken(t *testing.T) {
	const token = "0123456789abcdef"
	program := binary(t, serviceTokenPolicy)
	if unset := spawnService(t, program); unset.exitCode() != 2 || !strings.Contains(unset.stderr.String(), "NOTES_TOKEN is unset") {
		t.Errorf("with no token it ended with %v: %s", unset.command.ProcessState, unset.stderr)
	}
	s := spawnService(t, program, "NOTES_TOKEN="+token).ready()
	plant(t, s.dir, "note", "hello")
	for _, wrong := range []string{"", token[1:], token + "0"} {
		if got := s.post("", wrong, "read_file", `"arguments":{"path":"/notes/note"}`); got.status != http.StatusUnauthorized {
			t.Errorf("%q: %+v", wrong, got)
		}
	}
	for _, era := range []string{legacy, modern} {
		expect(t, s.connect(era, token).call("read_file", `{"path":"/notes/note"}`), "hello")
	}
	if diff := cmp.Diff([]string{"remote read_file allowed", "remote read_file allowed"}, s.audited("")); diff != "" {
		t.Error(diff)
	}
}

func TestServiceDrains(t *testing.T) {
	s := spawnService(t, serviceBinary(t, "folder")).ready()
	eras := []string{legacy, modern}
	replies := make(chan string, len(eras))
	for _, era := range eras {
		client := s.connect(era, serviceToken(t, "ann"))
		go func() {
			if result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "hold"}); err != nil {
				replies <- err.Error()
			} else {
				replies <- textOf(result)
			}
		}()
	}
	s.until("the calls to start", func() bool { return strings.Count(s.stderr.String(), "holding\n") == len(eras) })

	must(t, s.command.Process.Signal(syscall.SIGTERM))
	address, err := url.Parse(s.url)
	must(t, err)
	s.until("the server to stop accepting", func() bool {
		conn, err := net.Dial("tcp", address.Host)
		if err == nil {
			conn.Close()
		}
		return err != nil
	})
	plant(t, s.dir, "release", "")
	for range eras {
		expect(t, <-replies, "released")
	}
	if code := s.exitCode(); code != 0 || strings.Contains(s.stderr.String(), "level=WARN") {
		t.Errorf("exit %d\n%s", code, s.stderr)
	}
}

func TestServiceLinksOnlyWhatItUses(t *testing.T) {
	const oidc, jose, pgx, sqlite = "github.com/coreos/go-oidc/v3", "github.com/go-jose/go-jose/v4", "github.com/jackc/pgx/v5", "modernc.org/sqlite"
	const remote, sql = "/fence/remote.", "database/sql.(*DB)"
	for name, tt := range map[string]struct {
		program string
		want    []string
	}{
		"no http or store": {binary(t, example(t, "memory")), nil},
		"shared token":     {binary(t, serviceTokenPolicy), []string{remote}},
		"folder":           {serviceBinary(t, "folder"), []string{remote, oidc, jose}},
		"sqlite":           {serviceBinary(t, "sqlite"), []string{remote, sql, oidc, jose, sqlite}},
		"postgres":         {serviceBinary(t, "postgres"), []string{remote, sql, oidc, jose, pgx}},
	} {
		code := contentOf(t, tt.program)
		info, err := buildinfo.ReadFile(tt.program)
		must(t, err)
		var linked []string
		for _, symbol := range []string{remote, sql} {
			if strings.Contains(code, symbol) {
				linked = append(linked, symbol)
			}
		}
		for _, path := range []string{oidc, jose, pgx, sqlite} {
			if slices.ContainsFunc(info.Deps, func(module *debug.Module) bool { return module.Path == path }) {
				linked = append(linked, path)
			}
		}
		if !slices.Equal(linked, tt.want) {
			t.Errorf("%s: links %q, want %q", name, linked, tt.want)
		}
	}
}

func TestServiceSuiteNeedsNoDatabase(t *testing.T) {
	plan, err := generate(servicePolicy(t, "postgres"), folder(t))
	must(t, err)
	// Where a database is named, it may be the real one.
	named := startDatabaseRelay(t, "")
	for _, dsn := range []string{"", "postgres://memory@" + named.address + "/memory"} {
		t.Setenv("DATABASE_URL", dsn)
		if rows, err := plan.RunSuite(t.Context(), plan.Config.Builds[0]); err != nil || rows == 0 {
			t.Errorf("with %q, %d rows passed: %v", dsn, rows, err)
		}
	}
	if count := named.accepted.Load(); count != 0 {
		t.Errorf("the suite opened %d connections to the database", count)
	}
}
