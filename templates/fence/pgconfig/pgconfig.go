// Package pgconfig has what the memory store and the replicas' shared state both need to connect to PostgreSQL.
package pgconfig

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Read parses the connection string in the named variable. Its errors never quote the string.
func Read[Config any](variable string, getenv func(string) string, parse func(string) (*Config, error)) (*Config, error) {
	dsn := strings.TrimSpace(getenv(variable))
	if dsn == "" {
		return nil, fmt.Errorf("%s is not set: set it to a PostgreSQL connection string", variable)
	}
	config, err := parse(dsn)
	if err != nil {
		// The parser's error quotes the string.
		return nil, fmt.Errorf("%s is not a valid PostgreSQL connection string, or names a file that cannot be read", variable)
	}
	return config, nil
}

// SetDefaults replaces two of the driver's defaults.
func SetDefaults(config *pgx.ConnConfig, connectTimeout time.Duration) {
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	// The driver's default names its prepared statements. Behind a pooler in transaction
	// mode, the next transaction may get a session that lacks a name, or has it already.
	if config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
}

// mistakeClasses are the starts of the SQLSTATE codes that waiting does not cure.
var mistakeClasses = []string{
	"28", // invalid authorization
	"3D", // invalid catalog name
	"3F", // invalid schema name
	"42", // syntax error or access rule violation
}

// Mistake returns the database's error if it is about a wrong login, database, schema or privilege. Otherwise it returns nil.
func Mistake(err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return nil
	}
	for _, class := range mistakeClasses {
		if strings.HasPrefix(failure.Code, class) {
			return failure
		}
	}
	return nil
}
