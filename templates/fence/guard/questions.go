package guard

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"
	"time"
)

// maxOpenQuestions bounds the open questions of one user.
const maxOpenQuestions = 256

// openQuestion is a question that awaits its answer.
type openQuestion struct {
	user string
	// digest is the hash of the question's text, which shows the whole call.
	digest  [sha256.Size]byte
	expires time.Time
}

// matches reports whether the question was put to this user, with this text.
func (q *openQuestion) matches(user, text string) bool {
	return q.user == user && q.digest == sha256.Sum256([]byte(text))
}

// openQuestions are the questions of all tools and users. The zero value is ready for use.
type openQuestions struct {
	mu      sync.Mutex
	byNonce map[string]*openQuestion
}

// open records a question, and returns the nonce that must come back with its answer.
func (q *openQuestions) open(user, text string) (nonce string) {
	question := &openQuestion{user: user, digest: sha256.Sum256([]byte(text)), expires: time.Now().Add(AnswerTime)}
	nonce = rand.Text()

	q.mu.Lock()
	defer q.mu.Unlock()
	if q.byNonce == nil {
		q.byNonce = map[string]*openQuestion{}
	}
	q.makeRoom(user)
	q.byNonce[nonce] = question
	return nonce
}

// makeRoom drops the expired questions, and then the user's oldest if the user is at the limit.
// It does not refuse the new question, since a client need not say that it has dropped an
// old one. The caller holds q.mu.
func (q *openQuestions) makeRoom(user string) {
	now := time.Now()
	maps.DeleteFunc(q.byNonce, func(_ string, question *openQuestion) bool { return now.After(question.expires) })

	var nonces []string
	for nonce, question := range q.byNonce {
		if question.user == user {
			nonces = append(nonces, nonce)
		}
	}
	if len(nonces) < maxOpenQuestions {
		return
	}
	byExpiry := func(a, b string) int { return q.byNonce[a].expires.Compare(q.byNonce[b].expires) }
	delete(q.byNonce, slices.MinFunc(nonces, byExpiry))
}

// close uses up a nonce. It returns nil if no open question has it, or if the answer is too late.
func (q *openQuestions) close(nonce string) *openQuestion {
	q.mu.Lock()
	defer q.mu.Unlock()
	question := q.byNonce[nonce]
	delete(q.byNonce, nonce)
	if question == nil || time.Now().After(question.expires) {
		return nil
	}
	return question
}
