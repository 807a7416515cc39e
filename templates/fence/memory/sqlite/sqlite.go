// Package sqlite keeps the memory tool's files in a SQLite database.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite" // the driver, which needs no cgo
	codes "modernc.org/sqlite/lib"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/memory"
	"github.com/fencegen/fencegen/templates/fence/memory/sqlstore"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// startTimeout is how long a locked database may hold up the start.
	startTimeout = 5 * time.Second
	// lockTimeout bounds one try at a lock. It is short, because a change that
	// waits for a reader keeps new readers out. The store tries again.
	lockTimeout = 50 * time.Millisecond
	// reopenAfter is how long views may go on reading a file that was replaced. A change notices at once.
	reopenAfter = time.Second
)

var dialect = sqlstore.Dialect{
	KeyType:   "TEXT",
	BytesType: "BLOB",
	HasSchema: `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'memory_schema')`,
	Diagnose:  diagnose,
}

// Open is the memory.Opener of a root with store "sqlite". It creates the database if there is none.
func Open(ctx context.Context, setup guard.Setup) (memory.Store, error) {
	root := memory.RootOf(setup)
	if root.StoreKind() != policy.StoreSQLite {
		return nil, errors.New(`its root has no store "sqlite"`)
	}
	config := root.Store
	if config.SQLitePath == "" {
		return nil, errors.New(`its store "sqlite" has no path`)
	}
	if strings.HasPrefix(config.SQLitePath, "~") && setup.Site.Home == "" {
		return nil, fmt.Errorf("%s needs a home folder, and none is set", config.SQLitePath)
	}
	path := setup.Site.Expand(config.SQLitePath)
	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if setup.Describing {
		return nil, check(starting, path, setup.Log)
	}
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	db, err := newPool(path, "rw")
	if err != nil {
		return nil, err
	}
	store := sqlstore.New(ctx, db, dialect, setup.Log)
	err = store.Migrate(starting)
	if sqlstore.HasProblem(err, sqlstore.Locked) {
		setup.Log.Warn("the memory database is locked by another program; calls wait until it is free", "error", err)
	} else if err != nil {
		db.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return store, nil
}

// check finds what would stop a start, and neither creates nor changes a file.
func check(ctx context.Context, path string, log *slog.Logger) error {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	db, err := newPool(path, "ro")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = sqlstore.New(ctx, db, dialect, log).Version(ctx)
	// The read-only problem is the journal of a killed server, which a real start rolls back.
	if sqlstore.HasProblem(err, sqlstore.Locked) || sqlstore.HasProblem(err, sqlstore.ReadOnly) {
		log.Warn("the memory database could not be checked", "error", err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// newPool opens the database in the mode "rw" or "ro". Neither mode creates a file, since SQLite would not make it private.
//
// The journal is SQLite's default, not a write-ahead log: that would keep deleted
// text in a second file, and could not be opened on a full disk.
func newPool(path, mode string) (*sql.DB, error) {
	options := url.Values{
		"mode": {mode},
		// A change starts with every lock that it needs, so none fails halfway.
		"_txlock": {"exclusive"},
		"_pragma": {fmt.Sprintf("busy_timeout(%d)", lockTimeout.Milliseconds()), "secure_delete(on)"},
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // this server's own calls queue rather than poll
	db.SetConnMaxLifetime(reopenAfter)
	return db, nil
}

func diagnose(err error) sqlstore.Problem {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return sqlstore.Unavailable
	}
	const primaryCode = 0xff // the higher bits give details
	switch failure.Code() & primaryCode {
	case codes.SQLITE_BUSY:
		return sqlstore.Locked
	case codes.SQLITE_READONLY:
		return sqlstore.ReadOnly
	case codes.SQLITE_FULL:
		return sqlstore.Full
	case codes.SQLITE_CANTOPEN:
		return sqlstore.Unopenable
	case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
		return sqlstore.Damaged
	}
	return sqlstore.Unavailable
}

// createPrivate creates a missing database file that only its owner can read. SQLite would let
// everyone read a new file. It gives the journal the permissions of the database.
func createPrivate(path string) error {
	// A file that exists is not opened, because closing it would drop this process's locks on it.
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Without O_EXCL, a link to a file that is not there yet is followed, as SQLite follows it.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}
