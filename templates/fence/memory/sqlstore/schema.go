package sqlstore

import (
	"context"
	"fmt"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/memory"
)

// migrations[n] takes a database from version n to n+1. One that has been released never changes.
var migrations = [...]string{
	`CREATE TABLE memory_entries (
		owner   {key}   NOT NULL,
		path    {key}   NOT NULL,
		folder  BOOLEAN NOT NULL,
		size    BIGINT  NOT NULL,
		used_ms BIGINT  NOT NULL,
		content {bytes},
		PRIMARY KEY (owner, path)
	)`,
}

const schemaLock = "schema"

// Version returns the version of the schema, which is 0 if there is none, and changes
// nothing. Its error is for the operator, and may hold a driver's words.
func (s *Store) Version(ctx context.Context) (int, error) {
	var version int
	err := s.transact(ctx, readPlan(schemaLock), func(tx transaction) error {
		var exists bool
		err := tx.tx.QueryRowContext(ctx, s.dialect.HasSchema).Scan(&exists)
		if err != nil || !exists {
			return s.fromDriver(err)
		}
		version, err = tx.version()
		return err
	})
	return version, err
}

// Migrate brings the schema up to date, in one transaction that replicas take in
// turn. Its error is for the operator, and may hold a driver's words.
func (s *Store) Migrate(ctx context.Context) error {
	if s.migrated.Load() {
		return nil
	}
	// Asking first lets a server that cannot create tables use those that exist.
	version, err := s.Version(ctx)
	if err == nil && version < len(migrations) {
		err = s.transact(ctx, plan{lock: schemaLock, reconnect: true}, s.migrate)
	}
	if err != nil {
		return err
	}
	s.migrated.Store(true)
	return nil
}

func (s *Store) migrate(tx transaction) error {
	if err := tx.exec(`CREATE TABLE IF NOT EXISTS memory_schema (version INTEGER PRIMARY KEY)`); err != nil {
		return err
	}
	current, err := tx.version()
	if err != nil {
		return err
	}
	types := strings.NewReplacer("{key}", s.dialect.KeyType, "{bytes}", s.dialect.BytesType)
	for version := current; version < len(migrations); version++ {
		if err := tx.exec(types.Replace(migrations[version])); err != nil {
			return err
		}
		if err := tx.exec(`INSERT INTO memory_schema (version) VALUES ($1)`, version+1); err != nil {
			return err
		}
	}
	return nil
}

// version returns the version of the schema. It fails with memory.ErrNewerFormat if this server does not know it.
func (t transaction) version() (int, error) {
	var version int
	if err := t.tx.QueryRowContext(t.ctx, `SELECT COALESCE(MAX(version), 0) FROM memory_schema`).Scan(&version); err != nil {
		return 0, t.store.fromDriver(err)
	}
	if version > len(migrations) {
		return 0, fmt.Errorf("%w: its schema has version %d, and this server knows up to %d; upgrade this server",
			memory.ErrNewerFormat, version, len(migrations))
	}
	return max(version, 0), nil
}
