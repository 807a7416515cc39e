server "s" {}
audit { path = "~/state/other.db" } # error: The audit log is a store ~ "other"
root "notes" {
  mount = "/notes"
  store "sqlite" { path = "~/state/memory.db" }
}
root "same_file" {
  mount = "/same-file"
  store "sqlite" { path = "~/state/./old/../memory.db" } # error: Two roots share a store ~ "notes" (policy.hcl:3)
}
root "other" {
  mount = "/other"
  store "sqlite" { path = "~/state/other.db" }
}
root "team" {
  mount = "/team"
  store "postgres" { dsn_env = "DATABASE_URL" }
}
root "same_database" {
  mount = "/same-database"
  store "postgres" { dsn_env = "DATABASE_URL" } # error: Two roots share a store ~ "team" (policy.hcl:15)
}
root "other_database" {
  mount = "/other-database"
  store "postgres" { dsn_env = "OTHER_URL" }
}
tool "notes" {
  builtin = "memory"
  roots   = [root.notes]
}
tool "same_file" {
  builtin = "memory"
  roots   = [root.same_file]
}
tool "other" {
  builtin = "memory"
  roots   = [root.other]
}
tool "team" {
  builtin = "memory"
  roots   = [root.team]
}
tool "same_database" {
  builtin = "memory"
  roots   = [root.same_database]
}
tool "other_database" {
  builtin = "memory"
  roots   = [root.other_database]
}
