package proxy

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
)

const (
	// A TLS connection starts with a handshake record. Some servers skip warning alerts before it.
	alertRecord     = 21
	handshakeRecord = 22
	// maxHelloBytes is many times the size of any client's hello.
	maxHelloBytes = 64 << 10
	// accessDeniedAlert is the TLS record of a fatal access_denied alert.
	accessDeniedAlert = "\x15\x03\x03\x00\x02\x02\x31"
)

// checkTLSName waits for the client's first bytes. It returns false if they start TLS for
// another name than the target's, or with a hello that cannot be read. Otherwise it returns
// all that the client sends, from the first byte. A hello with no name passes.
func checkTLSName(client *bufio.Reader, to target) (io.Reader, bool) {
	first, err := client.Peek(1)
	if err != nil {
		return bytes.NewReader(nil), true
	}
	if first[0] != handshakeRecord && first[0] != alertRecord {
		return client, true
	}
	var consumed bytes.Buffer
	name, ok := readTLSName(io.TeeReader(io.LimitReader(client, maxHelloBytes), &consumed))
	if !ok || name != "" && !to.hasName(name) {
		return nil, false
	}
	return io.MultiReader(&consumed, client), true
}

// readTLSName has crypto/tls read a client's hello, and stops the handshake there.
func readTLSName(client io.Reader) (name string, ok bool) {
	config := &tls.Config{
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			name = hello.ServerName
			ok = true
			return nil, errors.New("only the hello is wanted")
		},
	}
	// The handshake always fails, and ok says whether it got as far as the hello.
	_ = tls.Server(readOnlyConn{reader: client}, config).Handshake()
	return name, ok
}

// readOnlyConn has the two methods of a connection that a handshake calls. It drops what is written.
type readOnlyConn struct {
	net.Conn
	reader io.Reader
}

func (c readOnlyConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (readOnlyConn) Write(p []byte) (int, error) { return len(p), nil }
