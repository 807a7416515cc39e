package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"
)

const (
	// maxHeaderBytes bounds the header of a request, and of a response.
	maxHeaderBytes = 64 << 10
	// maxIdleUpstreams is how many connections to hosts are kept for later requests.
	maxIdleUpstreams = 32
	// idleTimeout ends a connection on which no request comes, so that its slot is free again.
	idleTimeout = time.Minute
	// halfClosedTimeout is how long a request goes on after its client has stopped sending.
	halfClosedTimeout = 30 * time.Second
)

// serveHTTP serves the proxy's own port until the listener is closed.
func (s *Session) serveHTTP(listener net.Listener) {
	// A command must not be able to write to the server's log.
	silent := log.New(io.Discard, "", 0)
	transport := s.newTransport()
	defer transport.CloseIdleConnections()
	relay := &httputil.ReverseProxy{
		Rewrite:        keepQuery,
		ModifyResponse: closeAfterUpload,
		Transport:      transport,
		FlushInterval:  -1,
		ErrorLog:       silent,
		ErrorHandler:   func(w http.ResponseWriter, _ *http.Request, err error) { s.replyError(w, err) },
	}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			// countConnection stops counting a connection that a handler takes over.
			s.running.Add(1)
			defer s.running.Done()
			if request.Method == http.MethodConnect {
				s.serveConnect(w, request)
			} else {
				s.serveRequest(w, request, relay)
			}
		}),
		ConnState:                    s.countConnection,
		MaxHeaderBytes:               maxHeaderBytes,
		ReadHeaderTimeout:            idleTimeout,
		IdleTimeout:                  idleTimeout,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     silent,
	}
	// The only error is that the listener was closed.
	_ = server.Serve(listener)
}

// countConnection lets Close wait for the goroutine that net/http runs for each connection.
func (s *Session) countConnection(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.running.Add(1)
	case http.StateHijacked, http.StateClosed:
		s.running.Done()
	}
}

// newTransport returns a transport that checks every connection it makes. It uses a
// connection again only for the same host and port, so each request goes where it was checked.
func (s *Session) newTransport() *http.Transport {
	return &http.Transport{
		DialContext: func(_ context.Context, _, hostPort string) (net.Conn, error) {
			to, err := parseTarget(hostPort)
			if err != nil {
				return nil, err
			}
			return s.connect(to)
		},
		DisableCompression:     true,
		MaxIdleConns:           maxIdleUpstreams,
		MaxIdleConnsPerHost:    maxIdleUpstreams,
		IdleConnTimeout:        idleTimeout,
		TLSHandshakeTimeout:    connectTimeout,
		ExpectContinueTimeout:  time.Second,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// keepQuery restores the parts of a query that Go cannot parse, which ReverseProxy drops.
// The Host header needs no care: net/http has replaced it with the host of the absolute URI.
func keepQuery(request *httputil.ProxyRequest) {
	request.Out.URL.RawQuery = request.In.URL.RawQuery
}

// closeAfterUpload tells a client that sent a body not to use the connection again.
// If the host answers before the body's end, net/http drops the connection without notice.
func closeAfterUpload(response *http.Response) error {
	if response.Request.ContentLength != 0 && response.StatusCode != http.StatusSwitchingProtocols {
		response.Header.Set("Connection", "close")
	}
	return nil
}

// serveRequest relays a request that has an absolute URI.
func (s *Session) serveRequest(w http.ResponseWriter, request *http.Request, relay http.Handler) {
	hostPort, ok := hostPortOf(request.URL)
	if !ok {
		http.Error(w, "this is the sandbox's proxy: it takes CONNECT, or a whole http or https URL", http.StatusBadRequest)
		return
	}
	// The transport would turn a name that is not ASCII into one that is, and check only that.
	if _, err := parseTarget(hostPort); err != nil {
		s.replyError(w, err)
		return
	}

	// net/http ends a request's context when the client stops sending, but it may still be reading.
	ctx, cancel := context.WithCancel(context.WithoutCancel(request.Context()))
	defer cancel()
	s.running.Go(func() {
		<-request.Context().Done()
		select {
		case <-time.After(halfClosedTimeout):
		case <-s.ctx.Done():
		case <-ctx.Done():
		}
		cancel()
	})

	// A host may start to answer while the body is still coming. This cannot fail for HTTP/1.
	_ = http.NewResponseController(w).EnableFullDuplex()
	// Without this, net/http would guess a type for a response that has none.
	w.Header()["Content-Type"] = nil
	relay.ServeHTTP(w, request.WithContext(ctx))
}

// hostPortOf returns false unless uri is an absolute http or https one.
func hostPortOf(uri *url.URL) (string, bool) {
	defaultPort, ok := map[string]string{"http": "80", "https": "443"}[uri.Scheme]
	if !ok || uri.Host == "" {
		return "", false
	}
	if uri.Port() == "" {
		return net.JoinHostPort(uri.Hostname(), defaultPort), true
	}
	return uri.Host, true
}

// replyError records err and sends it to the client.
func (s *Session) replyError(w http.ResponseWriter, err error) {
	s.record(err)
	status, text := describe(err)
	// The request's body may be unread, so the connection cannot take another request.
	w.Header().Set("Connection", "close")
	http.Error(w, text, status)
}

// describe returns the status and the text of the reply for err.
func describe(err error) (int, string) {
	if refused, ok := errors.AsType[refusedError](err); ok {
		return refused.status(), refused.Error()
	}
	// The error itself could show the addresses of the machine's network.
	return http.StatusBadGateway, "the sandbox's proxy connected to the host, but got no valid answer"
}
