package remote

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/serve"
)

var errNoRoom = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "too many sessions are open; close one, or try again later"}

// sessions bounds the number of older clients' sessions. The SDK expires them
// and binds each to its user, but does not count them.
type sessions struct {
	maxTotal   int
	maxPerUser int

	mu   sync.Mutex
	open map[*mcp.ServerSession]*usage
	// clock counts the uses of all sessions, so that lastUsed can order them.
	clock uint64
}

type usage struct {
	user     string
	running  int
	lastUsed uint64
}

func newSessions(b bounds) *sessions {
	return &sessions{maxTotal: b.sessions, maxPerUser: b.sessionsPerUser, open: map[*mcp.ServerSession]*usage{}}
}

func (s *sessions) track(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		session := request.GetSession().(*mcp.ServerSession)
		if session.ID() == "" {
			return next(ctx, method, request)
		}
		// The SDK drops a session whose initialize fails.
		if method == "initialize" && !s.admit(session, serve.ExchangeOf(request).Caller.User()) {
			return nil, errNoRoom
		}
		s.use(session, +1)
		defer s.use(session, -1)
		return next(ctx, method, request)
	}
}

// use adds change to the number of a session's running requests, and marks the session as just used.
func (s *sessions) use(session *mcp.ServerSession, change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u := s.open[session]; u != nil {
		s.clock++
		u.running += change
		u.lastUsed = s.clock
	}
}

// admit reports whether a new session may be opened. At a limit, it makes room by ending the user's
// longest idle session, since many clients never close theirs. It never ends another user's.
func (s *sessions) admit(session *mcp.ServerSession, user string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[session] != nil {
		return true
	}
	own, idlest := s.sessionsOf(user)
	if own >= s.maxPerUser || len(s.open) >= s.maxTotal {
		if idlest == nil {
			return false
		}
		delete(s.open, idlest)
		// Close waits for a call that may just be arriving, and that call needs the lock.
		go idlest.Close()
	}
	s.clock++
	s.open[session] = &usage{user: user, lastUsed: s.clock}
	go s.forgetWhenClosed(session)
	return true
}

// sessionsOf counts a user's sessions, and returns the one that has been idle for longest, or nil.
func (s *sessions) sessionsOf(user string) (own int, idlest *mcp.ServerSession) {
	for session, u := range s.open {
		if u.user != user {
			continue
		}
		own++
		if u.running == 0 && (idlest == nil || u.lastUsed < s.open[idlest].lastUsed) {
			idlest = session
		}
	}
	return own, idlest
}

func (s *sessions) forgetWhenClosed(session *mcp.ServerSession) {
	_ = session.Wait() // how it ended makes no difference
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, session)
}
