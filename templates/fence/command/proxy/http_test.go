package proxy

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/proxy/proxytest"
)

func TestEachRequestOnAConnectionIsChecked(t *testing.T) {
	network := webServer(t, sayHost)
	w := newWorld(t, network, listed)
	c := w.dial(0)
	for range 2 {
		if status, body := c.ask(get("http://listed.test/")); status != http.StatusOK || body != listed {
			t.Fatalf("%d %q", status, body)
		}
	}
	if status, body := c.ask(get("http://other.test/")); status != http.StatusForbidden {
		t.Errorf("%d %q", status, body)
	}
	w.wantRefusals(Refusal{Host: other + ":80", Cause: NotListed})
}

func TestTheHostHeaderLeadsNowhereElse(t *testing.T) {
	w := newWorld(t, webServer(t, sayHost), listed)
	if _, body := w.dial(0).ask("GET http://listed.test/ HTTP/1.1\r\nHost: other.test\r\n\r\n"); body != listed {
		t.Errorf("the server was asked for %q", body)
	}
	if status, _ := w.dial(0).ask(get("http://listed.test@other.test/")); status != http.StatusForbidden {
		t.Errorf("a listed name as the user: %d", status)
	}
}

func TestWhatIsNoProxyRequestIsTurnedDown(t *testing.T) {
	network := webServer(t, sayHost)
	w := newWorld(t, network, listed)
	requests := []string{get("/"), get("ftp://listed.test/"), get("http:listed.test"), "OPTIONS * HTTP/1.1\r\nHost: listed.test\r\n\r\n", "nonsense\r\n\r\n"}
	for _, request := range requests {
		if status, _ := w.dial(0).ask(request); status != http.StatusBadRequest {
			t.Errorf("%q: %d", request, status)
		}
	}
	if status, _ := w.dial(0).ask(connectTo(listed)); status != http.StatusForbidden {
		t.Errorf("CONNECT without a port: %d", status)
	}
	if len(network.Dialled()) > 0 {
		t.Errorf("dialled %q", network.Dialled())
	}
}

func TestARedirectIsPassedOnAndNotFollowed(t *testing.T) {
	network := webServer(t, func(w http.ResponseWriter, request *http.Request) {
		http.Redirect(w, request, "http://other.test/", http.StatusFound)
	})
	w := newWorld(t, network, listed)
	if status, _ := w.dial(0).ask(get("http://listed.test/")); status != http.StatusFound {
		t.Errorf("status %d", status)
	}
	w.wantRefusals()
}

func TestOnlyHopByHopHeadersChange(t *testing.T) {
	network := webServer(t, func(w http.ResponseWriter, request *http.Request) {
		w.Header()["Content-Type"] = nil
		w.Header().Set("Proxy-Authenticate", "Basic")
		fmt.Fprint(w, request.RequestURI, " ", request.Header)
	})
	c := newWorld(t, network, listed).dial(0)
	c.send("GET http://listed.test/@a%2fb/../c?d;e=%zz HTTP/1.1\r\nHost: listed.test\r\nAuthorization: kept\r\n" +
		"Proxy-Authorization: x\r\nProxy-Connection: keep-alive\r\nConnection: Hop\r\nHop: x\r\n\r\n")
	response := c.response()
	if body := readAll(t, response.Body); body != "/@a%2fb/../c?d;e=%zz map[Authorization:[kept]]" {
		t.Errorf("the server got %s", body)
	}
	if response.Header.Get("Proxy-Authenticate") != "" || response.Header.Get("Content-Type") != "" {
		t.Errorf("the client got %v", response.Header)
	}
}

func TestBodiesAreStreamedBothWays(t *testing.T) {
	network := webServer(t, func(w http.ResponseWriter, request *http.Request) {
		controller := http.NewResponseController(w)
		_ = controller.EnableFullDuplex()
		w.Header().Set("Content-Length", "6")
		for range 2 {
			_, _ = io.CopyN(w, request.Body, 3)
			_ = controller.Flush()
		}
		_, _ = io.Copy(io.Discard, request.Body)
	})
	c := newWorld(t, network, listed).dial(0)
	c.send("POST http://listed.test/ HTTP/1.1\r\nHost: listed.test\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n")
	response := c.response()
	wantNext(t, response.Body, "one")
	c.send("3\r\ntwo\r\n0\r\n\r\n")
	wantNext(t, response.Body, "two")
}

