package dsl

import "github.com/fencegen/fencegen/templates/fence/policy"

var storeBlock = &blockType{
	name:         "store",
	help:         "For the [memory tool](memory.md): a database that holds the root's files, in place of a folder.",
	label:        "kind",
	labelChoices: []string{string(policy.StoreSQLite), string(policy.StorePostgres)},
}

var (
	storePath   = storeBlock.text("path", "For `\"sqlite\"`: the database's file, which must lie outside every root. Required.")
	storeDSNEnv = storeBlock.text("dsn_env", "For `\"postgres\"`: the variable that holds the connection string. Required.")
)

func decodeStore(b *body) *policy.Store {
	kind := policy.StoreKind(b.label())
	switch kind {
	case policy.StoreSQLite:
		b.require(storePath, `"~/.local/state/memory.db"`)
		b.forbid("An SQLite store is a file.", storeDSNEnv)
	case policy.StorePostgres:
		b.require(storeDSNEnv, `"DATABASE_URL"`)
		b.forbid("A PostgreSQL store is found by its connection string.", storePath)
	default:
		b.problems.add(b.block.LabelRanges[0], "Unknown store "+quoted(b.label()), "%s", Suggest(b.label(), storeBlock.labelChoices))
	}
	return &policy.Store{
		Kind:           kind,
		SQLitePath:     storePath.readChecked(b, pathProblem),
		PostgresDSNEnv: storeDSNEnv.readChecked(b, envNameProblem),
	}
}
