// Package sqlstore keeps the memory tool's files in one SQL table. It holds all
// that SQLite and PostgreSQL have in common, and links neither.
package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/fencegen/fencegen/templates/fence/memory"
)

// Dialect is what differs between databases.
type Dialect struct {
	// KeyType is a column type for text that sorts by its bytes, and BytesType one for any bytes.
	KeyType, BytesType string
	// Isolation must let a statement see all that was committed before Lock returned.
	Isolation sql.IsolationLevel
	// Lock holds a named lock until the transaction ends. It is nil if transactions run one at a time.
	Lock func(ctx context.Context, tx *sql.Tx, name string, shared bool) error
}

// Store is a memory.Store in a database.
type Store struct {
	db       *sql.DB
	dialect  Dialect
	log      *slog.Logger
	migrated atomic.Bool
}

// New returns a store that closes db when ctx is done. It does not connect yet.
func New(ctx context.Context, db *sql.DB, dialect Dialect, log *slog.Logger) *Store {
	context.AfterFunc(ctx, func() { db.Close() })
	return &Store{db: db, dialect: dialect, log: log}
}

// Look implements memory.Store.
func (s *Store) Look(ctx context.Context, owner string, work func(memory.Tree) error) error {
	return s.withTree(ctx, owner, true, work)
}

// Change implements memory.Store.
func (s *Store) Change(ctx context.Context, owner string, work func(memory.Tree) error) error {
	return s.withTree(ctx, owner, false, work)
}

// Users implements memory.Store.
func (s *Store) Users(ctx context.Context) (users []string, err error) {
	err = s.withSchema(ctx, memory.SharedOwner, true, func(tx transaction) error {
		return tx.each(func(rows *sql.Rows) error {
			users = append(users, "")
			return rows.Scan(&users[len(users)-1])
		}, `SELECT DISTINCT owner FROM memory_entries WHERE owner <> $1`, memory.SharedOwner)
	})
	return users, err
}

func (s *Store) withTree(ctx context.Context, owner string, shared bool, work func(memory.Tree) error) error {
	return s.withSchema(ctx, owner, shared, func(tx transaction) error { return work(tree{tx, owner}) })
}

// withSchema reads the version each time, since a newer replica may have migrated since the last.
func (s *Store) withSchema(ctx context.Context, owner string, shared bool, work func(transaction) error) error {
	err := s.Migrate(ctx)
	if err == nil {
		err = s.transact(ctx, "owner "+owner, shared, func(tx transaction) error {
			if _, err := tx.version(); err != nil {
				return err
			}
			return work(tx)
		})
	}
	return s.forModel(ctx, err, shared)
}

func (s *Store) transact(ctx context.Context, lock string, shared bool, work func(transaction) error) error {
	tx, err := s.begin(ctx)
	if err != nil {
		return fromDriver(err)
	}
	defer tx.Rollback() //nolint:errcheck // the database rolls back what a lost connection leaves
	if s.dialect.Lock != nil {
		if err := s.dialect.Lock(ctx, tx, lock, shared); err != nil {
			return fromDriver(err)
		}
	}
	if err := work(transaction{ctx, tx}); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return &driverError{cause: err, inCommit: true}
	}
	return nil
}

// begin gets past any number of dead connections, each of which the pool then drops.
// Cancelled calls leave them there, and database/sql gives up at the third.
func (s *Store) begin(ctx context.Context) (*sql.Tx, error) {
	for {
		tx, err := s.db.BeginTx(ctx, &sql.TxOptions{Isolation: s.dialect.Isolation})
		if !errors.Is(err, driver.ErrBadConn) {
			return tx, err
		}
	}
}

var (
	errUnavailable = errors.New("the memory database is unavailable, and nothing was changed; try again later")
	errUnconfirmed = errors.New("the memory database did not confirm the change; view the path before you try again")
)

// forModel keeps a driver's words, which may name hosts, users and files, for the log.
func (s *Store) forModel(ctx context.Context, err error, onlyLooked bool) error {
	failure, ok := errors.AsType[*driverError](err)
	if !ok {
		return err
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		s.log.Error("the memory database failed", "error", failure.cause)
	}
	if failure.inCommit && !onlyLooked {
		return errUnconfirmed
	}
	return errUnavailable
}

// driverError marks an error as the database's, rather than a command's.
type driverError struct {
	cause    error
	inCommit bool
}

func (e *driverError) Error() string { return e.cause.Error() }
func (e *driverError) Unwrap() error { return e.cause }

func fromDriver(err error) error {
	if err == nil {
		return nil
	}
	return &driverError{cause: err}
}

// transaction runs statements, and marks their errors.
type transaction struct {
	ctx context.Context
	tx  *sql.Tx
}

func (t transaction) exec(statement string, args ...any) error {
	_, err := t.tx.ExecContext(t.ctx, statement, args...)
	return fromDriver(err)
}

func (t transaction) each(scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := t.tx.QueryContext(t.ctx, query, args...)
	if err != nil {
		return fromDriver(err)
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return fromDriver(cmp.Or(err, rows.Err()))
}
