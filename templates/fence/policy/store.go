package policy

// Store is a database that holds a root's files in place of a folder.
type Store struct {
	// Kind says which of the other fields applies. Read it through [Root.StoreKind].
	Kind StoreKind
	// SQLitePath is the database's file.
	SQLitePath string
	// PostgresDSNEnv names the variable that holds the connection string.
	PostgresDSNEnv string
}

// StoreKind says what holds a root's files.
type StoreKind string

// The kinds of stores. No server can be generated for any other.
const (
	// StoreFolder is the kind of a root that has no Store.
	StoreFolder   StoreKind = "folder"
	StoreSQLite   StoreKind = "sqlite"
	StorePostgres StoreKind = "postgres"
	// StoreUnknown is what [Root.StoreKind] reports for every other kind.
	StoreUnknown StoreKind = "unknown"
)

// StoreKind returns what holds the root's files, as one of the constants.
func (r *Root) StoreKind() StoreKind {
	if r.Store == nil {
		return StoreFolder
	}
	kind := r.Store.Kind
	if kind == "" {
		kind = r.Store.impliedKind()
	}
	if kind == StoreSQLite || kind == StorePostgres {
		return kind
	}
	return StoreUnknown
}

// impliedKind serves Go code that fills in a Store and leaves Kind empty.
func (s *Store) impliedKind() StoreKind {
	switch {
	case s.SQLitePath != "":
		return StoreSQLite
	case s.PostgresDSNEnv != "":
		return StorePostgres
	}
	return StoreUnknown
}
