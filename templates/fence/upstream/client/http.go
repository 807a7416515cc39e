package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	headerRevision = "Mcp-Protocol-Version"
	headerSession  = "Mcp-Session-Id"

	maxHeaders   = 64 << 10
	maxSessionID = 4 << 10
	// maxIdleConnections is above any usual concurrency, so that parallel calls keep their connections.
	maxIdleConnections = 64

	connectTimeout = 30 * time.Second
	idleTimeout    = 90 * time.Second
	// tellTimeout bounds the sending of a notification or an answer.
	tellTimeout = 10 * time.Second
	// closeTimeout bounds the last cancellations and the ending of a session.
	closeTimeout = 2 * time.Second
)

// web is the streamable HTTP transport. A caller sends its own request and reads the response.
type web struct {
	conn  *Conn
	url   string
	token string
	// network is used without an http.Client, which would follow redirects and put the URL in its errors.
	network *http.Transport

	session   atomic.Pointer[string]
	listening atomic.Bool

	// open ends at Close. It outlasts a session that is gone, so that each call in flight gets its own answer.
	open    context.Context
	endOpen context.CancelCauseFunc
	closing sync.Once
	// cancelling is read-locked while a cancellation is sent, so that Close can wait for those.
	cancelling sync.RWMutex
	// lingering ends when Close has waited long enough.
	lingering    context.Context
	endLingering context.CancelFunc
}

// OverHTTP returns a connection to the endpoint. The token, if not empty, is sent to it as a bearer token.
//
// A flood, or a message over MaxMessage, ends only the response that it is in.
func OverHTTP(url, token string, o Options) *Conn {
	dialer := &net.Dialer{Timeout: connectTimeout}
	w := &web{
		conn:  newConn(o),
		url:   url,
		token: token,
		network: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			DialContext:            dialer.DialContext,
			ForceAttemptHTTP2:      true,
			TLSHandshakeTimeout:    connectTimeout,
			IdleConnTimeout:        idleTimeout,
			MaxIdleConnsPerHost:    maxIdleConnections,
			MaxResponseHeaderBytes: maxHeaders,
			// Without pings, an HTTP/2 connection that has silently died would be used for every later call.
			HTTP2: &http.HTTP2Config{SendPingTimeout: connectTimeout},
		},
	}
	w.open, w.endOpen = context.WithCancelCause(context.Background())
	w.lingering, w.endLingering = context.WithCancel(context.Background())
	w.conn.transport = w
	return w.conn
}

func (w *web) send(ctx context.Context, r *request) error {
	header := http.Header{}
	if w.conn.isModern() {
		if err := setRoutingHeaders(header, r); err != nil {
			return err
		}
	}
	s := w.newStream(r)
	// The stream does not derive from ctx, since its end is read after the call has returned.
	stop := context.AfterFunc(ctx, func() { s.abort(ctx.Err()) })
	defer stop()
	response, err := w.do(s.ctx, http.MethodPost, header, r.body)
	r.body = nil
	r.sent = !errors.Is(err, ErrNotSent)
	if err == nil {
		err = s.read(response)
	}
	if err == nil {
		return nil
	}
	// A reason for which the stream was aborted says more than the failure that followed.
	s.abort(err)
	return context.Cause(s.ctx)
}

// do makes one HTTP request.
func (w *web) do(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	request, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, trace), method, w.url, bytes.NewReader(body))
	if err != nil {
		return nil, notSent(errURL)
	}
	// Without GetBody, the library cannot send a body a second time.
	request.GetBody = nil
	request.Header = header
	if err := w.setCommonHeaders(request); err != nil {
		return nil, notSent(err)
	}
	response, err := w.network.RoundTrip(request)
	switch {
	case err == nil:
		return response, nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	default:
		err = w.describe(err)
	}
	if !connected.Load() {
		return nil, notSent(err)
	}
	return nil, err
}

func (w *web) setCommonHeaders(request *http.Request) error {
	header := request.Header
	header.Set("Accept", "application/json, text/event-stream")
	if request.Method == http.MethodPost {
		header.Set("Content-Type", "application/json")
	}
	if w.token != "" {
		if !isPrintable(w.token) {
			return errTokenText
		}
		header.Set("Authorization", "Bearer "+w.token)
	}
	if w.conn.isModern() {
		header.Set(headerRevision, Modern)
	} else if revision := w.conn.Revision(); revision != "" {
		header.Set(headerRevision, revision)
	}
	if session := w.session.Load(); session != nil {
		header.Set(headerSession, *session)
	}
	return nil
}

// keepSession keeps the id, if any, in the response to initialize.
func (w *web) keepSession(response *http.Response) error {
	session := response.Header.Get(headerSession)
	if len(session) > maxSessionID || !isPrintable(session) {
		return errSessionID
	}
	if session != "" {
		w.session.Store(&session)
	}
	return nil
}

// isPrintable reports whether the text has only spaces and visible ASCII characters.
func isPrintable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

func (w *web) tell(ctx context.Context, message []byte) error {
	if w.conn.isModern() {
		// A modern client sends only requests.
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, tellTimeout, errNetworkTimeout)
	defer cancel()
	response, err := w.do(ctx, http.MethodPost, http.Header{}, message)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if !isSuccess(response) {
		return w.statusError(response, nil)
	}
	if response.ContentLength > 0 {
		// The connection is reused only if the body has been read.
		_, _ = io.CopyN(io.Discard, response.Body, maxErrorBody)
	}
	return nil
}

func (w *web) cancel(id int64) {
	// For a modern server, the closing of the response was the cancellation. The lock fails only during Close.
	if w.conn.isModern() || w.conn.Err() != nil || !w.cancelling.TryRLock() {
		return
	}
	go func() {
		defer w.cancelling.RUnlock()
		_ = w.tell(w.lingering, cancellation(id)) // The caller has its error already.
	}()
}

// listen opens the stream on which changes are announced. If that ends, the next listing opens another.
func (w *web) listen(context.Context) error {
	if w.conn.Err() != nil || w.listening.Swap(true) {
		return nil
	}
	go func() {
		defer w.listening.Store(false)
		// A server need not offer such a stream, so a failure is no fault.
		if w.conn.isModern() {
			_, _ = w.conn.exchange(w.conn.life, w.conn.newListen())
			return
		}
		s := w.newStream(nil)
		s.abort(s.get())
	}()
	return nil
}

func (w *web) closeInput() {}

func (w *web) stop() {}

func (w *web) close() {
	w.closing.Do(func() {
		w.endOpen(errClosed)
		timer := time.AfterFunc(closeTimeout, w.endLingering)
		defer timer.Stop()
		defer w.endLingering()
		w.cancelling.Lock()
		defer w.cancelling.Unlock()
		w.deleteSession()
		w.network.CloseIdleConnections()
	})
}

func (w *web) deleteSession() {
	if w.session.Load() == nil || errors.Is(w.conn.Err(), errSessionEnded) {
		return
	}
	// A server that is not told lets the session expire.
	response, err := w.do(w.lingering, http.MethodDelete, http.Header{}, nil)
	if err == nil {
		response.Body.Close()
	}
}
