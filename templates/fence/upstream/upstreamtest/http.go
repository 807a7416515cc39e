package upstreamtest

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"time"
)

const sessionHeader = "Mcp-Session-Id"

// ServeHTTP speaks streamable HTTP. It has no lasting streams, so it never holds up a test server's Close
// unless a call is running.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case s.options.Token != "" && r.Header.Get("Authorization") != "Bearer "+s.options.Token:
		http.Error(w, "wrong token", http.StatusUnauthorized)
	case r.Method == http.MethodPost:
		s.post(w, r)
	case r.Method == http.MethodDelete:
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sessions, r.Header.Get(sessionHeader))
		w.WriteHeader(http.StatusNoContent)
	default:
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

// Sessions counts the HTTP sessions that are open.
func (s *Server) Sessions() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions[""] != nil {
		return len(s.sessions) - 1
	}
	return len(s.sessions)
}

// ForgetSessions drops all HTTP sessions, as a restart would.
func (s *Server) ForgetSessions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.sessions)
}

func (s *Server) post(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	m, err := s.decode([]byte(strings.TrimSpace(string(body))))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if m.isModern() && (r.Header.Get("Mcp-Method") != m.Method || r.Header.Get("Mcp-Protocol-Version") != modernRevision) {
		http.Error(w, "the headers do not match the body", http.StatusBadRequest)
		return
	}
	state := s.sessionOf(m, w.Header(), r.Header.Get(sessionHeader))
	if state == nil {
		http.Error(w, "no such session", http.StatusNotFound)
		return
	}
	if !m.isRequest() {
		state.notice(m)
		w.WriteHeader(http.StatusAccepted)
		return
	}
	ctx, end := context.WithCancelCause(context.WithoutCancel(r.Context()))
	defer end(nil)
	stop := context.AfterFunc(r.Context(), func() { disconnect(m, end) })
	defer stop()
	ctx, finish := state.begin(ctx, m)
	defer finish()
	e := &exchange{message: m, ctx: ctx, server: s, session: state, out: &webOutput{w: w, prefersJSON: s.options.JSON}}
	e.handle()
}

// disconnect ends a request whose client has left. Only in the modern era is that a cancellation.
// An older request waits a little for notifications/cancelled.
func disconnect(m *message, end context.CancelCauseFunc) {
	if m.isModern() {
		end(errCancelled)
		return
	}
	time.AfterFunc(3*time.Second, func() { end(nil) })
}

// sessionOf returns the session of a message, which it makes for initialize. It returns nil if there is none.
func (s *Server) sessionOf(m *message, response http.Header, id string) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case m.isModern():
		id = ""
	case m.Method == "initialize":
		id = rand.Text()
		response.Set(sessionHeader, id)
	case id == "":
		return nil
	default:
		return s.sessions[id]
	}
	if s.sessions[id] == nil {
		s.sessions[id] = &session{}
	}
	return s.sessions[id]
}

// webOutput writes the response to one request.
type webOutput struct {
	w           http.ResponseWriter
	prefersJSON bool
}

func (o *webOutput) send(text string, isAnswer bool) error {
	if o.prefersJSON && isAnswer {
		o.w.Header().Set("Content-Type", "application/json")
		_, err := io.WriteString(o.w, text)
		return err
	}
	o.prefersJSON = false
	o.w.Header().Set("Content-Type", "text/event-stream")
	_, err := io.WriteString(o.w, "event: message\ndata: "+strings.ReplaceAll(text, "\n", "\ndata: ")+"\n\n")
	if err != nil {
		return err
	}
	return http.NewResponseController(o.w).Flush()
}

func (o *webOutput) crash() { panic(http.ErrAbortHandler) }
