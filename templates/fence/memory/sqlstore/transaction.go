package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"time"
)

// lockPause is the time between two tries at a locked database. Readers get their turn in it.
const lockPause = 50 * time.Millisecond

// plan says how to run a transaction.
type plan struct {
	// lock is the name of the lock to hold, and shared lets others hold it too.
	lock   string
	shared bool
	// readOnly promises that the transaction writes nothing.
	readOnly bool
	// reconnect replaces connections that cannot write, which a failover leaves behind.
	reconnect bool
	// lockTimeout, if not zero, is how long to keep trying while the database is locked.
	lockTimeout time.Duration
}

// readPlan returns the plan of a transaction that only reads, and shares the named lock.
func readPlan(lock string) plan { return plan{lock: lock, shared: true, readOnly: true} }

// transact runs work in a transaction, and again for as long as the database is locked.
func (s *Store) transact(ctx context.Context, p plan, work func(transaction) error) error {
	started := time.Now()
	var locked error
	for {
		err := s.tryConnections(ctx, p, work)
		if locked != nil && ctx.Err() != nil && endedBeforeCommit(err) {
			// The time ran out in this try, but it was spent on waiting for the lock.
			return locked
		}
		timedOut := p.lockTimeout > 0 && time.Since(started) >= p.lockTimeout
		if !HasProblem(err, Locked) || timedOut {
			return err
		}
		locked = err
		select {
		case <-time.After(lockPause):
		case <-ctx.Done():
			return locked
		}
	}
}

func endedBeforeCommit(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && !failure.inCommit
}

// tryConnections runs the transaction, and retries it on another connection if that one cannot write.
// Each try drops a connection, so after as many tries as the pool had connections, the next is a new one.
func (s *Store) tryConnections(ctx context.Context, p plan, work func(transaction) error) error {
	err := s.try(ctx, p, work)
	if !p.reconnect || !HasProblem(err, ReadOnly) {
		return err
	}
	for range s.db.Stats().OpenConnections + 1 {
		err = s.try(ctx, p, work)
		if !HasProblem(err, ReadOnly) {
			break
		}
	}
	return err
}

func (s *Store) try(ctx context.Context, p plan, work func(transaction) error) error {
	conn, tx, err := s.begin(ctx, p)
	if err != nil {
		return s.notStarted(ctx, err)
	}
	defer conn.Close()
	err = s.complete(ctx, tx, p, work)
	if p.reconnect && HasProblem(err, ReadOnly) {
		// This error is how database/sql is told to drop a connection.
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	return err
}

// begin starts a transaction, and retries for as long as the pool hands out dead connections.
// Cancelled calls leave those in the pool, and database/sql itself gives up at the third.
func (s *Store) begin(ctx context.Context, p plan) (*sql.Conn, *sql.Tx, error) {
	for {
		conn, err := s.db.Conn(ctx)
		if err == nil {
			var tx *sql.Tx
			tx, err = conn.BeginTx(ctx, &sql.TxOptions{Isolation: s.dialect.Isolation, ReadOnly: p.readOnly})
			if err == nil {
				return conn, tx, nil
			}
			conn.Close()
		}
		if !errors.Is(err, driver.ErrBadConn) {
			return nil, nil, err
		}
	}
}

// complete takes the lock, runs work, and ends the transaction either way.
func (s *Store) complete(ctx context.Context, tx *sql.Tx, p plan, work func(transaction) error) error {
	defer tx.Rollback() //nolint:errcheck // the database rolls back what a lost connection leaves
	if s.dialect.Lock != nil {
		if err := s.dialect.Lock(ctx, tx, p.lock, p.shared); err != nil {
			return s.fromDriver(err)
		}
	}
	if err := work(transaction{ctx: ctx, tx: tx, store: s}); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return &Failure{Problem: s.dialect.Diagnose(err), cause: err, inCommit: !p.readOnly}
	}
	return nil
}

// transaction runs statements, and marks their errors.
type transaction struct {
	ctx   context.Context
	tx    *sql.Tx
	store *Store
}

func (t transaction) exec(statement string, args ...any) error {
	_, err := t.tx.ExecContext(t.ctx, statement, args...)
	return t.store.fromDriver(err)
}

// each runs a query, and calls scan for each row.
func (t transaction) each(scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := t.tx.QueryContext(t.ctx, query, args...)
	if err != nil {
		return t.store.fromDriver(err)
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return t.store.fromDriver(cmp.Or(err, rows.Err()))
}
