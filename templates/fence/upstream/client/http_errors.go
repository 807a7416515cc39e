package client

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

// maxErrorBody is the most that is read of a response whose status is not a success.
const maxErrorBody = 64 << 10

var (
	errURL            = errors.New("the upstream's URL is not valid")
	errTokenText      = errors.New("the token has a line break or another character that cannot be sent in a header")
	errSessionID      = errors.New("the upstream's session id is not valid")
	errSessionEnded   = errors.New("the upstream ended the session")
	errSessionRefused = errors.New("the upstream refused a request in the session (HTTP 400), so the session was ended")
	errContentType    = errors.New("the upstream's response is neither JSON nor an event stream; check that the URL is its MCP endpoint")
	errNoAnswer       = errors.New("the upstream's response ended without an answer")
	errCutOff         = errors.New("the upstream's response was cut off")
	errNotResumed     = errors.New("the upstream's response ended without an answer, and could not be resumed")

	errNoHost         = errors.New("the upstream's host name could not be resolved")
	errNoProxy        = errors.New("could not connect to the HTTP proxy")
	errNoConnection   = errors.New("could not connect to the upstream")
	errCertificate    = errors.New("the upstream's TLS certificate could not be verified")
	errNotTLS         = errors.New("the upstream does not speak TLS")
	errNetworkTimeout = errors.New("the connection to the upstream timed out")
	errBroken         = errors.New("the connection to the upstream broke, or its response was not valid HTTP")
)

// describe replaces an error of the network, whose text can quote the upstream, by one of ours.
func (w *web) describe(err error) error {
	if certificate, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		w.conn.log.note("could not verify the upstream's certificate", []byte(certificate.Error()))
		return errCertificate
	}
	if _, is := errors.AsType[tls.RecordHeaderError](err); is {
		return errNotTLS
	}
	operation, is := errors.AsType[*net.OpError](err)
	if !is {
		// The library's other errors quote parts of a response, so they are not even logged.
		return errBroken
	}
	w.conn.log.note("the connection to the upstream failed", []byte(operation.Error()))
	_, isLookup := errors.AsType[*net.DNSError](err)
	switch {
	case operation.Op == "proxyconnect":
		return errNoProxy
	case isLookup:
		return errNoHost
	case operation.Timeout():
		return errNetworkTimeout
	case operation.Op == "dial":
		return errNoConnection
	}
	return errBroken
}

func isSuccess(response *http.Response) bool { return response.StatusCode/100 == 2 }

// statusError returns the error for a response that is not a success. r is nil if no request was posted.
func (w *web) statusError(response *http.Response, r *request) error {
	status := response.StatusCode
	inSession := response.Request.Header.Get(headerSession) != ""
	switch {
	case status == http.StatusNotFound && inSession:
		w.conn.end(errSessionEnded)
		return ErrSessionGone
	case (status == http.StatusUnauthorized || status == http.StatusForbidden) && w.token == "":
		return fmt.Errorf("the upstream refused access (HTTP %d), and no token is set for it", status)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("the upstream did not accept the token (HTTP %d)", status)
	case status/100 == 3:
		return fmt.Errorf("the upstream answered with a redirect (HTTP %d), which is not followed; give the final URL", status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	if err != nil || len(body) == maxErrorBody {
		// A part of a body could hold a part of a secret.
		body = nil
	}
	m := scan(tidy(body))
	if r != nil && m.isAnswer() && ourID(m.id) == r.id {
		_, err := m.outcome()
		if answer, is := errors.AsType[*RPCError](err); is {
			return answer
		}
	}
	if len(body) > 0 {
		w.conn.log.note(fmt.Sprintf("the upstream answered with HTTP %d", status), body)
	}
	if status == http.StatusBadRequest && inSession {
		// Many servers answer so for a session that they have lost. Keeping it would fail every later call.
		w.conn.end(errSessionRefused)
		return errSessionRefused
	}
	return fmt.Errorf("the upstream answered with HTTP %d", status)
}
