// Package sqlstore keeps the memory tool's files in one SQL table. It holds all
// that SQLite and PostgreSQL have in common, and links neither.
package sqlstore

import (
	"context"
	"database/sql"
	"log/slog"
	"sync/atomic"

	"github.com/fencegen/fencegen/templates/fence/memory"
)

// Dialect is what differs between databases.
type Dialect struct {
	// KeyType is a column type for text that sorts by its bytes.
	KeyType string
	// BytesType is a column type for any bytes.
	BytesType string
	// HasSchema is a query that tells whether the table memory_schema exists.
	HasSchema string
	// Isolation must let a statement see all that was committed before Lock returned.
	Isolation sql.IsolationLevel
	// Lock holds a named lock until the transaction ends. It is nil if a transaction that writes locks the whole database.
	Lock func(ctx context.Context, tx *sql.Tx, name string, shared bool) error
	// Diagnose names the problem behind a driver's error. For an error of a
	// commit it must return Unavailable, unless the transaction was surely rolled back.
	Diagnose func(error) Problem
}

// Store is a memory.Store in a database.
type Store struct {
	db       *sql.DB
	dialect  Dialect
	log      *slog.Logger
	turns    memory.Turns
	migrated atomic.Bool
	// renewalsFail is set while the last attempt to record a view has failed.
	renewalsFail atomic.Bool
}

// New returns a store that closes db when ctx is done. It does not connect yet.
func New(ctx context.Context, db *sql.DB, dialect Dialect, log *slog.Logger) *Store {
	context.AfterFunc(ctx, func() { db.Close() })
	return &Store{db: db, dialect: dialect, log: log}
}

// Look implements memory.Store.
func (s *Store) Look(ctx context.Context, owner string, work func(memory.Tree) error) error {
	var viewed []string
	err := s.withSchema(ctx, readPlan(ownerLock(owner)), func(tx transaction) error {
		viewed = nil
		return work(viewTree{tree: tree{transaction: tx, owner: owner}, viewed: &viewed})
	})
	if err != nil {
		return s.forModel(ctx, err)
	}
	for _, key := range viewed {
		s.renew(ctx, owner, key)
	}
	return nil
}

// Change implements memory.Store.
func (s *Store) Change(ctx context.Context, owner string, work func(memory.Tree) error) error {
	release, err := s.takeTurn(ctx, owner)
	if err != nil {
		return s.forModel(ctx, err)
	}
	defer release()
	err = s.withSchema(ctx, plan{lock: ownerLock(owner), reconnect: true}, func(tx transaction) error {
		return work(tree{transaction: tx, owner: owner})
	})
	return s.forModel(ctx, err)
}

// takeTurn keeps the changes that wait for one lock from using up the connections.
func (s *Store) takeTurn(ctx context.Context, owner string) (release func(), err error) {
	queue := owner
	if s.dialect.Lock == nil {
		queue = "the whole database"
	}
	release, err = s.turns.Take(ctx, queue)
	if err != nil {
		return nil, s.notStarted(ctx, err)
	}
	return release, nil
}

// Users implements memory.Store.
func (s *Store) Users(ctx context.Context) ([]string, error) {
	var users []string
	err := s.withSchema(ctx, readPlan(ownerLock(memory.SharedOwner)), func(tx transaction) error {
		users = nil
		return tx.each(func(rows *sql.Rows) error {
			var user string
			err := rows.Scan(&user)
			users = append(users, user)
			return err
		}, `SELECT DISTINCT owner FROM memory_entries WHERE owner <> $1`, memory.SharedOwner)
	})
	return users, s.forModel(ctx, err)
}

// Check implements memory.Store.
func (s *Store) Check(ctx context.Context) error {
	return s.withSchema(ctx, readPlan(schemaLock), func(transaction) error { return nil })
}

// ownerLock names the lock on an owner's tree. Replicas of every release must use the same name.
func ownerLock(owner string) string { return "owner " + owner }

// withSchema runs work in a transaction, on a schema that this server knows. It reads the
// schema's version each time, since a newer replica may have migrated the database.
func (s *Store) withSchema(ctx context.Context, p plan, work func(transaction) error) error {
	if err := s.Migrate(ctx); err != nil {
		return err
	}
	return s.transact(ctx, p, func(tx transaction) error {
		if _, err := tx.version(); err != nil {
			return err
		}
		return work(tx)
	})
}
