package proxy

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// serveConnect serves a CONNECT request, and the tunnel that follows it.
func (s *Session) serveConnect(w http.ResponseWriter, request *http.Request) {
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	sent := s.startSending()
	defer sent()

	to, err := parseTarget(request.URL.Host)
	if err != nil {
		s.refuseConnect(client, err)
		return
	}
	upstream, err := s.connect(to)
	if err != nil {
		s.refuseConnect(client, err)
		return
	}
	defer upstream.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}

	// The host's bytes flow from the start, since in some protocols it speaks first.
	received := s.startReceiving(client, upstream)
	fromClient, ok := checkTLSName(buffered.Reader, to)
	if !ok {
		s.record(to.refuse(OtherTLSName))
		_, _ = io.WriteString(client, accessDeniedAlert)
		return
	}
	send(upstream, fromClient)
	sent()
	<-received
}

// refuseConnect records err and sends it to a client whose connection was taken over.
func (s *Session) refuseConnect(client net.Conn, err error) {
	s.record(err)
	status, text := describe(err)
	body := text + "\n"
	response := http.Response{
		StatusCode: status,
		// Most clients show only the status line of a CONNECT that failed.
		Status:        strconv.Itoa(status) + " " + text,
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        http.Header{"Content-Type": {"text/plain; charset=utf-8"}},
		Body:          io.NopCloser(strings.NewReader(body)),
		ContentLength: int64(len(body)),
		Close:         true,
	}
	// Some clients read a refusal only once, so it goes out in one piece.
	var whole bytes.Buffer
	if response.Write(&whole) == nil {
		_, _ = whole.WriteTo(client)
	}
}

// serveForward passes each connection on to a loopback port of the machine, until the listener is closed.
func (s *Session) serveForward(listener net.Listener, to target) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		sent := s.startSending()
		s.running.Go(func() {
			defer client.Close()
			defer sent()
			upstream, err := s.connect(to)
			if err != nil {
				s.record(err)
				return
			}
			defer upstream.Close()
			received := s.startReceiving(client, upstream)
			send(upstream, client)
			sent()
			<-received
		})
	}
}

// startSending has Close wait a little, until the returned function is first called.
func (s *Session) startSending() (sent func()) {
	s.sending.Add(1)
	return sync.OnceFunc(func() { s.sending.Add(-1) })
}

// send copies what the client sends to the host. An error ends only this direction,
// because a host that has stopped reading may have sent an answer.
func send(upstream net.Conn, fromClient io.Reader) {
	_, _ = io.Copy(upstream, fromClient)
	_ = closeWrite(upstream)
}

// startReceiving copies what the host sends to the client, and then closes the returned channel.
func (s *Session) startReceiving(client, upstream net.Conn) <-chan struct{} {
	done := make(chan struct{})
	s.running.Go(func() {
		defer close(done)
		if _, err := io.Copy(client, upstream); err != nil {
			client.Close()
			upstream.Close()
			return
		}
		_ = closeWrite(client)
	})
	return done
}