func TestAHostMayAskForABodyOrTurnItDown(t *testing.T) {
	network := webServer(t, func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/closed" {
			http.Error(w, "log in", http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(request.Body)
		_, _ = w.Write(body)
	})
	w := newWorld(t, network, listed)
	const header = " HTTP/1.1\r\nHost: listed.test\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n"

	c := w.dial(0)
	if status, _ := c.ask("PUT http://listed.test/open" + header); status != http.StatusContinue {
		t.Fatalf("status %d", status)
	}
	c.send("body")
	wantNext(t, c.finalResponse().Body, "body")

	c = w.dial(0)
	c.send("PUT http://listed.test/closed" + header)
	if response := c.finalResponse(); response.StatusCode != http.StatusUnauthorized || readAll(t, response.Body) != "log in\n" {
		t.Errorf("got %s", response.Status)
	}
}

func TestAnEarlyAnswerEndsTheConnection(t *testing.T) {
	network := newNetwork()
	serveTCP(t, network, public+":80", func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 1))
		_, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n")
		_, _ = io.Copy(io.Discard, conn)
	})
	c := newWorld(t, network, listed).dial(0)
	c.send("POST http://listed.test/ HTTP/1.1\r\nHost: listed.test\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n")
	if response := c.response(); response.StatusCode != http.StatusNoContent || !response.Close {
		t.Errorf("got %+v", response)
	}
}

func TestABodyThatIsCutShortDoesNotLookWhole(t *testing.T) {
	network := webServer(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "half")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	c := newWorld(t, network, listed).dial(0)
	c.send(get("http://listed.test/"))
	if body, err := io.ReadAll(c.response().Body); err == nil {
		t.Errorf("read %q and no error", body)
	}
}

func TestAClientThatStopsSendingGetsItsResponse(t *testing.T) {
	network := webServer(t, func(w http.ResponseWriter, request *http.Request) {
		time.Sleep(50 * time.Millisecond)
		sayHost(w, request)
	})
	c := newWorld(t, network, listed).dial(0)
	c.send(get("http://listed.test/"))
	must(t, c.CloseWrite())
	wantNext(t, c.response().Body, listed)
}

func TestAnUpgradeBecomesATunnel(t *testing.T) {
	network := webServer(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		greetThenEcho(conn)
	})
	c := newWorld(t, network, listed).dial(0)
	c.send("GET http://listed.test/ HTTP/1.1\r\nHost: listed.test\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
	c.response()
	wantGreetingAndEcho(t, c, "ping")
}

func TestHeadersAreBounded(t *testing.T) {
	large := "Large: " + strings.Repeat("x", 2*maxHeaderBytes) + "\r\n"
	network := newNetwork()
	serveTCP(t, network, public+":80", func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 1))
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n"+large+"\r\n")
		_, _ = io.Copy(io.Discard, conn)
	})
	w := newWorld(t, network, listed)
	status, _ := w.dial(0).ask("GET http://listed.test/ HTTP/1.1\r\nHost: listed.test\r\n" + large + "\r\n")
	if status != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("a large request header: %d", status)
	}
	if status, _ := w.dial(0).ask(get("http://listed.test/")); status != http.StatusBadGateway {
		t.Errorf("a large response header: %d", status)
	}
}

// Some clients send an https URL in place of CONNECT. The proxy then speaks TLS itself.
func TestAnHTTPSURLNeedsATrustedCertificate(t *testing.T) {
	site := proxytest.NewSite(t)
	w := newWorld(t, &site.Network, listed)
	status, _ := w.dial(0).ask(get("https://listed.test/hello"))
	if status != http.StatusBadGateway || len(site.Hosts()) > 0 || len(site.Dialled()) != 1 {
		t.Errorf("status %d, dialled %q, requests for %q", status, site.Dialled(), site.Hosts())
	}
}
