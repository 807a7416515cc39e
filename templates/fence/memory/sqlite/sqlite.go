// Package sqlite keeps the memory tool's files in a SQLite database.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver, which needs no cgo

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/memory"
	"github.com/fencegen/fencegen/templates/fence/memory/sqlstore"
)

// Open is the memory.Opener of a root with store "sqlite". It creates the database if there is none.
func Open(ctx context.Context, setup guard.Setup) (memory.Store, error) {
	config := setup.Policy.Root(setup.Tool.Roots[0]).Store
	if config == nil || config.SQLitePath == "" {
		return nil, errors.New(`its root has no store "sqlite"`)
	}
	if strings.HasPrefix(config.SQLitePath, "~") && setup.Site.Home == "" {
		return nil, fmt.Errorf("%s needs a home folder, and none is set", config.SQLitePath)
	}
	path := setup.Site.Expand(config.SQLitePath)
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	// Each transaction starts with the write lock, so servers take turns and none fails halfway.
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {
		fmt.Sprintf("busy_timeout(%d)", setup.Tool.Timeout.Milliseconds()),
		"secure_delete(on)",
	}}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // this server's own calls queue rather than poll
	store := sqlstore.New(ctx, db, sqlstore.Dialect{KeyType: "TEXT", BytesType: "BLOB"}, setup.Log)
	if err := store.Migrate(ctx); err != nil {
		db.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return store, nil
}

// createPrivate comes before SQLite, which would let everyone read a new file. Its journal gets the same permissions.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}
